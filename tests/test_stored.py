"""Runs that earlier code wrote, which every release must open whole."""

import json
import shutil

import pytest

from abreast.cli.main import main
from abreast.model.findings import log_ratio
from abreast.report.traces import read_traces, round_ratios
from abreast.stats.verdict import typical
from abreast.store.run import Run
from helpers import ROOT, rows, snapshot, write

MEASURED, IMPORTED = "2026-12-25/measured", "2022-10-21/benchtorch-8167fd4d"


@pytest.fixture
def results(here):
    return shutil.copytree(ROOT / "tests/stored/format-1", here / "results")


def test_stored_runs_are_redrawn_exported_and_in_the_history(results, capsys):
    tables = {file: file.read_bytes() for file in results.rglob("*.parquet")}
    for name, tally in ((MEASURED, "1 slower, 0 faster, 0 same, 1 failed"), (IMPORTED, "1 slower")):
        assert main(["report", name]) == 0
        assert tally in capsys.readouterr().out
        assert main(["export", name, "--table", "samples"]) == 0
        assert capsys.readouterr().out.count(name) == len(rows(results / name, "samples")) > 0
    assert main(["history"]) == 0
    assert [row["run"] for row in rows(results / "history", "history")].count(MEASURED) == 4
    assert {file: file.read_bytes() for file in tables} == tables


def test_the_reports_ratio_of_a_round_is_the_verdicts(results):
    traces = read_traces(Run.open(results / MEASURED))
    found = round_ratios(
        *(traces["mine", "work", "cpu", 1, s, "paired", "wall"] for s in ("old", "new"))
    )
    paired = [row for row in rows(results / MEASURED, "samples") if row["stage"] == "paired"]
    assert set(found) == {row["round"] for row in paired}
    for number, ratio in found.items():
        sides = (
            [r["seconds"] for r in paired if (r["set"], r["round"]) == (s, number)]
            for s in ("old", "new")
        )
        assert log_ratio(1, ratio) == pytest.approx(typical(list(map(log_ratio, *sides))), abs=1e-4)


@pytest.mark.parametrize("words", [["report"], ["export"], ["rerun"], ["push"], ["run", "--run"]])
def test_a_run_of_a_newer_format_is_refused_by_name_and_left_alone(results, capsys, words):
    record = results / MEASURED / "run.json"
    write(record, json.dumps(json.loads(record.read_text()) | {"format_version": 2}))
    before = snapshot(results)
    assert main([*words, MEASURED]) == 2
    assert f"{MEASURED}/run.json: format 2 needs a newer Abreast" in capsys.readouterr().err
    assert snapshot(results) == before
