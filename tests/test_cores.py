"""`threads: auto`: which cases get several cores, and what is said where those are not free."""

import pytest

from abreast.config.settings import make_config
from abreast.config.sources import Source
from abreast.model.doubts import Doubt
from abreast.model.enums import Clock, Format, Status, Verdict
from abreast.model.findings import Comparison, Judgement, Outcome, Parallelism
from abreast.model.formats import TRAITS
from abreast.tables.doubts import doubts

POOL = Parallelism(cores=2, width=1.9, seconds=1)


@pytest.mark.parametrize(
    ("given", "formats"),
    [
        ({}, {Format.COMMANDS, Format.TESTS}),
        ({"threads": 1}, set()),
        ({"threads": "auto"}, {*Format}),
    ],
)
def test_auto_is_the_default_for_commands_and_tests_alone(given, formats):
    config = make_config(
        [Source.of({"sets": [{"name": "a", "packages": ["python"]}], **given}, "test")]
    )
    assert (config.threads, set(config.auto_threads)) == ((1,), formats)


@pytest.mark.parametrize(
    ("target", "verdict", "is_doubted"),
    [
        (Parallelism(1, 1, 1.8), Verdict.FASTER, True),
        (Parallelism(1, 1, 1.8), Verdict.SLOWER, False),
        (Parallelism(1, 1, 0.9), Verdict.FASTER, False),
        (Parallelism(2, 1.8, 1.5), Verdict.SAME, False),
    ],
    ids=["hidden", "shown", "serial and no slower", "as parallel, in a slow spell"],
)
def test_lost_parallelism_that_the_rounds_did_not_show_is_not_tested(target, verdict, is_doubted):
    sides = [
        Outcome(name, "app", 1, Status.OK, parallelism=own)
        for name, own in (("old", POOL), ("new", target))
    ]
    found = Comparison("new", "app", 1, Clock.WALL, 2, Judgement(verdict, 4))
    kinds = dict(doubts(sides, found, traits=TRAITS[Format.COMMANDS]))
    assert (Doubt.CORES in kinds) == is_doubted
