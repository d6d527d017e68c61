"""The time of each command, and of plain Snakemake, on a suite of few cases and one of many.

The cases work on texts for 5 µs to 1 ms, and in the target one in forty does twice the work.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from abreast.system.bundle import ROOT

_SUITE = """
import json, os, re

def bench_text(n):
    text = "lorem ipsum 42 " * round(20 * 200 ** (n * 0.618 % 1))
    text *= int(os.environ["TIMES"]) if n % 40 == 0 else 1
    use = (str.title, json.dumps, re.compile(r"\\d+").findall)[n % 3]
    return lambda: len(use(text)) > 0
"""
_CONFIG, _REMOTE = "--configfile=config.yaml", "--remote=remote.git"
# In an order in which each finds what it needs.
_COMMANDS = (
    *(f"abreast {name} {_CONFIG}" for name in ("list", "setup", "check")),
    f"abreast run {_CONFIG} --run=first",
    *(f"abreast {name} first" for name in ("report", "why", "bisect", "export")),
    "abreast reproduce first --output=reproduced",
    *("abreast history", "abreast cache", f"abreast push first {_REMOTE}"),
    f"abreast fetch {_REMOTE} --results=fetched",
    "abreast export first --format=benchtorch --output=benchtorch.json",
    "abreast import benchtorch.json --date=2026-01-01 --results=imported",
    "abreast continue first --threshold=15%",
    *("abreast rerun first", f"abreast daily {_CONFIG}"),
    f"snakemake --snakefile={shlex.quote(str(ROOT / 'Snakefile'))} --cores=all {_CONFIG}",
    *(f"abreast run {_CONFIG} --shard={n}/2 --results=shards/{n}" for n in (1, 2)),
    "abreast merge shards --results=merged",
)


def seconds_of_each(cases: int, folder: Path) -> dict[str, float]:
    (folder / "texts").mkdir()
    (folder / "texts/on_python.py").write_text(_SUITE)
    grid = {"benchmarks": {"text": {"params": {"n": [*range(cases)]}}}}
    (folder / "texts/suite.yaml").write_text(json.dumps(grid))
    sets = [
        {"name": name, "packages": ["python@3.13"], "variables": {"TIMES": times}}
        for name, times in (("old", 1), ("new", 2))
    ]
    config = {"sets": sets, "suites": ["texts"], "devices": ["cpu"], "threshold": 0.25}
    (folder / "config.yaml").write_text(json.dumps(config))
    subprocess.run(["git", "init", "--quiet", "--bare", "remote.git"], cwd=folder, check=True)
    seconds = {}
    for command in _COMMANDS:
        began, words = time.monotonic(), [sys.executable, "-m", *shlex.split(command)]
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{done.stdout}{done.stderr}{command} ended with status {done.returncode}")
        seconds[command] = time.monotonic() - began
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, nargs="+", default=[2, 200])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    found: dict[int, list[dict[str, float]]] = {cases: [] for cases in options.cases}
    for cases in options.cases * options.repeats:
        with tempfile.TemporaryDirectory() as scratch:
            found[cases].append(seconds_of_each(cases, Path(scratch)))
    for command in _COMMANDS:
        medians = (median(each[command] for each in own) for own in found.values())
        print(*(f"{seconds:6.1f} s" for seconds in medians), command)


if __name__ == "__main__":
    main()
