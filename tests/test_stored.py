"""Runs that earlier code wrote, which every release must open whole."""

import csv
import json
import math
import shutil
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from abreast.cli.main import main
from abreast.history.ledger import read_ledger
from abreast.history.update import update
from abreast.report.traces import read_traces, round_ratios
from abreast.store.formats import FORMAT_VERSION
from abreast.store.results import Results
from abreast.store.run import Run
from helpers import ROOT, rows, snapshot, write

MEASURED, IMPORTED = "2026-12-25/measured", "2022-10-21/benchtorch-8167fd4d"


@pytest.fixture
def results(here):
    return shutil.copytree(ROOT / "tests/stored/format-1", here / "results")


def test_stored_runs_are_redrawn_exported_and_in_the_history(results, capsys):
    tables = {file: file.read_bytes() for file in results.glob("2*/*/*.*") if file.suffix != ".md"}
    for name, tally in ((MEASURED, "1 slower, 0 faster, 0 same, 1 failed"), (IMPORTED, "1 slower")):
        assert main(["report", name]) == 0
        assert tally in capsys.readouterr().out
        assert main(["export", name, "--table", "samples"]) == 0
        assert capsys.readouterr().out.count(name) == len(rows(results / name, "samples")) > 0
    assert main(["history"]) == 0
    assert [row["run"] for row in rows(results / "history", "history")].count(MEASURED) == 4
    assert {file: file.read_bytes() for file in tables} == tables


@pytest.mark.parametrize(("name", "stage"), [("measured", "paired"), ("reused", "stored")])
def test_runs_of_format_2_open_whole_and_get_their_doubts(here, capsys, name, stage):
    results = shutil.copytree(ROOT / "tests/stored/format-2", here / "results")
    [run] = results.glob(f"2*/{name}")
    tables = {file: file.read_bytes() for file in run.glob("*.*") if file.suffix != ".md"}
    assert main(["report", name]) == 0
    first, _, rest = capsys.readouterr().out.partition("\n")
    assert first.endswith(" 2 cases were not tested.")
    assert "Not tested: ran in the baseline but not in the target\n  mine  lost" in rest
    assert main(["export", name, "--table", "comparison"]) == 0
    exported = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    doubts = {row["case"]: row["doubt"] for row in exported}
    assert doubts == {"work": "", "lost": "lost", "lazy": "lazy"}
    assert ("old", stage) in {(each.set, each.stage) for each in read_traces(Run.open(run))}
    assert [row["note"] or None for row in exported] == [r["note"] for r in rows(run, "comparison")]
    assert {file: file.read_bytes() for file in tables} == tables

    replace(Run.open(run), folder=results / "copy").save()
    new, old = (json.loads((each / "run.json").read_text()) for each in (results / "copy", run))
    assert holds(new, old | {"format_version": FORMAT_VERSION})
    before = sorted(rows(results / "history", "history"), key=str)
    update(Results(results))
    assert sorted(rows(results / "history", "history"), key=str) == before != []


def test_a_run_of_format_3_opens_whole_with_its_measures_and_commands(here, capsys):
    results = shutil.copytree(ROOT / "tests/stored/format-3", here / "results")
    [run] = results.glob("2*/measured")
    assert main(["report", "measured"]) == 0
    first, _, rest = capsys.readouterr().out.partition("\n")
    assert first.endswith(" 1 case is worse in retained memory.")
    assert "leak 139 → 178 ns +28% [+26, +30] retained memory 0 B → " in " ".join(rest.split())
    assert main(["export", "measured", "--table", "measures"]) == 0
    assert capsys.readouterr().out.count("measured") == len(rows(run, "measures")) > 0

    replace(Run.open(run), folder=results / "copy").save()
    new, old = (json.loads((each / "run.json").read_text()) for each in (results / "copy", run))
    assert holds(new, old | {"format_version": FORMAT_VERSION})
    before = [sorted(rows(results / "history", name), key=str) for name in ("history", "measures")]
    update(Results(results))
    assert [
        sorted(rows(results / "history", n), key=str) for n in ("history", "measures")
    ] == before


def test_the_reports_ratios_of_an_older_runs_rounds_are_those_that_it_was_judged_by(results):
    traces = read_traces(Run.open(results / MEASURED))
    found = round_ratios(
        *(traces[("mine", "work", "cpu", 1), s, "paired", "wall"] for s in ("old", "new"))
    )
    [judged] = [row for row in rows(results / MEASURED, "comparison") if row["paired"]]
    assert len(found) == judged["rounds"]
    assert math.prod(found.values()) ** (1 / len(found)) == pytest.approx(judged["ratio"], rel=1e-4)


@pytest.mark.parametrize("words", [["report"], ["export"], ["rerun"], ["push"], ["run", "--run"]])
def test_a_run_of_a_newer_format_is_refused_by_name_and_left_alone(results, capsys, words):
    record = results / MEASURED / "run.json"
    write(record, json.dumps(json.loads(record.read_text()) | {"format_version": 99}))
    before = snapshot(results)
    assert main([*words, MEASURED]) == 2
    assert f"{MEASURED}/run.json: format 99 needs a newer Abreast" in capsys.readouterr().err
    assert snapshot(results) == before


def test_an_older_record_loses_nothing_when_it_is_migrated(results):
    for name in (MEASURED, IMPORTED):
        old = json.loads((results / name / "run.json").read_text())
        replace(Run.open(results / name), folder=results / "copy").save()
        assert holds(
            json.loads((results / "copy/run.json").read_text()),
            old | {"format_version": FORMAT_VERSION},
        )


def holds(new, old):
    if isinstance(old, dict):
        return all(holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_an_older_runs_failures_get_their_kinds(results):
    run = Run.open(results / "2026-12-25/failures")
    assert {(each.kind, bool(each.detail)) for each in run.result.failures} == {
        ("environment", True),
        ("lost job", False),
        ("missing shard", False),
    }
    assert main(["report", run.name]) == 0


def test_an_older_history_is_kept_whole_with_its_floor(results):
    def tables():
        return [sorted(rows(results / "history", name), key=str) for name in ("history", "changes")]

    before = tables()
    assert before[0]
    update(Results(results))
    assert tables() == before
    assert read_ledger(Results(results), None).floor == 0.2


@pytest.mark.parametrize(
    "harm",
    [
        lambda table: table.drop_columns("verdict"),
        lambda table: table.rename_columns({"ratio": "change"}),
        lambda table: table.drop_columns("ratio").append_column("ratio", table["case"]),
    ],
)
def test_a_table_with_the_wrong_columns_is_named_as_damaged(results, capsys, harm):
    file = results / MEASURED / "comparison.parquet"
    pq.write_table(harm(pq.read_table(file)), file)
    for words in (["report", MEASURED], ["export", MEASURED, "--table", "comparison"], ["history"]):
        assert main(words) in (2, 3)
        out, err = capsys.readouterr()
        assert f"{file} cannot be read, as it is damaged" in err
        assert "verdict" not in out


def test_the_profile_and_the_causes_of_format_2_open_without_their_later_columns(here, capsys):
    run = shutil.copytree(ROOT / "tests/stored/format-2/2026-12-29/measured", here / "run")
    first = pq.read_table(run / "comparison.parquet").slice(0, 1)
    key = first.select(first.column_names[: first.column_names.index("paired")])
    amounts = {f"{s}_{what}": 1.0 for s in ("baseline", "target") for what in ("seconds", "calls")}
    found = {"level": "package", "package": "six", "before": "1", "after": "2"}
    found |= {"ratio": 2.0, "low": 1.9, "high": 2.1, "status": "found", "detail": ""}
    profile = {"kind": "function", "name": "slow_part", "location": "a.py:1", **amounts}
    for name, columns in (("profile", profile), ("causes", found)):
        table = key
        for column, value in columns.items():
            table = table.append_column(column, pa.array([value]))
        pq.write_table(table, run / f"{name}.parquet")
    assert main(["report", str(run)]) == 0
    assert "six 1 → 2" in capsys.readouterr().out
    assert "slow_part" in (run / "report.html").read_text()


@pytest.fixture
def of_tests(here):
    """The results of format 3 with a run of ordinary tests, and one with its causes."""
    return shutil.copytree(ROOT / "tests/stored/format-3-tests", here / "results")


def test_runs_of_format_3_open_whole_with_their_tests_and_causes(of_tests, capsys):
    for name in ("tests", "causes"):
        assert main(["report", name]) == 0
        said = " ".join(capsys.readouterr().out.split())
        assert "% of its time is in shop/core.py:work " in said
        [run] = of_tests.glob(f"2*/{name}")
        assert "assert work() == 12_497_500" in (run / "report.html").read_text()
        replace(Run.open(run), folder=of_tests / "copy").save()
        new, old = (json.loads((e / "run.json").read_text()) for e in (of_tests / "copy", run))
        assert holds(new, old | {"format_version": FORMAT_VERSION})
    assert "Repeat the work" in said
    assert "work (shop/core.py:2) 100% of the slowdown" in said
