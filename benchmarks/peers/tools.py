"""Each tool, asked as its users ask it whether the second environment is slower than the first."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
from planted import CASES

HERE = Path(__file__).resolve().parent
ABREAST = Path(sys.executable).with_name("abreast")

Answer = dict[str, tuple[str, float]]  # each case's verdict and ratio


@dataclass(frozen=True)
class Side:
    prefix: Path
    planted: bool

    @property
    def variables(self) -> dict[str, str]:
        return {"PLANTED": str(int(self.planted)), "PYTHONPATH": str(HERE)}


def call(
    *words: str | Path, cwd: Path, variables: Mapping[str, str] = {}, fine: Sequence[int] = (0,)
) -> str:
    env = {**os.environ, "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", **variables}
    done = subprocess.run(
        words, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if done.returncode not in fine:
        sys.exit(f"{done.stdout}\n{words[0]} ended with status {done.returncode}")
    return done.stdout


def abreast(folder: Path, sides: Sequence[Side], flags: Sequence[str] = (), **more: str) -> Answer:
    suite = shutil.copytree(HERE / "for_abreast", folder / "cases")
    for name in ("workloads.py", "planted.py"):  # two sets may not share a folder on their paths
        shutil.copy(HERE / name, suite)
    grid = {"benchmarks": {"call": {"params": {"case": CASES}}}}
    (suite / "suite.yaml").write_text(json.dumps(grid))
    sets = [
        {
            "name": name,
            "prefix": str(side.prefix),
            "variables": {"PLANTED": int(side.planted), **more},
        }
        for name, side in zip(("first", "second"), sides, strict=True)
    ]
    (folder / "config.yaml").write_text(json.dumps({"sets": sets, "suites": ["cases"]}))
    call(ABREAST, "run", "--configfile", "config.yaml", "--device", "cpu", *flags, cwd=folder)
    rows = pq.read_table(folder / "results/latest/comparison.parquet").to_pylist()
    return {json.loads(row["params"])["case"]: (row["verdict"], row["ratio"]) for row in rows}


def empty_callable(folder: Path, prefix: Path) -> float:
    """The seconds that Abreast reads for a call that does nothing."""
    (folder / "empty.py").write_text("def bench_empty():\n    return lambda: None\n")
    call(
        ABREAST, "run", "--deps-list", prefix, "--suite", "empty.py", "--device", "cpu", cwd=folder
    )
    return float(json.loads((folder / "results/latest/result-1.json").read_text())[0]["median"])


def asv(
    folder: Path, sides: Sequence[Side], running: Sequence[str] = (), judging: Sequence[str] = ()
) -> Answer:
    shutil.copytree(HERE / "for_asv", folder / "benchmarks")
    (folder / "benchmarks/__init__.py").touch()
    config = {"version": 1, "project": "cases", "repo": ".", "branches": ["main"]}
    config["environment_type"] = "virtualenv"  # required, though none is built
    (folder / "asv.conf.json").write_text(json.dumps(config))
    git = partial(call, "git", "-c", "user.name=none", "-c", "user.email=", cwd=folder)
    git("init", "--initial-branch", "main")
    program, home = sides[0].prefix / "bin/asv", {"HOME": str(folder)}
    call(program, "machine", "--yes", cwd=folder, variables=home)
    commits = []
    for number, side in enumerate(sides):
        git("commit", "--allow-empty", "--message", str(number))
        commits.append(git("rev-parse", "HEAD").strip())
        # asv compares only results from one interpreter's path.
        (link := folder / "environment").unlink(missing_ok=True)
        link.symlink_to(side.prefix)
        words = ("--environment", f"existing:{link}/bin/python", "--set-commit-hash", commits[-1])
        variables = side.variables | home | {"ASV_PYTHONPATH": str(HERE)}
        call(program, "run", *words, *running, cwd=folder, variables=variables)
    table = call(program, "compare", *commits, *judging, cwd=folder, variables=home)
    rows = re.findall(r"^\| *([-+]?) *\|.*\| *~?([\d.]+) *\|.*\('(\w+)'\)", table, re.MULTILINE)
    words_for = {"+": "slower", "-": "faster", "": "same"}
    return {case: (words_for[mark], float(ratio)) for mark, ratio, case in rows}


def pytest_benchmark(folder: Path, sides: Sequence[Side]) -> Answer:
    """Its gate knows only slower, so all else counts as same."""
    shutil.copy(HERE / "for_pytest/test_timings.py", folder)
    (folder / "pytest.ini").touch()
    gate = ("--benchmark-compare", "--benchmark-compare-fail=median:5%")
    for side, flags in zip(sides, ((), gate), strict=True):
        pytest = side.prefix / "bin/pytest"
        said = call(
            pytest,
            "--benchmark-autosave",
            *flags,
            cwd=folder,
            variables=side.variables,
            fine=(0, 1),
        )
    slower = re.findall(r"test_call\[(\w+)\].* has failed", said)
    first, second = (
        {each["param"]: each["stats"]["median"] for each in json.loads(text)["benchmarks"]}
        for text in map(Path.read_text, sorted(folder.glob(".benchmarks/*/*.json")))
    )
    return {c: ("slower" if c in slower else "same", second[c] / first[c]) for c in first}


PEERS: dict[str, Callable[[Path, Sequence[Side]], Answer]] = {
    "asv, defaults": asv,
    "asv, tuned": partial(
        asv, running=("--launch-method", "forkserver"), judging=("--factor", "1.03")
    ),
    "pytest-benchmark": pytest_benchmark,
}
