"""Runs with made-up samples, which pass through the real judging, tables and reports."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import yaml

from abreast.config.settings import make_config
from abreast.config.sources import Source
from abreast.engine.evidence import Evidence
from abreast.engine.record import Record
from abreast.engine.standing import Standing, judge
from abreast.engine.task import Task
from abreast.engine.turns import Turns
from abreast.engine.visit import Visit
from abreast.model.enums import Stage, Status
from abreast.model.findings import Findings, Outcome, Sample
from abreast.model.locks import Lock, Pin
from abreast.model.suites import Suite
from abreast.store.jobs import table_of_samples, write_job
from abreast.store.run import Run
from abreast.system.files import slug, write_text
from abreast.workflow.finishing import seal
from abreast.workflow.planning import plan_run, start
from abreast.workflow.stages import run_stage

ROUNDS, PAIRS = 10, 20
# By set and case: its time against the baseline's, or the error that it fails with.
Fates = Mapping[tuple[str, str], float | str]


def write_suite(folder: Path, benchmarks: Mapping[str, Any]) -> Path:
    code = "".join(f"def bench_{name}(**params):\n    return {name}_work\n" for name in benchmarks)
    write_text(folder / "on_python.py", code)
    write_text(folder / "suite.yaml", yaml.safe_dump({"benchmarks": benchmarks}))
    return folder


def made_up_run(
    results: Path, sets: Sequence[str], suites: Sequence[Path], fates: Fates, **settings: Any
) -> Run:
    """With its tables, and not yet drawn."""
    settings |= {"suites": list(map(str, suites)), "results": str(results)}
    settings["sets"] = [{"name": name, "packages": ["numpy"]} for name in sets]
    run = plan_run(make_config([Source.of({"devices": ["cpu"]} | settings, "made up")]))
    start(run)
    for number, name in enumerate(sets):
        pins = (Pin("mkl", str(number), "a"), Pin("numpy", str(number), "a"), Pin("zlib", "1", "a"))
        run.write_locks([Lock(name, "numpy", pins)])
    for (group, own), device in product(run.groups.items(), run.request.devices):
        found = [_measure(run, suite, device, fates) for suite in own]
        write_job(run.paired(group, device), [f for f, _ in found], [rows for _, rows in found])
    for stage in ("merge", "aggregate"):
        run_stage(run, stage)
    return seal(Run.open(run.folder))


def _measure(run: Run, suite: Suite, device: str, fates: Fates) -> tuple[Findings, pa.Table]:
    """Write the suite's `measure` files, and return its part of the `pair` file."""
    rng, config = np.random.default_rng(list(suite.name.encode())), run.config
    outcomes: dict[str, list[Outcome]] = {name: [] for name in (config.baseline, *config.targets)}
    alone: dict[str, list[Sample]] = {name: [] for name in outcomes}
    cases = []
    for place, (key, case) in enumerate(suite.keys(device, [1])):
        seconds, working = 1e-5 * (1 + place % 97), {}
        for name in outcomes:
            if isinstance(fate := fates.get((name, case.name), 1.0), str):
                outcomes[name].append(Outcome(name, case.name, 1, Status.FAILED, fate))
            else:
                outcomes[name].append(Outcome(name, case.name, 1, Status.OK, None, 0.25, 1_500_000))
                working[name] = fate * seconds
                turns = _turns(rng, place, working[name]).one_by_one()
                alone[name] += [Sample(name, case.name, 1, 1, *each) for each in enumerate(turns)]
        if config.baseline in working and len(working) > 1:
            task = Task(key, case, list(working)[1:], config.threshold)
            record, comparisons = Record(task, config.baseline), run.catalog.comparisons
            for number in range(1, ROUNDS + 1):
                speed, at = rng.uniform(1, 1.3), number * len(suite.cases) + place
                taken = {name: _turns(rng, at, each * speed) for name, each in working.items()}
                visits = [Visit(taken, {}, False, False, 0)]
                record.replay(record.entry_for(number, visits, task.targets, ()))
            standing = judge(record, Standing.at_first(task), comparisons, comparisons)
            cases.append(Evidence(record, standing))
    for name, own in outcomes.items():
        found = Findings(suite.name, device, run.request.machine, own)
        rows = table_of_samples(run.name, suite, Stage.ALONE, alone[name], found)
        write_job(run.measured(slug(name), slug(suite.name), device), [found], [rows])
    judged = [each for case in cases for each in case.comparisons()]
    found = Findings(suite.name, device, run.request.machine, [], judged)
    paired = (sample for case in cases for sample in case.samples())
    return found, table_of_samples(run.name, suite, Stage.PAIRED, paired, found)


def _turns(rng: np.random.Generator, at: float, seconds: float) -> Turns:
    spent, starts = (
        seconds * rng.lognormal(0, 0.02, (PAIRS, 1)),
        1.8e9 + at + np.arange(PAIRS) / 1000,
    )
    return Turns((1,), starts, spent[:, 0], np.ones(PAIRS), {"wall": spent})


def thousand_cases(folder: Path) -> Run:
    """In ten suites, of which half have plots of lines. One case in twenty has changed."""
    grid = {"params": {"kind": list("abcd"), "size": [10, 100, 1000, 10_000, 100_000]}}
    plots = ({"kind": "bars"}, {"kind": "lines", "x": "size"})
    suites = [
        write_suite(
            folder / f"suite{s}", {f"b{s}{b}": grid | {"plot": plots[s % 2]} for b in range(5)}
        )
        for s in range(10)
    ]
    fates = {("new", f"b{n // 5}{n % 5}[kind=a,size=100]"): 0.51 + n / 49 for n in range(50)}
    return made_up_run(folder / "results", ["old", "new"], suites, fates)
