"""The verdict on imported times, whose sides were timed apart, under different loads."""

from collections.abc import Mapping

from abreast.model.enums import Verdict

# docs/exchange.md says why it is so wide.
MARGIN = 3


def judge_unpaired(
    baseline: Mapping[str, float], target: Mapping[str, float], threshold: float
) -> Verdict:
    """Judge two sides' statistics. The least times must agree too, since load moves them least."""
    ratios = [target[name] / baseline[name] for name in ("median", "min")]
    if min(ratios) > max(MARGIN, 1 + threshold):
        return Verdict.SLOWER
    return Verdict.FASTER if max(ratios) < min(1 / MARGIN, 1 - threshold) else Verdict.INCONCLUSIVE
