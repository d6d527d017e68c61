"""Runs with made-up samples, which pass through the real judging, tables and reports."""

import random
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from abreast.config.settings import make_config
from abreast.config.sources import Source
from abreast.engine.contest import Contest
from abreast.model.enums import Stage, Status
from abreast.model.findings import Findings, Outcome, Sample, Turn
from abreast.model.locks import Lock, Pin
from abreast.model.suites import Suite
from abreast.store.jobs import write_job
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
    for suite in run.catalog.suites:
        for device in run.request.devices:
            _measure(run, suite, device, fates)
    for stage in ("merge", "aggregate"):
        run_stage(run, stage)
    return seal(Run.open(run.folder))


def _measure(run: Run, suite: Suite, device: str, fates: Fates) -> None:
    dice = random.Random(suite.name)
    baseline, targets = run.config.baseline, run.config.targets
    outcomes: dict[str, list[Outcome]] = {name: [] for name in (baseline, *targets)}
    alone: dict[str, list[Sample]] = {name: [] for name in outcomes}
    paired, comparisons = [], []
    for place, case in enumerate(suite.cases):
        seconds, working = 1e-5 * (1 + place % 97), {}
        for name in outcomes:
            if isinstance(fate := fates.get((name, case.name), 1.0), str):
                outcomes[name].append(Outcome(name, case.name, 1, Status.FAILED, fate))
            else:
                outcomes[name].append(Outcome(name, case.name, 1, Status.OK, None, 0.25, 1_500_000))
                working[name] = fate * seconds
                turns = _turns(dice, place, working[name])
                alone[name] += [Sample(name, case.name, 1, 1, *each) for each in enumerate(turns)]
        if baseline in working and len(working) > 1:
            contest = Contest(case, 1, list(working)[1:], run.config.threshold)
            for number in range(1, ROUNDS + 1):
                mood, at = dice.uniform(1, 1.3), number * len(suite.cases) + place
                taken = {name: _turns(dice, at, each * mood) for name, each in working.items()}
                for name, turns in taken.items():
                    paired += [Sample(name, case.name, 1, number, *t) for t in enumerate(turns)]
                contest.add_round(taken.pop(baseline), taken, run.catalog.comparisons)
            comparisons += contest.comparisons()
    for name, found in outcomes.items():
        file = run.measured(slug(name), slug(suite.name), device)
        findings = Findings(suite.name, device, run.request.machine, found)
        write_job(file, run.name, suite, Stage.ALONE, alone[name], findings)
    findings = Findings(suite.name, device, run.request.machine, [], comparisons)
    write_job(run.paired(slug(suite.name), device), run.name, suite, Stage.PAIRED, paired, findings)


def _turns(dice: random.Random, at: float, seconds: float) -> list[Turn]:
    times = ({"wall": seconds * dice.lognormvariate(0, 0.02)} for _ in range(PAIRS))
    return [Turn(1.8e9 + at + n / 1000, 1, each, each, 0) for n, each in enumerate(times)]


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
