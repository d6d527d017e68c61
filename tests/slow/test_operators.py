"""The suite `operators`, on two real releases of torch."""

import json
import re
import subprocess
from collections import Counter

import pytest
import yaml

import helpers
from direct import abreast
from helpers import ROOT, rows, write
from sets import PACKAGES, environment, launch

pytestmark = pytest.mark.slow
SUITE = ROOT / "suites/operators"
# The target's sin crashes in one dtype, and its cos refuses one.
SPOILT = """
import os, torch

def spoil(name, act, real):
    def function(input):
        return act() if input.dtype is torch.float64 else real(input)
    function.__name__ = name
    setattr(torch, name, function)

spoil("sin", os.abort, torch.sin)
spoil("cos", lambda: torch.zeros(2).view(3), torch.cos)
"""


def in_torch(code, given=None):
    """The lines that the code prints in torch 2.14.1, beside the suite's modules."""
    how = launch("torch", SUITE)
    words = [how.interpreter, "-B", "-W", "ignore", "-c", f"import json, sys, torch\n{code}"]
    more = {"input": json.dumps(given), "env": how.variables | {"OMP_NUM_THREADS": "1"}}
    return subprocess.check_output(words, cwd=SUITE, text=True, **more).splitlines()


@pytest.fixture(scope="module")
def listed():
    """What the listing logs, and each preset's cases."""
    code = "from operators_listing import list_benchmarks as found\n"
    *log, last = in_torch(code + "print(json.dumps([found('quick'), found('sweep')]))")
    quick, sweep = ([case for each in own for case in each["cases"]] for own in json.loads(last))
    return log[-1], quick, sweep


def test_the_sweep_has_all_kinds_of_function_dtype_and_argument(listed):
    log, quick, sweep = listed
    names = Counter(case["benchmark"] for case in quick)
    assert (len(names) >= 600, max(names.values()), len(sweep) >= 4000) == (True, 1, True)
    owners = {name.rpartition(".")[0] for name in names}
    assert owners == {"", "Tensor", "special", "linalg", "fft", "nn.functional"}
    assert {"masked_select", "gather", "cumsum", "linalg.cholesky", "zeros"} < names.keys()
    cases = {(c["benchmark"], c["params"]["dtype"], c["params"]["layout"]) for c in sweep}
    dtypes = "float16 bfloat16 float32 float64 uint8 int32 int64 bool complex64"
    assert {dtype for name, dtype, _ in cases if name == "add"} == set(dtypes.split())
    assert {("sinh", "float32", "strided"), ("sinh.backward", "float32", "contiguous")} < cases
    assert {name.removesuffix(".backward") for name, *_ in cases} == names.keys()
    missed = set(log.partition(": ")[2].split(", "))
    assert ("hspmm" in missed, missed & names.keys()) == (True, set())


def test_an_alias_or_a_view_has_one_case_since_it_has_no_kernel_of_its_own(listed):
    counts = Counter(case["benchmark"] for case in listed[2])
    assert [counts[name] for name in ("arcsin", "nn.functional.conv2d", "permute")] == [1, 1, 1]
    assert min(counts[name] for name in ("asin", "conv2d", "clone", "Tensor.fill_")) > 5


def test_inputs_lie_in_the_domain_and_do_not_depend_on_torchs_generator(listed):
    cases = [c for c in listed[2] if c["benchmark"] in ("acosh", "atanh", "log", "linalg.inv")]
    code = """from operators_calls import call_of
for case in json.load(sys.stdin):
    how = case["params"] | case["unnamed"]
    (call, one), (_, two) = (call_of(case["benchmark"], device="cpu", **how) for _ in "ab")
    x, strided = one.own[0], how["layout"] == "strided"
    varied = len(set(x.flatten().tolist())) > 1000 or not x.is_floating_point() or x.itemsize < 4
    print(x.equal(two.own[0]), bool(call().isfinite().all()), x.is_contiguous() != strided, varied)
"""
    assert len(cases) > 30
    assert in_torch(code, cases) == ["True True True True"] * len(cases)


def test_every_input_and_every_new_tensor_is_on_the_cases_device(listed):
    """torch's `meta` device stands in for a card. What needs real values cannot run on it."""
    code = """from operators_calls import call_of, tensors_in
for case in json.load(sys.stdin):
    try:
        call, _ = call_of(case["benchmark"], device="meta", **case["params"], **case["unnamed"])
        given = [*tensors_in([*call.args, *call.keywords.values()])] or [*tensors_in(call())]
        print(case["benchmark"], *{each.device.type for each in given})
    except (NotImplementedError, RuntimeError):
        pass
"""
    found = dict(line.partition(" ")[::2] for line in in_torch(code, listed[1]))
    assert len(found) > 600
    assert {name: where for name, where in found.items() if where != "meta"} == {}


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operators")
    write(folder / "spoilt/sitecustomize.py", SPOILT)
    spoilt = {"PYTHONPATH": str(folder / "spoilt")}
    sets = [
        {"name": "old", "packages": ["python@3.13", "torch@2.10.0"]},
        {"name": "new", "packages": PACKAGES["torch"], "variables": spoilt},
    ]
    write(folder / "config/config.yaml", yaml.safe_dump({"sets": sets}))
    wanted = r"^(sinh\[dtype=(float32|int)|(sin|cos|qr|linalg\.polar|rand)\[dtype=float(16|64))"
    words = ("--suite=operators", "--preset=sweep", "--device=cpu", "--filter", wanted)
    done = helpers.abreast("run", *words, cwd=folder)
    found = rows(run := (folder / "results/latest").resolve(), "comparison")
    return (
        done,
        run,
        {re.sub(r"dtype=|,layout=contiguous|,size=\d+", "", r["case"]): r for r in found},
    )


def test_a_slower_function_is_found_and_said_once_for_all_its_dtypes(compared):
    done, run, found = compared
    assert {found[f"sinh[{each}]"]["verdict"] for each in ("float32", "int32")} == {"slower"}
    assert {row["threshold"] for row in found.values()} == {0.25}
    assert "The worst is sinh[" in done.stdout.strip().splitlines()[0]
    [line] = re.findall(
        r"operators +sinh\[.*(?:\n {6}also .*)?",
        done.stdout.partition("\nSlower\n")[2].split("\n\n")[0],
    )
    assert all(each in line for each in ("float32", "int32", "int64"))
    assert "same within 25%" in done.stdout
    assert "No call could be made of" in (run / "logs/discover.log").read_text()


def test_a_function_of_one_release_is_new_or_gone_but_a_refused_dtype_is_lost(compared):
    done, _, found = compared
    states = [
        (found[name]["verdict"], found[name]["doubt"])
        for name in ("linalg.polar[float64]", "qr[float64]", "cos[float64]")
    ]
    assert states == [("skipped", None), ("skipped", None), ("skipped", "lost")]
    assert re.search(r"\nNew\n.*linalg.polar.*(\n {6}.*)?\n\nGone\n.*qr", done.stdout)


def test_a_crash_costs_only_its_own_case_and_other_results_are_told(compared):
    done, run, found = compared
    assert [name for name, row in found.items() if row["verdict"] == "failed"] == ["sin[float64]"]
    assert (done.returncode, found["sin[float16]"]["paired"]) == (3, True)
    assert "float64 has no case in this set: Aborted" in (run / "logs/discover.log").read_text()
    differing = [name for name, row in found.items() if "outputs differ" in (row["note"] or "")]
    assert differing == ["rand[float16]"]


def test_shards_deal_out_the_cases_and_a_filter_that_matches_none_is_refused(here):
    words = ("--suite=operators", "--deps-list", environment("torch").interpreter)
    one, other = (
        abreast("list", *words, "--filter=^fft", f"--shard={n}/2", cwd=here).stdout.split()[1::2]
        for n in (1, 2)
    )
    assert (len(one), len(other), len({*one, *other})) == (11, 11, 22)
    done = abreast("run", *words, "--filter=nothing at all", cwd=here)
    assert (done.returncode, "no case matches" in done.stderr) == (2, True), done.said
