"""The `pair` rule's job, from the run's files to its own."""

import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product

from abreast import __version__
from abreast.engine.card import CardWatch
from abreast.engine.compare import Compared, compare
from abreast.engine.lanes import choose_lanes
from abreast.engine.record import Entry
from abreast.engine.schedule import (
    LONG_CALL_SECONDS,
    Schedule,
    schedules_for,
    turn_seconds_for,
)
from abreast.engine.settings import EngineSettings, Progress
from abreast.engine.stopping import job_share
from abreast.engine.task import Task
from abreast.engine.worker import Place, Worker
from abreast.model.enums import Stage, Status
from abreast.model.findings import Findings, Judgement, Outcome
from abreast.model.formats import Traits
from abreast.model.keys import CaseKey
from abreast.model.measures import Measure, Reading
from abreast.stats.verdict import MIN_ROUNDS, rounds_for_change
from abreast.store.continuing import Earlier, read_earlier
from abreast.store.jobs import read_findings, table_of_samples, write_job
from abreast.store.journal import Journal
from abreast.store.records import SMALL_BUDGET
from abreast.store.run import Run
from abreast.system import formatting
from abreast.system.capacity import Capacity, find_capacity
from abreast.system.files import digest, slug
from abreast.system.machine import hardware_changes, this_machine
from abreast.tables.absences import with_failed_children
from abreast.worker.formats.ways import INSIDE
from abreast.workflow.events import Kind, say
from abreast.workflow.launching import Launcher

_SPARE = 1.5  # a budget against the least time that its verdicts take
_MOST_BYTES_AT_ONCE = 10**9  # that the calls of all sets may need, to run at once
_EXCLUSIVE = (
    "The card is in exclusive-process mode, so the sets cannot take turns. In each round they run "
    "one after the other, and the intervals are wider for that."
)


def pair(run: Run, group: str, device: str, cores: int, report: Callable[[str], None]) -> None:
    """Compare a group's suites on a device. `cores` is the most that it may use, or 0."""
    config, suites, began = run.config, run.groups[group], time.monotonic()
    watch = CardWatch(device, config.sets)
    launcher = Launcher(run, device, watch)
    alone = {
        name: [
            job for s in suites for job in read_findings(run.measured(name, slug(s.name), device))
        ]
        for name in run.sets
    }
    capacity = find_capacity()
    capacity = replace(capacity, cpus=min(capacity.cpus, cores or capacity.cpus))
    most_cores = max(1, min(len(capacity.cores), int(capacity.cpus)))
    tasks = list(_tasks(run, [job for own in alone.values() for job in own], launcher, most_cores))
    lanes = _lanes(run, device, capacity, tasks, alone.values())
    warnings, machine = [], this_machine(config.machine)
    if earlier := read_earlier(run):
        tasks = [_continued(task, earlier) for task in tasks]
        # On a cluster, only the job knows which machine it has got.
        if tasks and (moved := hardware_changes(run.request.repeated_on, [machine])):
            warnings.append(f"No rounds were added on another machine: {', '.join(moved)}.")
            tasks = []
    if tasks and len(lanes) < (config.lanes or 1) and device == "cpu":
        room = formatting.count(len(lanes), "lane")
        warnings.append(f"The cores and the memory had room for {room}, not {config.lanes}.")

    def on_round(now: Progress) -> None:
        watch.look_for_others()
        left = f", about {formatting.rough_time(now.seconds_left)} left" if now.seconds_left else ""
        report(f"round {now.round}, {now.decided} of {now.cases} cases decided{left}")

    def on_change(task: Task, target: str, found: Judgement) -> None:
        where = f" in {target}" if config.targets[1:] else ""
        change = formatting.change(found.ratio or 1, found.low, found.high)
        change += f" (from {found.rounds} rounds)" * (found.rounds < MIN_ROUNDS)
        case = f"{task.key.suite} {task.key.case}"
        say(run.folder, f"{found.verdict}{where}: {case} {change}", Kind.FOUND)

    def spawn(threads: int, name: str, place: Place) -> Worker:
        first = next(task for task in tasks if name in task.code)
        return launcher.spawn(first.key.suite, threads, name, place)

    budget = _budget(run, group, device, earlier)
    starting = sum(max(job.start_seconds for job in own) for own in alone.values())
    if tasks:
        seconds = starting + sum(task.seconds for task in tasks)
        report(f"a round takes about {formatting.rough_time(seconds)}")
        for warning in () if earlier else _too_small(run, budget, seconds / len(lanes)):
            say(run.folder, warning, Kind.NOTE)
            warnings.append(warning)
    settings = EngineSettings(
        config.baseline, run.catalog.comparisons, budget, lanes, on_round, on_change
    )
    if tasks and watch.exclusive:
        say(run.folder, _EXCLUSIVE, Kind.NOTE)
        warnings.append(_EXCLUSIVE)
        settings = replace(settings, one_at_a_time=True, start_seconds=starting)
    if earlier and tasks:
        more = f"More rounds of {formatting.count(len(tasks), 'case')} will take about"
        settings = replace(
            settings,
            comparisons=max(1, earlier.undecided),
            past=[_entry_of(task, earlier) for task in tasks],
            start_seconds=starting,
            on_start=lambda seconds: say(
                run.folder, f"{more} {formatting.rough_time(seconds)}.", Kind.NOTE
            ),
        )
    # A new lock makes new findings, and on a cluster the next attempt may get another machine.
    journal = Journal[Entry](run.journal(group, device), digest([alone, machine, __version__]))
    if rounds := len({each.number for each in journal.entries}):
        words = f"going on from {formatting.count(rounds, 'round')} of an earlier attempt"
        say(run.folder, words, Kind.NOTE)
    settings = replace(settings, past=[*settings.past, *journal.entries], on_entry=journal.add)
    compared = compare(tasks, spawn, settings)
    if clash := compared.lanes_clashed:
        warnings.append(
            f"Two lanes could not run at once, so one went on alone: {clash.set}: {clash}"
        )
    warnings += watch.warnings(" and ".join(each.name for each in suites))
    share = (time.monotonic() - began) / len(suites)
    shared = Findings("", device, machine, seconds=share, cards=watch.cards, warnings=warnings)
    _write(run, group, compared, shared)
    journal.remove()


def _write(run: Run, group: str, compared: Compared, shared: Findings) -> None:
    """Write the job's file. `shared` has what the findings of all its suites have in common."""
    findings, samples = [], []
    for suite in run.groups[group]:
        own = [case for case in compared.evidence if case.task.key.suite == suite.name]
        failures = [outcome for task, outcome in compared.failures if task.key.suite == suite.name]
        comparisons = [each for case in own for each in case.comparisons()]
        found = replace(shared, suite=suite.name, outcomes=failures, comparisons=comparisons)
        turns = (sample for case in own for sample in case.samples())
        findings.append(found)
        samples.append(table_of_samples(run.name, suite, Stage.PAIRED, turns, found))
    write_job(run.paired(group, shared.device), findings, samples)


def _tasks(
    run: Run, alone: Iterable[Findings], launcher: Launcher, most_cores: int
) -> Iterator[Task]:
    """Yield what worked alone. A case that hung would cost its time limit a second time."""
    outcomes = {
        (CaseKey(job.suite, each.case, job.device, each.threads), each.set): each
        for job in alone
        for each in job.outcomes
    }
    working: dict[CaseKey, dict[str, Outcome]] = {}
    for (key, name), each in with_failed_children(outcomes).items():
        if each.status is Status.OK:
            working.setdefault(key, {})[name] = each
    cases = {
        (suite.name, case.name): (suite, case)
        for suite in run.catalog.suites
        for case in suite.cases
    }
    for key, sides in working.items():
        suite, case = cases[key.suite, key.case]
        benchmark = suite.benchmarks[case.benchmark]
        measures = [Measure.PEAK_MEMORY] if benchmark.memory_only else list(Measure)
        # All but the time would be that of the whole test, and so would the CPU time of a call.
        is_part = INSIDE in case.params
        has_a_sign = any(each.may_warm_up for each in sides.values())
        cores = max(each.parallelism.cores if each.parallelism else 1 for each in sides.values())
        if run.config.baseline in sides and len(sides) > 1:
            yield Task(
                key,
                replace(case, cores=min(cores, most_cores)),
                targets=[name for name in sides if name != run.config.baseline],
                threshold=suite.threshold_of(case, run.config.threshold),
                clock=benchmark.clock,
                seconds=sum(each.visit_seconds for each in sides.values()),
                setup_seconds=sum(each.setup_seconds for each in sides.values()),
                may_start_slowly=suite.traits.may_start_slowly(key.device) and has_a_sign,
                may_be_disturbed=suite.traits.ordinary_tests,
                stateless=suite.traits.stateless,
                may_overlap=cores == 1
                and not is_part
                and _may_overlap(suite.traits, sides.values()),
                shares=benchmark.shares,
                # Each script has a copy of the files, and has to bear the other set's beside it.
                shares_nothing=case.steps and not run.config.share,
                code={name: launcher.code(suite.name, name) for name in sides},
                schedules=_schedules(sides),
                measures=[Measure.TIME] if is_part else measures,
            )


def _may_overlap(traits: Traits, sides: Collection[Outcome]) -> bool:
    is_long = all((each.call_seconds or 0) >= LONG_CALL_SECONDS for each in sides)
    peak = sum(each.peak_bytes or 0 for each in sides)
    return (is_long or traits.launches_overlap) and peak < _MOST_BYTES_AT_ONCE


def _schedules(sides: Mapping[str, Outcome]) -> dict[str, Schedule]:
    if not all(each.call_seconds for each in sides.values()):  # as for a launch
        return {}
    turn = turn_seconds_for(each.asynchronous for each in sides.values())
    return schedules_for({name: each.call_seconds or 0 for name, each in sides.items()}, turn)


def _continued(task: Task, earlier: Earlier) -> Task:
    rows = [earlier.rows[task.key, n] for n in task.targets if (task.key, n) in earlier.reopened]
    return replace(
        task,
        targets=[row.target for row in rows],
        threshold=task.threshold if task.case.floor else rows[0].threshold,
        clock=rows[0].clock if rows[0].paired else task.clock,
        decided={(row.target, measure) for row in rows for measure in earlier.decided(row.pair)},
    )


def _entry_of(task: Task, earlier: Earlier) -> Entry:
    """Return what the earlier run has found of a task that is continued."""
    readings: dict[tuple[str, Measure], list[Reading]] = {}
    for name in task.targets:
        for row in earlier.readings.get((task.key, name), ()):
            reading = Reading(row.baseline_value, row.target_value)
            readings.setdefault((name, row.measure), []).append(reading)
    timed = (name for name in task.targets if Measure.TIME in task.measures_in(name))
    found = {name: own for name in timed if (own := earlier.rounds.get((task.key, name)))}
    probes = [own.starts_slowly for own in found.values() if own.starts_slowly is not None]
    return Entry(
        key=task.key,
        number=earlier.last_round,
        clock=task.clock,
        rounds={name: own.rounds for name, own in found.items()},
        readings=readings,
        is_earlier=True,
        starts_slowly=any(probes) if probes else None,
    )


def _lanes(
    run: Run,
    device: str,
    capacity: Capacity,
    tasks: Iterable[Task],
    by_set: Collection[Sequence[Findings]],
) -> list[list[int]]:
    """Choose the lanes. A GPU has one, since two would share the card."""
    outcomes = [[each for job in own for each in job.outcomes] for own in by_set]
    width = max([*run.config.threads, *(task.case.cores for task in tasks)])
    width += any(each.asynchronous for own in outcomes for each in own)
    held = sum(max(job.worker_bytes for job in own) for own in by_set)
    calls = sum(max((each.peak_bytes or 0 for each in own), default=0) for own in outcomes)
    return choose_lanes(capacity, width, held + calls, run.config.lanes if device == "cpu" else 1)


def _budget(run: Run, group: str, device: str, earlier: Earlier | None) -> float | None:
    if run.config.budget is None:
        return None
    counts = {suite.name: len(suite.cases) for suite in run.catalog.suites}
    if earlier:
        counts = Counter(key.suite for key, _ in earlier.reopened)
    cases = {name: sum(counts[suite.name] for suite in own) for name, own in run.groups.items()}
    spent, to_come = list[float](), 0
    for job in product(cases, run.request.devices):
        if job != (group, device) and run.paired(*job).exists():
            spent += (each.seconds for each in read_findings(run.paired(*job)))
        else:
            to_come += cases[job[0]]
    return job_share(run.config.budget, spent, cases[group], max(1, to_come))


def _too_small(run: Run, share: float | None, round_seconds: float) -> Iterator[str]:
    """Yield a warning if this job's share of the budget has no room for every case's verdict."""
    rounds = rounds_for_change(run.catalog.comparisons) + 1
    if run.config.budget and share and share < rounds * round_seconds:
        minutes = math.ceil(_SPARE * rounds * round_seconds * run.config.budget / share / 60)
        yield (
            f"{SMALL_BUDGET}: that takes {rounds} rounds, or about "
            f"{formatting.rough_time(rounds * round_seconds)}. Give --budget {minutes}m, or none."
        )
