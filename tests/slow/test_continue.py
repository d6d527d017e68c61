"""`abreast continue` with real workers, and a night that decides nothing."""

import json
import re
import shutil
import venv

import pytest

import helpers
from direct import abreast
from helpers import ROOT, WORK_SUITE, rows, snapshot, verdicts, write, write_config

pytestmark = pytest.mark.slow
CONFIG = ("--configfile", "config.yaml")
# While the folder `noisy` exists, each process of a target is far slower or far faster, in turn.
# Each target counts its own: with one count, one of them could get all the slow ones.
SUITE = (
    WORK_SUITE
    + """
def bench_unsteady():
    count = 20_000
    if os.environ["WORK"] != "1" and os.path.exists("noisy"):
        os.makedirs(own := "noisy/" + os.environ["WORK"], exist_ok=True)
        os.environ.setdefault("ROUND", str(len(os.listdir(own))))
        open(own + "/" + os.environ["ROUND"], "w").close()
        count = round(count * 1.3 ** (int(os.environ["ROUND"]) % 2 * 2 - 1))
    return lambda: sum(range(count)) > 0

def bench_broken_in_third():
    assert os.environ["WORK"] != "2", "no good"
    return lambda: sum(range(20_000))
"""
)


@pytest.fixture(scope="module")
def original(tmp_path_factory, python):
    """The folder of a run in which `unsteady` is undecided."""
    folder = tmp_path_factory.mktemp("continue")
    write_config(folder, python, SUITE, works=(1, 3, 2), threshold="8%", lanes=1)
    (folder / "noisy").mkdir()
    done = abreast("run", *CONFIG, "--run=first", "--budget=12s", cwd=folder)
    assert done.returncode == 3, done.said
    shutil.rmtree(folder / "noisy")
    return folder


def by_pair(run):
    return {(row["case"], row["target"]): row | {"run": None} for row in rows(run, "comparison")}


def test_rounds_are_added_to_the_undecided_cases_and_the_history_counts_one_run(original, here):
    shutil.copytree(original / "results", here / "results", symlinks=True)
    first = (here / "results/latest").resolve()
    before, files = by_pair(first), snapshot(first)
    assert {pair for pair, row in before.items() if row["verdict"] == "inconclusive"} == {
        ("unsteady", "new"),
        ("unsteady", "third"),
    }
    done = helpers.abreast("continue", "--budget=60s", "--threshold=12%", "--filter=unst", cwd=here)
    assert (done.returncode, "will take about" in done.stderr) == (3, True), done.said
    second = (here / "results/latest").resolve()
    after = by_pair(second)
    assert snapshot(first) == files
    for pair, row in before.items():
        if pair[0] == "unsteady":
            assert (after[pair]["verdict"], after[pair]["threshold"]) == ("same", 0.12)
            assert after[pair]["rounds"] > row["rounds"] > 3
        else:
            assert after[pair] == row
    keys = ("case", "set", "stage", "round", "iteration")
    old, new = (
        [tuple(map(row.get, keys)) for row in rows(run, "samples")] for run in (first, second)
    )
    assert set(old) < set(new)
    assert len(new) == len(set(new))
    assert "no good" in (second / "report.md").read_text()
    names = {row["run"] for table in ("samples", "summary") for row in rows(second, table)}
    assert {row["run"] for row in rows(here / "results/history", "history")} == names

    again = abreast("continue", first, cwd=here)
    assert "has been continued as" in again.stderr
    assert "has no undecided case" in again.stderr


def test_a_finer_threshold_opens_a_verdict_again_and_the_gate_holds(here, python):
    write_config(here, python, WORK_SUITE, works=(5, 6), threshold="50%")
    assert abreast("run", *CONFIG, "--fail-on=possibly-slower", cwd=here).returncode == 0
    done = abreast("continue", "--threshold=5%", "--fail-on=slower", cwd=here)
    assert (done.returncode, verdicts(here / "results/latest")) == (1, {"work": "slower"}), (
        done.said
    )


def test_it_refuses_with_the_reason_where_new_rounds_would_not_be_like_the_old(here):
    venv.create(here / "own", symlinks=True)
    write_config(here, here / "own")
    flags = ("--budget=0.01s", "--env=MODE")
    shell = {"MODE": "a"}
    done = abreast("run", *CONFIG, *flags, "--fail-on=possibly-slower", cwd=here, env=shell)
    advice = re.search(r"abreast continue 2\S+ --fail-on=possibly-slower\n\Z", done.stdout)
    assert (done.returncode, bool(advice)) == (3, True), done.said
    run = here / "results/latest"

    def refusal(**variables):
        done = abreast("continue", cwd=here, env=shell | variables)
        assert done.returncode == 2, done.said
        return done.stderr

    assert "the shell has other values of" in refusal(MODE="b")
    write(here / "mine.py", WORK_SUITE + "# edited")
    [packages] = here.glob("own/lib/*/site-packages")
    write(packages / "more-1.dist-info/METADATA", "Name: more\nVersion: 1")
    record = json.loads((run / "run.json").read_text())
    record["machine"]["cpu"] = "Z80"
    (run / "run.json").write_text(json.dumps(record))
    reasons = ("the code of mine has changed", "more absent → 1", "Z80")
    said = refusal()
    assert all(each in said for each in reasons), said
    (run / "samples.parquet").unlink()
    assert "its samples have been pruned" in refusal()
    assert len(list(here.glob("results/2*/*"))) == 1

    stored = next(ROOT.glob("tests/stored/format-1/2026-*/*/run.json")).parent
    done = abreast("continue", stored, cwd=here)
    assert (done.returncode, "cannot be continued" in done.stderr) == (2, True), done.said


def test_a_night_that_decides_nothing_says_so_and_can_be_continued(here, python, open_page):
    write_config(here, python, budget="0.01s")
    done = abreast("daily", *CONFIG, "--why", cwd=here)
    assert (done.returncode, "nothing was decided: 1 case" in done.stdout) == (0, True), done.said
    assert open_page(here / "results/history/index.html").locator("#days .undecided").count() == 1
    assert "too small" in (report := here / "results/latest/report.md").read_text()
    assert abreast("continue", cwd=here).returncode == 0
    assert verdicts(here / "results/latest") == {"work": "slower"}
    assert "too small" not in report.read_text()
    assert open_page(here / "results/history/index.html").locator("#days .ok").count() == 1


def test_a_night_with_a_slower_case_names_its_cause_in_the_notice(here, python):
    write_config(here, python)
    done = abreast("daily", *CONFIG, "--why", "--bisect", cwd=here)
    assert (done.returncode, done.stderr) == (0, "")
    assert "bisect narrowed this to $WORK 1 → 3" in done.stdout
    assert rows(here / "results/latest", "profile")[0]["name"] == "sum"
