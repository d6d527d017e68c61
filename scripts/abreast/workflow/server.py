"""Lets a run's local jobs share one interpreter's imports, which are most of a short job's time.

The server imports every stage while Snakemake starts, and then forks for each job that a client
asks for. Snakemake still decides what runs when. Cluster jobs, and those of plain `snakemake`,
start an interpreter each.
"""

import fcntl
import gc
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from abreast.system import timing_lock
from abreast.system.credentials import without_password
from abreast.system.processes import die_with_parent
from abreast.workflow.jobs import Hidden, run_job

# From the launcher to Snakemake: the server's address.
SERVER_VARIABLE = "ABREAST_SERVER"
STAGES = (
    *("workflow.stages", "workflow.environment_jobs", "workflow.measure_job", "workflow.pair_job"),
    *("tables.aggregate", "report.write", "workflow.finishing", "workflow.discover_job"),
)


@contextmanager
def serving(run_folder: Path) -> Iterator[dict[str, str]]:
    """Run a server for as long as the block lasts, and yield the variables that lead to it."""

    def prepare() -> None:
        die_with_parent(signal.SIGKILL)
        signal.signal(signal.SIGINT, signal.SIG_IGN)

    address = f"abreast-{uuid.uuid4().hex}"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"\0{address}")
        listener.listen(socket.SOMAXCONN)
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno()), run_folder],
            env=without_password() | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            preexec_fn=prepare,
        )
    try:
        yield {SERVER_VARIABLE: address}
    finally:
        server.kill()
        server.wait()


def _import_stages(run_folder: Path) -> None:
    """Import ahead, unless another run is timing. Each job then imports for itself."""
    with (
        timing_lock.lock_file(timing_lock.PATH) as machine,
        suppress(Exception),
    ):  # a job will meet it too
        if timing_lock.try_lock(machine, fcntl.LOCK_SH):
            gc.disable()
            # seaborn would import scipy's statistics, for features that Abreast does not use.
            sys.meta_path.insert(0, hidden := Hidden("scipy"))
            try:
                import_module("abreast.report.plots")
            finally:
                sys.meta_path.remove(hidden)
            for name in STAGES:
                import_module(f"abreast.{name}")
            import_module("abreast.store.run").Run.open(run_folder)  # builds the validators
    gc.freeze()
    gc.enable()


def _serve(listener: socket.socket) -> NoReturn:
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no job lingers as a zombie
    while True:
        with listener.accept()[0] as client:
            # Any user of the machine can connect to such an address.
            peer = client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("iII"))
            if struct.unpack("iII", peer)[1] == os.geteuid() and os.fork() == 0:
                listener.close()
                _become_job(client)


def _become_job(client: socket.socket) -> NoReturn:
    for number in (signal.SIGCHLD, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
    for stream, descriptor in enumerate(socket.recv_fds(client, 1, 3)[1]):
        os.dup2(descriptor, stream)
        os.close(descriptor)
    words, folder, variables = json.loads(client.makefile().readline())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    run_job(words, client.fileno())


if __name__ == "__main__":
    _import_stages(Path(sys.argv[2]))
    _serve(socket.socket(fileno=int(sys.argv[1])))
