"""How well commands, imports, first calls and memory are judged: beside_time.py [WORK...].

Each trial is a whole `abreast run --fail-on worse`. Quiet and loaded ones take turns.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import median
from typing import Any

import pyarrow.parquet as pq

sys.path.insert(0, str(Path(__file__).parent / "peers"))

from run import neighbours

FAULTS = Path(__file__).with_name("planted_measures.py")
_PLANTED = {
    "peak": "peak_memory",
    "peak_in_child": "peak_memory",
    "leak_in_python": "retained_memory",
    "leak_in_c": "retained_memory",
    "first_call": "first_call",
}
_WORK = "import os; sum(range(int({} * float(os.environ.get('WORK', 1)))))"
_SLEEP = "import os, time; time.sleep(0.29 + float(os.environ.get('SLEEP', 0)))"
Findings = dict[str, bool]


@dataclass(frozen=True)
class Answer:
    times: list[dict[str, Any]]
    measures: list[dict[str, Any]]

    @property
    def has_alarm(self) -> bool:
        changes = ("slower", "faster", "worse", "better")
        return any(row["verdict"] in changes for row in (*self.times, *self.measures))


class Trials:
    """Each public method is one trial, and returns whether each of its aims was met."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._python = folder, str(folder / "env/bin/python")
        venv.create(folder / "env", symlinks=True)
        alone = median(self._seconds("-c", "pass") for _ in range(5))
        each = (median(self._seconds("-c", _WORK.format(10**7)) for _ in range(5)) - alone) / 10**7
        # The command takes 0.3 s with the interpreter's start, and a tenth of that is planted.
        self._work = _WORK.format(round((0.3 - alone) / each))
        self._planted = {"WORK": str(1 + 0.03 / (0.3 - alone)), "SLEEP": str(0.029 + alone / 10)}

    def _seconds(self, *words: str) -> float:
        began = time.perf_counter()
        subprocess.run([self._python, *words], check=True)
        return time.perf_counter() - began

    def _run(self, *words: str, **variables: str) -> Answer:
        old = {"name": "old", "prefix": self._python}
        config = {"sets": [old, old | {"name": "new", "variables": variables}], "devices": ["cpu"]}
        (file := self._folder / "config.yaml").write_text(json.dumps(config))
        with tempfile.TemporaryDirectory() as results:
            flags = [f"--configfile={file}", f"--results={results}", "--fail-on=worse", *words]
            subprocess.run([sys.executable, "-m", "abreast", "run", *flags], capture_output=True)
            files = (Path(results, f"latest/{name}.parquet") for name in ("comparison", "measures"))
            return Answer(*(pq.read_table(each).to_pylist() for each in files))

    def _slower(self, code: str) -> Findings:
        [row] = self._run("--", "python", "-c", code, **self._planted).times
        found = row["verdict"] == "slower"
        return {"found": found, "within 3 points": found and abs(row["ratio"] - 1.1) <= 0.03}

    def work(self) -> Findings:
        return self._slower(self._work)

    def sleep(self) -> Findings:
        return self._slower(_SLEEP)

    def same_command(self) -> Findings:
        return {"an alarm": self._run("--", "python", "-c", self._work).has_alarm}

    def _hyperfine(self, factor: str) -> float:
        file = self._folder / "hyperfine.json"
        commands = (f'env WORK={each} {self._python} -c "{self._work}"' for each in ("1", factor))
        subprocess.run(
            ["hyperfine", "-N", f"--export-json={file}", *commands], check=True, capture_output=True
        )
        old, new = (each["mean"] for each in json.loads(file.read_text())["results"])
        return float(new / old)

    def hyperfine_work(self) -> Findings:
        ratio = self._hyperfine(self._planted["WORK"])
        return {"found": ratio > 1.03, "within 3 points": abs(ratio - 1.1) <= 0.03}

    def hyperfine_same(self) -> Findings:
        return {"an alarm": abs(self._hyperfine("1.0") - 1) > 0.03}

    def measures(self) -> Findings:
        rows = self._run(f"--suite={FAULTS}", PLANTED="1").measures
        worse = {(row["case"], row["measure"]) for row in rows if row["verdict"] == "worse"}
        return {case: (case, measure) in worse for case, measure in _PLANTED.items()}

    def same_measures(self) -> Findings:
        return {"an alarm": self._run(f"--suite={FAULTS}").has_alarm}

    def torch(self) -> Findings:
        sets = ("--baseline=torch@2.10.0", "--target=torch@2.14.1", "--with=python@3.13")
        [row] = self._run(*sets, "--import=torch").times
        return {"decided": row["verdict"] in ("slower", "faster", "same")}


def _rows(found: dict[tuple[str, str], list[tuple[float, Findings]]]) -> Iterator[str]:
    yield from ("| Work | Load | Result | Time: median and range |", "|---" * 4 + "|")
    for (name, load), trials in found.items():
        seconds = sorted(each for each, _ in trials)
        met = (f"{aim} {sum(own[aim] for _, own in trials)}" for aim in trials[0][1])
        took = f"{median(seconds):.0f} s ({seconds[0]:.0f}-{seconds[-1]:.0f})"
        yield f"| {name} | {load} | {', '.join(met)} of {len(trials)} | {took} |"


def main() -> None:
    names = [name for name in vars(Trials) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"WORK: {', '.join(names)}")
    parser.add_argument("work", nargs="*", default=names)
    parser.add_argument("--repeats", type=int, default=10, help="under each load")
    options = parser.parse_args()
    found: dict[tuple[str, str], list[tuple[float, Findings]]] = {}
    with tempfile.TemporaryDirectory() as folder:
        trials = Trials(Path(folder))
        for seed, name, load in product(range(options.repeats), options.work, ("none", "bursty")):
            trial: Callable[[], Findings] = getattr(trials, name)
            with neighbours(load == "bursty", seed):
                began, findings = time.monotonic(), trial()
                found.setdefault((name, load), []).append((time.monotonic() - began, findings))
            print(name, load, found[name, load][-1], file=sys.stderr, flush=True)
    print(*_rows(found), sep="\n")


if __name__ == "__main__":
    main()
