"""The answer on screen and in Markdown, from tables that the tests make up."""

import io
import re
from dataclasses import replace
from functools import partial
from html.parser import HTMLParser
from itertools import combinations, product

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from abreast.config.accepting import is_accepted
from abreast.config.settings import make_config
from abreast.config.sources import Source
from abreast.environments.programs import run_program
from abreast.judging.finding import Kind
from abreast.model.causes import CauseRow, DoubtRow
from abreast.model.doubts import Doubt
from abreast.model.enums import CauseStatus, FailureKind, Level, Status, Verdict
from abreast.model.findings import Failure
from abreast.model.locks import Lock, Pin, SetError
from abreast.model.rows import ComparisonRow, SummaryRow
from abreast.model.suites import Case
from abreast.report import markdown, screen
from abreast.report.answer import make_answer, read_answer
from abreast.report.headline import Sentence, headline_of
from abreast.report.logs import LogFinder
from abreast.store.causes import replace_rows
from abreast.store.doubts import lost_and_new
from abreast.suites.source import find_source
from abreast.system import formatting
from abreast.workflow.planning import plan_run
from helpers import write
from made_up import made_up_run, write_suite

HOSTILE = "<script>x</script> | `` [a](b) **c** @d [red]e[/red] $f_g$"


def plan_of(*names, suite="arrays"):
    sets = [{"name": name, "packages": ["torch"]} for name in names or ("old", "new")]
    settings = {"sets": sets, "suites": [suite], "devices": ["cpu"]}
    return plan_run(make_config([Source.of(settings, "test")]))


def row(case, **columns):
    common = {"suite": "s", "benchmark": "b", "device": "cpu", "threads": 1, "clock": "wall"}
    return common | {"case": case} | columns


def typed(kind, case, **columns):
    common = {"run": "r", "params": "{}", "suite": "arrays", "benchmark": "order"}
    return kind(**row(case, **common | columns))


summarised = partial(typed, SummaryRow)


def compared(case, verdict, ratio, **columns):
    times = {"baseline_seconds": 0.00109, "target_seconds": 0.00109 * ratio, "ratio": ratio}
    sides = {"baseline": "old", "target": "new", "low": ratio - 0.02, "high": ratio + 0.02}
    judged = {"verdict": Verdict(verdict), "threshold": 0.03, "paired": True}
    return typed(ComparisonRow, case, **judged | times | sides | columns)


MEASURED = [summarised("a", set="old", status="ok")]


def on_screen(answer, tmp_path):
    console = Console(file=io.StringIO(), width=80)
    screen.show(answer, console)
    screen.show_ending(tmp_path / "report.html", answer, console)
    return console.file.getvalue()


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_the_first_line_has_the_worst_case_and_a_failure_is_shown_before_the_changes(tmp_path):
    comparison = [
        compared("quick", "faster", 0.2),
        compared("matmul[size=512]", "slower", 1.11),
        *(compared(f"unchanged{n}", "same", 1.0) for n in range(3)),
        compared("worst", "slower", 1.5),
    ]
    summary = [*MEASURED, summarised("broken", set="new", status="failed", error="no good")]
    shown = on_screen(make_answer(plan_of(), summary, comparison), tmp_path)
    assert shown.startswith("2 cases are slower. The worst is worst, +50%. 1 case failed.\n")
    assert "\nnew against old: 2 slower, 1 faster, 3 same" in shown
    assert shown.splitlines()[-1].startswith("To see which functions grew: abreast why 2")
    assert "matmul[size=512]  1.09 → 1.21 ms  +11% [+9, +13]\n" in shown
    assert "5.0× faster" in shown
    assert "unchanged" not in shown
    places = [shown.index(word) for word in ("no good", "  worst", "matmul", "quick", "report.h")]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("seconds", "text"),
    [
        ((5e-8,), "50.0 ns"),
        ((0.00099996,), "1.00 ms"),
        ((0.0021, 0.00035), "2100 → 350 µs"),
        ((120, 125.4), "120 → 125 s"),
        ((0.0348, 1.52e-6), "34.8 ms → 1.52 µs"),
    ],
)
def test_times_have_three_digits_and_one_unit_unless_they_are_far_apart(seconds, text):
    assert formatting.durations(*seconds) == text


def test_an_unstable_benchmark_is_shown_but_never_gates():
    plan = plan_of()
    benchmarks = plan.catalog.suites[0].benchmarks
    benchmarks["order"] = type(benchmarks["order"])("title", unstable="it swaps")
    slower = compared("a", "slower", 2, suite="arrays", benchmark="order")
    answer = make_answer(plan, MEASURED, [slower])
    assert (answer.counts["slower"], answer.ruling.gate.rows) == (1, [])


@pytest.mark.parametrize(("has_moved", "status"), [(True, 3), (False, 0)])
def test_a_test_that_moved_in_the_survey_and_then_dropped_out_is_no_pass(has_moved, status):
    plan, cases = plan_of(), (Case("b", {}, has_moved=has_moved),)
    suites = (replace(plan.catalog.suites[0], cases=cases, unasked=True),)
    plan = replace(plan, catalog=replace(plan.catalog, suites=suites))
    dropped = (summarised("b", set=n, status="skipped", error="left out") for n in ("old", "new"))
    answer = make_answer(plan, [*MEASURED, *dropped], [compared("a", "same", 1)])
    assert answer.ruling.status("worse") == status
    assert answer.headline.startswith("Not tested: b looked slower" if status else "No case is")


def test_markdown_fits_a_comment_and_drops_unchanged_cases_first():
    comparison = [compared(f"unchanged_{n}_{'é' * 40}", "same", 1.0) for n in range(3000)]
    comparison += [compared(f"slow_{n}", "slower", 1.2) for n in range(100)]
    summary = [*MEASURED, summarised("broken", set="new", status="failed", error="no good " * 9000)]
    text = markdown.render(make_answer(plan_of(), summary, comparison), "run")
    assert 60_000 < len(text.encode()) <= 65_536
    assert text.count("| `slow_") == 100
    assert "no good" in text
    assert f"{3000 - text.count('`unchanged_'):,} more did not fit" in text


def test_names_and_errors_stay_text_on_screen_and_in_markdown(tmp_path):
    plan = plan_of("old", HOSTILE)
    error = f"```\n{HOSTILE}\n\x1b[2J"
    summary = [*MEASURED, summarised(HOSTILE, set=HOSTILE, status="failed", error=error)]
    locks = [Lock("old"), Lock(HOSTILE, packages=(Pin(HOSTILE, "1", ""),))]
    answer = make_answer(plan, summary, [compared(HOSTILE, "slower", 2, note=HOSTILE)], locks)
    comment = MarkdownIt().enable("table").render(markdown.render(answer, "run"))
    assert not Page(comment).tags & {"script", "a", "em"}
    assert Page(comment).text.count(HOSTILE) >= 6  # the title, a change, its note, a failure's 3
    shown = on_screen(answer, tmp_path)
    assert shown.count(HOSTILE) == 6
    assert re.match(r"1 case is slower: <script>x<.* … .* \[red\]e\[/red\] \$f_g\$, 2", shown)
    assert "\x1b" not in shown


def test_every_package_that_differs_is_listed_the_requested_ones_and_then_the_core_first():
    old = (Pin("gone", "1", "a"), Pin("mkl", "2", "a"), Pin("pytorch", "2.8", "a"))
    new = (Pin("mkl", "2", "b"), Pin("pytorch", "2.9", "a"))
    shared = Pin("zlib", "1", "a")
    locks = [Lock("old", packages=(*old, shared)), Lock("new", packages=(*new, shared))]
    text = markdown.render(make_answer(plan_of(), MEASURED, [], locks), "run")
    listed = re.findall(
        "`([^`]+)`", text.partition("Packages that differ")[2].partition("</details>")[0]
    )[2:]
    assert listed == ["pytorch", "2.8", "2.9", "mkl", "2 a", "2 b", "gone", "1", "absent"]
    assert "From old to new, also changed: mkl 2 a → 2 b." in text


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((0.61, 0.6, 0.62), "-39% [-40, -38]"),
        ((1 / 3.8, 1 / 3.9, 1 / 3.7), "3.8× faster [3.7, 3.9]"),
        ((8.17,), "8.2× slower"),
        ((0.99, 0.649, 1.51), "-1% [-35, +51]"),
        ((1 / 22816.4,), "23,000× faster"),
    ],
)
def test_a_change_is_a_percentage_or_from_twofold_on_a_factor(numbers, text):
    assert formatting.change(*numbers) == text


def test_without_a_slower_case_the_first_line_says_how_much_slower_any_could_be(tmp_path):
    comparison = [
        compared("leaning", "inconclusive", 0.91, low=0.87, high=0.94),
        compared("near", "inconclusive", 1.04, low=1.01, high=1.06),
        compared("wide", "inconclusive", 1.0, low=0.9, high=1.14),
        compared("unchanged", "same", 1.0),
    ]
    answer = make_answer(plan_of(), MEASURED, comparison)
    first = "2 cases are undecided, and may be slower. The worst is wide, up to +14%."
    assert answer.headline == first
    assert "The geometric mean is -1.4%." in answer.details
    shown = on_screen(answer, tmp_path)
    parts = ("possibly slower", "up to +14%", "up to +6%", ": not slower", "probably faster")
    for text in (shown, markdown.render(answer, "run")):
        assert first in text.splitlines()[0].replace("`", "")
        places = [text.partition("\n")[2].index(part) for part in parts]
        assert places == sorted(places)
    gates = ("slower", "possibly-slower", "inconclusive")
    assert [answer.ruling.status(gate) for gate in gates] == [0, 1, 1]
    safe = make_answer(plan_of(), MEASURED, comparison[::3])
    assert safe.headline == "No case is slower."
    assert "The case unchanged could still be up to 2.0% slower." in safe.details
    strict = make_answer(plan_of(), MEASURED, comparison[::3], fail_on="inconclusive")
    assert strict.headline == "1 case is undecided, though not slower: leaning."
    assert [safe.ruling.status(gate) for gate in gates] == [0, 0, 1]


def test_a_ratio_from_no_round_is_marked_and_bounds_nothing(tmp_path):
    blind = compared("blind", "inconclusive", 0.5, low=None, high=None, paired=False)
    answer = make_answer(plan_of(), MEASURED, [blind, *[compared("a", "same", 1.0)] * 3])
    assert answer.headline.startswith("Not tested: 1 case got too few rounds")
    assert "geometric" not in " ".join(answer.details)
    assert "2.0× faster (unpaired)" in on_screen(answer, tmp_path)
    assert [answer.ruling.status(gate) for gate in (None, "slower", "possibly-slower")] == [0, 3, 3]


def sides(case, old, new, **columns):
    """The summary's rows of a case with those statuses, and a comparison that has no time."""
    summary = [
        summarised(case, set=n, status=Status(s), error=None if s == "ok" else "no such thing")
        for n, s in (("old", old), ("new", new))
    ]
    absent = {"ratio": None, "low": None, "high": None, "paired": False, "note": "no such thing"}
    return summary, replace(compared(case, "skipped", 1), **absent | columns)


def everywhere(answer, tmp_path):
    """The first line of the screen and of the comment, as plain text."""
    comment = markdown.render(answer, "run").splitlines()[0].strip("*")
    return [each.replace("`", "") for each in (on_screen(answer, tmp_path).split("\n")[0], comment)]


@pytest.mark.parametrize(
    ("row", "doubt"),
    [
        (compared("x", "inconclusive", 1.1, high=1.26), "unbounded"),
        (compared("x", "inconclusive", 1.23, high=1.26, threshold=0.25), None),
        (compared("x", "inconclusive", 1.23, high=1.33, threshold=0.25), "unbounded"),
        (compared("x", "inconclusive", 1.26, high=1.28, threshold=0.25), "unbounded"),
        (compared("x", "inconclusive", 1.1, high=1.51, threshold=0.5), "unbounded"),
        (compared("x", "faster", 0.2, low=None, high=None, paired=False), "unbounded"),
        (compared("x", "faster", 0.01, doubt=Doubt.LAZY), "lazy"),
        (sides("x", "ok", "skipped", doubt=Doubt.LOST)[1], "lost"),
        (compared("x", "inconclusive", 1.1, high=1.24), None),
        (compared("x", "inconclusive", 1.1, high=1.49, threshold=0.5), None),
        (sides("x", "skipped", "skipped")[1], None),
    ],
)
def test_an_untested_case_fails_every_gate_and_opens_the_answer_unless_it_is_accepted(
    tmp_path, row, doubt
):
    comparison = [compared("a", "same", 1.0), row]
    answer = make_answer(plan_of(), MEASURED, comparison)
    assert row.doubt == doubt
    assert [answer.ruling.status(gate) for gate in (None, "slower")] == [0, 3 if doubt else 0]
    for first in everywhere(answer, tmp_path):
        assert first.startswith("Not tested: 1 case") == bool(doubt)
        assert not doubt or (first.endswith(": x.") and "No case" not in first)
    for text in (on_screen(answer, tmp_path), markdown.render(answer, "run")):
        assert not doubt or Doubt(doubt).remedy in text
    accepted = make_answer(plan_of().accepting(["^x$"]), MEASURED, comparison)
    assert accepted.ruling.status("inconclusive") == 0
    assert not doubt or accepted.headline.startswith("In doubt: 1 case")


LONG = "tests.test_" + "long_" * 40
ROWS = {
    "slower": compared(LONG, "slower", 1200, paired=False),
    "lost": sides(LONG, "ok", "skipped", doubt=Doubt.LOST)[1],
    "cores": compared(LONG, "same", 1, doubt=Doubt.CORES),
    "unbounded": compared(LONG, "inconclusive", 1.23, high=2),
    "undecided": compared(LONG, "inconclusive", 1.04),
    "faster": compared(LONG, "faster", 0.001),
    "same": compared(LONG, "same", 1.01, note="it has a note"),
}


@pytest.mark.parametrize("kinds", [*combinations(ROWS, 1), *combinations(ROWS, 2)], ids="+".join)
def test_the_first_line_is_short_and_agrees_with_the_status_and_a_pass_takes_five_lines(
    tmp_path, kinds
):
    run = replace(plan_of().with_result(remarks=("It was hot.", "It was busy.")), folder=tmp_path)
    for number, gate, accept in product((1, 12), ("worse", "inconclusive"), ([], ["0$"], ["."])):
        rows = [replace(ROWS[k], case=f"{LONG}{k}{n}") for k in kinds for n in range(number)]
        rows.append(compared("a", "same", 1))
        answer = make_answer(run.accepting(accept), MEASURED, rows, fail_on=gate)
        first, *others = on_screen(answer, tmp_path).splitlines()
        status = answer.ruling.status(gate)
        assert len(first) <= 100, first
        assert ("not tested" in first.lower()) == (status == 3), first
        assert not (status and first.startswith("No case"))
        assert status or len(others) < 5, others
        assert status or "It was hot. The report has 1 more note." in "".join(others)


def test_a_crowded_first_line_keeps_the_worst_case_and_leaves_out_the_other_measures():
    text = "1,200 cases are slower, besides 12 accepted. The worst is {}, 10× slower."
    slower = Sentence(Kind.SLOWER, text, "render_the_page", brief="1,200 cases are slower.")
    worse = Sentence(Kind.WORSE, "", brief="2 cases are worse in other measures.")
    assert headline_of([slower, worse]).worded() == text.format("render_the_page")


def test_a_large_slowdown_comes_before_a_case_that_got_too_few_rounds():
    comparison = [compared("a", "inconclusive", 1.23, high=2), compared("b", "slower", 10)]
    answer = make_answer(plan_of(), MEASURED, comparison, fail_on="worse")
    assert answer.headline == "1 case is slower: b, 10× slower. 1 case was not tested."


@pytest.mark.parametrize(("number", "is_shown"), [(1, True), (5, True), (6, False)])
def test_the_ratios_of_few_cases_are_shown_although_all_are_the_same(tmp_path, number, is_shown):
    answer = make_answer(plan_of(), MEASURED, [compared(f"c{n}", "same", 1) for n in range(number)])
    shown, comment = on_screen(answer, tmp_path), markdown.render(answer, "run")
    assert len(shown.splitlines()) <= 5
    for text in (shown, comment.partition("<details>")[0]):
        assert text.count("+0.0% [-2.0, +2.0]") == number * is_shown


def test_accepted_cases_never_crowd_out_the_one_that_fails_the_gate(tmp_path):
    comparison = [compared(f"known{n}", "slower", 3) for n in range(20)]
    comparison.append(compared("news", "slower", 1.1))
    answer = make_answer(plan_of().accepting(["known"]), MEASURED, comparison, fail_on="worse")
    shown = on_screen(answer, tmp_path)
    assert ("\nSlower\n  arrays  news " in shown, "and 11 more in the report" in shown) == (
        True,
        True,
    )


def test_an_accepted_slowdown_is_shown_and_hides_no_other():
    comparison = [compared("mm[size=8]", "slower", 3), compared("add", "slower", 1.2)]
    one = make_answer(plan_of().accepting(["mm[size=8]"]), MEASURED, comparison)
    assert one.headline == "1 case is slower, besides 1 accepted: add, +20%."
    assert [line.note for line in one.lines["slower"]] == ["accepted", ""]
    assert not is_accepted("mms[size=8]", ["mm[size=8]"])
    both = make_answer(plan_of().accepting(["mm|add"]), MEASURED, comparison)
    assert (one.ruling.status("slower"), both.ruling.status("slower")) == (1, 0)


def test_a_new_case_passes_beside_a_compared_one_but_not_alone():
    summary, new = sides("fresh", "skipped", "ok")
    answer = make_answer(plan_of(), [*MEASURED, *summary], [compared("a", "same", 1.0), new])
    assert "1 case is new, and ran only in the target." in answer.details
    assert ([line.case for line in answer.lines["new"]], answer.skips) == (["fresh"], [])
    assert answer.ruling.status("inconclusive") == 0
    alone = make_answer(plan_of(), summary, [new])
    assert (alone.headline, alone.ruling.status(None)) == ("Nothing was compared.", 3)
    shard = replace(run := plan_of(), request=replace(run.request, shard=(2, 2)))
    assert make_answer(shard, summary, [new]).ruling.status("slower") == 0


@pytest.mark.parametrize(
    ("runtime", "device", "is_lost"),
    [("torch", "cpu", True), ("torch", "cuda", True), ("jax", "cpu", False), ("r", "cpu", False)],
)
def test_a_case_is_not_lost_to_a_runtime_that_it_was_never_written_for(
    tmp_path, runtime, device, is_lost
):
    run = replace(plan_of(), folder=tmp_path)
    for name in ("torch", "jax"):
        write(tmp_path / f"suites/arrays/on_{name}.py", "")
    old, new = (replace(row, device=device) for row in sides("x", "ok", "skipped")[0])
    lost, _ = lost_and_new(run, [replace(old, runtime="torch"), replace(new, runtime=runtime)])
    assert bool(lost) == is_lost


def test_the_comment_opens_with_what_decides_the_status_and_folds_and_drops_none_of_it():
    summary = [*MEASURED, summarised("broken", set="new", status="failed", error="no good")]
    comparison = [replace(sides("broken", "ok", "ok")[1], verdict=Verdict.FAILED)]
    for n in range(2000):
        comparison += [
            sides(f"lost_{n}", "ok", "skipped", doubt=Doubt.LOST)[1],
            compared(f"lazy_{n}", "faster", 0.1, doubt=Doubt.LAZY),
            compared(f"wide_{n}", "inconclusive", 1.0, high=2),
            compared(f"slow_{n}", "slower", 1.2),
            compared(f"unsure_{n}", "inconclusive", 1.0, high=1.1),
        ]
    text = markdown.render(make_answer(plan_of(), summary, comparison), "run")
    assert len(text.encode()) <= 65_536
    first, unfolded = text.splitlines()[0], text.partition("<details>")[0]
    assert first == "**2,000 cases are slower. The worst is `slow_0`, +20%. 1 case failed.**"
    assert unfolded.count("### Not tested: ") == 3
    places = [
        unfolded.index(w) for w in ("no good", "`lost_", "`lazy_", "`wide_", "| `slow_", "`unsure_")
    ]
    assert places == sorted(places)


def test_a_doubt_that_meets_no_gate_still_keeps_the_first_line_from_sounding_like_a_pass(tmp_path):
    run, row = replace(plan_of(), folder=tmp_path), compared("x", "same", 1.0, note="they differ")
    columns = row.shared_columns() | {"baseline": "old", "target": "new"}
    replace_rows(tmp_path, DoubtRow, (), [DoubtRow(**columns, doubt=Doubt.OUTPUTS)])
    answer = make_answer(run, MEASURED, [row])
    for first in everywhere(answer, tmp_path):
        assert first == "In doubt: 1 case gave other outputs in the target: x."
    unfolded = markdown.render(answer, "run").partition("<details>")[0]
    assert all(each in unfolded for each in ("they differ", Doubt.OUTPUTS.remedy))
    assert answer.ruling.status("inconclusive") == 0


def test_a_slowdown_that_bisect_did_not_reproduce_says_so_beside_its_verdict(tmp_path):
    run, row = replace(plan_of(), folder=tmp_path), compared("x", "slower", 1.1)
    columns = row.shared_columns() | {"baseline": "old", "target": "new"}
    cause = CauseRow(**columns, level=Level.PACKAGE, status=CauseStatus.NOT_REPRODUCED)
    replace_rows(tmp_path, CauseRow, (), [cause])
    answer = make_answer(run, MEASURED, [row])
    shown = on_screen(answer, tmp_path)
    assert Doubt.NOT_REPRODUCED.sentence in shown
    assert "+10% [+8, +12]  not reproduced by `bisect`" in shown


def test_what_a_device_can_never_run_is_no_news_and_one_failure_is_listed_once():
    def absent(case, status, error, **columns):
        return [
            summarised(case, set=n, status=status, error=error % len(n * 9), **columns)
            for n in ("old", "newer")
        ]

    never = absent("a", Status.SKIPPED, "numpy cannot use cuda%.0s", runtime="numpy", device="cuda")
    crashed = absent("b", Status.FAILED, "DataLoader worker (pid(s) %d) exited unexpectedly")
    comparison = [compared("a", "same", 1.0), compared("a", "skipped", 0, device="cuda")]
    answer = make_answer(plan_of(), [*MEASURED, *never, *crashed], comparison)
    assert ("skipped" in answer.counts, answer.skips) == (False, [])
    assert [each.sets for each in answer.failures] == [("old", "newer")]

    needs_a_card = absent(
        "a", Status.SKIPPED, "it needs streams%.0s", runtime="torch", device="xpu"
    )
    unfit = absent("b", Status.SKIPPED, "it would not fit%.0s", runtime="torch")
    answer = make_answer(plan_of(), [*MEASURED, *needs_a_card, *unfit], [])
    assert [each.cause for each in answer.skips] == ["it would not fit"]


@pytest.mark.parametrize(
    ("name", "before", "own", "after"),
    [
        ("s.py", "def bench_ab(): ...", "def bench_a(\n    n,\n):\n\n    return n", "x = 1"),
        ("s.R", "n <- 1", "bench_a <- function() {\n  function() n\n}", "bench_b <- bench_a"),
        ("s.jl", "# bench_a()", "function bench_a()\n    () -> 1\nend", "bench_b() = 1"),
    ],
)
def test_a_benchmarks_own_lines_are_found_in_each_language(tmp_path, name, before, own, after):
    file = write(tmp_path / name, f"{before}\n{own}\n{after}\n")
    found = find_source(file, "a", in_folder=False)
    assert file.read_text().split("\n")[found.start : found.end] == own.split("\n")


def test_a_failure_gets_its_own_part_of_the_logs(tmp_path):
    cause = "the set has no environment: no such version"
    failures = (
        Failure(FailureKind.ENVIRONMENT, cause, "no such version"),
        Failure(FailureKind.MISSING_SHARD, "shard 2/3 is missing"),
    )
    suite = write(tmp_path / "s.py", "def bench_b(): ...")
    run = replace(plan_of(suite=str(suite)), folder=tmp_path).with_result(failures=failures)
    noise = "--- new, start\na warning\n"
    write(run.log("pair", "s", "cpu"), noise)
    write(run.log("measure", "new", "s", "cpu"), f"{noise}--- new, a\ntraceback\n{noise}")
    write(run.log("environment", "new"), "Waiting for another job on this machine.\n")
    write(run.log("resolve"), "solve new at https://mirror/x\nno such version\nsolve old\nfine\n")

    def excerpt(case, error):
        failed = summarised(case, suite="s", set="new", status="failed", error=error)
        found = LogFinder(run).log_of(failed)
        return found and found[1]

    assert (excerpt("a", "no good"), excerpt("b", "no good")) == ("traceback", "a warning")
    assert excerpt("a", cause) == "solve new at (address)\nno such version"
    assert excerpt("a", "shard 2/3 is missing") is None
    assert excerpt("a", "shard 3/3 is missing") == "traceback"  # a case may say anything
    lines = ["first", *["noise"] * 100, "ImportError: the real cause", *["noise"] * 200, "last"]
    write(run.log("measure", "new", "s", "cpu"), "\n".join(["--- new, a", *lines]))
    shown = [line for line in excerpt("a", "no good").split("\n") if line != "noise"]
    assert shown == ["first", "[81 lines left out]", lines[101], "[141 lines left out]", "last"]


def test_a_long_error_keeps_its_last_line_wherever_it_is_shown(tmp_path):
    error = "\n".join(["it does not build:", *["compiling " * 9] * 30, "fatal: no zlib.h"])
    suite = write_suite(tmp_path / "s", {"a": None})
    answer = read_answer(made_up_run(tmp_path, ["old", "new"], [suite], {("new", "a"): error}))
    console = Console(record=True, file=io.StringIO())
    screen.show(answer, console)
    for text in (console.export_text(), markdown.render(answer, "run")):
        assert ("it does not build:" in text, "fatal: no zlib.h" in text) == (True, True)


@pytest.mark.parametrize(
    "output",
    [
        "ERROR: it failed\n" + "compiling\n" * 500 + "fatal: no zlib.h",
        "compiling\n" * 500 + "fatal: no zlib.h\n  [end of output]\nERROR: Failed building wheel",
    ],
)
def test_a_failed_build_ends_in_its_cause(tmp_path, output):
    with pytest.raises(SetError, match=r"fatal: no zlib\.h$"):
        run_program(["/bin/sh", "-c", 'echo "$0"; exit 1', output], tmp_path, {}, "ERROR: ")


def test_the_title_names_what_differs_between_the_sets(tmp_path):
    suite = write_suite(tmp_path / "s", {"a": None})
    run = made_up_run(tmp_path, ["baseline", "target"], [suite], {})
    own = (("python", "torch@2.10"), ("python", "worktree:."))
    sets = tuple(replace(each, packages=p) for each, p in zip(run.config.sets, own, strict=True))
    run = replace(run, request=replace(run.request, config=replace(run.config, sets=sets)))
    assert read_answer(run).title == "your working tree against torch@2.10"


@pytest.mark.parametrize(("rounds", "said"), [(3, "from 3 rounds"), (4, None)])
def test_a_ratio_from_few_rounds_says_so(tmp_path, rounds, said):
    answer = make_answer(plan_of(), MEASURED, [compared("a", "slower", 9, rounds=rounds)])
    for text in (on_screen(answer, tmp_path), markdown.render(answer, "run")):
        assert re.findall(r"from \d rounds", text) == ([said] * 2 if said else [])
