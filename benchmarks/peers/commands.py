"""The time of whole commands and how much they decide, taking turns with the last release."""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from pathlib import Path
from statistics import median

import pyarrow.parquet as pq
from run import FOLDER, neighbours
from tools import HERE, call

RELEASE = "cde96f8"
_PLANTED_IN = 8  # one case in so many


@dataclass(frozen=True)
class Result:
    seconds: float
    verdicts: Counter[str]

    @property
    def decided(self) -> float:
        timed = self.verdicts.total() - self.verdicts["skipped"] - self.verdicts["failed"]
        return sum(self.verdicts[each] for each in ("slower", "faster", "same")) / timed


@cache
def release() -> dict[str, str]:
    """Unpack the last release, and return the variables that run it in this environment."""
    (folder := FOLDER / RELEASE).mkdir(exist_ok=True)
    call("git", "archive", f"--output={folder}.tar", RELEASE, cwd=HERE.parents[1])
    call("tar", "-xf", f"{folder}.tar", cwd=folder)
    call(sys.executable, "-m", "compileall", "-q", "scripts", cwd=folder)
    return {"PYTHONPATH": str(folder / "scripts")}


def abreast(
    *flags: str | Path, variables: Mapping[str, str] = {}, files: Mapping[str, str] = {}
) -> Result:
    folder = Path(tempfile.mkdtemp(prefix="command-", dir=FOLDER))
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    words, began = (sys.executable, "-m", "abreast", "run", "--device=cpu"), time.monotonic()
    call(*words, *flags, cwd=folder, variables=variables, fine=(0, 3))
    seconds = time.monotonic() - began
    rows = pq.read_table(folder / "results/latest/comparison.parquet").to_pylist()
    verdicts = Counter(row["verdict"] for row in rows)
    verdicts["unbounded"] = sum(row.get("doubt") == "unbounded" for row in rows)
    verdicts["inconclusive"] -= verdicts["unbounded"]
    return Result(seconds, +verdicts)


def many(cases: int, *, planted: bool) -> Result:
    """Compare calls of 1 µs to 1 ms at a threshold of 25%. Some may do half as much work again."""
    code = (
        "import os\n\ndef bench_sum(n):\n"
        f"    more = float(os.environ['MORE']) if n % {_PLANTED_IN} == 0 else 1\n"
        "    values = range(round(100 * 1000 ** (n * 0.618 % 1) * more))\n"
        "    return lambda: sum(values)\n"
    )
    sides = {"old": "1", "new": "1.5" if planted else "1"}
    sets = [
        {"name": n, "prefix": sys.executable, "variables": {"MORE": m}} for n, m in sides.items()
    ]
    files = {
        "many/on_python.py": code,
        "many/suite.yaml": json.dumps({"benchmarks": {"sum": {"params": {"n": [*range(cases)]}}}}),
        "config.yaml": json.dumps({"sets": sets, "suites": ["many"], "threshold": 0.25}),
    }
    return abreast("--configfile=config.yaml", files=files)


def asv(config: Path, pythons: Sequence[Path], pattern: str) -> Result:
    """Run each side with asv's defaults. It has no `inconclusive`, so it decides all."""
    began, program = time.monotonic(), pythons[0].with_name("asv")
    home = {"HOME": tempfile.mkdtemp(dir=FOLDER)}
    call(program, "machine", "--yes", cwd=config.parent, variables=home)
    for python in pythons:
        words = ("run", f"--config={config}", f"--environment=existing:{python}", "-b", pattern)
        call(program, *words, cwd=config.parent, variables=home, fine=(0, 2))
    return Result(time.monotonic() - began, Counter(same=1))


def _span(values: Sequence[float], form: str) -> str:
    return f"{median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="+", choices=("default", "sweep", "many", "planted", "asv"))
    parser.add_argument("--load", nargs="+", choices=("none", "bursty"), default=["none", "bursty"])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--asv", nargs=4, metavar=("CONFIG", "PYTHON", "PYTHON", "REGEX"))
    options = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    for variables in ({}, release()) if {"default", "sweep"} & {*options.work} else ():
        call(
            sys.executable,
            "-m",
            "abreast",
            "setup",
            "--device=cpu",
            cwd=FOLDER,
            variables=variables,
        )
    # Each work, and what its time is set against.
    works: dict[str, tuple[Callable[[], Result], Callable[[], Result]]] = {
        "default": (abreast, partial(abreast, variables=release())),
        "sweep": (
            partial(abreast, "--preset=sweep"),
            partial(abreast, "--preset=sweep", variables=release()),
        ),
        "many": (partial(many, 400, planted=False), partial(many, 100, planted=False)),
        "planted": (partial(many, 200, planted=True), partial(many, 200, planted=False)),
    }
    if options.asv:
        config, old, new = (Path(each).absolute() for each in options.asv[:3])
        flags = (f"--suite={config}", f"--baseline={old}", f"--target={new}")
        works["asv"] = (
            partial(abreast, *flags, f"--filter={options.asv[3]}"),
            partial(asv, config, [old, new], options.asv[3]),
        )
    found: dict[tuple[str, str], list[list[Result]]] = {}
    for seed, work, load in product(range(options.repeats), options.work, options.load):
        with neighbours(load == "bursty", seed):
            found.setdefault((work, load), []).append([each() for each in works[work]])
        print(work, load, *found[work, load][-1], file=sys.stderr, flush=True)
    print("| Work | Load | Seconds | Decided | The other's seconds | Ratio | Verdicts in all |")
    for (work, load), pairs in found.items():
        cells = (
            _span([own.seconds for own, _ in pairs], ".0f"),
            _span([own.decided for own, _ in pairs], ".0%"),
            _span([other.seconds for _, other in pairs], ".0f"),
            _span([own.seconds / other.seconds for own, other in pairs], ".2f"),
            str(dict(sum((own.verdicts for own, _ in pairs), Counter[str]()))),
        )
        print(f"| {work} | {load} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
