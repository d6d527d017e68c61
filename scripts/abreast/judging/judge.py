"""Judges a run. All that shows its answer, or ends with its status, only draws this ruling."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from abreast.config.runtimes import runtimes
from abreast.judging.advice import Advice, advice_for
from abreast.judging.cautions import cautions
from abreast.judging.coverage import findings_of_coverage
from abreast.judging.finding import ALWAYS, Finding, Kind
from abreast.judging.gate import Gate, gate_of
from abreast.judging.measures import Shown, measures_to_show
from abreast.judging.starting import failure_to_start
from abreast.judging.timed import findings_of_cases
from abreast.model.enums import Status, Verdict
from abreast.model.locks import Lock
from abreast.model.rows import ComparisonRow, SummaryRow, leading
from abreast.model.statuses import DONE
from abreast.store.causes import Explained
from abreast.store.run import Run
from abreast.store.survey import read_coverage
from abreast.system import formatting
from abreast.system.text import gist


@dataclass(frozen=True)
class Ruling:
    findings: list[Finding]  # in the order of their kinds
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


def judge(
    run: Run,
    summary: Sequence[SummaryRow],
    comparison: Sequence[ComparisonRow],
    locks: Sequence[Lock],
) -> Ruling:
    summary, comparison = _without_impossible(run, summary, comparison)
    explained = Explained.read(run.folder)
    gate = gate_of(run, summary, comparison, explained.causes)
    shown, sides = measures_to_show(comparison, gate), leading(summary)
    measured = [row for row in sides if row.status == Status.OK]
    measured_nothing = not (measured or gate.rests_on_survey)
    findings = [Finding(Kind.FAILED, fails=ALWAYS * measured_nothing)]
    findings += _failures(run, sides, comparison, gate)
    findings += findings_of_coverage(run, read_coverage(run), sides)
    is_tested = not any(each.text and each.fails for each in findings)
    if not any(row.ratio for row in comparison) and is_tested:
        is_calm = gate.rests_on_survey and not comparison
        findings.append(
            Finding(Kind.BOUND, "No test moved." if is_calm else "No time was compared.")
        )
    findings += findings_of_cases(run.catalog, comparison, gate, shown, is_tested=is_tested)
    skipped = [row for row in sides if row.status == Status.SKIPPED]
    for words in (*cautions(run, locks), *_left_out(run, skipped)):
        findings.append(Finding.saying(Kind.CAUTION, words))
    order = list(Kind).index
    findings = sorted((f for f in findings if f.text or f.fails), key=lambda f: order(f.kind))
    advice = advice_for(run, comparison, shown, explained, findings)
    return Ruling(findings, advice, summary, comparison, gate, shown, explained, measured_nothing)


def _failures(
    run: Run, sides: Sequence[SummaryRow], comparison: Sequence[ComparisonRow], gate: Gate
) -> Iterator[Finding]:
    failed, measured = ([r for r in sides if r.status == s] for s in (Status.FAILED, Status.OK))
    not_started = failure_to_start(run, failed, measured)
    if gate.compared_nothing:
        yield Finding(Kind.FAILED, "Nothing was compared." * (not not_started), (), ALWAYS)
    cases = sum(row.verdict is Verdict.FAILED for row in comparison)
    words = not_started or f"{formatting.count(cases, 'case')} failed, so mend the errors below."
    if failed or cases:
        yield Finding.saying(
            Kind.FAILED, f"Not tested: {words}" * bool(cases or not_started), ALWAYS
        )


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
