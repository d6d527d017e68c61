"""What the measures beside time add to the rounds of the twenty cases: measures_cost.py [REPEATS].

No flag turns them off, so this calls the engine. A whole command has a smaller share of them.
"""

import sys
import time
from collections.abc import Collection
from itertools import product
from pathlib import Path
from statistics import median

from planted import CASES
from run import environments, neighbours
from tools import HERE, Side

from abreast.engine.compare import compare
from abreast.engine.settings import EngineSettings
from abreast.engine.task import Task
from abreast.engine.worker import Launch, Place, Worker
from abreast.environments.activation import variables_for
from abreast.model.keys import CaseKey
from abreast.model.measures import Measure
from abreast.model.suites import Case
from abreast.system.capacity import cores_to_pin


def seconds(sides: dict[str, Side], measures: Collection[Measure]) -> float:
    def spawn(_threads: int, name: str, place: Place) -> Worker:
        python = Path(sides[name].prefix, "bin/python")
        variables = variables_for(python, sides[name].variables)
        code = HERE / "for_abreast/on_torch.py"
        return Worker(Launch(name, python, variables, "torch", code), place)

    cases = [Case("call", {"case": name}) for name in CASES]
    keys = (CaseKey("", case.name, "cpu", 1) for case in cases)
    tasks = [
        Task(key, case, ["second"], 0.03, seconds=0.05, measures=measures)
        for key, case in zip(keys, cases, strict=True)
    ]
    began, lanes = time.monotonic(), [[core] for core in cores_to_pin()[-2:]]
    if failures := compare(tasks, spawn, EngineSettings("first", lanes=lanes)).failures:
        sys.exit(failures[0][1].error)
    return time.monotonic() - began


def main() -> None:
    first, second = environments()
    sides = {"first": Side(first, False), "second": Side(second, True)}
    found: dict[tuple[bool, bool], list[float]] = {}
    repeats = int(sys.argv[1]) if sys.argv[1:] else 5
    for seed, loaded, whole in product(range(repeats), (False, True), (False, True)):
        with neighbours(loaded, seed):
            taken = seconds(sides, list(Measure) if whole else [Measure.TIME])
        found.setdefault((loaded, whole), []).append(taken)
        print(f"{loaded=}, {whole=}: {taken:.1f} s", file=sys.stderr, flush=True)
    for loaded in (False, True):
        without, together = (median(found[loaded, whole]) for whole in (False, True))
        print(f"{loaded=}: {without:.1f} s and {together:.1f} s, {together / without - 1:+.0%}")


if __name__ == "__main__":
    main()
