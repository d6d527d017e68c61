"""How often `--fail-on worse` fails between identical sets: gate.py SET [FLAG...].

The flags go to `abreast run`, and may name a suite. Quiet and loaded runs take turns.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import median

import pyarrow.parquet as pq

sys.path.insert(0, str(Path(__file__).parent / "peers"))

from run import neighbours

ABREAST = (sys.executable, "-m", "abreast")


@dataclass(frozen=True)
class Trial:
    status: int
    seconds: float
    verdicts: Counter[str]
    highest: float  # of the intervals' upper ends


def trial(words: list[str]) -> Trial:
    with tempfile.TemporaryDirectory() as results:
        began = time.monotonic()
        command = [*ABREAST, "run", *words, "--fail-on=worse", f"--results={results}"]
        done = subprocess.run(command, capture_output=True, text=True)
        seconds = time.monotonic() - began
        if done.returncode:
            print(done.stdout or done.stderr, file=sys.stderr)
        rows = pq.read_table(Path(results, "latest/comparison.parquet")).to_pylist()
    timed = [row for row in rows if row["ratio"]]
    highest = max(row["high"] or float("inf") for row in timed)
    return Trial(done.returncode, seconds, Counter(row["verdict"] for row in timed), highest)


def row(load: str, trials: list[Trial]) -> str:
    seconds = sorted(each.seconds for each in trials)
    verdicts = sum((each.verdicts for each in trials), Counter[str]())
    cells = (
        load,
        f"{sum(bool(each.status) for each in trials)} of {len(trials)}",
        f"{verdicts['slower'] + verdicts['faster']} of {verdicts.total()}",
        f"{verdicts['same'] / verdicts.total():.0%}",
        f"{max(each.highest for each in trials) - 1:+.0%}",
        f"{median(seconds):.0f} s ({seconds[0]:.0f}-{seconds[-1]:.0f})",
    )
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("set")
    parser.add_argument("--repeats", type=int, default=10, help="under each load")
    options, flags = parser.parse_known_args()
    words = [f"--baseline={options.set}", f"--target={options.set}", "--device=cpu", *flags]
    subprocess.run([*ABREAST, "setup", *words], check=True, capture_output=True)
    trials: dict[str, list[Trial]] = {"none": [], "bursty": []}
    for seed, load in product(range(options.repeats), trials):
        with neighbours(load == "bursty", seed):
            trials[load].append(trial(words))
        print(load, trials[load][-1], file=sys.stderr, flush=True)
    print("| Load | Gate failed | False alarms | Called same | Highest interval | Time |")
    print("|---" * 6 + "|", *(row(load, own) for load, own in trials.items()), sep="\n")


if __name__ == "__main__":
    main()
