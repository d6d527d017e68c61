"""asv's suites, in real workers."""

from dataclasses import replace

import pytest

from abreast.cli.main import main
from abreast.model.findings import CaseError
from helpers import write
from serving import Served, results_of

NOTES = """
import os

def note(*words):
    with open(os.environ["NOTES"], "a") as file:
        print(*words, file=file)
"""


@pytest.fixture
def served(here, python):
    def served(**modules):
        write(here / "asv.conf.json", '{\n // as asv writes it\n "benchmark_dir": "perf",\n}')
        for name, text in {"__init__": "", "notes": NOTES, **modules}.items():
            write(here / "perf" / f"{name.replace('___', '/__').replace('__in_', '/')}.py", text)
        return Served(here, here, python, NOTES=str(here / "notes"))

    return served


def test_benchmarks_are_named_as_in_asv_and_take_any_objects(served):
    suite = served(
        core="""
        import math

        class Plain: ...

        class Sums:
            params = [[1, "a b"], [math.sqrt, Plain(), Plain()]]
            param_names = ["size", "how"]
            def time_one(self, size, how):
                return [str(size), type(how).__name__]

        for name in ("made", "too"):
            def made(): ...
            made.__name__ = f"time_{name}"
            globals()[made.__name__] = made
        """,
        deep___init__="",
        deep__in_inner="from ..notes import note\ndef time_relative():\n    pass",
    )
    hows = ["<built-in function sqrt>", *(f"<perf.core.Plain object> ({n})" for n in (0, 1))]
    sums = [f"core.Sums.time_one[how={how},size={size}]" for size in (1, "a b") for how in hows]
    outcomes = suite.outcomes()
    names = [*sums, "core.time_made", "core.time_too", "deep.inner.time_relative"]
    assert results_of(outcomes) == dict.fromkeys(names, "ok")
    assert [part.shape for part in outcomes[sums[4]].output] == [(3,), (len("Plain"),)]


def test_set_ups_run_at_three_levels_and_again_before_each_call(served, here):
    suite = served(
        core="""
        from .notes import note

        def setup(): note("module")
        def teardown(): note("/module")

        class Steps:
            number = 1
            def setup(self): note("class")
            def teardown(self): note("/class")
            def time_it(self): note("call")
            time_it.setup = lambda: note("own")
            time_it.teardown = lambda: note("/own")
        """
    )
    [case] = suite.cases().values()
    with suite.worker() as worker:
        worker.setup(case)
        worker.turn(2, warm=False)
        worker.teardown()
    once = ["module", "class", "own", "call", "/own", "/class", "/module"]
    assert (here / "notes").read_text().split() == once * 3


def test_setup_cache_runs_once_in_a_set_and_its_files_and_value_reach_each_case(served, here):
    suite = served(
        core="""
        from .notes import note

        class Cached:
            params = [1, 2]
            def setup_cache(self):
                note("cache")
                open("data", "w").write("12345")
                return {"seen": []}
            def setup(self, cache, n):
                assert not hasattr(self, "left") or self.left == n
                self.left = n
            def time_read(self, cache, n):
                return [len(open("data").read()) * n, len(cache)]
        """
    )
    for _ in range(2):
        outputs = [[p.numbers[0] for p in o.output] for o in suite.outcomes().values()]
        assert outputs == [[5, 1], [10, 1]]
    assert (here / "notes").read_text().split() == ["cache"]
    assert not (here / "data").exists()


def test_each_kind_of_skip_and_failure_costs_only_its_own_case(served):
    suite = served(
        broken="import absent_package\ndef time_unseen(): ...",
        core="""
        import time
        from asv_runner.benchmarks.mark import SkipNotImplemented, skip_benchmark, skip_for_params

        class Skips:
            params = [1, 2, 3]
            def setup(self, n):
                if n == 1:
                    raise NotImplementedError
            @skip_for_params([(2,)])
            def time_some(self, n): ...

        @skip_benchmark
        def time_never(): ...
        def time_late(): raise SkipNotImplemented("not here")
        def time_hangs(): time.sleep(600)
        time_hangs.timeout = 0.2
        def time_raises(): 1 / 0
        def mem_list(): return [0]
        def track_count(): return 1
        def peakmem_list(): bytearray(b"x") * 30_000_000
        """,
    )
    outcomes = suite.outcomes()
    own_number = (
        "skipped: it reports a number of its own, and Abreast compares only time and peak memory"
    )
    assert results_of(outcomes) == {
        "broken": "failed: ModuleNotFoundError: No module named 'absent_package'",
        "core.Skips.time_some[param1=1]": "skipped: the benchmark skips these parameters",
        "core.Skips.time_some[param1=2]": "skipped: the benchmark skips these parameters",
        "core.Skips.time_some[param1=3]": "ok",
        "core.time_late": "skipped: not here",
        "core.time_hangs": "failed: timed out after 0.2 s",
        "core.time_raises": "failed: ZeroDivisionError: division by zero",
        "core.mem_list": own_number,
        "core.track_count": own_number,
        "core.peakmem_list": "ok",
    }
    assert outcomes["core.peakmem_list"].peak_bytes == pytest.approx(30e6, rel=0.1)
    with suite.worker() as worker, pytest.raises(CaseError, match=r"timed out after 0\.2 s"):
        worker.try_once(suite.cases()["core.time_hangs"])


def test_timeraw_times_its_code_in_a_new_interpreter_without_its_set_up(served, here):
    suite = served(
        core="""
        def timeraw_sleep():
            note = "print(os.getpid(), file=open(os.environ['NOTES'], 'a'))"
            return "time.sleep(0.01)", f"import os, time; time.sleep(0.3); {note}"
        """
    )
    [case] = suite.cases().values()
    with suite.worker() as worker:
        worker.setup(case)
        turns = [worker.turn(1, warm=False) for _ in range(2)]
    assert 0.01 <= min(turn.seconds["wall"] for turn in turns) < 0.3
    assert len(set((here / "notes").read_text().split())) == 2


def test_a_case_that_this_set_lacks_is_skipped_with_that_reason(served):
    suite = served(core="def time_it(n): ...\ntime_it.params = [1]")
    [case] = suite.cases().values()
    with suite.worker() as worker:
        for other in (type(case)("core.time_other", {}), type(case)(case.benchmark, {"param1": 2})):
            with pytest.raises(CaseError, match="no such case in this set") as caught:
                worker.setup(other)
            assert caught.value.status == "skipped"


@pytest.mark.parametrize("named", [".", "asv.conf.json", "perf", "asv:perf", "ASV:."])
def test_the_config_its_folder_and_the_benchmarks_name_one_suite(served, here, named):
    served(core="def time_it(): ...")
    config = here / "asv.conf.json"
    config.write_bytes(config.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    suite = Served(named, here).suite
    assert (suite.name, suite.format, suite.source) == ("perf", "asv", here / "perf")


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ('{"benchmark_dir": "gone"}', "its benchmark_dir, 'gone', is no folder"),
        ('{"benchmark_dir": 3}', "its benchmark_dir, 3, is no folder"),
        ('{"benchmark_dir": "perf', "it cannot be read as asv's config"),
        ('{"benchmark_dir": "."}', "a folder with an __init__.py"),
        ('{"benchmark_dir": "perf"}', "listing perf needs an environment"),
    ],
)
def test_list_says_what_keeps_it_from_an_asv_suite(served, here, capsys, config, said):
    served(core="def time_it(): ...")
    write(here / "asv.conf.json", config)
    assert main(["list", "--suite", "asv.conf.json"]) == 2
    assert said in capsys.readouterr().err


def test_a_setup_cache_has_its_own_time_limit(served):
    suite = served(
        core="""
        import time
        def setup_cache(): time.sleep(1.3)
        setup_cache.timeout = 60
        def time_a(): ...
        """
    )
    cases = suite.cases()
    suite.launch, suite.cases = replace(suite.launch, timeout=1), lambda: cases
    assert results_of(suite.outcomes()) == {"core.time_a": "ok"}
