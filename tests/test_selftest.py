from abreast.commands.selftest.trial import findings
from abreast.model.findings import Judgement
from abreast.model.suites import Case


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


def test_no_size_is_shown_from_fewer_than_four_rounds():
    results = [(Case("a", {"extra": 25}), Judgement("inconclusive", 1, 0.63))]
    assert [line for line in findings(results, 0.03) if line.startswith("+25%")] == [
        "+25%          0       0     0             1  too few rounds"
    ]
