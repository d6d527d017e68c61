"""Times the gate on a large suite with a large change, beside a tenth of that and plain pytest.

    surveying.py [--tests N] [--repeats N]

There are forty tests for each function. All functions are edited, and one is five times slower.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from abreast.worker.descendants import Descendants
from starting import BIN, make_project

FUNCTION = "def work{}(n):\n    {name} = sum(range({size}))\n    return {name} + n\n\n"
TEST = "def test_{0}_{1}():\n    assert work{0}({1}) >= {1}\n\n"
_TESTS_A_FUNCTION, _FUNCTIONS_A_MODULE = 40, 5


def files(tests: int, name: str, slow: int | None = None) -> dict[str, str]:
    texts: dict[str, str] = {}
    for number in range(tests // _TESTS_A_FUNCTION):
        module = f"part{number // _FUNCTIONS_A_MODULE}"
        code, test = f"src/shop/{module}.py", f"tests/test_{module}.py"
        size = 2_000 * (5 if number == slow else 1)
        texts[code] = texts.get(code, "") + FUNCTION.format(number, name=name, size=size)
        own = "".join(TEST.format(number, n) for n in range(_TESTS_A_FUNCTION))
        texts[test] = texts.get(test, f"from shop.{module} import *\n\n") + own
    return texts


def gate(project: Path, tests: int, repeat: int) -> tuple[float, int]:
    """Return the seconds and the peak of all processes. The gate must name the slow function."""
    slow = (tests // _TESTS_A_FUNCTION) * 9 // 10
    for name, text in files(tests, f"result{repeat}", slow).items():
        (project / name).write_text(text)
    words = [str(BIN / "abreast"), "run", "--against", "main", "--fail-on", "worse"]
    began = time.monotonic()
    run = subprocess.Popen(words, cwd=project, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    with (family := Descendants(run.pid)).watched():
        said = run.communicate()[0].decode()
    assert run.returncode == 1, said
    assert f":work{slow}\n" in said, said
    return time.monotonic() - began, family.peak


def plain(project: Path) -> float:
    began, words = time.monotonic(), [sys.executable, "-m", "pytest", "-q", "-o", "pythonpath=src"]
    subprocess.run([*words, "-pno:cacheprovider"], cwd=project, check=True, capture_output=True)
    return time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tests", type=int, default=20_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for tests in (options.tests // 10, options.tests):
            project = make_project(Path(folder, f"{tests}/a/shop"), files(tests, "total"))
            runs = [gate(project, tests, repeat) for repeat in range(options.repeats)]
            seconds, peaks = zip(*runs, strict=True)
            spread, peak = f"{min(seconds):.0f}-{max(seconds):.0f}", max(peaks) / 1e9
            print(f"{tests:,} tests: {median(seconds):.0f} s ({spread}) in {peak:.2f} GB", end="")
            print(f"; plain pytest takes {plain(project):.1f} s", flush=True)


if __name__ == "__main__":
    main()
