"""How often `abreast why` names the true cause first, and any cause where nothing has changed.

Twenty slowdowns of about a half are planted in functions of networkx that are drawn at random, and
five imports in other libraries. Five more are real, in operators of torch. Keep the machine free.
"""

import argparse
import ast
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

from abreast.model.causes import LeadRow
from abreast.store.causes import read_by_pair

sys.path.insert(0, str(Path(__file__).with_name("peers")))
from run import neighbours

SUITES = Path(__file__).resolve().with_name("planted_causes")
_IMPORTS = {
    **{"jinja2": "doctest", "mpmath": "http.server", "fsspec": "xmlrpc.server"},
    **{"filelock": "pydoc", "typing_extensions": "unittest"},
}
_EXTRA = 0.5
_SPIN = "for _spun in range({}): pass"
_MORE_CALLS = "for _spun in range({}): __import__('networkx').utils.arbitrary_element('a')"
_PASSES = 1000  # of such a loop, to find what one takes
_OPERATORS = ("dense_sinh", "dense_cosh", "conv_sinh", "conv_cosh", "attention_cosh")


def abreast(folder: Path, *words: str | Path) -> str:
    done = subprocess.run(
        [sys.executable, "-m", "abreast", *words], cwd=folder, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


@cache
def seconds_of_a_pass(python: str, loop: str) -> float:
    code = (
        f"import timeit; print(min(timeit.repeat({loop.format(_PASSES)!r}, number=1, repeat=50)))"
    )
    return float(subprocess.check_output([python, "-c", code])) / _PASSES


def plant(library: Path, python: str, seed: int) -> dict[str, str]:
    """Edit the copies in that folder, and return each case's true cause."""
    words = [python, "-B", str(SUITES / "drawing.py"), str(seed)]
    drawn = json.loads(subprocess.check_output(words, env={"PYTHONPATH": str(library)}))
    for kind, name, path, line, seconds in sorted(drawn.values(), key=lambda each: -each[3]):
        lines = Path(path).read_text().splitlines(keepends=True)
        nodes = (n for n in ast.walk(ast.parse("".join(lines))) if isinstance(n, ast.FunctionDef))
        node = min(
            (n for n in nodes if n.name == name and n.lineno >= line), key=lambda n: n.lineno
        )
        first = node.body[bool(ast.get_docstring(node))]
        text = _MORE_CALLS if kind == "calls" else _SPIN
        each = seconds_of_a_pass(python, text)
        place = min(n.lineno for n in [first, *getattr(first, "decorator_list", ())]) - 1
        lines.insert(
            place, f"{' ' * first.col_offset}{text.format(round(_EXTRA * seconds / each))}\n"
        )
        Path(path).write_text("".join(lines))
    for name, other in _IMPORTS.items():
        file = (
            library / name / "__init__.py" if (library / name).is_dir() else library / f"{name}.py"
        )
        file.write_text(f"{file.read_text()}\nimport {other} as _planted\n")
    return {case: rf"(.*\.)?{own[1]}" for case, own in drawn.items()} | _IMPORTS


def first_causes(folder: Path, sets: list[dict[str, object]], *flags: str) -> dict[str, str]:
    """Run the sets, call `why` on all cases, and return the first cause that each got, or ""."""
    (folder / "config.yaml").write_text(json.dumps({"sets": sets, "devices": ["cpu"]}))
    abreast(folder, "run", "--configfile=config.yaml", "--threshold=15%", *flags)
    began = time.monotonic()
    abreast(folder, "why", "--filter=.")
    found = read_by_pair(folder / "results/latest", LeadRow)
    print(f"`why` took {time.monotonic() - began:.0f} s for {len(found)} cases.")
    for (key, _), own in found.items():
        print(f"  {key.case}: {own[0].kind} {own[0].name} {own[0].note}", flush=True)
    return {key.case: own[0].name for (key, _), own in found.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=("planted", "unchanged"))
    parser.add_argument("--load", choices=("none", "bursty"), default="none")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, is_planted = Path(scratch), options.work == "planted"
        old, new = (
            n.partition(": ")[2] for n in abreast(folder, "setup", "--device=cpu").splitlines()
        )
        packages = next(Path(new).parents[1].glob("lib/python3.13/site-packages"))
        for side in ("old", "new"):
            for name in ("networkx", *_IMPORTS):
                if (packages / name).is_dir():
                    shutil.copytree(packages / name, folder / side / name)
                else:
                    shutil.copy2(packages / f"{name}.py", folder / side)
        truths = plant(folder / "new", new, options.seed) if is_planted else {}
        truths |= {name: f"aten::{name[-4:]}" for name in _OPERATORS if is_planted}
        subprocess.run([new, "-m", "compileall", "-q", folder], check=True)
        copies: list[dict[str, object]] = [
            {
                "name": n,
                "prefix": new,
                "runtime": "python",
                "variables": {"PYTHONPATH": str(folder / n)},
            }
            for n in ("old", "new")
        ]
        builds: list[dict[str, object]] = [
            {"name": "old", "prefix": old if is_planted else new},
            {"name": "new", "prefix": new},
        ]
        with neighbours(options.load == "bursty", options.seed):
            flags = f"--suite={SUITES / 'graphs.py'}", f"--import={','.join(_IMPORTS)}"
            found = first_causes(folder, copies, *flags)
            found |= first_causes(folder, builds, f"--suite={SUITES / 'networks.py'}")
    right = {
        case for case, name in found.items() if name and re.fullmatch(truths.get(case, ""), name)
    }
    wrong = {case: name for case, name in found.items() if name and case not in right}
    print(f"Of {len(found)} cases, the first cause is true in {len(right)}, and wrong in: {wrong}")
    print(f"None is named in: {[case for case, name in found.items() if not name]}")


if __name__ == "__main__":
    main()
