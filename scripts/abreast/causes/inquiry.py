"""All that `why` learns of one case, round by round, and what it then says."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from time import monotonic

import numpy as np

from abreast.causes import native
from abreast.causes.difference import Difference
from abreast.causes.leads import Lead, Leads
from abreast.causes.moves import function_moves, of_all_operators, of_compiling, operator_moves
from abreast.causes.profiles import Spent, added, spent_in
from abreast.causes.steps import replayed, with_operators
from abreast.causes.subjects import Subject
from abreast.engine import slow_start
from abreast.engine.calibration import Schedules, size_turns
from abreast.engine.schedule import LONG_CALL_SECONDS, STRETCH_CALLS
from abreast.engine.turns import log_ratios
from abreast.engine.visit import VisitPlan, WarmUp, visit
from abreast.engine.worker import Worker
from abreast.model.enums import Clock, ProfileKind
from abreast.model.findings import log_ratio
from abreast.model.measures import Measure
from abreast.model.profiles import Entry, Profile
from abreast.stats.profiles import is_clear
from abreast.stats.verdict import MIN_ROUNDS, typical
from abreast.system import formatting

MOST_ROUNDS = 8
_PASSES = 3  # of a round's profiles, if they are short
_PASS_SECONDS = {"traced": 0.02, "sampled": 0.15}
_STEPS_SECONDS = 0.7  # of a script's timed steps in a round, and of its sampled ones
_VIEWS = {"function": "code", "import": "code", "operator": "operator", "native": "native"}
_LONG_PASS = 0.1
_VISIT_LENGTH = 0.3  # against that of a run's, since only a large change has a cause to name
_RETAINING_CALLS, _MOST_LAUNCHES = 20, 20
_EXPLAINED = 0.6  # of the slowdown, from which more rounds are not worth their time
_NATIVE_SECONDS = 5e-6  # the least that a call must have grown by, for a kernel to be behind it


class Inquiry:
    def __init__(self, subject: Subject, *, starts_slowly: bool, own_code: bool) -> None:
        self.subject, self._starts_slowly, self._own_code = subject, starts_slowly, own_code
        self._rounds: list[tuple[Spent, Spent]] = []
        self._schedules: Schedules = {}
        self._how = str(subject.measure) if subject.is_memory else ""
        self._native: native.Native | None = None
        self._refusal, self._has_extensions = "", False
        self._leads: list[Lead] = []
        self._compiled: dict[str, dict[str, int]] = {}  # by set
        self.found: Difference | None = None
        self.is_open = True

    def profiles_in(self, worker: Worker) -> tuple[list[Profile], float]:
        """Profile one side. Also return its amount, for where the sides cannot take turns."""
        case, measure = self.subject.case, self.subject.measure
        if measure is Measure.FIRST_CALL:
            worker.prepare(case)
            profiles = [worker.profile("sampled", 1)]
            whole = profiles[0].amount
        elif self.subject.is_memory:
            worker.setup(case, tried=True)
            whole = worker.weigh(retained=measure is Measure.RETAINED_MEMORY).get(measure, 0)
            profiles = [worker.profile(self._how, _RETAINING_CALLS)]
        else:
            profiles = list(self._time_profiles(worker))
            whole = float(np.median([each.amount for each in profiles]))
        worker.teardown()
        return profiles, whole

    def choose_how(self, workers: Sequence[Worker]) -> None:
        """Choose one profiler for both sides: the sampler, if either has threads or children."""
        for worker in workers if not self._how and self.subject.measure is Measure.TIME else ():
            worker.setup(self.subject.case, tried=True)
            seconds = self.subject.values[worker.set != self.subject.row.baseline]
            loops = math.ceil(_PASS_SECONDS["traced"] / seconds)
            nature = {} if worker.launched else worker.explain("nature", loops)
            self._how = "sampled" if nature.get("helpers", True) else self._how
            self._compiled[worker.set] = nature.get("compiled", {})
            self._has_extensions |= nature.get("extensions", False)
            worker.teardown()
        self._how = self._how or "traced"

    def _time_profiles(self, worker: Worker) -> Iterator[Profile]:
        seconds = self.subject.values[worker.set != self.subject.row.baseline]
        if first := worker.setup(self.subject.case, tried=True):
            if self._starts_slowly:
                slow_start.wait(worker)
            if first.elapsed < _LONG_PASS:  # with its untimed work, which a test's can dwarf
                seconds = size_turns([worker])[worker.set].call_seconds
        loops = math.ceil(_PASS_SECONDS[self._how] / seconds)
        if worker.launched:  # each of which takes far longer than the part that counts
            loops = min(loops, _MOST_LAUNCHES)
        elif seconds < LONG_CALL_SECONDS and not self.subject.suite.traits.stateless:
            loops = max(loops, STRETCH_CALLS)  # so that a periodic stall is in it
        for _ in range(1 if loops * seconds > _LONG_PASS else _PASSES):
            yield self._what_counts(worker.profile(self._how, loops))

    def _what_counts(self, profile: Profile) -> Profile:
        """Leave the interpreter's start out of an import's profile, as it is out of its time."""
        if self.subject.case.command or not self.subject.suite.traits.launched:
            return profile
        own = (s for s in profile.stacks if profile.functions[s[0][0]].kind is ProfileKind.IMPORT)
        return replace(profile, stacks=tuple(own))

    def ratio_in_turns(self, workers: Sequence[Worker]) -> float:
        """Time the case as the run did: by its typical call, or by total time if that is nearer."""
        row, stretch = self.subject.row, not self.subject.suite.traits.stateless
        warm_up = WarmUp.WAIT if self._starts_slowly else WarmUp.NONE
        plan = VisitPlan(self._schedules, warm_up=warm_up, length=_VISIT_LENGTH, stretch=stretch)
        task = self.subject.task(row.target, row.threshold)
        made = visit(workers, task, plan, monotonic)
        self._schedules, old, new = made.schedules, made.turns[row.baseline], made.turns[row.target]
        clock = row.clock if row.clock in old.spent else Clock.WALL
        total = log_ratio(*(float(each.overall(clock).mean()) for each in (old, new)))
        found, expected = typical(log_ratios(old, new, clock)), math.log(row.ratio or 1)
        return math.exp(total if found < expected / 2 < total and self.subject.is_worse else found)

    def add_steps(self, workers: Sequence[Worker]) -> None:
        """Give a script a round. Launching is most of its cost, so one launch serves for all."""
        steps = math.ceil(_STEPS_SECONDS / max(self.subject.values))
        for worker in workers:
            worker.setup(self.subject.case, tried=True)
        turns = Worker.take_turns(workers, {each.set: [1] for each in workers}, steps + 1)
        profiles = [worker.profile("sampled", steps) for worker in workers]
        self._compiled = {each.set: each.explain("nature", 1)["compiled"] for each in workers}
        ratio = math.exp(typical(log_ratios(turns[workers[0].set], turns[workers[1].set])))
        self._how = "sampled"
        self.add([([each], each.amount) for each in profiles], ratio, replayed(workers))
        for worker in workers:
            worker.teardown()

    def add(
        self,
        sides: Sequence[tuple[list[Profile], float]],
        ratio: float | None,
        operators: Sequence[Sequence[Entry]] = ((), ()),
    ) -> None:
        wholes = [whole for _, whole in sides]
        if self.subject.measure is Measure.TIME:  # on the scale of the run
            seconds = self.subject.values[1]
            wholes = [seconds / (ratio or wholes[1] / wholes[0]), seconds]
        # A larger input's memory is traced on a part of it.
        is_scaled = not self.subject.is_memory or self.subject.case.is_grown
        old, new = (
            with_operators(spent_in(profiles, whole, is_scaled=is_scaled), own)
            for (profiles, _), whole, own in zip(sides, wholes, operators, strict=True)
        )
        self._rounds.append((old, new))
        self.found = Difference(self._rounds)
        if len(self._rounds) >= MIN_ROUNDS:
            self._leads = self._find_leads(self.found)
            is_explained = _explained([e for e in self._leads if e.is_deepest]) >= _EXPLAINED
            is_explained = is_explained and not self._awaits_an_operator(self.found)
            awaits_a_gain = self.subject.is_faster and not self._moves(self.found, -1)
            is_hopeless = not (self._is_large(self.found) or awaits_a_gain) or (
                self.subject.is_memory and self._came_again(self.found)
            )
            self.is_open = len(self._rounds) < MOST_ROUNDS and not (is_explained or is_hopeless)

    def _awaits_an_operator(self, found: Difference) -> bool:
        """Say whether the step's operator that has grown most is large, and not yet clear."""
        if not (self.subject.case.steps and found.beside.keys):
            return False
        most = max(found.beside.keys, key=found.beside.growth)
        is_named = any((each.name, each.location) == (most.name, most.file) for each in self._leads)
        return not is_named and found.beside.growth(most) > found.whole.growth("") / 3

    def _is_large(self, found: Difference) -> bool:
        """Say whether it has grown by its threshold, or by half of that if the run is sure."""
        before, after = found.whole.means("")
        least = (before + self.subject.measure.padding()) * self.subject.threshold
        return after - before > least / (1 + self.subject.is_worse)

    def _came_again(self, found: Difference) -> bool:
        return self._is_large(found) and is_clear(found.whole.steps(""), 1)

    def _find_leads(self, found: Difference) -> list[Lead]:
        if len(self._rounds) < 2 or not self._came_again(found):
            return []
        leads = Leads(found, of_lines=self.subject.is_memory, own_code=self._own_code)
        return [*leads.functions(), *leads.operators()]

    @property
    def wants_native(self) -> bool:
        """Whether its cause may lie below Python, since nothing is just called more often."""
        if (
            self.is_open
            or self._how != "traced"
            or not (self.found and self._came_again(self.found))
        ):
            return False
        is_told = not self._has_extensions or any(each.is_in_python for each in self._leads[:1])
        is_on_cpu = (
            self.subject.row.device == "cpu" and not self.subject.suite.traits.ordinary_tests
        )
        return is_on_cpu and not is_told and self.found.whole.growth("") > _NATIVE_SECONDS

    def sample_native(self, workers: Sequence[Worker]) -> None:
        assert self.found
        seconds = self.found.whole.means("")
        for worker in workers:
            worker.setup(self.subject.case, tried=True)
        try:
            loops = [math.ceil(_PASS_SECONDS["traced"] / each) for each in seconds]
            self._native = native.Native(native.sample(workers, loops), seconds)
        except native.Refused as error:
            self._refusal = str(error)
        for worker in workers:
            worker.teardown()

    @property
    def below_python(self) -> Difference | None:
        """The native samples, if they have found anything."""
        return self._native.found if self._native and any(self._native.leads()) else None

    def leads(self) -> list[Lead]:
        """Return what there is to say, with what a person would look at first in front."""
        assert self.found
        before, after = self.found.whole.means("")
        if len(self._rounds) < MIN_ROUNDS:
            rounds = formatting.count(len(self._rounds), "round")
            cut = Lead(
                "unknown", "", note=f"the budget had room for {rounds}, and not {MIN_ROUNDS}"
            )
            return [*_within_the_whole(self._find_leads(self.found)), cut]
        if not self._came_again(self.found):
            signs = (1, -1) if after > before else (-1, 1)
            if moves := [each for sign in signs for each in self._moves(self.found, sign)]:
                return [*moves, *self._of_the_whole(self.found)]
            values = f"{self.subject.measure.label} {self.subject.measure.values(before, after)}"
            what = "the growth was" if self.subject.is_worse else "each part's change was"
            note = f"when it was measured again, {what} within the noise: {values}"
            return [Lead("unknown", "", note=note), *self._of_the_whole(self.found)]
        natives = list(self._native.leads()) if self._native else []
        operators = [each for each in self._leads if each.kind == ProfileKind.OPERATOR]
        others = [each for each in self._leads if each not in operators]
        if operators and not any(each.is_in_python for each in others[:1]):
            leads = [*operators, *natives, *others]
        else:
            leads = [*others, *operators, *natives]
        if (rest := 1 - _explained(leads)) >= 0.1:
            unseen = "only Python's, NumPy's and torch's memory is traced" * self.subject.is_memory
            leads.append(Lead("unexplained", "", share=rest, note=unseen))
        if self._refusal:
            leads.append(Lead(ProfileKind.NATIVE, "", note=f"not sampled: {self._refusal}"))
        if self.subject.case.steps and not self.subject.is_memory:
            leads += operator_moves(self.found, -1)
        return [*_within_the_whole(leads), *self._of_the_whole(self.found)]

    def _moves(self, found: Difference, sign: int) -> list[Lead]:
        if self.subject.is_memory:
            return []
        return [*operator_moves(found, sign), *function_moves(found, sign)]

    def _of_the_whole(self, found: Difference) -> Iterator[Lead]:
        row = self.subject.row
        if self.subject.case.steps and found.beside.keys and not self.subject.is_memory:
            yield of_all_operators(found)
        yield from of_compiling(
            [self._compiled.get(name, {}) for name in (row.baseline, row.target)]
        )


def _within_the_whole(leads: Sequence[Lead]) -> Iterator[Lead]:
    """Scale the shares of one view down to the whole, which they pass if other parts shrank."""
    shares = _shares(leads)
    for lead in leads:
        whole = max(1, shares.get(_VIEWS.get(lead.kind, ""), 0), lead.share or 0)
        yield replace(lead, share=lead.share and lead.share / whole)


def _explained(leads: Sequence[Lead]) -> float:
    return max(_shares(leads).values(), default=0)


def _shares(leads: Sequence[Lead]) -> dict[str, float]:
    """Return the share that is named in each view. Operators and symbols lie within functions."""
    named = (each for each in leads if each.kind in _VIEWS and each.name != "page faults")
    return added((_VIEWS[each.kind], each.share or 0) for each in named)
