"""What the tests share: running the real commands, and reading what they leave."""

import io
import os
import re
import shlex
import signal
import subprocess
import sys
import tarfile
import textwrap
import threading
import time
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import ThreadingHTTPServer
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import yaml

from abreast.engine.alone import measure_in
from abreast.engine.pool import WorkerPool
from abreast.system.capacity import cores_to_pin
from abreast.tables.outputs import compare_outputs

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


@contextmanager
def cpu_hog():
    """Keep the core busy on which a worker of one thread runs."""
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as hog:
        os.sched_setaffinity(hog.pid, cores_to_pin()[-1:])
        try:
            yield
        finally:
            hog.kill()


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


def interruptible(*words):
    """Abreast as a terminal starts it. A shell's background job would ignore Ctrl-C."""
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(
        [BIN / "abreast", *words], stderr=subprocess.PIPE, text=True, preexec_fn=listen
    )


def snakemake(*words, cwd, **how):
    return call(BIN / "snakemake", "--snakefile", ROOT / "Snakefile", *words, cwd=cwd, **how)


def readme_commands():
    """The words of each line in the README's shell blocks."""
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "README.md").read_text())
    return [shlex.split(line, comments=True) for block in blocks for line in block.splitlines()]


def edit_kept(run, name, text):
    """Change a file in a run's copy of its suites."""
    with tarfile.open(run / "suites.tar", "a") as archive:
        member = tarfile.TarInfo(f"suites/{name}")
        member.size = len(data := text.encode())
        archive.addfile(member, io.BytesIO(data))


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


def git(folder, *words):
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    done = call("git", *author, *words, cwd=folder)
    assert done.returncode == 0, done.said
    return done.stdout.strip()


def commit(repository, files):
    """Write the files, in a repository that is made if need be, and return the new commit."""
    for name, text in files.items():
        write(repository / name, text)
    git(repository, "init", "--quiet", "--initial-branch=main")
    git(repository, "add", ".")
    git(repository, "commit", "--message", "change")
    return git(repository, "rev-parse", "HEAD")


def library(work, dependencies=()):
    """The files of the package `lib`, version 1.0, whose function does that much work."""
    project = f"""
    [build-system]
    requires = ["flit_core"]
    build-backend = "flit_core.buildapi"

    [project]
    name = "lib"
    version = "1.0"
    description = "Work"
    dependencies = {list(dependencies)}
    """
    code = f"WORK = {work}\ndef work():\n    return sum(range(20_000 * WORK)) > 0\n"
    return {"pyproject.toml": project, "lib.py": code}


def snapshot(folder):
    return {path: (path.stat().st_ctime_ns, path.stat().st_size) for path in folder.rglob("*")}


@contextmanager
def serving(handler):
    """The address of a server on this machine."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def wheel(folder, name, version, *requires, code=""):
    """Published in a folder that is a package index."""
    info, file = f"{name}-{version}.dist-info", f"{name}-{version}-py3-none-any.whl"
    metadata = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {r}" for r in requires)]
    (folder / name).mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / name / file, "w") as archive:
        archive.writestr(f"{name}.py", f"__version__ = 'indexed {version}'\n{code}")
        archive.writestr(f"{info}/METADATA", "\n".join(["Metadata-Version: 2.1", *metadata]))
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        archive.writestr(f"{info}/RECORD", "")
    links = (f'<a href="{each.name}">x</a>' for each in (folder / name).glob("*.whl"))
    write(folder / name / "index.html", "<!DOCTYPE html>" + "".join(links))


def measure_alone(spawn, name, cases, threads, *, brief=True, **how):
    with WorkerPool(spawn) as pool:
        found = [measure_in(pool, name, case, threads, brief=brief, **how) for case in cases]
    return [outcome for outcome, _ in found], [each for _, samples in found for each in samples]


def outputs_differ(baseline, target):
    """Return what is said of two outputs that do not agree."""
    found = compare_outputs(baseline, target)
    return found.note if found and not found.agree else None
