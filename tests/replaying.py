"""The real verdicts and stopping rule on rounds that are drawn many at once, without visits."""

import math

import numpy as np

from abreast.engine.evidence import Evidence
from abreast.engine.planning import forecast
from abreast.engine.record import Entry
from abreast.engine.standing import judge
from abreast.engine.stopping import Allowance, alarm_sharers, next_round
from abreast.engine.task import Task
from abreast.model.findings import Round
from abreast.model.keys import CaseKey
from simulation import Machine, draw_work

THRESHOLD, PAIRS, AT_ONCE = 0.03, 21, 24


def rounds_of(machine, case):
    """Each is one visit in fresh processes, with the noise that the simulated worker has."""
    rng, noise, sides = machine.rng, machine.noise, (AT_ONCE, 2, 1)
    while True:
        luck = rng.lognormal(0, math.hypot(noise.offset, noise.setup) * case.noisiness, sides)
        luck *= 1 + 0.25 * case.two_speed * (rng.random(sides) < 0.5)
        turns = np.arange(2 * PAIRS).reshape(PAIRS, 2).T * max(case.seconds, 2e-4)
        at = rng.uniform(0, 1000, (AT_ONCE, 1, 1)) + turns
        old, new = (machine.slowness(at.ravel(), case.noisiness).reshape(at.shape) * luck).swapaxes(
            0, 1
        )
        middle = np.sort(np.log(case.ratio * new / old))[:, PAIRS // 3 : -PAIRS // 3].mean(axis=1)
        totals = np.log(case.ratio * new.sum(axis=1) / old.sum(axis=1))
        for typical, total in zip(middle.tolist(), totals.tolist(), strict=True):
            yield Round(0, typical, total, case.seconds, case.seconds, PAIRS, True)


def replay(noise, ratios, seed, first_rounds=math.inf, continuations=0):
    """Each case's truth and judgement: after a run, and after each call of `continue`."""
    machine = Machine(noise, seed)
    cases = [draw_work(machine, str(n), ratio) for n, ratio in enumerate(ratios)]
    drawn, seen = {c.name: rounds_of(machine, c) for c in cases}, {c.name: [] for c in cases}
    found, stages = {}, []
    for most in (first_rounds, *[math.inf] * continuations):
        undecided = [
            c for c in cases if c.name not in found or not found[c.name].verdict.is_decided
        ]
        job = [evidence_of(case, seen[case.name]) for case in undecided]
        run_job(job, drawn, seen, most)
        found |= {each.task.key.case: each.judgement("new") for each in job}
        stages.append([(case.ratio, found[case.name]) for case in cases])
    return stages


def evidence_of(case, earlier):
    key = CaseKey("", case.name, "cpu", 1)
    evidence = Evidence.of(Task(key, case, ["new"], THRESHOLD), "old")
    evidence.record.add(
        Entry(key, 0, "wall", {"new": earlier}, is_earlier=True, starts_slowly=False)
    )
    return evidence


def run_job(job, drawn, seen, most):
    """With no end to its time, so that a case gets every look that it could."""
    left, rounds = Allowance(math.inf, False, len(job), 0, 1), 0
    for case in job:
        case.standing = judge(case.record, case.standing, len(job), len(job))
    while (cases := [case for case in job if case.standing.open]) and (
        rounds := rounds + 1
    ) <= most:
        share = sum(case.standing.alarms_left for case in job) / len(job)
        scatters = {case: (case.standing.round_noise or 0) / THRESHOLD for case in cases}
        sharers = {case: alarm_sharers(len(job), share, scatters[case]) for case in cases}
        forecasts = {c: forecast(c.record, c.standing, sharers[c], 1, 1) for c in cases}
        for case in (chosen := next_round(forecasts, left)).hopeless:
            case.standing = case.standing.stopped("hopeless")
        for case in chosen.visits:
            seen[(key := case.task.key).case].append(found := next(drawn[key.case]))
            case.record.add(Entry(key, rounds, "wall", {"new": [found]}))
            case.standing = judge(case.record, case.standing, sharers[case], len(job))
