"""How well the sweep of `operators` does. Keep the machine free: each work takes six minutes.

releases: between the default config's two builds. Each slowdown is then timed in a plain
loop, and the map goes to operators.png.
planted: one build on both sides, with 50 cases drawn at random made 1.5 times slower.
"""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import psutil

from abreast.model.enums import Verdict
from abreast.model.rows import ComparisonRow
from abreast.report.answer import read_answer
from abreast.store.run import Run
from abreast.worker.descendants import memory_of
from measuring import Cost

SUITE = Path(__file__).resolve().parents[1] / "suites/operators"
_FLAGS = ("--suite=operators", "--preset=sweep", "--device=cpu")
_PLANTED, _PROCESSES = 50, 7
# Both sides wrap the drawn cases alike, and spin for their own share of each call's time.
_PLANTING = """
import json, os, sys, time
sys.path.append({suite!r})
import operators_calls

def call_of(benchmark, dtype, layout, size, *more, real=operators_calls.call_of, **named):
    call, inputs = real(benchmark, dtype, layout, size, *more, **named)
    factor = float(os.environ["FACTOR"])
    def slowed():
        began = time.perf_counter()
        output = call()
        end = began + factor * (time.perf_counter() - began)
        while time.perf_counter() < end:
            pass
        return output
    name = f"{{benchmark}}[dtype={{dtype}},layout={{layout}},size={{size}}]"
    return slowed if name in {drawn!r} else call, inputs

operators_calls.call_of = call_of
"""
_PLAIN_LOOP = """
import json, sys, timeit, torch, on_torch, operators_calls
torch.set_num_threads(1)
for case in json.load(sys.stdin):
    how = case["params"] | case["unnamed"]
    call, _ = operators_calls.call_of(case["benchmark"], device="cpu", **how)
    print(min(timeit.repeat(call, number=10, repeat=10)))
"""


def said(*words: str | Path, folder: Path) -> list[str]:
    command = [sys.executable, "-m", "abreast", *words]
    return subprocess.check_output(command, cwd=folder, text=True).splitlines()


def sweep(folder: Path, *flags: str) -> tuple[Run, list[ComparisonRow]]:
    began, largest = time.monotonic(), 0
    words = [sys.executable, "-m", "abreast", "run", *_FLAGS, *flags]
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL) as command:
        while command.poll() is None:
            below = psutil.Process().children(recursive=True)
            largest = max(largest, *(memory_of(each.pid) for each in below))
            time.sleep(1)
    cost = Cost(time.monotonic() - began, largest)
    answer = read_answer(run := Run.open((folder / "results/latest").resolve()))
    timed = [row for row in answer.comparison if row.ratio]
    decided = sum(row.verdict.is_decided for row in timed) / len(timed)
    print(f"{cost}, {decided:.1%} decided\n{answer.headline}\n{answer.tally}", flush=True)
    return run, timed


def releases(folder: Path, pythons: list[str]) -> None:
    run, rows = sweep(folder)
    shutil.copy(next(run.plots.glob("*.map.png")), "operators.png")
    confirm(run, rows, pythons)


def confirm(run: Run, rows: list[ComparisonRow], pythons: list[str]) -> None:
    slower = [row for row in rows if row.verdict is Verdict.SLOWER]
    cases = {case.name: asdict(case) for case in run.catalog.suite("operators").cases}

    def times(python: str) -> dict[str, float]:
        names = random.sample([row.case for row in slower], len(slower))
        command, wanted = [python, "-B", "-Wignore", "-c", _PLAIN_LOOP], [cases[n] for n in names]
        printed = subprocess.check_output(command, input=json.dumps(wanted), cwd=SUITE, text=True)
        return dict(zip(names, map(float, printed.split()), strict=True))

    old, new = zip(*(map(times, pythons) for _ in range(_PROCESSES)), strict=True)
    print("| Case | Abreast | Plain loop |\n|---|--:|--:|")
    for row in slower:
        # Unpaired, only the least time is free of the machine's own changes of speed.
        before, after = (min(each[row.case] for each in side) for side in (old, new))
        print(f"| {row.case} | {row.ratio:.2f} | {after / before:.2f} |")


def planted(folder: Path, python: str, seed: int) -> None:
    listed = said("list", *_FLAGS, f"--deps-list={python}", folder=folder)
    drawn = set(random.Random(seed).sample([line.split()[1] for line in listed], _PLANTED))
    sets = []
    for name, factor in (("plain", 1), ("planted", 1.5)):
        (own := folder / name).mkdir()
        (own / "sitecustomize.py").write_text(_PLANTING.format(suite=str(SUITE), drawn=drawn))
        variables = {"PYTHONPATH": str(own), "FACTOR": str(factor)}
        sets.append({"name": name, "prefix": python, "variables": variables})
    (config := folder / "config.yaml").write_text(json.dumps({"sets": sets}))
    rows = sweep(folder, f"--configfile={config}")[1]
    for label, is_drawn in (("Planted", True), ("Unchanged", False)):
        own_rows = [row for row in rows if (row.case in drawn) is is_drawn]
        print(label, dict(Counter(str(row.verdict) for row in own_rows)))
        for row in own_rows:
            if row.doubt or (
                row.verdict is not Verdict.SLOWER if is_drawn else row.verdict.is_change
            ):
                print(f"  {row.case} {row.verdict} {row.ratio:.2f} {row.doubt or ''}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=("releases", "planted"))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        built = said("setup", "--device=cpu", folder=(folder := Path(scratch)))
        pythons = [line.partition(": ")[2] for line in built]
        if options.work == "releases":
            releases(folder, pythons)
        else:
            planted(folder, pythons[1], options.seed)


if __name__ == "__main__":
    main()
