"""Abreast beside asv and pytest-benchmark, taking turns on the same work."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import partial
from itertools import product
from pathlib import Path

from planted import CASES
from scores import Trial, lanes_against_one, table
from tools import ABREAST, HERE, PEERS, Answer, Side, abreast, call, empty_callable

TORCH = "python@3.13,torch@2.14.1,libblas=*=*mkl"
TOOLS = ("asv==0.6.6", "asv-runner==0.3.2", "pytest==9.2.0", "pytest-benchmark==5.3.1")


FOLDER = Path("results/benchmarks").resolve()  # it keeps the environments from call to call
Tool = Callable[[Path, Sequence[Side]], Answer]


def environments() -> list[Path]:
    """Make two venvs with the peers in them, over one build of torch, at paths of unlike length."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    built = call(ABREAST, "setup", "--deps-list", TORCH, "--device", "cpu", cwd=FOLDER)
    python = built.splitlines()[-1].partition(": ")[2]
    prefixes = [FOLDER / "first", FOLDER / "the-second-one-at-a-longer-path"]
    for prefix in (each for each in prefixes if not (each / "bin/pytest").exists()):
        call(python, "-m", "venv", "--system-site-packages", prefix, cwd=FOLDER)
        call(prefix / "bin/pip", "install", *TOOLS, cwd=FOLDER)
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
    others: dict[str, Tool] = {
        "one lane": partial(abreast, flags=("--lanes", "1")),
        "+3% at 1%": partial(abreast, flags=("--threshold", "1%"), FINE="1"),
        **PEERS,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="of Abreast in each condition")
    parser.add_argument("--peer-repeats", type=int, default=1, help="of each other tool")
    parser.add_argument("--peers", nargs="*", choices=others, default=["pytest-benchmark"])
    options = parser.parse_args()
    first, second = environments()
    folder = Path(tempfile.mkdtemp(prefix="peers-", dir=FOLDER))

    trials: list[Trial] = []
    conditions = product(range(options.repeats), (False, True), (False, True))
    for seed, (repeat, loaded, planted) in enumerate(conditions):
        peers = options.peers if repeat < options.peer_repeats else ()
        peers = [name for name in peers if planted or name in PEERS]
        tools: dict[str, Tool] = {"Abreast": abreast, **{name: others[name] for name in peers}}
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
    if "one lane" in options.peers:
        print("", *lanes_against_one(trials), sep="\n")
    print(f"\nAn empty callable reads {empty_callable(folder, first) * 1e9:.0f} ns.")
    print(f"\nEvery run is in {folder}.")


if __name__ == "__main__":
    main()
