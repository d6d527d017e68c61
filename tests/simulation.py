"""A machine with a simulated clock, on which the real engine runs in a moment."""

import math
import random
from dataclasses import dataclass, field

import numpy as np

from abreast.engine.compare import compare
from abreast.engine.schedule import TURN_SECONDS, schedules_for
from abreast.engine.settings import EngineSettings
from abreast.engine.task import Task
from abreast.engine.turns import Turns
from abreast.model.enums import Status
from abreast.model.findings import CaseError, Description
from abreast.model.keys import CaseKey
from abreast.model.measures import Measure
from abreast.model.suites import Case

START_SECONDS = 0.75  # of one worker, as for torch


@dataclass(frozen=True)
class Noise:
    jitter: float = 0.01  # the sd of a turn's log time
    offset: float = 0  # the sd of a case's log time between processes
    setup: float = 0  # and between set-ups in one process
    spread: float = 0  # the sd between cases of the log of those two; that of the jitter is half
    tails: float = 0  # the chance that a turn is held up, by a time with a Pareto tail
    slow_spells: float = 1  # the machine is slower by this factor half the time, a second at once
    two_speed: float = 0  # the share of cases that are 25% slower in half of all processes
    drift: float = 0  # the amplitude of a swell, in log time, with a period of 5 s


NOISES = {
    "offsets": Noise(offset=0.015),
    "heavy tails": Noise(tails=0.03),
    "two speeds": Noise(slow_spells=1.5, two_speed=0.05),
    "drift": Noise(drift=0.3),
    "all": Noise(offset=0.01, tails=0.03, slow_spells=1.5, two_speed=0.05, drift=0.3),
}
# Fitted to real samples of a noisy machine. tests/slow/test_rates.py checks the fit.
MEASURED = {
    "noisy": Noise(0.05, offset=0.009, setup=0.012, spread=0.9, tails=0.04, slow_spells=1.45),
    "noisy and loaded": Noise(
        0.066, offset=0.009, setup=0.014, spread=0.9, tails=0.07, slow_spells=1.45
    ),
}


@dataclass
class Machine:
    """Its speed moves with time, and every turn moves its clock."""

    noise: Noise
    seed: int = 0
    room: float = math.inf  # for workers
    hot_until: float = 0  # its card is throttled until then

    def __post_init__(self):
        self.rng, self.now, self.alive = np.random.default_rng(self.seed), 0.0, []
        self._spells = np.cumsum(self.rng.exponential(1, 20_000))

    def sleep(self, seconds):
        self.now += seconds

    def slowness(self, at, noisiness):
        noise, rng, count = self.noise, self.rng, len(at)
        spell = noise.slow_spells ** (np.searchsorted(self._spells, at % self._spells[-1]) % 2)
        held_up = np.where(rng.random(count) < noise.tails, 1 + rng.pareto(2, count), 1)
        jitter = rng.normal(0, noise.jitter * math.sqrt(noisiness), count)
        return spell * held_up * np.exp(noise.drift * np.sin(at * math.tau / 5) + jitter)

    def pair(
        self,
        cases,
        *,
        targets=("new",),
        comparisons=0,
        budget=None,
        threshold=0.03,
        measures=(Measure.TIME,),
        stateless=False,
        **more,
    ):
        """One job. What it found, and the judgement of each case and target."""
        tasks = [
            Task(
                CaseKey("", c.name, "cpu", 1),
                c,
                targets,
                threshold,
                seconds=2 * (c.setting_up + 4 * c.seconds),
                setup_seconds=2 * c.setting_up,
                measures=measures,
                stateless=stateless,
                may_start_slowly=not stateless,
                schedules=schedules_for(dict.fromkeys(["old", *targets], c.seconds), TURN_SECONDS),
            )
            for c in cases
        ]
        rng = random.Random(self.seed)
        settings = EngineSettings(
            "old",
            comparisons,
            budget,
            [[0]],
            clock=lambda: self.now,
            sleep=self.sleep,
            rng=rng,
            **more,
        )
        compared = compare(tasks, lambda _threads, name, _place: Worker(self, name), settings)
        return compared, [
            each.judgement for case in compared.evidence for each in case.comparisons()
        ]


def samples_of(compared):
    return [sample for case in compared.evidence for sample in case.samples()]


@dataclass(eq=False)
class Worker:
    """Stands in for the engine's Worker, and runs cases that are `Work`."""

    machine: Machine
    set: str
    luck: dict = field(default_factory=dict)
    asynchronous = launched = False

    def await_start(self):
        self.machine.now += START_SECONDS
        self.machine.alive.append(self)
        if len(self.machine.alive) > self.machine.room:
            raise CaseError(self.set, Status.FAILED, "out of memory")

    def setup(self, case, _code=None, *, tried=False):
        rng, noise = self.machine.rng, self.machine.noise
        if case.name not in self.luck:
            slow = case.two_speed and rng.random() < 0.5
            self.luck[case.name] = rng.lognormal(0, noise.offset * case.noisiness) * (
                1 + 0.25 * slow
            )
        steady = {"new": case.seconds * case.ratio, "third": case.third_seconds}.get(
            self.set, case.seconds
        )
        self.steady = steady * self.luck[case.name] * rng.lognormal(0, noise.setup * case.noisiness)
        self.machine.now += case.setting_up
        self.case, self.calls, self.ran = case, 0, 0
        return self.turn(1, warm=False)

    def turn(self, loops, *, warm):
        turns = self.take_turns([self], {self.set: (1, loops) if warm else (loops,)}, 1)
        return next(turns[self.set].one_by_one())

    @staticmethod
    def take_turns(workers, blocks, laps):
        machine = workers[0].machine
        spent = [worker._work(blocks[worker.set], laps, len(workers) > 1) for worker in workers]
        lengths = np.transpose([each.sum(axis=1) for each in spent])
        at = machine.now + np.cumsum(lengths)  # as on a calm machine, which is near enough
        slowness = machine.slowness(at, workers[0].case.noisiness).reshape(lengths.shape)
        lengths *= slowness
        starts = machine.now + np.cumsum(lengths).reshape(lengths.shape) - lengths
        machine.now += lengths.sum()
        return {
            worker.set: Turns(
                tuple(blocks[worker.set]),
                starts[:, n],
                lengths[:, n],
                np.ones(laps),
                {"wall": spent[n] * slowness[:, n, None]},
            )
            for n, worker in enumerate(workers)
        }

    def _work(self, blocks, laps, in_company):
        """The seconds of each block in each lap, on a calm machine."""
        case, spent = self.case, np.tile(np.array(blocks, float), (laps, 1))
        for lap, block in np.ndindex(spent.shape) if case.shape else ():
            calls = range(self.calls, self.calls + blocks[block])
            spent[lap, block] = sum(case.shape(self.set, call, self.ran) for call in calls)
            self.calls, self.ran = calls.stop, self.ran + spent[lap, block] * self.steady
        spent *= self.steady
        if in_company:  # the other sets have filled the caches
            spent += case.refill_seconds * np.diff(
                np.minimum(np.cumsum([0, *blocks]), case.cold_calls)
            )
        return spent

    def describe(self):
        return Description(1000)

    def weigh(self, *, retained, brief):
        peak = self.case.peak * (self.case.peak_ratio if self.set == "new" else 1)
        return {Measure.PEAK_MEMORY: peak * self.machine.rng.lognormal(0, 0.1)}

    def is_throttled(self):
        return self.machine.now < self.machine.hot_until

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
    noisiness: float = 1
    shape: object = None  # from the set, and its calls and seconds so far, to a call's factor
    refill_seconds: float = 0  # what each of a turn's first `cold_calls` takes more
    cold_calls: int = 1
    peak: float = 0
    peak_ratio: float = 1


def work(name="work", params=None, **how):
    return Work(name, params or {}, **how)


def draw_work(machine, name, ratio):
    """A case of 5 µs to 5 ms, with as much noise as chance gives it."""
    rng, noise = machine.rng, machine.noise
    odd = {"two_speed": rng.random() < noise.two_speed, "noisiness": rng.lognormal(0, noise.spread)}
    return work(name, seconds=5e-6 * 1000 ** rng.random(), ratio=ratio, **odd)


def simulate(noise, ratios, seed, cases_a_job):
    """A run of cases with these true ratios: each one's truth and judgement."""
    machine = Machine(noise, seed)
    cases = [
        draw_work(machine, str(n), ratio) for n, ratio in enumerate(machine.rng.permutation(ratios))
    ]
    found = []
    for first in range(0, len(cases), cases_a_job):
        found += machine.pair(cases[first : first + cases_a_job], comparisons=len(cases))[1]
    return [(case.ratio, judgement) for case, judgement in zip(cases, found, strict=True)]
