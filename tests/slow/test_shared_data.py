"""The importers and the history on real results, which are not in this repository."""

import random

import numpy as np
import pytest

from abreast.stats.steps import find_steps
from direct import abreast
from helpers import ROOT, rows, snapshot

DATA = ROOT.parent / "shared/data"
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not DATA.is_dir(), reason="no shared data")]
# Computed apart from Abreast, for R's main on cuda on 2022-10-21, at batches of 32 and 2048.
PUBLISHED = {
    "00_torch_mm[batch={}]": (3.998559, 1.154570),
    "04_optim[batch={}]": (4.150484, 2.096208),
    "05_dataloader[batch={}]": (4.357711, 0.334611),
    "07_mnist[batch={},vectorized=true]": (1.677748, 0.295021),
    "07_mnist[batch={},vectorized=false]": (4.715682, 4.347187),
}


@pytest.fixture(scope="module")
def benchtorch(tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchtorch")
    done = abreast("import", DATA / "benchtorch", cwd=folder)
    assert done.returncode == 0, done.said
    return folder / "results", done.stdout


@pytest.mark.lengthy
def test_every_record_is_accounted_for_once(benchtorch):
    results, said = benchtorch
    assert "54,025 records into 24 new runs: 54,003 as samples, 22 without a time" in said
    assert sum(len(rows(run, "samples")) for run in results.glob("2022-*/*")) == 54_003
    before = [snapshot(day) for day in sorted(results.glob("2022-*"))]
    assert "into 0 new runs" in abreast("import", DATA / "benchtorch", cwd=results.parent).stdout
    assert [snapshot(day) for day in sorted(results.glob("2022-*"))] == before


@pytest.mark.lengthy
def test_the_published_ratios_are_reproduced_and_drawn(benchtorch):
    [run] = benchtorch[0].glob("2022-10-21/*")
    found = {
        row["case"]: row["ratio"]
        for row in rows(run, "comparison")
        if (row["baseline"], row["target"], row["device"]) == ("py-1.12.1", "r-main", "cuda")
    }
    for case, ratios in PUBLISHED.items():
        assert [found[case.format(batch)] for batch in (32, 2048)] == pytest.approx(
            ratios, abs=1e-6
        )
    assert abreast("report", run, cwd=run.parents[2]).returncode == 0  # as it is not the newest
    assert len(list(run.glob("plots/benchtorch.*.png"))) == 2


@pytest.mark.lengthy
def test_planted_steps_are_found_and_few_others(benchtorch):
    series = {}
    for row in sorted(rows(benchtorch[0] / "history", "history"), key=lambda row: row["date"]):
        if row["set"] == "py-1.12.1" and str(row["date"]) >= "2022-10-21":
            series.setdefault((row["case"], row["device"]), []).append(row["seconds"])
    assert [len(times) for times in series.values()] == [20] * 80
    days = np.arange(20)

    def is_found(times, day):
        steps = find_steps(np.where(days >= day, 1.1, 1) * times, days, 0.05)
        return any(abs(step.after[0] - day) <= 1 and step.ratio > 1 for step in steps)

    found = [
        sum(is_found(times, rng.randint(5, 15)) for times in series.values())
        for rng in map(random.Random, range(20))
    ]
    untouched = sum(bool(find_steps(np.array(times), days, 0.05)) for times in series.values())
    print(f"found {np.mean(found)} (least {min(found)}); {untouched} untouched series have a step")
    assert np.mean(found) >= 60
    assert untouched <= 12


def test_fluxmls_stored_results_become_runs(tmp_path):
    done = abreast("import", DATA / "fluxml", cwd=tmp_path)
    assert done.returncode == 0, done.said
    assert "25 records into 4 new runs: 13 as samples, 12 as first calls" in done.stdout
    [run] = tmp_path.glob("results/2023-07-28/*")
    [row] = (row for row in rows(run, "summary") if row["case"] == "mlp[key=Float32]")
    assert (row["first_call_seconds"], row["median"]) == pytest.approx((1.032931836, 49963e-9))
