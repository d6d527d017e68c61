"""What planning, merging, aggregating and reporting cost for 20 sets × 10 suites × 2 devices."""

import sys
import tempfile
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
import yaml

from abreast.config.settings import make_config
from abreast.config.sources import read_sources
from abreast.model.enums import Clock, Stage, Status, Verdict
from abreast.model.findings import Comparison, Findings, Judgement, Outcome
from abreast.model.rows import Row
from abreast.model.suites import Suite
from abreast.store.jobs import write_job
from abreast.store.run import Run
from abreast.store.schemas import SAMPLES
from abreast.system.files import write_text
from abreast.system.parquet import read_parts
from abreast.workflow.planning import plan_run, start
from made_up import write_suite
from measuring import cost_of

SETS, SUITES, DEVICES = 20, 10, ["cpu", "cuda"]
ROUNDS, PAIRS, ALONE = 12, 20, 10
STAGES = ("merge", "aggregate", "plot", "report")


def write_config(folder: Path, cases: int) -> Path:
    """`cases` in each suite."""
    benchmarks = {f"b{n}": {"params": {"size": list(range(1, cases // 5 + 1))}} for n in range(5)}
    config = {
        "sets": [{"name": f"set{n}", "prefix": sys.executable} for n in range(SETS)],
        "suites": [str(write_suite(folder / f"suite{n}", benchmarks)) for n in range(SUITES)],
        "devices": DEVICES,
        "results": str(folder / "results"),
    }
    write_text(folder / "config.yaml", yaml.safe_dump(config))
    return folder / "config.yaml"


def samples(run: Run, suite: Suite, device: str, sets: Sequence[str], stage: str) -> pa.Table:
    rounds, turns = (ROUNDS, PAIRS) if stage == Stage.PAIRED else (1, ALONE)
    number, case, name, turn = np.indices((rounds, len(suite.cases), len(sets), turns)).reshape(
        4, -1
    )
    common: dict[str, object] = {
        "run": run.name,
        "clock": "wall",
        "stage": stage,
        "machine": "m",
    }
    common |= {"device_index": 0, "loops": 1}
    cases = [vars(Row.of(run.name, *each)) | common for each in suite.keys(device, [1])]
    named = pa.Table.from_pylist(cases).take(case)
    columns = {key: named[key] for key in named.column_names} | {
        "set": pa.array(sets).take(name),
        "round": number + 1,
        "iteration": turn,
        "pair": turn,
        "started_at": 1_800_000_000_000_000 + 1000 * np.arange(len(turn)),
        "seconds": 1e-4 * (1 + case) * np.random.default_rng(0).lognormal(0, 0.02, len(turn)),
    }
    return pa.Table.from_pydict(columns, SAMPLES)


def measured_run(config: Path) -> Run:
    """With the files that its timing jobs would have written."""
    run = plan_run(make_config(read_sources([config])))
    start(run)
    same = Judgement(Verdict.SAME, ROUNDS, 1.0, 0.99, 1.01)
    for suite, device in product(run.catalog.suites, DEVICES):
        for name in run.sets:
            outcomes = [
                Outcome(name, case.name, 1, Status.OK, None, 0.1, 1000) for case in suite.cases
            ]
            found = Findings(suite.name, device, run.request.machine, outcomes)
            file, rows = (
                run.measured(name, suite.name, device),
                samples(run, suite, device, [name], Stage.ALONE),
            )
            write_job(file, [found], [rows])
        pairs = product(run.config.targets, suite.cases)
        judged = [Comparison(name, case.name, 1, Clock.WALL, 1e-3, same) for name, case in pairs]
        found = Findings(suite.name, device, run.request.machine, [], judged)
        rows = samples(run, suite, device, list(run.sets), Stage.PAIRED)
        write_job(run.paired(suite.name, device), [found], [rows])
    return run


def main() -> None:
    totals = []
    for cases in (10, 100):
        with tempfile.TemporaryDirectory() as folder:
            config = write_config(Path(folder), cases)
            planning = cost_of("-m", "abreast", "run", "--configfile", config, "--dry-run")
            run = measured_run(config)
            costs = {s: cost_of("-m", "abreast.workflow.jobs", s, run.folder) for s in STAGES}
            rows = sum(map(len, read_parts(run.table("samples"), ["loops"])))
            print(f"{cases} cases a suite, {rows:,} sample rows\n  planning: {planning}")
            for stage, cost in costs.items():
                print(f"  {stage}: {cost}")
            totals.append(sum(cost.seconds for stage, cost in costs.items() if stage != "plot"))
            size = run.report("html").stat().st_size / 1e6
            print(
                f"  all but the plots: {totals[-1]:.1f} s; report.html: {size:.0f} MB", flush=True
            )
    print(f"Ten times the rows took {totals[1] / totals[0]:.1f} times as long.")


if __name__ == "__main__":
    main()
