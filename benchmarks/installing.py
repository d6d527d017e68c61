"""uv against pip for a set's layer, and how soon a working tree is ready after a one-line edit."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from statistics import median

from abreast.environments.pip import Pip
from abreast.environments.uv import with_pip, with_uv

ABREAST = Path(sys.executable).with_name("abreast")
LAYER = ("numpy==2.4.6", "pydantic==2.12.5", "pydantic-core==2.41.5", "rich==15.0.0")
PROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "lib"
version = "1"
dependencies = ["numpy", "pydantic", "rich"]
"""


def seconds_of(work: Callable[[], object]) -> float:
    began = time.monotonic()
    with open(os.devnull, "w") as nowhere, redirect_stdout(nowhere):  # noqa: PTH123
        work()
    return time.monotonic() - began


def compare_installers(base: Path, lines: Sequence[str], scratch: Path) -> str:
    """Let each install four times, taking turns. The first fills its cache, and does not count."""

    def install(name: str) -> None:
        pip = Pip(base, None).layer(Path(tempfile.mkdtemp(dir=scratch)))
        with_uv(pip, lines, "--no-deps") if name == "uv" else with_pip(pip, lines)

    times: dict[str, list[float]] = {"pip": [], "uv": []}
    for name in [*times] * 4:
        times[name].append(seconds_of(partial(install, name)))
    return ", ".join(f"{name} {median(own[1:]):.2f} s" for name, own in times.items())


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        (project := Path(scratch, "project")).mkdir()

        def call(*words: str | Path) -> str:
            return subprocess.check_output(words, cwd=project, text=True, stderr=subprocess.DEVNULL)

        for name, text in {
            "pyproject.toml": PROJECT,
            "lib.py": "",
            "bench.py": "def bench_a():\n    return int",
        }.items():
            (project / name).write_text(text)
        call("git", "init")
        call("git", "add", ".")
        call("git", "-c", "user.name=none", "-c", "user.email=", "commit", "--message", "first")
        words = (ABREAST, "setup", "--against", "HEAD", "--device", "cpu")
        python = Path(call(*words).rpartition(": ")[2].strip())
        unedited, edited = [], []
        for number in range(3):
            (project / "lib.py").write_text(f"EDIT = {time.time() + number}")
            edited.append(seconds_of(lambda: call(*words)))
            unedited.append(seconds_of(lambda: call(*words)))
        print(
            f"setup after an edit: {median(edited):.1f} s, and with none: {median(unedited):.1f} s"
        )

        base = python.resolve().parents[1]
        print("Four packages:", compare_installers(base, LAYER, Path(scratch)))
        call(python, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", scratch, project)
        wheel = next(Path(scratch).glob("*.whl")).as_uri()
        print("One small wheel:", compare_installers(base, [wheel], Path(scratch)))


if __name__ == "__main__":
    main()
