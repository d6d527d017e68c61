"""A machine with a simulated clock, on which the real paired stage runs in milliseconds."""

import math
import random
from dataclasses import dataclass, field
from statistics import fmean

from abreast.engine.contest import Contest
from abreast.engine.paired import Pairing
from abreast.model.findings import CaseError, Turn
from abreast.model.suites import Case

START_SECONDS = 0.75  # of one worker, as for torch


@dataclass(frozen=True)
class Noise:
    jitter: float = 0.01  # the sd of a turn's log time
    offset: float = 0  # the sd of a case's log time between processes
    tails: float = 0  # the chance that a turn is held up, by a time with a Pareto tail
    moods: float = 1  # the machine is slower by this factor for half the time, a second at once
    two_speed: float = 0  # the share of cases that are 25% slower in half of all processes
    drift: float = 0  # the amplitude of a swell, in log time, with a period of 5 s


NOISES = {
    "offsets": Noise(offset=0.015),
    "heavy tails": Noise(tails=0.03),
    "two speeds": Noise(moods=1.5, two_speed=0.05),
    "drift": Noise(drift=0.3),
    "all": Noise(offset=0.01, tails=0.03, moods=1.5, two_speed=0.05, drift=0.3),
}


@dataclass
class Machine:
    """Its speed moves with time, and every turn moves its clock."""

    noise: Noise
    dice: random.Random
    now: float = 0
    mood: float = 1
    mood_ends: float = 0
    room: float = math.inf  # for workers
    alive: list = field(default_factory=list)

    def slowness(self):
        noise, dice = self.noise, self.dice
        while self.now >= self.mood_ends:
            self.mood = noise.moods / self.mood
            self.mood_ends += dice.expovariate(1)
        swell = noise.drift * math.sin(self.now * math.tau / 5)
        held_up = dice.paretovariate(2) if dice.random() < noise.tails else 1
        return self.mood * held_up * math.exp(swell + dice.gauss(0, noise.jitter))

    def pair(self, cases, *, targets=("new",), comparisons=None, budget=None):
        """One job. Its pairing, and the judgement of each case and target."""
        pairing = Pairing(
            lambda _threads, name: Worker(self, name),
            "old",
            comparisons or len(cases),
            budget,
            clock=lambda: self.now,
            dice=self.dice,
        )
        costs = (2 * (case.setting_up + 4 * case.seconds) for case in cases)  # as found alone
        found = pairing.run(
            [Contest(c, 1, targets, 0.03, cost=cost) for c, cost in zip(cases, costs, strict=True)]
        )
        return pairing, [each.judgement for each in found]


@dataclass(eq=False)
class Worker:
    machine: Machine
    set: str
    luck: dict = field(default_factory=dict)

    def await_start(self):
        self.machine.now += START_SECONDS
        self.machine.alive.append(self)
        if len(self.machine.alive) > self.machine.room:
            raise CaseError(self.set, "failed", "out of memory")

    def setup(self, case):
        dice, noise = self.machine.dice, self.machine.noise
        if case.benchmark not in self.luck:
            slow = case.two_speed and dice.random() < 0.5
            self.luck[case.benchmark] = math.exp(dice.gauss(0, noise.offset)) * (1 + 0.25 * slow)
        self.machine.now += case.setting_up
        self.case, self.calls, self.ran = case, 0, 0
        return self.turn(1, warm=False)

    def turn(self, loops, *, warm):
        case, machine = self.case, self.machine
        factor = self.luck[case.benchmark] * machine.slowness()
        calls = loops + warm
        steady = case.seconds * factor * (case.ratio if self.set == "new" else 1)
        steady = case.third_seconds if self.set == "third" else steady
        timed = overall = steady
        if case.shape:
            each = [steady * case.shape(self.set, self.calls + n, self.ran) for n in range(calls)]
            timed, overall = fmean(each[warm:]), fmean(each)
        turn = Turn(machine.now, loops, {"wall": timed}, {"wall": overall}, overall * calls)
        self.calls += calls
        self.ran += turn.elapsed
        machine.now += turn.elapsed
        return turn

    def teardown(self):
        pass

    def close(self):
        self.machine.alive.remove(self)


@dataclass(frozen=True)
class Work(Case):
    seconds: float = 1e-3
    ratio: float = 1  # the truth
    third_seconds: float = 1e-3  # in a set of that name
    setting_up: float = 0
    two_speed: bool = False
    shape: object = None  # from the set, and its calls and seconds so far, to a call's factor


def work(name="work", **how):
    return Work(name, {}, **how)


def simulate(noise, ratios, seed, cases_a_job):
    """A run of cases from 5 µs to 5 ms with these true ratios: each one's truth and judgement."""
    machine = Machine(noise, dice := random.Random(seed))
    cases = [
        work(
            str(number),
            seconds=5e-6 * 1000 ** dice.random(),
            ratio=ratio,
            two_speed=dice.random() < noise.two_speed,
        )
        for number, ratio in enumerate(ratios)
    ]
    dice.shuffle(cases)
    found = []
    for first in range(0, len(cases), cases_a_job):
        found += machine.pair(cases[first : first + cases_a_job], comparisons=len(cases))[1]
    return [(case.ratio, judgement) for case, judgement in zip(cases, found, strict=True)]
