"""How well a project's own tests gate it: own_tests.py CHECKOUT... [-- FLAGS].

In a scratch clone, functions that the tests reach are drawn at random, and each is made to spin
for as long as it has run. That adds about 0.2 µs more, and leaves out recursive functions and
generators. Then the last commits that change its Python files are compared with their parents.
"""

import argparse
import ast
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from abreast.system.git import git
from abreast.system.parquet import read_table
from abreast.worker.reach import Function, functions_in

_OWN = ("*.py", ":!*test*", ":!doc*")
# It does not import `time`, since a project may test which modules it imports.
_TWICE = """
_time = __import__("sys").modules["time"]
_began = _time.perf_counter()
try:
    pass
finally:
    _end = 2 * _time.perf_counter() - _began
    while _time.perf_counter() < _end:
        pass
"""


def gate(project: Path, revision: str, flags: Sequence[str]) -> tuple[int, str, float]:
    """Return a run's exit status, its opening with the slower cases, and its seconds."""
    words = ["run", f"--against={revision}", "--fail-on=worse", "--results=../results", *flags]
    began = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-P", "-m", "abreast", *words], cwd=project, capture_output=True, text=True
    )
    said = done.stdout.strip().partition("\n")[0] or done.stderr.strip().rpartition("\n")[2]
    slower = done.stdout.partition("\nSlower\n")[2].partition("\n\n")[0]
    return done.returncode, " ".join([said, *slower.split()]), time.monotonic() - began


def slowed(file: Path, name: str) -> str | None:
    """Return the file's text with that function twice as slow, unless it is of a kind left out."""
    tree = ast.parse(file.read_bytes())
    named = [node for own, node in functions_in(tree) if own == name]
    if len(named) != 1 or not _is_plain(function := named[0]):
        return None
    timer, start, wrapper = ast.parse(_TWICE).body
    assert isinstance(wrapper, ast.Try)
    has_doc = ast.get_docstring(function) is not None
    wrapper.body = function.body[has_doc:] or wrapper.body
    function.body[has_doc:] = [start, wrapper]
    futures = (n for n, each in enumerate(tree.body, 1) if "__future__" in ast.dump(each))
    tree.body.insert(max(futures, default=int(ast.get_docstring(tree) is not None)), timer)
    return ast.unparse(tree)


def _is_plain(function: Function) -> bool:
    nodes = list(ast.walk(function))
    called = {ast.unparse(n.func).rpartition(".")[2] for n in nodes if isinstance(n, ast.Call)}
    recurses = function.name in called and not function.name.startswith("__")
    return not recurses and not any(isinstance(n, ast.Yield | ast.YieldFrom) for n in nodes)


def reached(project: Path, flags: Sequence[str]) -> list[str]:
    """List the functions that the tests run, from the coverage of an edit to all of them."""
    for name in git(project, "ls-files", "--", *_OWN, ":!setup.py").splitlines():
        tree = ast.parse((project / name).read_bytes())
        for _, function in functions_in(tree):
            function.body.append(ast.Pass())
        (project / name).write_text(ast.unparse(tree))
    gate(project, "HEAD", [*flags, "--budget=1s"])
    git(project, "checkout", ".")
    rows = read_table(project.parent / "results/latest/coverage.parquet").to_pylist()
    return sorted(f"{row['path']}:{row['name']}" for row in rows if row["name"] and row["tests"])


def planted(project: Path, count: int, flags: Sequence[str]) -> Iterator[str]:
    """Yield a line for each function."""
    keys = reached(project, flags) if count else []
    random.Random(0).shuffle(keys)
    for key in keys:
        path, _, name = key.partition(":")
        if count and (text := slowed(project / path, name)):
            count -= 1
            (project / path).write_text(text)
            status, said, seconds = gate(project, "HEAD", flags)
            git(project, "checkout", ".")
            found = "found" if status == 1 and key in said else f"missed | {status} | {said}"
            yield f"{key} | {found} | {seconds:.0f} s"


def history(project: Path, count: int, flags: Sequence[str]) -> Iterator[str]:
    for commit in git(project, "rev-list", "--no-merges", f"-{count}", "HEAD", "--", *_OWN).split():
        git(project, "checkout", commit)
        yield "{} | {} | {} | {:.0f} s".format(commit[:9], *gate(project, "HEAD~1", flags))


def main() -> None:
    end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="+", type=Path)
    parser.add_argument("--functions", type=int, default=10)
    parser.add_argument("--commits", type=int, default=5)
    options, flags = parser.parse_args(sys.argv[1:end]), sys.argv[end + 1 :]
    for checkout in options.checkouts:
        with tempfile.TemporaryDirectory() as scratch:
            git(Path(), "clone", checkout, project := Path(scratch, checkout.resolve().name))
            for lines in (
                planted(project, options.functions, flags),
                history(project, options.commits, flags),
            ):
                for line in lines:
                    print(f"| {project.name} | {line} |", flush=True)


if __name__ == "__main__":
    main()
