"""`--vary`, `--expect-faster` and `--tolerance`, as far as the exit status."""

import json
import re
import shlex
from dataclasses import replace

import pytest

from abreast.cli.arguments import parse
from abreast.cli.dispatch import flags_of
from abreast.cli.main import main
from abreast.commands.run import plan_from
from abreast.model.causes import OutputRow
from abreast.model.doubts import Doubt
from abreast.report.answer import make_answer
from abreast.store.causes import replace_rows
from direct import abreast
from helpers import ROOT, write, write_config
from test_report import MEASURED, compared, on_screen, plan_of, sides

SUITE = """
def bench_total(closed=False, n=20_000):
    return lambda: n * (n - 1) // 2 if closed else sum(range(n))

def bench_other():
    return int
"""


def planned(*words):
    flags = flags_of(parse(["run", *map(str, words)])[0])
    return plan_from(flags, flags.config())


def arguments(run):
    cases = [case for suite in run.catalog.suites for case in suite.cases]
    return {c.name: [c.arguments(each.variables) for each in run.config.sets] for c in cases}


def test_a_parameters_variant_is_proven_faster_and_a_wrong_one_is_not(here, python):
    write(here / "mine.py", SUITE)
    words = ("run", "--suite=mine.py", f"--python={python}", "--device=cpu", "--tolerance=1e-9")
    done = abreast(*words, "--vary=closed=False,True", "--expect-faster=total", cwd=here)
    assert done.returncode == 0, done.said
    assert (
        "closed=True against closed=False: 0 slower, 1 faster, 0 same. Outputs agree" in done.said
    )
    done = abreast(*words, "--vary=n=20000,200", "--expect-faster=total", "--json", cwd=here)
    [case] = (answer := json.loads(done.stdout))["cases"]
    assert (done.returncode, case["verdict"], case["outputs"]["agree"]) == (1, "faster", False)
    assert answer["headline"].startswith("1 case gave other outputs than a tolerance of 1e-09")
    assert answer["outputs"]["largest_error"] == pytest.approx(1, rel=0.01)


def test_a_listed_parameter_leaves_the_cases_names_and_keeps_its_type(here, python):
    write(here / "s/on_python.py", "def bench_it(size, kind): ...\ndef bench_other(): ...")
    write(here / "s/suite.yaml", "benchmarks: {it: {params: {size: [[2, 3], 4], kind: [a, b]}}}")
    run = planned("--suite=s", "--target", python, "--vary=size=2x3,0.5,big")
    assert (run.config.baseline, run.config.targets) == ("size=2x3", ["size=0.5", "size=big"])
    assert arguments(run) == {
        f"it[kind={kind}]": [{"kind": kind, "size": size} for size in ([2, 3], 0.5, "big")]
        for kind in "ab"
    }


@pytest.mark.parametrize(("name", "is_doubted"), [("MODE", False), ("clsoed", True)])
def test_any_other_name_is_a_variable_and_a_likely_slip_is_told(here, python, name, is_doubted):
    write_config(here, python, SUITE, works=[1])
    run = planned("--configfile=config.yaml", f"--vary={name}=a,b")
    assert [each.variables for each in run.config.sets] == [{"WORK": "1", name: v} for v in "ab"]
    assert arguments(run) == {"total": [{}, {}], "other": [{}, {}]}
    assert ("only set a variable" in "".join(make_answer(run, [], []).cautions)) == is_doubted


def test_the_manuals_commands_plan_two_sets_in_the_projects_venv(here, python):
    page = (ROOT / "docs/variants.md").read_text()
    write(here / "bench.py", re.search(r"(?s)```python\n(.*?)```", page)[1])
    (here / ".venv").symlink_to(python.parents[1])
    runs = [planned(*shlex.split(line)) for line in re.findall("(?m)^abreast run (.*)", page)]
    assert [len(run.config.sets) for run in runs] == [2] * 4
    assert arguments(runs[0]) == {"matmul": [{"dtype": "float32"}, {"dtype": "bfloat16"}]}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--vary=n=1", "is not NAME=A,B"),
        ("--vary=a-b=1,2", "is not NAME=A,B"),
        ("--vary=n=1,1", "has a value twice"),
        ("--vary=device=cpu,cuda", "cannot be varied"),
        ("--vary=n=1,2 --vary=m=1,2", "give it once"),
        ("--vary=n=1,2", "there are 2. Give one --target"),
        ("--vary=n=1,2 --against=main", "leave out --against"),
        ("--vary=n=1,2 --python=nowhere", "is no Python interpreter"),
        ("--expect-faster=[", '--expect-faster: "[" is no regex'),
        ("--expect-faster=", "the pattern is empty"),
        ("--expect-faster=work --expect-faster=wrok", '"wrok" matches no case'),
        ("--expect-faster=work --deps-list=old", "nothing would be compared"),
    ],
)
def test_a_flag_that_cannot_work_is_refused_with_its_cause(here, python, capsys, words, cause):
    write_config(here, python)
    assert main(["run", "--configfile=config.yaml", "--json", *words.split()]) == 2
    answer = json.loads(capsys.readouterr().out)
    assert (answer["status"], cause in answer["headline"]) == (2, True), answer


def run_with(folder, **settings):
    run = plan_of()
    request = replace(run.request, config=replace(run.config, **settings))
    return replace(run, folder=folder, request=request)


@pytest.mark.parametrize(
    ("row", "status"),
    [
        (compared("x", "faster", 0.5), 0),
        (compared("x", "same", 1), 1),
        (compared("x", "inconclusive", 0.9), 1),
        (compared("x", "slower", 2), 1),
        (compared("x", "faster", 0.01, doubt=Doubt.LAZY), 1),
        (sides("x", "skipped", "skipped")[1], 1),
        (compared("y", "faster", 0.5), 1),
    ],
)
def test_only_a_faster_case_meets_an_expectation_though_all_are_accepted(tmp_path, row, status):
    run = run_with(tmp_path, expect_faster=("^x$",), accept=(".",))
    answer = make_answer(run, MEASURED, [compared("a", "faster", 0.5), row])
    assert [answer.ruling.status(gate) for gate in (None, "worse")] == [status] * 2
    assert answer.headline.startswith(("Expected a gain", "No case matches")) == bool(status)
    assert not answer.ruling.has_failed


@pytest.mark.parametrize(
    ("tolerance", "error", "status", "first", "said"),
    [
        (1e-3, 2e-4, 0, "No case is slower", "Outputs agree within 0.0002 in the 1 of 2 cases"),
        (
            1e-3,
            0.5,
            1,
            "1 case gave other outputs",
            "Outputs differ in 1 of 1 compared, by up to 0.5",
        ),
        (1e-3, None, 3, "Not tested: a tolerance is set", "Return the result"),
        (None, None, 0, "No case is slower", "No outputs were compared"),
    ],
)
def test_a_tolerance_passes_only_outputs_that_were_compared_and_agree(
    tmp_path, tolerance, error, status, first, said
):
    rows = [compared("a", "faster", 0.5), compared("b", "same", 1)]
    shared = rows[0].shared_columns() | {"baseline": "old", "target": "new"}
    shared |= {"dtypes_differ": False, "new_nans": False, "largest_error": error}
    found = [OutputRow(**shared, agree=error < 1e-3)] if error else []
    replace_rows(tmp_path, OutputRow, (), found)
    answer = make_answer(run_with(tmp_path, tolerance=tolerance), MEASURED, rows, fail_on="slower")
    assert [answer.ruling.status(gate) for gate in (None, "slower", "worse")] == [0, status, status]
    assert (shown := on_screen(answer, tmp_path)).startswith(first)
    assert said in shown
