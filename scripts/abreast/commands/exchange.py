"""The commands `import` and `export`."""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TextIO

from abreast.commands.history import announce, take_in
from abreast.commands.output import between_timings, tell
from abreast.config.flags import Flags
from abreast.exchange.benchtorch import records_of
from abreast.exchange.importing import plan_import, write_import
from abreast.exchange.recognise import Unrecognised, find_files, read_file
from abreast.exchange.records import Timing
from abreast.exchange.spreadsheet import write_csv
from abreast.model.statuses import BAD_USAGE, DONE, FAILED
from abreast.report.plots import write_plots
from abreast.report.write import write_reports
from abreast.store.results import Results
from abreast.store.run import Run
from abreast.store.schemas import TABLES
from abreast.store.tables import read_comparison, read_table_parts, table_of
from abreast.system.errors import UsageError, explain
from abreast.system.files import replacing
from abreast.system.formatting import count
from abreast.system.text import printable

_KINDS = {"samples": "as samples", "first": "as first calls", "untimed": "without a time"}


def import_files(
    flags: Flags, paths: Sequence[Path], day: datetime | None, machine: str | None
) -> int:
    results, records = Results(flags.results), Counter[str]()
    new, known, refused = [], False, False
    for file in list(dict.fromkeys(find_files(paths, results))):
        with between_timings():
            try:
                contents = read_file(file)
                run = plan_import(file, contents, results, day, machine)
            except (UsageError, OSError) as error:
                # A folder may hold other programs' files, and that is no fault.
                foreign = isinstance(error, Unrecognised) and file not in paths
                cause = explain(error).removeprefix(f"{file}: ")
                tell(f"{'Left out' if foreign else 'abreast:'} {file}: {cause}")
                refused |= not foreign
                continue
            known, said = True, "already imported, as" if run.started else "run"
            if not run.started:
                write_import(run, contents)
                new.append(run.folder)
                records.update(map(_kind, contents.timings))
            print(printable(f"{file}: {said} {run.name}"), flush=True)
    if not known:
        tell("abreast: nothing was imported.")
        return BAD_USAGE
    if new:  # plots are most of an import's time, and `abreast report` draws the others'
        with between_timings():
            write_plots(newest := max(map(Run.open, new), key=lambda run: run.order))
            write_reports(newest)
    parts = ", ".join(
        f"{records[kind]:,} {words}" for kind, words in _KINDS.items() if records[kind]
    )
    total = f"{count(records.total(), 'record')} into {count(len(new), 'new run')}"
    print(f"Imported {total}{f': {parts}' if parts else ''}.")
    found = take_in(results, new, flags.history.get("threshold"))
    return max(announce(found), FAILED if refused else DONE)


def _kind(timing: Timing) -> str:
    return "untimed" if timing.seconds is None else "first" if timing.first_call else "samples"


def export(run: Run, form: str | None, table: str | None, output: Path | None) -> int:
    as_json = output and output.suffix.lower() == ".json"
    form = form or ("benchtorch" if as_json else "csv")
    if form == "benchtorch" and table:
        raise UsageError("--table is for CSV. benchtorch's JSON always holds the samples.")
    table = "samples" if form == "benchtorch" else table or "summary"
    if not run.table("summary").exists():
        raise UsageError(f"run {run.name} has no results to export. Resume it first.")
    if table != "measures" and not run.table(table).exists():
        raise UsageError(f"{run.table(table)} is gone, as after `history.keep_samples` days")
    if output is None:
        _write(sys.stdout, run, form, table)
        return DONE
    if output.exists() and not output.is_file():
        raise UsageError(f'--output: "{output}" is no file')
    # Without the mark, Excel would not read it as UTF-8.
    encoding = "utf-8-sig" if form == "csv" else "utf-8"
    output = output.resolve()  # a link stays a link
    with replacing(output) as scratch, scratch.open("w", encoding=encoding, newline="") as file:
        _write(file, run, form, table)
    return DONE


def _write(file: TextIO, run: Run, form: str, table: str) -> None:
    if form == "csv":
        schema = TABLES[table]
        if table == "comparison":  # which is migrated as it is read
            write_csv(file, schema, [table_of(read_comparison(run), schema)])
        else:  # a run of format 1 or 2, or an import, has no measures
            stored = run.table(table)
            write_csv(file, schema, read_table_parts(stored, schema) if stored.exists() else ())
        return
    file.write("[")
    for number, record in enumerate(records_of(run)):
        file.write((",\n" if number else "") + json.dumps(record, separators=(",", ":")))
    file.write("]\n")
