"""Abreast beside asv and pytest-benchmark, on the same work and taking turns."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from itertools import product
from pathlib import Path

from planted import CASES
from scores import Trial, table
from tools import ABREAST, HERE, PEERS, Side, abreast, call, empty_callable

TORCH = "python@3.13,torch@2.14.1,libblas=*=*mkl"
TOOLS = ("asv==0.6.6", "asv-runner==0.3.2", "pytest==9.2.0", "pytest-benchmark==5.3.1")


def environments(folder: Path) -> list[Path]:
    """Two venvs with the peers in them, over one build of torch."""
    built = call(ABREAST, "setup", "--deps-list", TORCH, "--device", "cpu", cwd=folder)
    python = built.splitlines()[-1].partition(": ")[2]
    prefixes = [folder / "first", folder / "second"]
    for prefix in prefixes:
        call(python, "-m", "venv", "--system-site-packages", prefix, cwd=folder)
        call(prefix / "bin/pip", "install", *TOOLS, cwd=folder)
    return prefixes


@contextmanager
def neighbours(loaded: bool, seed: int) -> Iterator[None]:
    with ExitStack() as stack:
        for kind in ("cpu", "memory") if loaded else ():
            hog = subprocess.Popen([sys.executable, HERE / "load.py", kind, f"{kind}{seed}"])
            stack.enter_context(hog)
            stack.callback(hog.kill)
        yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="of Abreast in each condition")
    parser.add_argument("--peer-repeats", type=int, default=1, help="of each peer")
    options = parser.parse_args()
    Path("results").mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="peers-", dir="results")).resolve()
    first, second = environments(folder)

    trials: list[Trial] = []
    conditions = product(range(options.repeats), (False, True), (False, True))
    for seed, (repeat, loaded, planted) in enumerate(conditions):
        tools = {"Abreast": abreast} | (PEERS if repeat < options.peer_repeats else {})
        for name, tool in tools.items():
            (own := folder / str(len(trials))).mkdir()
            with neighbours(loaded, seed):
                began = time.monotonic()
                answer = tool(own, [Side(first, False), Side(second, planted)])
                trials.append(Trial(name, loaded, planted, time.monotonic() - began, answer))
            if set(answer) != set(CASES):
                sys.exit(f"{name} did not answer for every case: see {own}")
            print(f"{name}, {loaded=}, {planted=}: {trials[-1].seconds:.0f} s", flush=True)
            (folder / "trials.json").write_text(json.dumps([asdict(trial) for trial in trials]))

    print("", *table(trials), sep="\n")
    print(f"\nAn empty callable reads {empty_callable(folder, first) * 1e9:.0f} ns.")
    print(f"\nEvery run is in {folder}.")


if __name__ == "__main__":
    main()
