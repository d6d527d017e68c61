"""The time of whole commands, and how many cases they decide."""

import argparse
import tempfile
import time
import venv
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path

import pyarrow.parquet as pq
from run import FOLDER, neighbours
from tools import ABREAST, call

UFUNC = (
    *("--enable", "arrays(ufunc)", "--preset", "full", "--threshold", "25%"),
    *("--filter", r"float32,.*size=300\]"),
)


def timed(*words: str | Path, files: Mapping[str, str] = {}) -> tuple[float, Path]:
    folder = Path(tempfile.mkdtemp(prefix="command-", dir=FOLDER))
    for name, text in files.items():
        (folder / name).write_text(text)
    began = time.monotonic()
    call(*words, cwd=folder)
    return time.monotonic() - began, folder


def compared(flags: Sequence[str | Path], files: Mapping[str, str] = {}) -> tuple[float, str]:
    """Return a run's seconds, and those with how many cases it decided."""
    seconds, folder = timed(ABREAST, "run", "--device", "cpu", *flags, files=files)
    verdicts = Counter(
        pq.read_table(folder / "results/latest/comparison.parquet")["verdict"].to_pylist()
    )
    timed_cases = verdicts.total() - verdicts["skipped"]
    decided = verdicts["slower"] + verdicts["faster"] + verdicts["same"]
    return seconds, f"{seconds:.1f} s, {decided} of {timed_cases} decided"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="+", choices=("default", "trivial", "ufunc", "sweep"))
    parser.add_argument("--load", nargs="+", choices=("none", "bursty"), default=["none", "bursty"])
    options = parser.parse_args()
    first, second = FOLDER / "plain", FOLDER / "plain-at-a-longer-path"
    for prefix in (first, second):
        venv.create(prefix, symlinks=True)
    call(ABREAST, "setup", "--device", "cpu", cwd=FOLDER)
    trivial = ("--baseline", first, "--target", second, "--suite", "mine.py")
    trivial_files = {"mine.py": "def bench_sum():\n    return lambda: sum(range(100))\n"}
    print("| Work | Load | Time |\n|---|---|---|")
    for seed, (work, load) in enumerate(product(options.work, options.load)):
        flags: dict[str, Sequence[str | Path]] = {
            "default": (),
            "trivial": trivial,
            "ufunc": UFUNC,
            "sweep": ("--preset", "sweep"),
        }
        with neighbours(load == "bursty", seed):
            seconds, own = compared(flags[work], trivial_files)
            if work == "trivial":
                snakemake = (ABREAST.with_name("snakemake"), "--cores", "all")
                empty, _ = timed(*snakemake, files={"Snakefile": "rule all:\n    input: []\n"})
                own += f"; {seconds / empty:.1f} times an empty workflow's {empty:.1f} s"
        print(f"| {work} | {load} | {own} |", flush=True)


if __name__ == "__main__":
    main()
