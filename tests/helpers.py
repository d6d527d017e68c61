"""What the tests share: running the real commands, and reading what they leave."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import yaml

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent

# Each set says through WORK how much `work` is to do.
WORK_SUITE = """
import os

def bench_work():
    count = 20_000 * int(os.environ["WORK"])
    return lambda: sum(range(count)) > 0
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path


def write_config(folder, python, suite=WORK_SUITE, works=(1, 3), **settings):
    """config.yaml and mine.py, with one set of the given interpreter for each amount of work."""
    write(folder / "mine.py", suite)
    sets = [
        {"name": name, "prefix": str(python), "variables": {"WORK": work}}
        for name, work in zip(("old", "new", "third"), works, strict=False)
    ]
    config = {"sets": sets, "suites": ["mine.py"], "devices": ["cpu"], **settings}
    return write(folder / "config.yaml", yaml.safe_dump(config))


def call(*words, cwd, env=None, timeout=600):
    """The finished process, with both of its streams together in `said`."""
    done = subprocess.run(
        list(map(str, words)),
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    done.said = done.stderr + done.stdout
    return done


def abreast(*words, cwd, **how):
    return call(BIN / "abreast", *words, cwd=cwd, **how)


def snakemake(*words, cwd, **how):
    return call(BIN / "snakemake", "--snakefile", ROOT / "Snakefile", *words, cwd=cwd, **how)


def rows(run, table):
    return pq.ParquetFile(run / f"{table}.parquet").read().to_pylist()


def verdicts(run):
    return {row["case"]: row["verdict"] for row in rows(run, "comparison")}


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def is_gone(pid):
    """A zombie counts: in a container, nothing may be there to reap it."""
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
