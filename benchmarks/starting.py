"""Times how soon a small project gets its verdict, in several situations that take turns.

    starting.py [--repeats N] [--beside ABREAST]

`--beside` is the program of another release, which then also judges each edit.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from statistics import median

BIN = Path(sys.executable).parent
CORE = "def work():\n    return sum(range({}))\n"
FILES = {
    "pyproject.toml": "[project]\nname = 'shop'\nversion = '1'",
    ".gitignore": ".venv\ndata\nresults\n*.egg-info",
    "src/shop/__init__.py": "",
    "src/shop/core.py": CORE.format(5_000),
    "tests/test_core.py": "from shop.core import work\n\ndef test_work():\n    assert work()\n",
}


def make_project(folder: Path, more: Mapping[str, str]) -> Path:
    for name, text in (FILES | dict(more)).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    who = ("-c", "user.name=Example", "-c", "user.email=example@example.invalid")
    for words in (("init", "-qb", "main"), ("add", "."), ("commit", "-qm", "Start")):
        subprocess.run(["git", *who, *words], cwd=folder, check=True)
    return folder


def add_data(project: Path) -> Path:
    """Give it an ignored folder with 50 GB, in a sparse file, and 200,000 small files."""
    for number in range(200_000):
        (folder := project / f"data/{number // 1000}").mkdir(parents=True, exist_ok=True)
        (folder / str(number)).touch()
    with (project / "data/corpus").open("wb") as file:
        file.truncate(50 * 10**9)
    return project


def add_venv(project: Path) -> Path:
    subprocess.run([sys.executable, "-m", "venv", ".venv"], cwd=project, check=True)
    words = [".venv/bin/pip", "install", "pytest", "-e", "."]
    subprocess.run(words, cwd=project, check=True, capture_output=True)
    return project


def seconds_of(program: Path, project: Path, cache: Path) -> float:
    """Make an edit that no cache has seen, and time the gate, which must find it."""
    (project / "src/shop/core.py").write_text(CORE.format(25_000 + time.time_ns() % 9_973))
    variables = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    began = time.monotonic()
    done = subprocess.run(
        [program, "run", "--against", "main", "--fail-on", "worse"],
        cwd=project,
        env=variables | {"XDG_CACHE_HOME": str(cache)},
        capture_output=True,
    )
    assert done.returncode == 1, done
    return time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--beside", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch, own = Path(folder), BIN / "abreast"
        wide = {f"docs/{n // 100}/{n}.md": f"Page {n}.\n" * 200 for n in range(5_000)}
        works = {
            "after an edit": (own, make_project(scratch / "a/a/plain", {})),
            "with 5,000 more files": (own, make_project(scratch / "b/b/wide", wide)),
            "with large data": (own, add_data(make_project(scratch / "c/c/data", {}))),
            "first, with a .venv": (own, add_venv(make_project(scratch / "d/d/venv", {}))),
        }
        if options.beside:
            works["after an edit, beside"] = (options.beside, make_project(scratch / "e/e/e", {}))
            works["5,000 more, beside"] = (options.beside, make_project(scratch / "f/f/f", wide))
        times: dict[str, list[float]] = {name: [] for name in works}
        for repeat in range(options.repeats + 1):
            for name, (program, project) in works.items():
                cache = scratch / (f"empty-{repeat}" if name.startswith("first") else "cache")
                times[name].append(seconds_of(program, project, cache))
    plain = median(times["after an edit"][1:])
    for name, (_warming, *own_times) in times.items():
        middle, spread = median(own_times), f"{min(own_times):.1f}-{max(own_times):.1f}"
        print(f"{name}: {middle:.1f} s ({spread}), {middle / plain:.2f} of the first")


if __name__ == "__main__":
    main()
