"""Makes the findings about how much of a change was compared."""

from collections.abc import Iterator, Sequence

from abreast.config.accepting import is_accepted
from abreast.judging.finding import Finding, Kind
from abreast.model.enums import Status
from abreast.model.rows import SummaryRow
from abreast.model.statuses import GATES
from abreast.model.survey import CoverageRow, Covered
from abreast.store.run import Run
from abreast.system.formatting import count, listed

_MOST_LISTED = 8


def findings_of_coverage(
    run: Run, coverage: Sequence[CoverageRow], summary: Sequence[SummaryRow]
) -> Iterator[Finding]:
    # Whoever names the cases, or leaves the tests out, has chosen what is to be tested.
    gates = GATES * all(suite.unasked for suite in run.catalog.suites)
    watched = dict.fromkeys(row for row in coverage if not _is_accepted(row, run))
    if untimed := [row.label for row in watched if row.status is Covered.UNTIMED]:
        words = "Not tested: no time for all the tests that may run {}."
        yield _naming(Kind.UNTIMED, words, untimed, gates)
    if lost := sorted({row.case for row in summary if _has_lost_its_timing(run, row)}):
        words = "Not tested: {} looked slower in the survey, but fails alone."
        yield _naming(Kind.UNTIMED, words, lost, gates)
    code = [row for row in coverage if row.is_code and row.status is not Covered.NEW]
    unreached = [row.label for row in code if row.status is Covered.UNREACHED]
    is_refused = len(unreached) == len(code) and any(row in watched for row in code)
    if is_refused:
        words = "Not tested: no test or benchmark runs {}."
        names = [row.label for row in code if row in watched]
        yield _naming(Kind.UNREACHED, words, names, gates, "Add one, or give --accept.")
    for suite in (each for each in run.catalog.suites if each.coverage):
        yield Finding(Kind.COVERAGE, suite.coverage)
    functions = [row.status for row in code if row.is_function]
    if functions and not (is_refused or untimed):
        compared = (
            f"{functions.count(Covered.COMPARED):,} of {count(len(functions), 'changed function')}"
        )
        yield Finding(Kind.COVERAGE, f"That covers {compared}.")
    if unreached and not is_refused:
        yield Finding(
            Kind.COVERAGE, "No test or benchmark runs {}.", listed(unreached, _MOST_LISTED)
        )


def _naming(
    kind: Kind, words: str, names: Sequence[str], gates: Sequence[str], remedy: str = ""
) -> Finding:
    """Name the first in the sentence, which must fit the first line, and the others after it."""
    if not gates:
        return Finding(Kind.COVERAGE, words, listed(names, _MOST_LISTED))
    first, *others = names
    rest = f"That also holds for {listed(others, _MOST_LISTED)}. " * bool(others)
    text = words.format(listed(["{}", *others], 1))
    return Finding(kind, text, first, gates, "Not all was tested.", (rest + remedy).strip())


def _is_accepted(row: CoverageRow, run: Run) -> bool:
    return any(is_accepted(name, run.config.accept) for name in (row.label, row.name or row.label))


def _has_lost_its_timing(run: Run, row: SummaryRow) -> bool:
    is_skipped = row.status == Status.SKIPPED and row.set == run.config.baseline
    is_due = is_skipped and (row.error or "").startswith("left out")
    return (
        is_due and run.catalog.case(row).has_moved and not is_accepted(row.case, run.config.accept)
    )
