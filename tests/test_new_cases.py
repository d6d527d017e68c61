"""Which of the baseline's failures only mean that a case is new."""

import pytest

from abreast.config.settings import make_config
from abreast.config.sources import Source
from abreast.model.enums import FailureKind, Status
from abreast.model.findings import Failure, Outcome
from abreast.model.keys import CaseKey
from abreast.model.locks import Lock, Pin
from abreast.tables.absences import with_new_cases_skipped
from abreast.workflow.planning import plan_run
from helpers import commit, library, write

OLD, NEW = "def bench_old(n=1): ...\n", "def bench_new(): ...\n"
RAISED, CRASHED = {"raised": True}, {}


@pytest.mark.parametrize(
    ("case", "how", "situation", "status"),
    [
        ("new", RAISED, "edited", "skipped"),
        ("new", CRASHED, "edited", "skipped"),
        ("old[n=2]", RAISED, "edited", "failed"),
        ("old[n=2]", RAISED, "edited, accepted", "skipped"),
        ("old[n=2]", RAISED, "edited, another parameter works", "skipped"),
        ("old[n=2]", RAISED, "", "skipped"),
        ("old[n=2]", CRASHED, "", "failed"),
        ("old[n=2]", CRASHED, "accepted", "skipped"),
        ("old[n=2]", RAISED, "edited, released", "skipped"),
        ("new", CRASHED, "edited, released", "failed"),
        ("new", RAISED | {"first_call_seconds": 1}, "edited", "failed"),
        ("new", {"failure": Failure(FailureKind.LOST_JOB, "lost")}, "edited, accepted", "failed"),
    ],
)
def test_a_failure_in_the_baseline_alone(here, case, how, situation, status):
    params = "benchmarks: {old: {params: {n: [1, 2]}}}"
    base = commit(here, library(1) | {"s/on_python.py": OLD, "s/suite.yaml": params})
    write(here / "s/on_python.py", OLD + NEW * ("edited" in situation))
    sets = [{"name": "old", "packages": [".#HEAD"]}, {"name": "new", "packages": ["."]}]
    settings = {"sets": sets, "suites": ["s"], "accept": ["."] * ("accepted" in situation)}
    run = plan_run(make_config([Source.of(settings, "test")]))
    pin = Pin("lib", "1", "git", commit=base, source=".")
    run.write_locks([Lock("old", packages=() if "released" in situation else (pin,))])

    key, other = (CaseKey("s", name, "cpu", 1) for name in (case, "old[n=1]"))
    outcomes = {
        (key, "old"): Outcome("old", case, 1, Status.FAILED, "no good", **how),
        (key, "new"): Outcome("new", case, 1, Status.OK),
    }
    if "another" in situation:
        outcomes |= {
            (other, name): Outcome(name, other.case, 1, Status.OK) for name in ("old", "new")
        }
    assert with_new_cases_skipped(run, outcomes)[key, "old"].status == status
