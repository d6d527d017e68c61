"""Checks a lead once more, measures how each side's cost grows, and makes a case of it."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from statistics import linear_regression

from abreast.model.enums import Verdict
from abreast.model.growth import GrowthRow, Trial
from abreast.model.suites import Case
from abreast.survey.change import Change
from abreast.survey.growing.lead import Lead, verdict_of
from abreast.survey.growing.site import Pair
from abreast.survey.runner import Runner
from abreast.system.formatting import durations
from abreast.worker.formats import ways
from abreast.worker.growing.recipe import MOST_BYTES

Curve = Mapping[int, Trial]  # of one side, by size
_ORDERS = ("constant", "linear", "quadratic", "cubic", "exponential")
_CLEAR_SECONDS, _CLEAR_BYTES = 0.001, 500_000  # above the plain test's, for a point to count
_LONG_ENOUGH = 0.01  # seconds, up to which the quicker side is followed by itself
_LEAST_LIMIT, _ROOM = 1, 10  # seconds, and times what a case took in the search
_SAME_GROWTH = 0.6  # in the power
# The largest sizes give the power, over at least this range. A fixed cost flattens smaller ones.
_FITTED = 3.5


@dataclass(frozen=True)
class Find:
    lead: Lead
    verdict: Verdict
    case: Case
    curves: tuple[Curve, Curve]

    @property
    def ratio(self) -> float:
        old, new = (curve[self.case.params[ways.TIMES]] for curve in self.curves)
        return new.seconds / old.seconds

    @property
    def suite(self) -> str:
        return self.lead.site.test.sides.suite

    def rows(self, run: str, sets: Iterable[str]) -> Iterator[GrowthRow]:
        for name, curve in zip(sets, self.curves, strict=True):
            for times, trial in curve.items():
                yield GrowthRow(
                    run=run,
                    suite=self.suite,
                    benchmark=self.case.benchmark,
                    case=self.case.name,
                    set=name,
                    times=times,
                    input_bytes=trial.input_bytes,
                    seconds=trial.seconds,
                    peak_bytes=trial.peak_bytes,
                )


def confirmed(lead: Lead, change: Change) -> Find | None:
    """Return what a lead has found, if that comes again and both sides end alike."""
    if not (times := lead.best_size()):
        return None
    site, recipe, first = lead.site, lead.recipe, (lead.stopped | lead.ended)[times]
    is_stopped = any(each.is_stopped for each in first)
    longest = max(each.seconds for each in first)
    limit = longest if is_stopped else max(_LEAST_LIMIT, _ROOM * longest)
    again = site.run(recipe, times, limit, "digests")
    if not (verdict := verdict_of(first)) or verdict_of(again) is not verdict:
        return None
    if times not in lead.ended:  # then the largest input on which both end must do
        again = site.run(recipe, max(lead.ended, default=1), limit, "digests")
    if not site.end_alike(again):
        print(f"not grown: {site.test.case.name}: the sets end differently on {recipe.words}")
        return None
    curves = _curves(lead, times, first, limit)
    powers = _powers(curves, verdict)
    # Any call that is a few nanoseconds slower is past the floor if it is made often enough.
    if recipe.repeats and abs(powers[1] - powers[0]) < _SAME_GROWTH:
        return None
    orders = " → ".join(_ORDERS[min(round(each), len(_ORDERS) - 1)] for each in powers)
    reasons = [
        f"{recipe.words}, {times:,} times",
        f"memory {orders}" if verdict is Verdict.WORSE else orders,
        f"stopped after {durations(limit)}, so at least this far apart" * is_stopped,
        _where(lead.last[verdict is not Verdict.FASTER], change),
    ]
    own = site.test.case
    named = {ways.GROWN: f"{recipe.function}.{recipe.argument}", ways.TIMES: times}
    unnamed = {ways.RECIPE: json.dumps(asdict(recipe)), ways.OWN: json.dumps(own.params)}
    case = Case(
        own.benchmark,
        own.params | named,
        chosen_for="; ".join(filter(None, reasons)),
        has_moved=verdict is not Verdict.FASTER,
        unnamed=unnamed | {ways.LIMIT: f"{limit:.3g}"},
        to_keep=_to_keep(lead, times, limit, verdict),
    )
    return Find(lead, verdict, case, curves)


def _curves(lead: Lead, times: int, first: Pair, limit: float) -> tuple[Curve, Curve]:
    """Add smaller sizes, and for the quicker side larger ones, until its growth shows too."""
    site, known = lead.site, {1: lead.site.plain, **lead.ended, times: first}
    steep = bool(lead.stopped) and times < 100  # so that half the size would show nothing
    smaller = (times - 1, times - 2) if steep else (times // 2, times // 4, times // 16)

    def curve_of(runner: Runner) -> Curve:
        side = runner is site.test.sides.target
        curve = {size: pair[side] for size, pair in known.items()}
        for size in _sizes(curve, smaller):
            [trial] = runner.try_recipes(site.test.case, [lead.recipe], size, limit, "samples")
            if trial.died or trial.is_stopped or trial.raised != first[side].raised:
                break
            curve[size] = trial
        return dict(sorted(curve.items()))

    return site.test.sides.at_once(curve_of)


def _sizes(curve: Curve, smaller: Iterable[int]) -> Iterator[int]:
    yield from (size for size in smaller if size > 1 and size not in curve)
    while (top := curve[max(curve)]).seconds + top.making_seconds < curve[1].seconds + _LONG_ENOUGH:
        if 4 * top.input_bytes > MOST_BYTES:
            return
        yield 4 * max(curve)


def _powers(curves: tuple[Curve, Curve], verdict: Verdict) -> tuple[float, float]:
    """Return the power of the size by which each side's time grows, or its peak if worse."""

    def cost(trial: Trial) -> float:
        if verdict is Verdict.WORSE:
            return (trial.peak_bytes or 0) / _CLEAR_BYTES
        return trial.seconds / _CLEAR_SECONDS

    order = -1 if verdict is Verdict.FASTER else 1
    less, more = ({n: cost(own[n]) - cost(own[1]) for n in own} for own in curves[::order])
    # What both sides do would flatten the steeper one's curve.
    excess = {n: more[n] - less[n] for n in more if n in less}
    old, new = (_power(less), _power(excess))[::order]
    return old, new


def _power(costs: Mapping[int, float]) -> float:
    clear = [(math.log(n), math.log(cost)) for n, cost in costs.items() if cost > 1]
    smaller = sum(size <= clear[-1][0] - math.log(_FITTED) for size, _ in clear)
    clear = clear[max(0, smaller - 1) :]
    if len(clear) > 1:
        return max(0, linear_regression(*zip(*clear, strict=True)).slope)
    if not clear:
        return 0
    # It has risen from less than 1 at the size before.
    before = max(n for n in costs if n == 1 or math.log(n) < clear[0][0])
    return max(1, clear[0][1] / (clear[0][0] - math.log(before)))


def _where(trial: Trial, change: Change) -> str:
    """Name the innermost changed function that takes much of the time, which has the least."""
    shares = {key: share for key, share in trial.shares.items() if key in change.functions}
    large = (key for key in shares if shares[key] > 0.7 * max(shares.values()))
    key = min(large, key=shares.__getitem__, default=None)
    return f"{shares[key]:.0%} of its time is in {key}" if key else ""


def _to_keep(lead: Lead, times: int, limit: float, verdict: Verdict) -> str:
    """Return a benchmark that shows the same by itself, or else what makes the input."""
    old, new = pair = lead.site.run(lead.recipe, times, limit, "benchmark")
    if not (old.died or new.died) and verdict_of(pair) is verdict:
        return new.benchmark
    where = f"# In {lead.site.test.case.benchmark}, as {lead.recipe.function} is called:"
    return f"{where}\n{new.input}\n" if new.input else ""
