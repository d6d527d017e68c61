"""Chooses which call to grow next and how far, until a slowdown is found or the time is over."""

import math
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from time import monotonic

from abreast.model.enums import Verdict
from abreast.model.suites import Case
from abreast.survey.change import Change
from abreast.survey.growing.finds import Find, confirmed
from abreast.survey.growing.lead import TWICE, Lead
from abreast.survey.growing.order import in_order
from abreast.survey.growing.screening import screened
from abreast.survey.growing.site import Site
from abreast.survey.growing.waiting import Waiting
from abreast.survey.sides import Sides, Surveyed
from abreast.system.free_time import FreeTime
from abreast.system.stopwatch import spent_on
from abreast.worker.growing.recipe import Recipe

_GOALS = (0.02, 0.2)  # seconds of a trial, for the likelier leads and for the likeliest of those
# The parts of the time for listing calls, for screening them, and for each of those goals.
_SHARES = (0.12, 0.48, 0.2, 0.2)
_IN_VAIN = 1 / 7  # the part after which it ends, if the changed code's work has never grown
_LEAST_WAYS = 150  # that it must have tried by then
_LAST_TRIAL = 0.8  # seconds, which are left for a trial that is under way
_BATCH_SECONDS, _MOST_AT_ONCE = 0.03, 32  # of the plain test's, and ways
_USUAL_SECONDS = 0.003  # of screening one way
_UNSEEN, _LEAST_PROMISE = 0.1, 0.03  # rewards
_MOST_REPEATS, _MOST_FAILURES = 2, 3  # of a way in several tests, and of a function's finds


class Search:
    def __init__(
        self,
        tests: Sequence[Surveyed],
        change: Change,
        seconds: float,
        is_accepted: Callable[[Case], bool],
    ) -> None:
        self._change, self._seconds, self._is_accepted = change, seconds, is_accepted
        self._waiting = Waiting(in_order((t for t in tests if not is_accepted(t.case)), change))
        self._has_unseen = bool(change.unseen)
        self._sites: list[Site] = []
        self._leads: list[list[Lead]] = [[] for _ in _GOALS]  # by the goal that they have next
        self._tried, self._followed, self._failures = (Counter[object]() for _ in range(3))
        self._gaps: dict[object, float] = {}  # by function: how far apart it came to no avail
        self._began, self._clock, self._in_vain_at = monotonic(), FreeTime(), math.inf
        self.finds: list[Find] = []
        self._causes: list[str] = []  # for which each listed test cannot be grown, if any

    @property
    def obstacle(self) -> str:
        """Why the first test could not be grown, if none could."""
        return next(iter(self._causes), "") * all(self._causes)

    @property
    def _listed(self) -> int:
        return len(self._causes)

    @spent_on("trying larger inputs")
    def run(self) -> None:
        names: dict[Sides, set[str]] = {}
        for test in self._waiting:
            names.setdefault(test.sides, set()).add(test.case.benchmark)
        for sides, own in names.items():
            sides.load(own)
        spent = [0.0] * len(_SHARES)
        while self._has_time() and (steps := dict(self._possible_steps())):
            place, began = min(steps, key=lambda each: spent[each] / _SHARES[each]), monotonic()
            is_first = not self._listed  # and so waits for the workers to start
            steps[place]()
            spent[place] += (monotonic() - began) * (not is_first)
        ways, seconds = sum(site.tried for site in self._sites), monotonic() - self._began
        print(f"grown: {ways} ways in {self._listed} tests, in {seconds:.1f} s")

    def _has_time(self) -> bool:
        found = (each for each in self.finds if each.verdict is not Verdict.FASTER)
        if not all(self._is_accepted(each.case) for each in found):
            return False
        most = max(self._seconds - _LAST_TRIAL, self._seconds / 2)
        # The ways are counted too, so that a slow machine gives up no sooner.
        has_tried = sum(site.tried for site in self._sites) >= _LEAST_WAYS
        return self._clock() < min(most, self._in_vain_at if has_tried else math.inf)

    def _possible_steps(self) -> Iterator[tuple[int, Callable[[], None]]]:
        if self._waiting:
            yield 0, self._list_next
        if sites := [each for each in self._sites if each.recipes]:
            yield 1, lambda: self._screen(max(sites, key=self._worth))
        for tier, leads in enumerate(self._leads):
            lead = max(leads, key=partial(self._promise, tier), default=None)
            if lead and self._promise(tier, lead) > _LEAST_PROMISE:
                yield 2 + tier, partial(self._follow, tier, lead)

    def _list_next(self) -> None:
        test, slow, nearness = self._waiting.take()
        listing = test.sides.target.recipes(test.case, self._change.parts, slow)
        hope = nearness / (1 + self._listed / 8)
        self._sites += (Site(test, deque(own), hope) for own in listing.sites)
        if not self._listed:
            self._in_vain_at = self._clock() + self._seconds * _IN_VAIN
        self._causes.append(listing.unavailable or listing.cause)
        if listing.unavailable:
            self._waiting.clear()

    def _screen(self, site: Site) -> None:
        began = monotonic()
        if not (site.tried or site.works_in_the_sandbox()):
            site.recipes.clear()
        most = _BATCH_SECONDS / max(1e-9, site.plain_seconds)
        recipes = list(islice(self._untried(site), max(4, min(_MOST_AT_ONCE, round(most)))))
        parts = set(self._change.parts)
        for lead in screened(site, recipes, parts, self._has_time) if recipes else ():
            site.rewards += (reward := self._reward(lead))
            self._leads[0].append(lead)
            self._in_vain_at = math.inf if reward else self._in_vain_at
        self._tried[site.function] += len(recipes)
        site.tried, site.seconds = site.tried + len(recipes), site.seconds + monotonic() - began

    def _untried(self, site: Site) -> Iterator[Recipe]:
        """Take a site's recipes, but for those whose part of a text other tests have had too."""
        while site.recipes:
            recipe = site.recipes.popleft()
            self._tried[key := (site.function, recipe.words)] += 1
            if self._tried[key] <= _MOST_REPEATS or not recipe.quotes:
                yield recipe

    def _follow(self, tier: int, lead: Lead) -> None:
        self._leads[tier].remove(lead)
        self._followed.update(_kinds_of(tier, lead))
        function, either_way = lead.site.function, self._wants_faster
        known_gap = self._gaps.get(function, 1)
        lead.follow(_GOALS[tier], known_gap, self._has_time, either_way=either_way)
        gap, seconds = lead.gap(either_way=either_way), max(each.seconds for each in lead.last)
        if gap > TWICE and lead.best_size():
            find = confirmed(lead, self._change)
            self.finds += filter(None, [find])
            is_done = find and find.verdict is not Verdict.FASTER
            self._failures[function] += _MOST_FAILURES if is_done else not find
        elif seconds > _GOALS[-1] / 2:
            self._gaps[function] = min(TWICE / 1.1, max(known_gap, gap))
        elif tier + 1 < len(_GOALS) and lead.ended:
            self._leads[tier + 1].append(lead)

    @property
    def _wants_faster(self) -> bool:
        return not self.finds

    def _reward(self, lead: Lead) -> float:
        """Say how much of the work that has grown is the change's."""
        if lead.recipe.repeats:  # which makes more of any work
            return 0.3 * lead.share
        return max(0.6 * lead.loops + 0.4 * lead.share, _UNSEEN * self._has_unseen)

    def _worth(self, site: Site) -> float:
        """Return the rewards that a second of screening may bring, less for what was tried much."""
        ways, usual = 10, _USUAL_SECONDS + 2 * site.test.target.body.seconds  # for its hope
        rate = (0.3 * ways * site.hope + site.rewards) / (ways * usual + site.seconds)
        is_aside = site.tried and not (site.runs_changed_lines or self._has_unseen)
        rate /= (1 + site.tried / 30) * (10 if is_aside else 1)
        return rate / math.sqrt(1 + self._tried[site.function] / 100)

    def _promise(self, tier: int, lead: Lead) -> float:
        """It is high where the sides have begun to draw apart, in their times or their counts."""
        if self._failures[lead.site.function] >= _MOST_FAILURES:
            return 0
        gap = lead.gap(either_way=self._wants_faster) / self._gaps.get(lead.site.function, 1)
        steps = max(1, lead.steps, self._wants_faster / math.sqrt(lead.steps))
        worn = math.prod(1 + self._followed[each] for each in _kinds_of(tier, lead))
        worn *= max(1, len(lead.recipe.arguments)) ** 2  # so that a find names no idle argument
        return (self._reward(lead) + 0.02) * min(max(gap, 0.9), 4) ** 5 * min(steps, 2) ** 8 / worn


def _kinds_of(tier: int, lead: Lead) -> list[object]:
    argument = tier, lead.site.function, lead.recipe.argument
    return [argument, (argument, lead.recipe.kind)]
