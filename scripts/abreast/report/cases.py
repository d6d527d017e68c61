"""What the page's script is given: every case, with all that it shows when it is opened."""

import re
import shlex
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from abreast.config.runtimes import runtimes
from abreast.report.answer import Row, line_of, where_of
from abreast.report.palette import palette_of
from abreast.report.traces import Trace, round_ratios
from abreast.store.run import Plan, Run
from abreast.store.samples import Key
from abreast.suites.source import find_source, read_source
from abreast.system import formatting
from abreast.system.text import printable

Data = dict[str, Any]
Slot = tuple[str, str, str, int]  # suite, case, device, threads
_MOST_SAMPLES = 300  # of one side: a chart has no room for more
_MOST_ON_A_PAGE = 1_000_000


def _slot(row: Row) -> Slot:
    return row["suite"], row["case"], row["device"], row["threads"]


class Cases:
    def __init__(self, run: Run, summary: Sequence[Row], traces: Mapping[Key, Trace]) -> None:
        self._run, self._traces = run, traces
        self._suites = {suite.name: suite for suite in run.plan.suites}
        self._summary: dict[Slot, dict[str, list[Row]]] = {}
        for row in summary:
            self._summary.setdefault(_slot(row), {}).setdefault(row["set"], []).append(row)
        self._files: dict[str, str] = {}
        self._source = cache(self._find_source)
        sides = sum(map(len, self._summary.values()))
        self._most_samples = min(_MOST_SAMPLES, _MOST_ON_A_PAGE // sides + 1)

    def data(self, comparison: Sequence[Row]) -> Data:
        config = self._run.plan.config
        numbers = {slot: number for number, slot in enumerate(self._summary)}
        alone = (
            [] if config.targets else [sets[config.baseline][0] for sets in self._summary.values()]
        )
        return {
            "sets": [{"name": n, "colour": colour} for n, colour in palette_of(config).items()],
            "rows": [
                self._row(row) | {"slot": numbers[_slot(row)]} for row in (*comparison, *alone)
            ],
            "slots": [self._case(sets) for sets in self._summary.values()],
            "files": self._files,
        }

    def _row(self, row: Row) -> Data:
        """From a row of the comparison, or with one set from one of the summary."""
        name, line = row.get("target") or row["set"], line_of(self._run.plan, row)
        tags = self._suites[row["suite"]].benchmarks[row["benchmark"]].tags
        sides = (self._run.plan.config.baseline, name)
        timed = self._summary[_slot(row)]  # an import's baseline may have timed another case
        used = {timed[side][0]["runtime"] for side in sides if side in timed} - {None}
        one, other = (self._traces.get(Key(*_slot(row), s, "paired", row["clock"])) for s in sides)
        return {
            "id": line.id,
            "set": name,
            "verdict": row.get("verdict") or row["status"].replace("ok", "measured"),
            "tags": sorted({*tags} - runtimes().keys() | used),
            "seconds": row.get("target_seconds") or row.get("median"),
            **{key: row.get(key) for key in ("ratio", "low", "high", "threshold", "clock")},
            **{key: printable(getattr(line, key)) for key in ("where", "times", "change", "note")},
            "rounds": round_ratios(one, other) if one and other else {},
        }

    def _case(self, sets: Mapping[str, Sequence[Row]]) -> Data:
        first = next(iter(sets.values()))[0]
        benchmark = self._suites[first["suite"]].benchmarks[first["benchmark"]]
        return {
            **{key: first[key] for key in ("suite", "case", "device")},
            "title": benchmark.title,
            "where": where_of(self._run.plan, first),
            "command": rerun_command(self._run.plan, first),
            "sides": [self._side(name, rows, benchmark.clock) for name, rows in sets.items()],
        }

    def _side(self, name: str, rows: Sequence[Row], clock: str) -> Data:
        row, timed = rows[0], [each for each in rows if each["status"] == "ok"]
        # A row is on the benchmark's clock where both sides have it, and otherwise on `wall`.
        traces = {
            each["clock"]: self._traces.get(Key(*_slot(row), name, row["stage"], each["clock"]))
            for each in timed
            if each["clock"] in (clock, "wall")
        }
        first_call, peak = row["first_call_seconds"], row["peak_bytes"]
        return {
            "set": name,
            "source": self._source(row["suite"], row["benchmark"], row["runtime"]),
            "clocks": [
                [
                    r["clock"],
                    *(formatting.durations(r[k]) for k in ("median", "min")),
                    _iqr(r),
                    r["n"],
                ]
                for r in timed
            ],
            "firstCall": first_call and formatting.durations(first_call),
            "peak": None if peak is None else formatting.size(peak),
            "allocations": row.get("allocations"),
            "samples": {
                c: _thinned(trace, self._most_samples) for c, trace in traces.items() if trace
            },
        }

    def _find_source(self, suite: str, benchmark: str, runtime: str | None) -> Data | None:
        code = self._run.code(self._suites[suite])
        if runtime not in runtimes() or not (file := runtimes()[runtime].implementation(code)):
            return None
        source = find_source(file, benchmark, in_folder=code.is_dir())
        name = str(source.file.relative_to(code.parent))
        self._files[name] = read_source(source.file)
        return {"file": name, "start": source.start, "end": source.end}


def _thinned(trace: Trace, most: int) -> dict[int, list[float]]:
    """By round: its start, or 0 if that is unknown, and then its samples."""
    step, seconds = len(trace.seconds) // most + 1, trace.seconds.tolist()
    columns = (trace.rounds, np.fmax(trace.at, 0), trace.first, trace.first + trace.sizes)
    return {
        number: [round(at)] + [float(f"{each:.4g}") for each in seconds[first:end:step]]
        for number, at, first, end in zip(*(each.tolist() for each in columns), strict=True)
    }


def _iqr(row: Row) -> str:
    return formatting.durations(row["q1"], row["q3"]).replace("→", "to")


def rerun_command(plan: Plan, row: Row) -> str | None:
    """None for a run that did not record how its sets were named."""
    if plan.words is None:
        return None
    flags = {
        "--filter": f"^{re.escape(row['case'])}$",
        "--preset": plan.config.preset,
        "--device": row["device"],
        "--threads": row["threads"],
        "--threshold": f"{plan.config.threshold:g}",
    }
    if not re.search("[(),;]", row["suite"]):  # which `--enable` would read as its own
        flags["--enable"] = f"{row['suite']}({row['benchmark']})"
    return shlex.join(["abreast", "run", *plan.words, *(f"{k}={v}" for k, v in flags.items())])
