"""The verdict against a stored baseline, which was timed at another time, under another load."""

from collections.abc import Mapping

from abreast.model.enums import Verdict
from abreast.model.findings import Stored

# docs/ci.md says why it is so wide.
MARGIN = 3
_UNITS = ((86_400, "day"), (3600, "hour"), (60, "minute"))


def judge_unpaired(
    baseline: Mapping[str, float], target: Mapping[str, float], threshold: float
) -> Verdict:
    """Judge two sides' statistics. The least times must agree too, since load moves them least."""
    ratios = [target[name] / baseline[name] for name in ("median", "min")]
    if min(ratios) > max(MARGIN, 1 + threshold):
        return Verdict.SLOWER
    return Verdict.FASTER if max(ratios) < min(1 / MARGIN, 1 - threshold) else Verdict.INCONCLUSIVE


def unpaired_note(stored: Stored, now: float) -> str:
    age = max(0, now - stored.at)
    seconds, unit = next((each for each in _UNITS if age >= each[0]), _UNITS[-1])
    number = round(age / seconds)
    return (
        f"unpaired: the baseline is {number} {unit}{'s' * (number != 1)} old, from run "
        f"{stored.run}, so only a change of {MARGIN:g}× counts"
    )
