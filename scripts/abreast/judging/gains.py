"""Holds a run to `--expect-faster`."""

from collections.abc import Iterator, Sequence

from abreast.config.accepting import matches
from abreast.judging.finding import ALWAYS, Finding, Kind
from abreast.judging.timed import size_of, such_as
from abreast.model.enums import Verdict
from abreast.model.rows import ComparisonRow
from abreast.store.run import Run
from abreast.system import formatting

_TO_CHOOSE = "`--filter` has a test timed although its time has not moved in the survey."


def findings_of_gains(run: Run, rows: Sequence[ComparisonRow]) -> Iterator[Finding]:
    """Yield whether each matching case is faster. `--accept` excuses none of them."""
    patterns = run.config.expect_faster
    # A shard may lack the cases, and the merged run is judged as a whole.
    for pattern in patterns if run.request.shard[1] == 1 else ():
        if not any(matches(row.case, [pattern]) for row in rows):
            text, brief = "No case matches --expect-faster {}.", "No case matches --expect-faster."
            more = _TO_CHOOSE if run.catalog.is_surveyed else "`abreast list` shows the cases."
            yield Finding(Kind.NO_GAIN, text, pattern, ALWAYS, brief, more)
    expected = [row for row in rows if matches(row.case, patterns)]
    if missed := [row for row in expected if row.verdict is not Verdict.FASTER or row.doubt]:
        worst = max(missed, key=lambda row: row.ratio or 1)
        said = f"{formatting.count(len(missed), 'case')} not proven faster"
        size = f", {size_of(worst)}" if worst.ratio else ""
        text = f"Expected a gain: {said}{such_as(len(missed)).removesuffix('.')}{size}."
        text = text if missed[1:] else f"Expected a gain, but {{}} is not proven faster{size}."
        yield Finding(Kind.NO_GAIN, text, worst, ALWAYS, f"{said}.")
    elif expected:
        cases = formatting.count(len(expected), "case")
        yield Finding(Kind.COVERAGE, f"As expected, {cases} got faster.")
