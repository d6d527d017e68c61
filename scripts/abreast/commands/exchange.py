"""The commands `import` and `export`."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from typing import TextIO

from abreast.cli.settings import history_settings, results_folder
from abreast.commands.history import announce, rebuild
from abreast.commands.output import BAD_USAGE, DONE, FAILED, between_timings, tell
from abreast.exchange.benchtorch import records_of
from abreast.exchange.importing import plan_import, write_import
from abreast.exchange.recognise import Unrecognised, find_files, read_file
from abreast.exchange.spreadsheet import write_csv
from abreast.store.run import Run, stored_runs
from abreast.store.schemas import TABLES
from abreast.system.errors import UsageError, explain
from abreast.system.files import replacing
from abreast.system.formatting import count
from abreast.system.parquet import read_parts
from abreast.system.text import printable
from abreast.workflow.lifecycle import mark_latest
from abreast.workflow.planning import named_run


def import_files(options: argparse.Namespace) -> int:
    results = results_folder(options)
    tally: Counter[str] = Counter()
    for file in list(dict.fromkeys(find_files(options.paths, results))):
        with between_timings():
            tally.update(_import(file, results, options))
    if not tally["new"] and not tally["old"]:
        tell("abreast: nothing was imported.")
        return BAD_USAGE
    kinds = {"samples": "as samples", "first": "as first calls", "untimed": "without a time"}
    parts = ", ".join(f"{tally[kind]:,} {words}" for kind, words in kinds.items() if tally[kind])
    print(
        f"Imported {count(sum(tally[kind] for kind in kinds), 'record')} into "
        f"{count(tally['new'], 'new run')}{f': {parts}' if parts else ''}."
    )
    if tally["new"]:
        mark_latest(stored_runs(results)[0])
    found = rebuild(results, history_settings(options).get("threshold"))
    return max(announce(found), FAILED if tally["refused"] else DONE)


def _import(file: Path, results: Path, options: argparse.Namespace) -> list[str]:
    """What became of the file, and then of each of its records."""
    try:
        contents = read_file(file)
        run = plan_import(file, contents, results, options.date, options.machine)
    except (UsageError, OSError) as error:
        # A folder may hold other programs' files, and that is no fault.
        foreign = isinstance(error, Unrecognised) and file not in options.paths
        cause = explain(error).removeprefix(f"{file}: ")
        tell(f"{'Left out' if foreign else 'abreast:'} {file}: {cause}")
        return [] if foreign else ["refused"]
    if run.started:
        print(printable(f"{file}: already imported, as {run.plan.name}"), flush=True)
        return ["old"]
    write_import(run, contents)
    print(printable(f"{file}: run {run.plan.name}"), flush=True)
    return ["new"] + [
        "untimed" if each.seconds is None else "first" if each.first_call else "samples"
        for each in contents.timings
    ]


def export(options: argparse.Namespace) -> int:
    run, output = named_run(options.name, results_folder(options)), options.output
    as_json = output and output.suffix.lower() == ".json"
    form = options.format or ("benchtorch" if as_json else "csv")
    if form == "benchtorch" and options.table:
        raise UsageError("--table is for CSV. benchtorch's JSON always holds the samples.")
    table = "samples" if form == "benchtorch" else options.table or "summary"
    if not run.table("summary").exists():
        raise UsageError(f"run {run.plan.name} has no results to export. Resume it first.")
    if not run.table(table).exists():
        raise UsageError(f"{run.table(table)} is gone, as after `history.keep_samples` days")
    if output is None:
        _write(sys.stdout, run, form, table)
        return DONE
    if output.exists() and not output.is_file():
        raise UsageError(f'--output: "{output}" is no file')
    # Without the mark, Excel would not read it as UTF-8.
    encoding = "utf-8-sig" if form == "csv" else "utf-8"
    with replacing(output) as scratch, scratch.open("w", encoding=encoding, newline="") as file:
        _write(file, run, form, table)
    return DONE


def _write(file: TextIO, run: Run, form: str, table: str) -> None:
    if form == "csv":
        write_csv(file, TABLES[table], read_parts(run.table(table)))
        return
    file.write("[")
    for number, record in enumerate(records_of(run)):
        file.write((",\n" if number else "") + json.dumps(record, separators=(",", ":")))
    file.write("]\n")
