"""First calls and memory: how a real worker reads them, and how they are judged and gated."""

import csv
import random
from dataclasses import replace

import pytest

from abreast.cli.main import main
from abreast.history.text import describe
from abreast.history.update import update
from abreast.model.causes import MeasureRow
from abreast.model.enums import Verdict
from abreast.model.measures import Measure, Reading
from abreast.model.suites import Case
from abreast.report.answer import read_answer
from abreast.report.markdown import render
from abreast.stats.measures import judge_measure, sizes_of
from abreast.store.causes import replace_rows
from abreast.store.results import Results
from abreast.store.tables import read_comparison
from helpers import rows, write
from made_up import made_up_run, write_suite
from made_up_days import made_up_day
from serving import Served, results_of
from simulation import NOISES, Machine, work

FIRST, PEAK, RETAINED = Measure.FIRST_CALL, Measure.PEAK_MEMORY, Measure.RETAINED_MEMORY
HEAD = """
import asyncio, collections, ctypes, functools, itertools, mmap, subprocess, sys
kept, numbers, malloc = [], itertools.count(), ctypes.CDLL(None).malloc
def cycle():
    own = [bytes(1000)]
    own.append(own)
def mapped():
    kept.append(mmap.mmap(-1, 1 << 16, mmap.MAP_PRIVATE))
    kept[-1].write(bytes(1 << 16))
cached = functools.lru_cache(5000)(lambda number: bytes(200))
large, endless = (functools.lru_cache(n)(lambda number: bytes(200)) for n in (10**8, None))
recent = collections.deque(maxlen=3000)
"""


def weighed(folder, call):
    suite = write(folder / "mine.py", f"{HEAD}\ndef bench_it():\n    return lambda: {call}\n")
    with Served(suite, folder).worker() as worker:
        worker.setup(Case("it", {}))
        worker.turn(2, warm=False)
        return worker.weigh(retained=True)


@pytest.mark.parametrize(
    ("call", "least", "most"),
    [
        ("kept.append(bytes(100))", 133, 170),
        ("malloc(100)", 100, 130),
        ("mapped()", 60_000, 70_000),
        ("bytes(100)", 0, 0),
        ("cycle()", 0, 0),
        ("cached(next(numbers))", 0, 0),
        ("large(next(numbers))", 0, 0),
        ("(large(next(numbers)), kept.append(bytes(100)), sum(range(50_000)))", 133, 170),
        ("endless(next(numbers))", 233, 400),
        ("recent.append(bytes(1000))", 0, 0),
    ],
)
def test_a_leak_is_retained_but_garbage_and_a_cache_that_fills_are_not(here, call, least, most):
    assert least <= weighed(here, call)[RETAINED] <= most


def test_a_peak_counts_what_a_call_and_its_children_add(here):
    child = "[sys.executable, '-c', 'import time; a = b\"x\" * {}; time.sleep(0.05)']"
    assert weighed(here, "len(b'x' * 40_000_000)")[PEAK] == pytest.approx(40e6, rel=0.05)
    less, more = (weighed(here, f"subprocess.run({child.format(n)})") for n in (1, 40_000_000))
    assert more[PEAK] - less[PEAK] == pytest.approx(40e6, rel=0.05)


def test_a_peak_shows_in_pages_that_arrow_would_keep(here):
    pages = "__import__('pyarrow').repeat(1, 5_000_000).nbytes"
    assert weighed(here, pages)[PEAK] == pytest.approx(40e6, rel=0.1)


def test_coroutines_are_awaited_on_one_running_loop(here):
    source = """
    import asyncio

    async def bench_set_up():
        loop, queue = asyncio.get_running_loop(), asyncio.Queue()
        async def call():
            assert asyncio.get_running_loop() is loop
            await asyncio.sleep(0.002)
            await queue.get()
        yield {"call": call, "before": lambda: queue.put(1)}
        open("torn down", "w").close()

    def bench_lambda():
        return lambda: asyncio.sleep(0.002)

    def bench_raising():
        async def call():
            raise ValueError("inside")
        return call
    """
    served = Served(write(here / "mine.py", source), here)
    found = results_of(served.outcomes())
    assert "ValueError: inside" in found.pop("raising")
    assert found == {"set_up": "ok", "lambda": "ok"}
    assert (here / "torn down").exists()
    with served.worker() as worker:
        for name in found:
            worker.setup(Case(name, {}))
            assert worker.turn(3, warm=False).seconds["wall"] >= 0.002
            worker.teardown()


def test_pytests_async_tests_are_timed_and_its_records_are_no_leak(here):
    source = """
    import asyncio, logging, warnings

    def test_awaited(benchmark):
        assert benchmark(asyncio.sleep, 0.002, "done") == "done"

    async def test_async(benchmark):
        assert await benchmark(asyncio.sleep, 0.002, "done") == "done"

    def test_talks(benchmark):
        benchmark(lambda: (warnings.warn("old", DeprecationWarning), logging.warning("hm")))
    """
    served = Served(write(here / "test_mine.py", source), here)
    *sleeping, talking = served.cases().values()
    with served.worker() as worker:
        for case in sleeping:
            worker.setup(case)
            assert worker.turn(3, warm=False).seconds["wall"] >= 0.002
            worker.teardown()
        worker.setup(talking)
        assert worker.weigh(retained=True)[RETAINED] == 0


@pytest.mark.parametrize(
    ("measure", "before", "after", "verdict"),
    [
        (PEAK, 40e6, 60e6, "worse"),
        (PEAK, 60e6, 40e6, "better"),
        (PEAK, 400e6, 440e6, "same"),
        (PEAK, 1e5, 2e6, "same"),
        (RETAINED, 0, 100, "worse"),
        (RETAINED, 0, 8, "same"),
        (FIRST, 0.01, 0.03, "worse"),
        (FIRST, 1e-5, 1e-3, "same"),
    ],
)
def test_a_change_must_pass_both_the_threshold_and_the_floor(measure, before, after, verdict):
    rng = random.Random(0)
    readings = [Reading(before, after * rng.uniform(0.99, 1.01)) for _ in range(8)]
    found = judge_measure(measure, readings, 0.03, 20)
    sizes = sizes_of(measure, readings, found, 0.03)
    assert found.verdict == verdict
    assert sizes[:2] == pytest.approx((before, after), rel=0.02)
    assert (sizes.ratio is None) == (before == 0)


def test_one_reading_settles_a_leak_that_both_sets_have_but_no_peak_and_no_larger_leak():
    def verdict(measure, before, after):
        return judge_measure(measure, [Reading(before, after)], 0.03, 20).verdict

    assert verdict(RETAINED, 900, 910) == "same"
    assert verdict(RETAINED, 900, 1200) == verdict(PEAK, 4e7, 4e7) == "inconclusive"


def test_a_measure_gets_rounds_of_its_own_and_identical_sides_get_no_verdict():
    def verdicts(seed, **how):
        cases = [work(str(n), peak=40e6, **how) for n in range(5)]
        compared, _ = Machine(NOISES["all"], seed).pair(cases, measures=list(Measure))
        found = [each for case in compared.evidence for each in case.comparisons()]
        return [m.judgement.verdict for each in found for m in each.measures if m.measure is PEAK]

    assert verdicts(0, peak_ratio=1.6, ratio=5) == ["worse"] * 5
    assert not any(each.is_change for seed in range(10) for each in verdicts(seed))


@pytest.fixture
def run(tmp_path):
    suite = write_suite(tmp_path / "mine", {"mm": None, "add": None})
    return made_up_run(tmp_path / "template", ["old", "new"], [suite], {})


def with_measure(run, measure, before, after, verdict):
    [timed] = [row for row in read_comparison(run) if row.case == "mm"]
    values = {"baseline_value": before, "target_value": after, "ratio": before and after / before}
    sides = {"baseline": "old", "target": "new", "verdict": Verdict(verdict)}
    row = MeasureRow(**timed.shared_columns(), **sides, **values, measure=measure)
    replace_rows(run.folder, MeasureRow, [row.pair], [replace(row, ratio=row.ratio or None)])
    return run


@pytest.mark.parametrize(
    ("found", "statuses", "said"),
    [
        ((PEAK, 6e6, 82e6, "worse"), [1, 0], "1 case is worse: mm, peak memory 6.00 MB → 82.0 MB."),
        ((RETAINED, 0, 400, "worse"), [1, 0], "1 case is worse: mm, retained memory 0 B → 400 B a"),
        ((FIRST, 0.01, 0.07, "worse"), [1, 1], "1 case is worse: mm, first call 10.0 → 70.0 ms."),
        ((PEAK, 6e6, 82e6, "inconclusive"), [3, 0], "1 case has a measure that is undecided"),
        ((PEAK, 80e6, 82e6, "inconclusive"), [0, 0], "No case is slower."),
        ((PEAK, 82e6, 6e6, "better"), [0, 0], "No case is slower."),
    ],
)
def test_the_gate_and_the_first_line_follow_a_measure(run, found, statuses, said):
    answer = read_answer(with_measure(run, *found))
    assert [answer.ruling.status(gate) for gate in ("worse", "slower")] == statuses
    assert answer.headline.startswith(said)
    assert (found[0].label in render(answer, "a")) == (found[1] != 80e6)
    assert read_answer(run.accepting(["mm"])).ruling.status("worse") == 0


def test_measures_are_exported_and_an_older_run_has_none(run, capsys):
    def exported():
        assert main(["export", str(run.folder), "--table", "measures"]) == 0
        return list(csv.DictReader(capsys.readouterr().out.splitlines()))

    run.table("measures").unlink(missing_ok=True)
    assert exported() == []
    with_measure(run, RETAINED, 0, 400, "worse")
    [row] = exported()
    assert (row["measure"], float(row["target_value"]), row["ratio"]) == (RETAINED, 400, "")


def test_the_history_tells_of_a_leak_on_its_first_day_and_then_as_a_step(run, tmp_path):
    def after(days):
        for day in days:
            found = (RETAINED, 0, 400, "worse") if day >= 6 else (RETAINED, 0, 0, "same")
            with_measure(made_up_day(run, day), *found)
        return update(Results(tmp_path / "days")).changes

    assert after(range(6)) == []
    [news] = after([6])
    assert "worse  mine  mm  (cpu)  retained memory 0 B → 400 B a call" in describe([news])
    [step] = after(range(7, 12))
    assert (step.verdict, step.run, step.values) == (None, news.run, news.values)
    history = tmp_path / "days/history"
    assert (len(rows(history, "history")), rows(history, "changes")) == (12 * 2 * 2, [])
    assert sorted(row["value"] for row in rows(history, "measures")) == [0] * 18 + [400] * 6
