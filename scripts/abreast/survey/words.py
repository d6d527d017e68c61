"""Words why the survey has chosen a test, and what it has left out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from abreast.model.survey import Ending, Observation, Work
from abreast.survey.candidates import Candidate
from abreast.survey.change import Change
from abreast.system.formatting import count, durations
from abreast.system.text import one_line
from abreast.worker.reach import PACKAGE

NO_CODE = "No code or package has changed outside docs and tests, so no test was timed."
_MORE_CALLS, _GROWN, _NAMED_SHARE = 1.1, 1.25, 0.005
_WHY = {Ending.SKIPPED: "skipped", Ending.FAILED: "failing", Ending.STOPPED: "too long"}


def reason_for(candidate: Candidate, change: Change) -> str:
    """Say what grew in a test, and in which part of the change it spends most of its time."""
    before, after = candidate.work
    reasons = [growth_of(before, after)]
    if candidate.limit:
        reasons = [
            f"stopped after {durations(candidate.limit)} in the target, so at least this slow"
        ]
    shares = {key: share for key, share in after.shares.items() if share >= _NAMED_SHARE}

    def growth(key: str) -> tuple[float, float]:
        """Of functions that call each other, prefer the one that grew most for its size."""
        old, new = before.seconds_in(key), after.seconds_in(key)
        return (new - old) ** 2 / new if new > _GROWN * old else 0, new

    if key := max(shares.keys() & change.functions, key=growth, default=None):
        reasons.append(f"{shares[key]:.0%} of its time is in {key}")
    elif key := max(
        after.shares.keys() - change.functions - (change.paths - {*change.modules}), default=None
    ):
        reasons.append(f"it uses {key.removeprefix(PACKAGE)}")
    return "; ".join(filter(None, reasons))


def growth_of(before: Work, after: Work) -> str:
    """Word the count that grew most, if any did."""
    if after.queries > before.queries:
        now = "1 query" if after.queries == 1 else f"{after.queries:,} queries"
        return f"makes {now}, where it made {before.queries or 'none'}"
    if after.calls <= _MORE_CALLS * before.calls:
        return ""

    def growth(name: str) -> float:
        more = after.callees[name] - before.callees.get(name, 0)
        return more * abs(more) / after.callees[name]

    if not (name := max(after.callees, key=growth, default=None)):
        return f"makes {after.calls:,} calls, where it made {before.calls:,}"
    earlier = before.callees.get(name, 0)
    then = f"called it {_times(earlier)}" if earlier else "never called it"
    return f"calls `{name}` {_times(after.callees[name])}, where it {then}"


def _times(number: int) -> str:
    return {1: "once", 2: "twice"}.get(number, f"{number:,} times")


def left_out(endings: Iterable[Observation], modules: Mapping[str, str]) -> Iterator[str]:
    """Count the tests that could not be compared, and the modules that could not be collected."""
    found = Counter(each.status for each in endings)
    if parts := [f"{found[each]:,} as {why}" for each, why in _WHY.items() if found[each]]:
        yield f"Tests left out: {', '.join(parts)}."
    for name, error in list(modules.items())[:1]:
        cause = one_line(error, 200).rstrip(".")
        yield f"{count(len(modules), 'module')} of tests cannot run here, such as {name}: {cause}."
