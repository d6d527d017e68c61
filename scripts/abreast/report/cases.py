"""What the page's script is given: every case, with all that it shows when it is opened."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from abreast.config.runtimes import runtimes
from abreast.judging.measures import Shown
from abreast.model.causes import MeasureRow
from abreast.model.enums import Clock, Stage, Status, Verdict
from abreast.model.keys import CaseKey, SampleKey
from abreast.model.measures import Measure, threshold_of_measures
from abreast.model.rows import ComparisonRow, SummaryRow
from abreast.model.suites import spell
from abreast.report.answer import Answer, below_floor, line_of, where_of
from abreast.report.case_commands import NextSteps, rerun_command
from abreast.report.cause_views import workarounds
from abreast.report.logs import LogFinder
from abreast.report.palette import palette_of
from abreast.report.traces import Trace, round_ratios
from abreast.store.run import Run
from abreast.store.survey import read_growth
from abreast.store.tables import read_rounds
from abreast.suites.source import find_foreign_source, find_source, read_source
from abreast.system import formatting
from abreast.system.text import printable

Data = dict[str, Any]
_MOST_SAMPLES = 300  # of one side: a chart has no room for more
_MOST_ON_A_PAGE = 1_000_000
_MOST_LOGS = 200
_BELOW_FLOOR = "same, below the floor"
_FINE = 0.03  # up to this threshold, `same` needs no explaining


class CaseViews:
    def __init__(
        self,
        run: Run,
        answer: Answer,
        traces: Mapping[SampleKey, Trace],
        logs: LogFinder,
        steps: NextSteps,
    ) -> None:
        self._run, self._answer, self._traces = run, answer, traces
        self._steps = steps
        self._summary: dict[CaseKey, dict[str, list[SummaryRow]]] = {}
        for row in answer.summary:
            self._summary.setdefault(row.key, {}).setdefault(row.set, []).append(row)
        self._rounds = read_rounds(run)
        self._growth: dict[tuple[str, str, str], list[tuple[int, float, int | None]]] = {}
        for each in read_growth(run):
            own = self._growth.setdefault((each.suite, each.case, each.set), [])
            own.append((each.times, each.seconds, each.peak_bytes))
        self._files: dict[str, str] = {}
        self._logs: dict[str, int] = {}  # many cases may share one
        self._log_of = logs.log_of
        self._source = cache(self._find_source)
        sides = sum(map(len, self._summary.values()))
        self._most_samples = min(_MOST_SAMPLES, _MOST_ON_A_PAGE // max(1, sides) + 1)

    def data(self) -> Data:
        config, comparison = self._run.config, self._answer.comparison
        numbers = {slot: number for number, slot in enumerate(self._summary)}
        alone: list[ComparisonRow | SummaryRow] = (
            [] if config.targets else [sets[config.baseline][0] for sets in self._summary.values()]
        )
        return {
            "sets": [{"name": n, "colour": colour} for n, colour in palette_of(config).items()],
            "rows": [self._row(row) | {"slot": numbers[row.key]} for row in comparison or alone],
            "slots": [self._case(sets) for sets in self._summary.values()],
            "files": self._files,
            "logs": list(self._logs),
        }

    def _row(self, row: ComparisonRow | SummaryRow) -> Data:
        """Describe a row of the comparison, or with one set a row of the summary."""
        line, own = line_of(self._run, row), vars(row)
        is_below_floor = False
        if isinstance(row, ComparisonRow):
            name, verdict, seconds = row.target, str(row.verdict), row.target_seconds
            labels = [word for word, pairs in self._answer.members.items() if row.pair in pairs]
            if is_below_floor := bool(below_floor(self._run, row)):  # whose amount is in the note
                line = replace(line, standing=_BELOW_FLOOR)
            elif row.verdict is Verdict.SAME and row.threshold > _FINE:
                line = replace(line, standing=f"{line.standing} within {100 * row.threshold:g}%")
        else:
            name, verdict, seconds = row.set, row.status.replace("ok", "measured"), row.median
            labels = [verdict]
        sides = (self._run.config.baseline, name)
        timed = self._summary[row.key]  # an import's baseline may have timed another case
        used = {runtime for side in sides if side in timed and (runtime := timed[side][0].runtime)}
        one, other = (
            self._traces.get(SampleKey(row.key, s, Stage.PAIRED, row.clock)) for s in sides
        )
        return {
            "id": line.id,
            "set": name,
            "verdict": verdict,
            "labels": labels,
            "standing": line.standing or verdict,
            "belowFloor": is_below_floor,
            "mayBeSlower": isinstance(row, ComparisonRow) and row.possibly_slower,
            "tags": sorted({*self._run.catalog.benchmark(row).tags} - runtimes().keys() | used),
            "seconds": seconds,
            **{
                key: own.get(key)
                for key in ("ratio", "low", "high", "threshold", "clock", "paired")
            },
            **{key: printable(getattr(line, key)) for key in ("where", "times", "change", "note")},
            "rounds": self._round_ratios(row.key, name, one, other) if one and other else {},
            "measures": self._measures_of(row) if isinstance(row, ComparisonRow) else [],
            "steps": self._steps_of(row) if isinstance(row, ComparisonRow) else [],
        }

    def _steps_of(self, row: ComparisonRow) -> list[Data]:
        remedies = self._answer.ruling.explained.remedies.get(row.pair, ())
        return [vars(each) for each in (*workarounds(remedies), self._steps.of(row)) if each]

    def _measures_of(self, timed: ComparisonRow) -> list[Data]:
        shown = (Shown(timed, row) for row in self._answer.ruling.gate.measures.get(timed.pair, ()))
        threshold = threshold_of_measures(self._run.catalog.threshold_without_floor(timed))
        return [
            {
                "name": each.row.measure.label,
                "values": each.values,
                "change": each.change,
                "verdict": each.row.verdict,
                "standing": _standing_of(each.row, threshold),
                "isNews": bool(each.section),
            }
            for each in shown
        ]

    def _round_ratios(
        self, key: CaseKey, name: str, baseline: Trace, target: Trace
    ) -> dict[int, float]:
        if found := self._rounds.get((key, name)):
            return {each.number: round(math.exp(each.typical), 5) for each in found.rounds}
        return round_ratios(baseline, target)

    def _case(self, sets: Mapping[str, Sequence[SummaryRow]]) -> Data:
        first = next(iter(sets.values()))[0]
        benchmark = self._run.catalog.benchmark(first)
        column = spell(json.loads(first.params).get(benchmark.plot.x, ""))
        return {
            **({"cell": (first.benchmark, column)} if benchmark.plot.kind == "map" else {}),
            **{key: getattr(first, key) for key in ("suite", "case", "device")},
            "title": benchmark.title,
            "where": where_of(self._run, first),
            "command": rerun_command(self._run, first),
            "toKeep": printable(self._run.catalog.case(first).to_keep),
            "sides": [self._side(name, rows, benchmark.clock) for name, rows in sets.items()],
        }

    def _side(self, name: str, rows: Sequence[SummaryRow], clock: Clock) -> Data:
        row, timed = rows[0], [each for each in rows if each.status == Status.OK]
        # A row is on the benchmark's clock where both sides have it, and otherwise on `wall`.
        traces = {
            each.clock: self._traces.get(each.samples)
            for each in timed
            if each.clock in (clock, Clock.WALL)
        }
        first_call, peak = row.first_call_seconds, row.peak_bytes
        return {
            "set": name,
            "log": self._log(row),
            "source": self._source(row.suite, row.benchmark, row.runtime),
            "clocks": [[each.clock, *_times(each), each.n] for each in timed],
            "firstCall": first_call and formatting.durations(first_call),
            "peak": None if peak is None else formatting.size(peak),
            "growth": self._growth.get((row.suite, row.case, name), ()),
            "allocations": row.allocations,
            "samples": {
                c: _thinned(trace, self._most_samples) for c, trace in traces.items() if trace
            },
        }

    def _log(self, row: SummaryRow) -> tuple[str, int] | None:
        wanted = row.status is Status.FAILED and len(self._logs) < _MOST_LOGS
        if not (found := self._log_of(row) if wanted else None):
            return None
        return found[0], self._logs.setdefault(found[1], len(self._logs))

    def _find_source(self, suite_name: str, benchmark: str, runtime: str | None) -> Data | None:
        suite, source = self._run.catalog.suite(suite_name), None
        code, known = self._run.code(suite), runtimes().get(runtime or "")
        if suite.traits.launched or (suite.built_in and suite.dynamic):  # its title says it all
            return None
        if not suite.traits.per_runtime:
            source = find_foreign_source(code, benchmark)
        elif known and (file := known.implementation(code, suite.traits)):
            source = find_source(file, benchmark, in_folder=code.is_dir())
        if source is None:
            return None
        name = str(source.file.relative_to(code.parent))
        if name not in self._files:
            self._files[name] = read_source(source.file)
        return {"file": name, "start": source.start, "end": source.end}


def _standing_of(row: MeasureRow, threshold: float) -> str:
    """Word a measure's verdict, with what explains it where its ratio seems to say otherwise."""
    if row.verdict is Verdict.WORSE and row.measure is Measure.RETAINED_MEMORY:
        return "worse, a leak"
    if row.verdict is not Verdict.SAME:
        return row.verdict
    smaller, larger = sorted((row.baseline_value or 0, row.target_value or 0))
    if larger > smaller * (1 + threshold):
        return f"{_BELOW_FLOOR} of {row.measure.values(row.measure.floor)}"
    return f"same within {100 * threshold:g}%"


def _thinned(trace: Trace, most: int) -> dict[int, list[float]]:
    """Return, by round, its start, or 0 if that is unknown, and then its samples."""
    step, seconds = len(trace.seconds) // most + 1, trace.seconds.tolist()
    columns = (trace.rounds, np.fmax(trace.at, 0), trace.first, trace.first + trace.sizes)
    return {
        number: [round(at)] + [float(f"{each:.4g}") for each in seconds[first:end:step]]
        for number, at, first, end in zip(*(each.tolist() for each in columns), strict=True)
    }


def _times(row: SummaryRow) -> list[str]:
    """Word the median, the minimum and the interquartile range."""
    groups = ([row.median], [row.min], [row.q1, row.q3])
    return [formatting.durations(*(s or 0 for s in group)).replace("→", "to") for group in groups]
