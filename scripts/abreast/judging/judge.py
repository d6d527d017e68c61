"""Judges a run. All that shows its answer, or ends with its status, only draws this ruling."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from abreast.config.runtimes import runtimes
from abreast.judging.advice import Advice, advice_for
from abreast.judging.cautions import cautions
from abreast.judging.coverage import findings_of_coverage
from abreast.judging.finding import ALWAYS, Finding, Kind
from abreast.judging.gains import findings_of_gains
from abreast.judging.gate import Gate, gate_of
from abreast.judging.measures import Shown, measures_to_show
from abreast.judging.outputs import findings_of_outputs
from abreast.judging.starting import failure_to_start
from abreast.judging.timed import findings_of_cases, such_as
from abreast.model.enums import Status, Verdict
from abreast.model.locks import Lock
from abreast.model.rows import ComparisonRow, SummaryRow, leading
from abreast.model.statuses import DONE
from abreast.store.causes import Explained
from abreast.store.run import Run
from abreast.store.survey import read_coverage
from abreast.system import formatting
from abreast.system.text import gist

_CHANGES = (Kind.SLOWER, Kind.WORSE)


@dataclass(frozen=True)
class Ruling:
    findings: list[Finding]  # in the order of their kinds
    fail_on: str | None  # the gate that the first line and the advice are for
    advice: Advice | None  # the one next step
    # What those rest on.
    summary: Sequence[SummaryRow]
    comparison: Sequence[ComparisonRow]
    gate: Gate
    measures: dict[str, list[Shown]]
    explained: Explained
    measured_nothing: bool

    def status(self, fail_on: str | None) -> int:
        """Return the exit status under that `--fail-on`."""
        return next((each.kind.status for each in self.findings if fail_on in each.fails), DONE)

    @property
    def has_failed(self) -> bool:
        return any(each.kind is Kind.FAILED and each.fails for each in self.findings)

    @property
    def leading(self) -> list[Finding]:
        """The one or two findings of the first line: the worst case, and what decides the status.

        Without a gate, they are those of `--fail-on worse`.
        """
        failing = [each for each in self.findings if (self.fail_on or "worse") in each.fails]
        if not failing:
            # An undecided case that cannot be slower is news only to the gate that it fails.
            news = (f for f in self.findings if f.kind.can_lead and f.fails != ("inconclusive",))
            return list(islice(news, 1))
        decisive, changes = failing[0], [each for each in failing[1:] if each.kind in _CHANGES][:1]
        # Without a gate, a missed gain decides the status although another finding comes first.
        if not self.fail_on and (own := [each for each in failing if None in each.fails]):
            decisive, changes = own[0], [f for f in failing if f.kind in _CHANGES][:1]
        return [decisive, *changes] if decisive.kind in _CHANGES else [*changes, decisive]


def judge(
    run: Run,
    summary: Sequence[SummaryRow],
    comparison: Sequence[ComparisonRow],
    locks: Sequence[Lock],
    fail_on: str | None = None,
) -> Ruling:
    summary, comparison = _without_impossible(run, summary, comparison)
    explained = Explained.read(run.folder)
    gate = gate_of(run, summary, comparison, explained.causes)
    shown, sides = measures_to_show(comparison, gate), leading(summary)
    measured = [row for row in sides if row.status == Status.OK]
    measured_nothing = not (measured or gate.rests_on_survey)
    findings = list(_failures(run, sides, comparison, gate))
    if measured_nothing and not findings:
        findings.append(Finding(Kind.FAILED, "Nothing was measured.", None, ALWAYS))
    findings += findings_of_coverage(run, read_coverage(run), sides)
    is_tested = not any(each.fails for each in findings)
    if not any(row.ratio for row in comparison) and is_tested:
        is_calm = gate.rests_on_survey and not comparison
        words = "No test moved." if is_calm else "No time was compared."
        findings.append(Finding(Kind.CALM, words))
    findings += findings_of_cases(run.catalog, comparison, gate, shown, is_tested=is_tested)
    if not measured_nothing:
        findings += findings_of_gains(run, comparison)
        findings += findings_of_outputs(run, comparison, gate)
    skipped = [row for row in sides if row.status == Status.SKIPPED]
    findings += (Finding.quoting(Kind.CAUTION, words) for words in _left_out(run, skipped))
    findings += cautions(run, locks)
    findings.sort(key=lambda each: list(Kind).index(each.kind))
    advice = advice_for(run, comparison, shown, explained, findings, fail_on)
    return Ruling(
        findings, fail_on, advice, summary, comparison, gate, shown, explained, measured_nothing
    )


def _failures(
    run: Run, sides: Sequence[SummaryRow], comparison: Sequence[ComparisonRow], gate: Gate
) -> Iterator[Finding]:
    failed, measured = ([r for r in sides if r.status == s] for s in (Status.FAILED, Status.OK))
    cases = [row.case for row in comparison if row.verdict is Verdict.FAILED]
    if not_started := failure_to_start(run, failed, measured):
        yield not_started
    elif cases := cases or [row.case for row in failed]:
        said = f"{formatting.count(len(cases), 'case')} failed"
        text = f"Not tested: {said}{such_as(len(cases))}"
        yield Finding(Kind.FAILED, text, cases[0], ALWAYS, f"{said}.")
    elif gate.compared_nothing:
        yield Finding(Kind.FAILED, "Nothing was compared.", None, ALWAYS)


def _left_out(run: Run, skipped: Sequence[SummaryRow]) -> Iterator[str]:
    """List the cases that nobody asked for, and that were left out as failing or too long."""
    by_reason: dict[str, dict[str, str]] = {}
    for row in (each for each in skipped if _is_left_out(run, each)):
        reason, _, error = (row.error or "").partition(": ")
        by_reason.setdefault(reason, {})[row.case] = error
    for reason, errors in by_reason.items():
        error = gist(next(iter(errors.values())), 200)
        names = formatting.listed(list(errors), 5)
        yield f"{names}: {': '.join(filter(None, (reason, error))).rstrip('.')}."


def _is_left_out(run: Run, row: SummaryRow) -> bool:
    suite = run.catalog.suite(row.suite)
    is_unasked = suite.unasked and not suite.traits.ordinary_tests
    return is_unasked and (row.error or "").startswith("left out")


def _without_impossible(
    run: Run, summary: Sequence[SummaryRow], comparison: Sequence[ComparisonRow]
) -> tuple[Sequence[SummaryRow], Sequence[ComparisonRow]]:
    """Leave out the cases that no set could ever run on their device, unless those are all."""
    # A built-in suite that skips all its cases is not for this device, as torch's `queues`.
    tried = {(row.suite, row.device) for row in summary if row.status is not Status.SKIPPED}

    def is_possible(row: SummaryRow) -> bool:
        if _is_left_out(run, row):
            return True
        if run.catalog.suite(row.suite).traits.bundled and (row.suite, row.device) not in tried:
            return False
        runtime, only = runtimes().get(row.runtime or ""), run.catalog.benchmark(row).devices
        devices = (only or [row.device], runtime.devices if runtime else [row.device])
        return row.status is not Status.SKIPPED or all(row.device in each for each in devices)

    possible = {row.key for row in summary if is_possible(row)}
    never = {row.key for row in summary if possible} - possible
    return [r for r in summary if r.key not in never], [r for r in comparison if r.key not in never]
