"""The conductor's side of the protocol: one worker, with a time limit on each case."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from abreast.config.runtimes import runtimes
from abreast.engine.process import Process, ProcessDied
from abreast.model.enums import Status
from abreast.model.findings import CaseError, Part, Turn
from abreast.model.suites import Case
from abreast.system.machine import allowed_cores

_WORKERS = Path(__file__).parents[1] / "worker"
# What follows the interpreter. None of it reads the user's own start-up files.
_ARGUMENTS = {
    "python": [str(_WORKERS / "start.py")],
    "r": ["--vanilla", str(_WORKERS / "r" / "start.R")],
    "julia": ["--startup-file=no", "--history-file=no", str(_WORKERS / "julia" / "start.jl")],
}
# Importing a runtime is no part of a case, and can be slow on a cold network disk.
_START_SECONDS = 120
# torch.set_num_threads alone misses a BLAS that keeps threads of its own.
_THREAD_VARIABLES = (
    *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"),
    *("BLIS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "NUMEXPR_NUM_THREADS", "JULIA_NUM_THREADS"),
)


@dataclass(frozen=True)
class Launch:
    """All that it takes to start a worker."""

    set: str
    interpreter: Path
    variables: dict[str, str]
    runtime: str
    code: Path
    device: str = "cpu"
    threads: int = 1
    timeout: float = 300
    cwd: Path = Path()
    data: dict[str, Path] = field(default_factory=dict)
    if_absent: Status = Status.FAILED  # the status of its cases if it lacks the device
    why_absent: str | None = None
    # Called while the device is still under their load.
    after_turns: Callable[[], None] = field(default=lambda: None, repr=False)


class Worker:
    """Any method may raise CaseError, after which only `close` may be called."""

    def __init__(self, launch: Launch) -> None:
        self.set = launch.set
        self._launch = launch
        self._cores = _cores(launch, submitting=launch.device != "cpu")
        self._doing = "start"
        self._limit = self._left = max(launch.timeout, _START_SECONDS)
        variables = dict.fromkeys(_THREAD_VARIABLES, str(launch.threads)) | launch.variables
        command = [str(launch.interpreter), *_ARGUMENTS[runtimes()[launch.runtime].language]]
        try:
            self._process = Process(command, variables, launch.cwd)
        except OSError as error:
            raise CaseError(self.set, Status.FAILED, f"cannot start a worker: {error}") from None
        self._process.send(
            {
                "do": "start",
                "runtime": launch.runtime,
                "device": launch.device,
                "threads": launch.threads,
                "suite": str(launch.code),
                "data": {name: str(folder) for name, folder in launch.data.items()},
            }
        )

    def await_start(self) -> None:
        """Apart from the constructor, so that a round's workers can import side by side."""
        if self._reply().get("asynchronous"):
            self._cores = _cores(self._launch, submitting=True)

    def setup(self, case: Case) -> Turn:
        """Set the case up and call it once. That call may compile, so it is never a sample."""
        self._log()
        self._doing = case.name
        self._limit = self._left = self._launch.timeout
        self._process.pin(self._cores)
        self._ask(do="setup", benchmark=case.benchmark, params=case.params)
        first = self.turn(1, warm=False)
        # Again, since a thread pool may reset its affinity when it starts.
        self._process.pin(self._cores)
        self._check_threads()
        return first

    def turn(self, loops: int, *, warm: bool) -> Turn:
        started_at = time.time()
        reply = self._ask(do="turn", loops=loops, warm=warm)
        return Turn(started_at, loops, reply["seconds"], reply["overall"], reply["elapsed"])

    def describe(self) -> tuple[int | None, int | None, tuple[Part, ...]]:
        """The peak memory, the number of allocations and the output of one more call."""
        reply = self._ask(do="describe")
        parts = (
            Part(tuple(p["shape"]), tuple(map(float, p["numbers"])), p["tolerance"])
            for p in reply["output"]
        )
        return reply["peak_bytes"], reply.get("allocations"), tuple(parts)

    def teardown(self) -> None:
        self._launch.after_turns()
        self._ask(do="teardown")

    def close(self) -> None:
        self._log()
        self._process.close()

    def _check_threads(self) -> None:
        """So that the `threads` of every row is the count that was in force."""
        count = self._ask(do="threads")["threads"]
        if count != self._launch.threads:
            counts = f"the thread count in force is {count}, not {self._launch.threads}"
            raise CaseError(self.set, Status.FAILED, f"{counts}. Set it with `threads` alone.")

    def _ask(self, **request: Any) -> dict[str, Any]:
        self._process.send(request)
        return self._reply()

    def _reply(self) -> dict[str, Any]:
        began = time.monotonic()
        try:
            reply = self._process.receive(self._left)
        except TimeoutError:
            message = f"timed out after {self._limit:g} s"
            raise CaseError(self.set, Status.FAILED, message) from None
        except ProcessDied as death:
            last_words = self._log().strip().rpartition("\n")[2][-300:]
            message = f"{death}. It last printed: {last_words}" if last_words else str(death)
            raise CaseError(self.set, Status.FAILED, message) from None
        self._left -= time.monotonic() - began
        if reply["status"] == "absent":
            causes = filter(None, (reply["error"], self._launch.why_absent))
            raise CaseError(self.set, self._launch.if_absent, ": ".join(causes))
        if reply["status"] != Status.OK:
            raise CaseError(self.set, Status(reply["status"]), reply["error"])
        return reply

    def _log(self) -> str:
        if printed := self._process.take_output():
            print(f"--- {self.set}, {self._doing}\n{printed}", flush=True)
        return printed


def _cores(launch: Launch, *, submitting: bool) -> list[int]:
    """The same for every set. The last ones, because the first serves most interrupts."""
    allowed = allowed_cores()
    if launch.threads > len(allowed):
        message = f"{launch.threads} threads need as many cores, and there are {len(allowed)}"
        raise CaseError(launch.set, Status.FAILED, message)
    return allowed[-(launch.threads + submitting) :]
