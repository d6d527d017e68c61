"""What `why` makes of made-up profiles: which code it names, and when it names none."""

import random
from collections import Counter
from types import SimpleNamespace

import pytest

from abreast.causes import native
from abreast.causes.difference import Difference
from abreast.causes.leads import Leads
from abreast.causes.profiles import spent_in
from abreast.model.enums import ProfileKind
from abreast.model.profiles import Entry, Profile
from abreast.report.causes import how_it_changed
from helpers import wait_for, write

COLUMNS = dict.fromkeys(("run", "suite", "benchmark", "case", "device", "params"), "")
COLUMNS |= {"threads": 1, "clock": "wall", "machine": "", "baseline": "a", "target": "b"}


def traced(seconds, *functions):
    return spent_in([Profile(seconds, functions, garbage=Entry("gc"))], seconds, is_scaled=True)


def spent(stacks, calls=None, rng=None, path=""):
    """`stacks` maps "outer inner" to its seconds. A capital starts a module, and `_` a built-in."""
    names = list(dict.fromkeys(" ".join(stacks).split()))

    def entry(name):
        if name[0].isupper():
            return Entry(name, kind=ProfileKind.IMPORT)
        where = {} if name[0] == "_" else {"file": "lib.py", "line": 1 + 3 * (name == "inner")}
        return Entry(name, calls.get(name, 1) if calls is not None else 0, path=path, **where)

    own = [
        (tuple(map(names.index, stack.split())), seconds * (rng.gauss(1, 0.05) if rng else 1))
        for stack, seconds in stacks.items()
    ]
    whole = sum(seconds for _, seconds in own)
    return spent_in([Profile(whole, tuple(map(entry, names)), tuple(own))], whole, is_scaled=True)


def leads(old, new, *, own_code=False):
    found = Leads(Difference([(old, new)] * 4), of_lines=False, own_code=own_code).functions()
    return [(each.name, round(each.share, 2), each.note) for each in found]


def test_the_profilers_overhead_is_not_blamed():
    old = traced(10, Entry("sort", 1, 10))
    # Its thousand calls take 1, and the profiler adds half as much again as it had reckoned.
    new = traced(31, Entry("sort", 1, 30), Entry("tiny", 1000, 1 + 60, overhead=40))
    found = {row.name: row.growth for row in Difference([(old, new)]).rows(COLUMNS)}
    assert found == pytest.approx({"sort": 20, "tiny": 1})


def test_functions_are_matched_although_they_have_moved():
    same = Entry("g", 1, 1, file="b.py")
    old = traced(3, Entry("A.f", 1, 1, file="core.py"), Entry("g", 2, 1, file="a.py"), same)
    new = traced(44, Entry("A.f", 1, 3, file="_core.py"), Entry("g", 80, 40, file="a.py"), same)
    said = [
        (
            r.name,
            how_it_changed(
                (r.baseline_seconds, r.target_seconds), (r.baseline_calls, r.target_calls)
            ),
        )
        for r in Difference([(old, new)]).rows(COLUMNS)
    ]
    assert said == [
        ("A.f", "each call takes 3× as long"),
        ("g", "called 40× as often (2 → 80)"),
        ("g", "each call takes 1.00× as long"),
    ]


def test_the_deepest_function_that_carries_it_leads_and_its_built_in_is_the_detail():
    old = spent({"top other": 50, "top outer inner _sum": 10}, {})
    new = spent({"top other": 50, "top outer inner _sum": 40}, {"_sum": 4})
    assert leads(old, new) == [("inner", 1, "_sum: called 4× as often (1 → 4)")]


def test_a_function_that_is_only_called_more_often_leaves_the_lead_to_its_caller():
    old = spent({"outer inner _sum": 10}, {})
    new = spent({"outer inner _sum": 400}, {"inner": 40, "_sum": 40})
    assert leads(old, new) == [("outer", 1, "inner: called 40× as often (1 → 40)")]


def test_a_slowdown_that_is_spread_over_many_callees_is_their_callers():
    old, new = (spent({f"top outer f{n}": each for n in range(10)}, {}) for each in (1, 2))
    assert [(name, share) for name, share, _ in leads(old, new)] == [("outer", 1)]


def test_a_thin_growth_of_all_else_beside_a_true_cause_is_taken_for_the_profilers():
    old, new = ({f"top outer f{n}": each for n in range(10)} for each in (1, 1.14))
    found = leads(spent(old | {"top true": 0.1}, {}), spent(new | {"top true": 2}, {}))
    assert [name for name, *_ in found] == ["true"]


def test_among_ones_own_code_the_edited_function_leads_with_its_line(tmp_path):
    code = "def outer():\n    pass\n    inner({})\ndef inner(n):\n    return sum(range(n))\n"
    old, new = (
        spent({"outer inner": n}, {}, path=str(write(tmp_path / f"{n}.py", code.format(n))))
        for n in (1, 3)
    )
    assert [name for name, *_ in leads(old, new)] == ["inner"]
    [lead] = Leads(Difference([(old, new)] * 4), of_lines=False, own_code=True).functions()
    assert (lead.name, lead.location, lead.is_in_python) == ("outer", "lib.py:3", True)


def test_a_new_function_that_many_call_leads_and_not_the_wrapper_above_them(tmp_path):
    code = "def outer():\n    pass\n\ndef inner():\n    pass\n"
    paths = [str(write(tmp_path / f"{n}/lib.py", text)) for n, text in enumerate((code[:22], code))]
    before = {f"decorator f{n}": 10 for n in range(10)}
    after = before | {f"{stack} inner": 1 for stack in before}
    found = leads(spent(before, {}, path=paths[0]), spent(after, {"inner": 748}, path=paths[1]))
    assert found == [("inner", 1, "newly called (0 → 748 calls)")]


def test_work_that_has_only_moved_below_a_wrapper_has_not_grown():
    old = spent({"top work _sum": 100, "top wrapper small": 1, "top true": 1}, {})
    new = spent({"top wrapper work _sum": 100, "top wrapper small": 1, "top true": 11}, {})
    assert [(name, share) for name, share, _ in leads(old, new)] == [("true", 1)]


def test_a_wrapper_is_not_blamed_for_a_growth_below_it_that_is_not_yet_clear():
    old = spent({"wrapper inner": 10, "wrapper other": 10}, {})
    new = (spent({"wrapper inner": 20 + n, "wrapper other": 10 - n}, {}) for n in (-8, 8, -5, 5))
    found = Leads(Difference([(old, each) for each in new]), of_lines=False, own_code=False)
    assert found.functions() == []


def test_a_new_wrapper_in_a_recursion_changes_no_other_functions_own_time():
    def calls(*more):
        inner = Entry("inner", 2, 4, file="lib.py", total=4)
        outer = Entry("outer", 2, 2, file="lib.py", total=6, callees=((1, 2), (2, 2)))
        below = Entry("below", 1, 0, file="lib.py", total=2, callees=((0, 2),))
        top = Entry("top", 1, 0, file="lib.py", total=6, callees=((0, 6),))
        return traced(6, outer, inner, *more, below, top)

    wrapper = Entry("wrapper", 1, 0, file="lib.py", total=2, callees=((3, 2),))
    for side in (calls(), calls(wrapper)):
        own = {stack[-1].name: seconds for stack, seconds in side.stacks.items()}
        assert own == pytest.approx({"outer": 2, "inner": 4})


def test_a_new_import_leads_with_the_chain_that_pulls_it_in():
    old = spent({"App Core": 10})
    new = spent({"App Core": 10, "App Core Rich Markup": 20, "App Core Rich Table": 20})
    assert leads(old, new) == [("Rich", 1, "new; App → Core → Rich")]


def test_noise_in_a_large_function_is_not_named_beside_a_small_true_cause():
    named = Counter()
    for rng in map(random.Random, range(100)):
        noisy = {f"top big{n}": 40 for n in range(5)}
        rounds = [[spent(noisy | {"top true": n}, {}, rng) for n in (1, 6)] for _ in range(6)]
        found = Difference(rounds)
        if found.whole.growth("") > 1:
            named.update(e.name for e in Leads(found, of_lines=False, own_code=False).functions())
    assert named["true"] > 90
    assert named.total() - named["true"] <= 2


def samples(**counts):
    frames = {
        "vector": ["Sleef_sinhf16_u10 (libtorch_cpu.so)"],
        "scalar": ["loop (libtorch_cpu.so)", "sinhf (libm.so.6)"],
        "renamed": ["Sleef_sinhf16_u11 (libtorch_cpu.so)"],
        "stripped": ["0x7f00 (libfast.so)"],
        "other": ["mm (libmkl.so.2)"],
    }
    above = [
        "forward (model.py)",
        "at::_ops::sinh::call (libtorch_cpu.so)",
        "wrap (libtorch_cpu.so)",
    ]
    return Counter({native.stack_of([*above, *frames[name]]): n for name, n in counts.items()})


@pytest.mark.parametrize(
    ("new", "said"),
    [
        (
            {"scalar": 400},
            [("sinhf", "libm.so.6", "in the place of Sleef_sinhf16_u10 (libtorch_cpu.so)")],
        ),
        ({"stripped": 400}, [("(no symbols)", "libfast.so", "the library is stripped")]),
        ({"renamed": 100, "other": 300}, [("mm", "libmkl.so.2", "")]),
    ],
)
def test_a_native_symbol_is_named_with_its_library_unless_it_was_only_renamed(new, said):
    found = native.Native([samples(vector=400), samples(**new)], [1, 4])
    named = [(each.name, each.location, each.note) for each in found.leads()]
    assert [each[:2] for each in named] == [each[:2] for each in said]
    assert said[0][2] in named[0][2]
    stacks = list(found.found.stack_rows(COLUMNS))
    assert sum(each.target_seconds for each in stacks) == pytest.approx(4)
    assert all(each.stack.startswith("forward (model.py)\naten::sinh\n") for each in stacks)


def test_a_chain_of_native_calls_stays_one_chain_wherever_it_was_sampled():
    chain = ["forward (m.py)", "dispatch (libt.so)", "wrap (libt.so)", "loop (libt.so)"]
    chain += ["sinhf (libm.so.6)", "expm1f (libm.so.6)"]
    seen = Counter({native.stack_of(chain[:depth]): 100 for depth in (4, 5, 6)})
    rows = native.Native([seen, seen], [1, 1]).found.stack_rows(COLUMNS)
    kept = [chain[0], *chain[2:]]  # `dispatch` only passes the call on
    assert [row.stack.split("\n") for row in rows] == [kept[:3], kept[:4], kept]


def test_where_native_sampling_is_refused_the_reason_is_given(tmp_path, monkeypatch):
    refusing = write(tmp_path / "py-spy", "#!/bin/sh\necho 'Permission denied' >&2; exit 1")
    refusing.chmod(0o755)
    monkeypatch.setattr(native, "PY_SPY", refusing)
    worker = SimpleNamespace(pid=1, explain=lambda *_, until: wait_for(until.exists))
    with pytest.raises(native.Refused, match="Permission denied"):
        native.sample([worker], [1])
