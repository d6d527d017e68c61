"""Makes the summary and the comparison of the samples and the jobs' findings."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

from abreast.model.causes import DoubtRow, OutputRow
from abreast.model.doubts import FAILS_THE_GATE, Doubt
from abreast.model.enums import Clock, Stage, Status, Verdict
from abreast.model.findings import Comparison, Findings, Outcome, Rounds
from abreast.model.keys import CaseKey, Pair
from abreast.model.measures import Measure
from abreast.model.rows import ComparisonRow, SummaryRow
from abreast.model.suites import Case
from abreast.stats.summary import statistics
from abreast.store.causes import replace_rows
from abreast.store.continuing import Earlier, read_earlier
from abreast.store.doubts import lost_and_new
from abreast.store.run import Run
from abreast.store.samples import Array, grouped_samples
from abreast.store.tables import read_summary, write_rounds, write_rows
from abreast.system.files import load
from abreast.tables.absences import (
    with_alike_failures_skipped,
    with_failed_children,
    with_new_cases_skipped,
    with_unfit_tests_skipped,
)
from abreast.tables.doubts import doubts
from abreast.tables.measures import write_measures
from abreast.tables.merge import LOST_PAIR
from abreast.tables.outputs import Agreement, compare_outputs
from abreast.tables.stored import stored_times


def aggregate(run: Run) -> None:
    facts, config = _Facts(run), run.config
    cases = [
        (CaseKey(suite.name, case.name, device, threads), case)
        for suite in run.catalog.suites
        for case, device, threads in product(suite.cases, run.request.devices, config.threads)
    ]
    earlier = read_earlier(run)
    rounds = dict(earlier.rounds) if earlier else {}
    rounds |= {
        p: Rounds(c.rounds, c.starts_slowly) for p, c in facts.comparisons.items() if c.rounds
    }
    summaries: dict[tuple[CaseKey, str], list[SummaryRow]] = {}
    if earlier:
        for row in (r for r in read_summary(run.earlier) if not earlier.needs(r.key, r.set)):
            summaries.setdefault((row.key, row.set), []).append(replace(row, run=run.name))
    summary = [
        row
        for (key, case), each in product(cases, config.sets)
        for row in summaries.get((key, each.name)) or facts.summary(key, case, each.name)
    ]
    comparison = [
        earlier.rows[key, target]
        if earlier and facts.keeps_its_time((key, target), earlier)
        else facts.comparison(key, case, target)
        for (key, case), target in product(cases, config.targets)
    ]
    lost, _ = lost_and_new(run, summary)
    comparison = [replace(r, doubt=Doubt.LOST) if r.pair in lost else r for r in comparison]
    write_rounds(run, ((row, rounds[row.pair]) for row in comparison if row.paired))
    others = (
        DoubtRow(**row.shared_columns(), baseline=row.baseline, target=row.target, doubt=doubt)
        for row in comparison
        for doubt in facts.doubts.get(row.pair, ())
        if doubt is not row.doubt
    )
    replace_rows(run.folder, DoubtRow, facts.doubts, others)
    outputs = (
        OutputRow(
            **row.shared_columns(),
            baseline=row.baseline,
            target=row.target,
            **{name: value for name, value in vars(found).items() if name != "note"},
        )
        for row in comparison
        if (found := facts.outputs.get(row.pair))
    )
    replace_rows(run.folder, OutputRow, facts.doubts, outputs)
    write_measures(run, comparison, facts.comparisons, earlier)
    write_rows(run, summary, comparison)


class _Facts:
    """All that the jobs found, by case and set."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.doubts: dict[Pair, list[Doubt]] = {}  # of each row that `comparison` has made
        self.outputs: dict[Pair, Agreement] = {}  # of each of those whose outputs were compared
        self._stored = stored_times(run) if run.config.fetch_result else {}
        self._runtimes = {name: lock.runtime for name, lock in run.read_locks().items()}
        self._outcomes: dict[tuple[CaseKey, str], Outcome] = {}
        self.comparisons: dict[tuple[CaseKey, str], Comparison] = {}
        self._machines: dict[tuple[CaseKey, str, Stage], str] = {}
        for job in load(run.merged, list[Findings]):
            self._take(job)
        self._outcomes = dict(with_unfit_tests_skipped(run, with_failed_children(self._outcomes)))
        self._outcomes = dict(with_alike_failures_skipped(run, self._outcomes))
        # A continuation runs only cases that have worked, and so has no new ones.
        if not run.request.continues:
            self._outcomes = dict(with_new_cases_skipped(run, self._outcomes))
        self._seconds: dict[tuple[CaseKey, str, Stage], dict[Clock, Array]] = {}
        for (key, name, stage, clock), [seconds] in grouped_samples(run, ["seconds"]).items():
            self._seconds.setdefault((key, name, stage), {})[clock] = seconds

    def _take(self, job: Findings) -> None:
        # A lost job would have run where the others did, and not on a cluster's login node.
        machine = (job.machine or self._run.machines[0]).name
        for outcome in job.outcomes:
            key = CaseKey(job.suite, outcome.case, job.device, outcome.threads)
            # It went well alone, and then not in a round. Even a skip is then a failure.
            if alone := self._outcomes.get((key, outcome.set)):
                outcome = replace(alone, status=Status.FAILED, error=outcome.error)
            self._outcomes[key, outcome.set] = outcome
            self._machines[key, outcome.set, Stage.ALONE] = machine
        for each in job.comparisons:
            key = CaseKey(job.suite, each.case, job.device, each.threads)
            self.comparisons[key, each.target] = each
            for name in (self._run.config.baseline, each.target):
                self._machines[key, name, Stage.PAIRED] = machine

    def _machine(self, key: CaseKey, name: str, stage: Stage) -> str:
        return self._machines.get((key, name, stage)) or self._machines[key, name, Stage.ALONE]

    def summary(self, key: CaseKey, case: Case, name: str) -> Iterator[SummaryRow]:
        outcome = self._outcomes[key, name]
        stage = Stage.PAIRED if (key, name, Stage.PAIRED) in self._seconds else Stage.ALONE
        row = partial(
            SummaryRow.of,
            *(self._run.name, key, case),
            machine=self._machine(key, name, stage),
            set=name,
            runtime=self._runtimes.get(name),
            stage=stage,
            status=outcome.status,
            error=outcome.error,
            first_call_seconds=outcome.first_call_seconds,
            peak_bytes=outcome.peak_bytes,
            allocations=outcome.allocations,
        )
        if outcome.status != Status.OK:
            yield row()
            return
        for clock, seconds in sorted(self._seconds[key, name, stage].items(), reverse=True):
            yield row(clock=clock, **statistics(seconds))

    def keeps_its_time(self, pair: Pair, earlier: Earlier) -> bool:
        """Say whether a continuation gave a case no turns, and not because something failed."""
        if pair not in earlier.reopened:
            return True
        key, target = pair
        sides = (self._outcomes[key, name] for name in (self._run.config.baseline, target))
        lost = not self._run.paired(self._run.group_of(key.suite), key.device).exists()
        timed = pair in self.comparisons and Measure.TIME not in earlier.decided(pair)
        return not (lost or timed or any(side.error for side in sides))

    def _unpaired(self, key: CaseKey, side: Outcome) -> float:
        return float(statistics(self._seconds[key, side.set, Stage.ALONE][Clock.WALL])["median"])

    def comparison(self, key: CaseKey, case: Case, target: str) -> ComparisonRow:
        config, suite = self._run.config, self._run.catalog.suite(key.suite)
        benchmark, threshold = (
            suite.benchmarks[case.benchmark],
            suite.threshold_of(case, config.threshold),
        )
        sides = [self._outcomes[key, name] for name in (config.baseline, target)]
        row = partial(
            ComparisonRow.of,
            *(self._run.name, key, case),
            machine=self._machine(key, target, Stage.PAIRED),
            baseline=config.baseline,
            target=target,
            threshold=threshold,
        )
        self.doubts[key, target] = []
        if absent := [side for side in sides if side.status != Status.OK]:
            failed = any(side.status == Status.FAILED for side in absent)
            note = "; ".join(f"{side.set}: {side.error}" for side in absent)
            return row(verdict=Verdict.FAILED if failed else Verdict.SKIPPED, note=note)
        if (found := self.comparisons.get((key, target))) is None:
            return row(verdict=Verdict.FAILED, note=LOST_PAIR.message)
        if benchmark.memory_only:
            return row(verdict=Verdict.SKIPPED, note="only its peak memory is compared")

        judgement, seconds, ratio = found.judgement, found.baseline_seconds, found.judgement.ratio
        paired = seconds is not None and ratio is not None
        if seconds is None or ratio is None:
            seconds, others = (self._unpaired(key, side) for side in sides)
            ratio = others / seconds
        doubted, remark = list(doubts(sides, found, traits=suite.traits)), None
        outputs = compare_outputs(sides[0].output, sides[1].output, config.tolerance)
        if outputs and benchmark.check:
            self.outputs[key, target] = outputs
            # Libraries differ in their dtypes and last digits, and the built-in suites allow that.
            is_unasked = config.tolerance is None and not suite.built_in
            if not outputs.agree or (outputs.dtypes_differ and is_unasked):
                doubted.append((Doubt.OUTPUTS, outputs.note or ""))
            elif not suite.built_in:
                remark = outputs.note
        kinds = self.doubts[key, target] = list(dict.fromkeys(doubt for doubt, _ in doubted))
        notes = (
            judgement.note,
            None if paired else "the times are unpaired",
            found.cores > 1 and f"each set had {found.cores} cores",
            *(note for _, note in doubted),
            remark,
            benchmark.unstable and f"unstable: {benchmark.unstable}",
            sides[1].child_error and f"in both sets {sides[1].child_error.splitlines()[0]}",
            self._stored.get(key),
        )
        return row(
            clock=found.clock if paired else Clock.WALL,
            paired=paired,
            threshold=found.threshold or threshold,
            baseline_seconds=seconds,
            # Not a median of its own, which the machine's changing speed would set against it.
            target_seconds=seconds * ratio,
            ratio=ratio,
            low=judgement.low,
            high=judgement.high,
            verdict=judgement.verdict,
            rounds=judgement.rounds,
            note="; ".join(note for note in notes if note) or None,
            doubt=next((each for each in FAILS_THE_GATE if each in kinds), None),
            cores=found.cores if found.cores > 1 else None,
        )
