import re

from abreast.measure.records import Judgement
from abreast.plan.suites import Case
from abreast.selftest.trial import findings
from helpers import abreast


def test_it_finds_planted_work_and_builds_and_writes_nothing(tmp_path):
    done = abreast(
        "selftest", "--budget", "12s", cwd=tmp_path, env={"XDG_CACHE_HOME": str(tmp_path)}
    )
    assert done.returncode == 0, done.said
    assert re.search(r"Found [1-9]\d* of 15 slowdowns", done.stdout)
    assert not list(tmp_path.iterdir())


def test_misses_and_false_alarms_are_counted_and_named():
    results = [
        (Case("a", {"extra": 0}), Judgement("faster", 6, 0.9, 0.89, 0.91)),
        (Case("b", {"extra": 0}), Judgement("inconclusive", 0)),
        (Case("c", {"extra": 5}), Judgement("same", 4, 1.02, 1.01, 1.025)),
        (Case("d", {"extra": 10}), Judgement("slower", 6, 1.1, 1.09, 1.11)),
    ]
    *_, summary, missed, alarm = findings(results, 0.03)
    assert "Found 1 of 2 slowdowns" in summary
    assert "Raised 1 false alarm in 2 unchanged cases" in summary
    assert missed == "Missed: c[extra=5]  same  +2.0% [+1.0, +2.5]"
    assert alarm == "False alarm: a[extra=0]  faster  -10% [-11, -9]"
    assert "Found 1 of 1 slowdowns" in "".join(findings(results, 0.06))
