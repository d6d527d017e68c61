"""How often `abreast bisect` names the planted commit under load, and how long a search takes."""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import pyarrow.parquet as pq

ABREAST = Path(sys.executable).with_name("abreast")
LOAD = Path(__file__).parent / "peers" / "load.py"
PROJECT = """
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
[project]
name = "lib"
version = "1"
description = "Work"
"""
# Each case has its own guilty commit, so that all searches can use one repository.
CASE = """
def bench_{name}():
    count = round(2000 * ({factor} if lib.NUMBER >= {guilty} else 1))
    return lambda: sum(map(abs, repeat(0, count)))
"""


def call(folder: Path, *words: str | Path) -> str:
    return subprocess.check_output(words, cwd=folder, text=True, stderr=subprocess.STDOUT).strip()


def repository(folder: Path, length: int, broken: Collection[int]) -> list[str]:
    """Make the commits. A broken one either does not build or cannot be imported."""
    folder.mkdir()
    call(folder, "git", "init")
    for number in range(length + 1):
        faults = ["[" * (number % 2), "1 / 0" * (1 - number % 2)] if number in broken else ["", ""]
        (folder / "pyproject.toml").write_text(PROJECT + faults[0])
        (folder / "lib.py").write_text(f"NUMBER = {number}\n{faults[1]}\n# {folder}")
        call(folder, "git", "add", ".")
        call(
            folder, "git", "-c", "user.name=none", "-c", "user.email=", "commit", "-m", str(number)
        )
    return call(folder, "git", "rev-list", "--reverse", "HEAD").split()


def compare(folder: Path, commits: list[str], cases: dict[str, tuple[float, int]]) -> None:
    code = (CASE.format(name=n, factor=f, guilty=g) for n, (f, g) in cases.items())
    (folder / "mine.py").write_text("from itertools import repeat\nimport lib\n" + "".join(code))
    sets = ";".join(f"python@3.13,.#{commit}" for commit in (commits[0], commits[-1]))
    call(folder, ABREAST, "run", "--suite=mine.py", "--device=cpu", f"--deps-list={sets}")


def search(folder: Path, case: str) -> tuple[list[str], float]:
    """Return the commits that a search names, and its seconds."""
    began = time.monotonic()
    call(folder, ABREAST, "bisect", f"--filter=^{case}$")
    seconds = time.monotonic() - began
    rows = pq.read_table(folder / "results/latest/causes.parquet").to_pylist()
    found = (row for row in rows if (row["case"], row["status"]) == (case, "found"))
    return [row["after"] for row in found if row["level"] == "commit"], seconds


def under_load(folder: Path, searches: int) -> None:
    rng = random.Random(0)
    broken = {*rng.sample(range(1, 100), 10), *range(48, 53)}
    commits = repository(folder, 100, broken)
    usable = [number for number in range(1, 101) if not broken & {number, number - 1}]
    planted = {f"planted_{n}": (1.2, rng.choice(usable)) for n in range(searches)}
    unchanged = {f"unchanged_{n}": (1.0, 0) for n in range(searches)}
    with ExitStack() as stack:
        for kind in ("cpu", "memory"):
            stack.callback(
                stack.enter_context(subprocess.Popen([sys.executable, LOAD, kind, kind])).kill
            )
        compare(folder, commits, planted | unchanged)
        found = {name: search(folder, name) for name in planted | unchanged}
    right = sum(found[name][0] == [commits[guilty]] for name, (_, guilty) in planted.items())
    seconds = median(found[name][1] for name in planted)
    print(f"+20%: the planted commit alone in {right} of {searches}, in {seconds:.0f} s each")
    print(f"Unchanged: a commit in {sum(bool(found[n][0]) for n in unchanged)} of {searches}")


def timed(folder: Path) -> None:
    commits = repository(folder, 200, ())
    compare(folder, commits, {"doubled": (2, 137)})
    named, seconds = search(folder, "doubled")
    print(f"200 commits, 2×: {'found' if named == [commits[137]] else 'missed'} in {seconds:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", nargs="+", choices=("rate", "time"))
    parser.add_argument("--searches", type=int, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "time" in options.work:
            timed(Path(scratch, "long"))
        if "rate" in options.work:
            under_load(Path(scratch, "broken"), options.searches)


if __name__ == "__main__":
    main()
