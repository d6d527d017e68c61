"""The conductor's side of the protocol: one worker, with a time limit on each case."""

import json
import math
import random
import select
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from abreast.engine.compile_caches import open_caches
from abreast.engine.layout import Layout
from abreast.engine.process import Process, ProcessDied
from abreast.engine.turns import Turns
from abreast.model.enums import Clock, Format, Status
from abreast.model.findings import CaseError, Description, Part, Turn
from abreast.model.formats import TRAITS
from abreast.model.measures import Measure
from abreast.model.profiles import Profile
from abreast.model.suites import Case
from abreast.model.survey import Observation
from abreast.system.capacity import cores_to_pin
from abreast.system.credentials import Secrets, secret_in
from abreast.system.files import validated
from abreast.system.machine import allowed_cores
from abreast.system.stopwatch import spent_on
from abreast.worker import weighing
from abreast.worker.descendants import Descendants

_WORKERS = Path(__file__).parents[1] / "worker"
# What follows the interpreter. None of it reads the user's own start-up files.
_PYTHON = [str(_WORKERS / "start.py")]
_OTHERS = {
    ".R": ["--vanilla", str(_WORKERS / "r" / "start.R")],
    ".jl": ["--startup-file=no", "--history-file=no", str(_WORKERS / "julia" / "start.jl")],
}
_GO, _STOP = b"g", b"x"  # the tokens of worker/ring.py
_CHECK_SECONDS = 0.5  # a forked child may hold the pipes open after the worker has died
_ANSWER_SECONDS = 3  # for a worker that is only waiting for its turn
# Importing a runtime is no part of a case, and can be slow on a cold network disk.
_START_SECONDS = 120
_FINISH_SECONDS = 30
_CATCHING_UP_SECONDS = 30
_CALLS_A_VISIT = 5  # at most, if they are long
_ROOM = 1.5  # of a time limit that is suggested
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
    any_device: bool = False  # whether a case with a `wait` of its own may use an unknown device
    format: Format = Format.NATIVE
    root: Path | None = None  # holds all files that were kept with the suite
    cache: Path | None = None  # lasts from round to round, and is this set's own
    benchmarks: Sequence[str] = ()  # if only these are needed
    pytest_args: Sequence[str] = ()
    preset: str = "quick"  # for a suite that lists its own cases
    passed: Sequence[str] = ()  # the variables whose values are the shell's, and may be secrets
    is_throttled: Callable[[], bool] = field(default=lambda: False, repr=False)  # its card
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False)  # from private files
    # Gives the launch as one process gets it, in a scratch copy that is its own until it ends.
    settle: Callable[["Launch"], AbstractContextManager["Launch"]] = field(
        default=nullcontext, repr=False
    )
    confine: Callable[[Path], None] | None = field(default=None, repr=False)  # see Process
    # Gives the parameters of a command in this set. It may raise CaseError.
    own_command: Callable[[Case], dict[str, Any]] = field(
        default=lambda case: {"command": case.command}, repr=False
    )


@dataclass(frozen=True)
class Place:
    """Where a worker runs. The workers of one round share it."""

    cores: Sequence[int] = field(default_factory=cores_to_pin)  # it takes the last ones
    layout: Layout = field(default_factory=lambda: Layout.drawn(random.Random()))


class TimedOut(CaseError):
    pass


class CallAtOnce(NamedTuple):
    seconds: float  # of the CPU
    with_untimed_work: float
    wall: float


class Worker:
    """Any method may raise CaseError, after which only `close` may be called."""

    def __init__(self, launch: Launch, place: Place | None = None) -> None:
        self.set, self.asynchronous = launch.set, launch.device != "cpu"
        self.launched = False  # whether each call of its case is a fresh process
        self.stepped = False  # whether each call of its case is one step of a script
        self.calls = 0  # that it has made of its case in turns
        self.seconds_alone = 0.0  # of its last call by itself, on the wall clock
        self._only_computed = False  # whether its last calls neither waited nor wrote
        self._launch, self._place = launch, place or Place()
        self._cores = launch.threads  # those of its case
        if launch.threads > (cores := len(self._place.cores)):
            message = f"{launch.threads} threads need as many cores, and there are {cores}"
            raise CaseError(launch.set, Status.FAILED, message)
        self._secrets = Secrets(
            {**launch.variables, **launch.secrets}, [*launch.passed, *launch.secrets]
        )
        self._checked: set[str] = set()  # the cases whose thread count is known to be right
        self._doing, self._first_seconds = "start", 0.0
        self._idle = False  # whether it has started, and holds no case
        self._limit = self._left = max(launch.timeout, _START_SECONDS)
        variables = dict.fromkeys(_THREAD_VARIABLES, str(launch.threads))
        if launch.cache:
            variables |= open_caches(launch.cache, launch.device)
        command = [str(launch.interpreter), *_OTHERS.get(launch.code.suffix, _PYTHON)]
        try:
            with ExitStack() as held:
                launch = held.enter_context(launch.settle(launch))
                variables |= launch.variables
                layout = self._place.layout
                self._process = Process(command, variables, launch.cwd, layout, launch.confine)
                self._held, self._own_command = held.pop_all(), launch.own_command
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
                "any_device": launch.any_device,
                "format": launch.format,
                "root": str(launch.root or launch.code.parent),
                "cache": str(launch.cache or ""),
                "benchmarks": launch.benchmarks,
                "pytest_args": launch.pytest_args,
                "preset": launch.preset,
                "tools": {name: _folder_of(name) for name in TRAITS[launch.format].borrowed},
            }
        )

    def await_start(self) -> None:
        """Wait for its imports. A round's workers are all started first, to import side by side."""
        self.asynchronous |= bool(self._reply().get("asynchronous"))
        self._always_asynchronous, self._idle = self.asynchronous, True

    def discover(self) -> dict[str, Any]:
        """Return the benchmarks that the suite has in this set."""
        reply = self._ask(do="discover")
        # A case's name is stored as it is, since the worker finds the case by it.
        params = json.dumps(
            [each.get("params") for each in reply["benchmarks"]], ensure_ascii=False
        )
        # A file's password for development, such as `postgres`, may well be a parameter too.
        long = {name: value for name, value in self._launch.secrets.items() if len(value) >= 12}
        if name := secret_in(params, self._launch.variables | long):
            message = f"a parameter holds the value of {name}. Read that inside the benchmark."
            raise CaseError(self.set, Status.FAILED, message)
        broken = (reply.get("broken") or {}).items()
        return reply | {"broken": {name: self._secrets.hide(error) for name, error in broken}}

    def watch(self, top: str, keys: Sequence[str]) -> None:
        """Name the parts of a change, as worker/reach.py does. `survey` and `count` need this."""
        self._ask(do="watch", top=top, keys=keys)

    def survey(self, case: Case, limit: float, **how: Any) -> Observation:
        """Run an ordinary test or an import in a way of worker/formats/surveying.py."""
        self._doing = case.name
        if how.get("repeats"):  # then the other side is waiting, and is to get the same core
            self._pin()
        self._limit = self._left = limit + how.get("seconds", 0) + _ANSWER_SECONDS
        request = {"benchmark": case.benchmark, "params": case.params, "limit": limit, **how}
        seen = validated(self._ask(do="survey", **request)["seen"], Observation)
        return replace(seen, cause=self._secrets.hide(seen.cause)) if seen.cause else seen

    def grow(self, case: Case, **request: Any) -> Any:
        """Ask for one of the things in worker/formats/growing.py. Its trials limit themselves."""
        self._doing, self._limit, self._left = case.name, *[self._launch.timeout] * 2
        self._process.pin(allowed_cores())  # since both sides work at once
        reply = self._ask(do="grow", benchmark=case.benchmark, params=case.params, **request)
        return _hidden(reply, self._secrets)

    def count(self) -> Observation:
        """Make one call of the case, for the parts of the change that it runs."""
        return validated(self._ask(do="count")["seen"], Observation)

    def loaded_modules(self) -> dict[str, str]:
        """Return the name under which each changed file has been imported, by its path."""
        self._left = _ANSWER_SECONDS + _START_SECONDS
        return dict(self._ask(do="loaded")["modules"])

    @spent_on("setting up")
    def setup(self, case: Case, code: Path | None = None, *, tried: bool = False) -> Turn | None:
        """Set the case up and, unless it is launched, call it once. That call is never a sample.

        `code` is the file of another suite than the one that a Python worker was started with.
        A case that has been `tried` in this set is known to keep to its thread count.
        """
        self.prepare(case, code)
        if self.launched:
            return None
        with self._one_call_of(case):
            first = self.turn(1, warm=False)
        self._first_seconds = first.elapsed
        self._pin()  # again, since a thread pool may reset its affinity when it starts
        if self._launch.device != "cpu" and self._cores == 1:
            # JAX hears of finished work in a thread of its own. Where the kernel chooses that
            # thread's core, each visit gets one of two speeds, which lie 1.8 times apart.
            self._process.pin(self._place.cores[-1:], self._place.cores[-2:-1])
        if not tried and (name := f"{code} {case.name}") not in self._checked:
            self._check_threads()
            self._checked.add(name)
        return first

    def try_once(self, case: Case) -> None:
        """Set the case up, call it once and tear it down."""
        self.prepare(case)
        with self._one_call_of(case):
            self.describe()
        self._check_threads()
        self.teardown()

    def prepare(self, case: Case, code: Path | None = None) -> None:
        """Set the case up, and make no call of it."""
        self._log()
        self._doing, self._idle, self._first_seconds = case.name, False, 0
        self._limit = self._left = max(self._launch.timeout, _CALLS_A_VISIT * (case.timeout or 0))
        if (case.setup_timeout or 0) > self._limit:
            self._limit = self._left = self._limit + (case.setup_timeout or 0)
        self.asynchronous, self.stepped, self.calls = self._always_asynchronous, case.steps, 0
        self.use_cores(case.cores)
        other = {"suite": str(code)} if code and code != self._launch.code else {}
        try:
            params = case.arguments(self._launch.variables)
            params = self._own_command(case) | {"steps": case.steps} if case.command else params
            reply = self._ask(do="setup", benchmark=case.benchmark, params=params, **other)
        except CaseError as error:
            self._idle = error.status is Status.SKIPPED
            raise
        # Only a launch at once with others tells whether it computes.
        self.launched = self._only_computed = bool(reply.get("launched"))
        if reply["asynchronous"] and not self.asynchronous:  # by a `wait` of its own
            self.asynchronous = True
            self._pin()

    @contextmanager
    def _one_call_of(self, case: Case) -> Iterator[None]:
        """Let a benchmark's own time limit, if it has one, stand in for the config's."""
        usual = self._limit, self._left
        if case.timeout:
            self._limit = self._left = case.timeout
        yield
        if case.timeout:
            self._limit, self._left = usual

    def use_cores(self, count: int) -> None:
        """Give the case that many of the place's cores, or one for each of the launch's threads."""
        self._cores = max(count, self._launch.threads)
        self._pin()

    def _pin(self) -> None:
        self._process.pin(self._place.cores[-(self._cores + self.asynchronous) :])

    def turn(self, loops: int, *, warm: bool) -> Turn:
        started_at = time.time()
        self._left = self._limit if self.launched else self._left  # the limit is for each launch
        reply = self._ask(do="turn", loops=loops, warm=warm)
        self.calls += loops + warm
        self.seconds_alone = reply["seconds"][Clock.WALL]
        self._only_computed = self.launched or bool(reply.get("only_computed"))
        faults = None if self.asynchronous else reply.get("faults")
        return Turn(started_at, loops, reply["seconds"], reply["overall"], reply["elapsed"], faults)

    @staticmethod
    def take_turns(
        workers: Sequence["Worker"], blocks: Mapping[str, Sequence[int]], laps: int
    ) -> dict[str, Turns]:
        """Let the workers wake each other in a ring, and return each set's `laps` turns."""
        if in_step := workers[0].stepped:
            _catch_up(workers)
        processes = [worker._process for worker in workers]
        # A process that only waits on its inbox takes no CPU. Its threads and children might.
        has_helpers = (worker.launched or worker._process.has_helpers for worker in workers)
        groups = [
            p.pid * (len(workers) > 1 and has)
            for p, has in zip(processes, has_helpers, strict=True)
        ]
        for worker in workers:
            worker._make_room(laps)
            worker._process.post(b"")
        for place, (worker, process) in enumerate(zip(workers, processes, strict=True)):
            following = (place + 1) % len(workers)
            ring = {"inbox": process.inbox, "outbox": processes[following].inbox}
            others = {"previous": groups[place - 1], "following": groups[following]}
            process.send(
                {"do": "turns", "blocks": blocks[worker.set], "laps": laps, **ring, **others}
            )
        processes[0].post(_GO)
        replies = Worker._await(workers)
        taken = {}
        for worker in workers:
            reply, own = replies[worker], tuple(blocks[worker.set])
            columns = (np.array(reply[name], float) for name in ("started_at", "elapsed", "own"))
            spent = {clock: np.reshape(each, (laps, -1)) for clock, each in reply["spent"].items()}
            turns = Turns(own, next(columns), next(columns), next(columns), spent, in_step=in_step)
            taken[worker.set] = turns
            worker.calls += turns.calls
            worker._left -= sum(reply["elapsed"])
        return taken

    @property
    def only_computes(self) -> bool:
        """Whether its CPU time is all of its time, as far as its last calls show."""
        is_plain = not self.asynchronous and self._cores == 1
        # A launch answers for itself, and the thread that watched it may outlast its join.
        return is_plain and self._only_computed and (self.launched or not self._process.has_helpers)

    @staticmethod
    def call_at_once(workers: Sequence["Worker"]) -> dict[str, CallAtOnce]:
        """Let each make one call, and return its times."""
        for worker in workers:
            worker._make_room(1)
            worker._process.send({"do": "overlap"})
        replies = Worker._await(workers)
        for worker, reply in replies.items():
            worker._left -= reply["elapsed"][0]
            worker._only_computed = bool(reply["only_computed"])
        return {
            worker.set: CallAtOnce(reply["seconds"], reply["elapsed"][0], reply["wall"])
            for worker, reply in replies.items()
        }

    def _make_room(self, laps: int) -> None:
        """Give a case that has had time for its first call the time for that many laps."""
        call = min(self._first_seconds, self._limit / _CALLS_A_VISIT)
        self._left = max(self._left, laps * (self._limit if self.launched else 2 * call))

    @spent_on("reading memory")
    def describe(self, *, thorough: bool = False) -> Description:
        """Make one more call, for all that it shows beside its time, or if `thorough` a few."""
        # A first call may have compiled. If the second is as long, the others cannot fit.
        if is_long := self._first_seconds * _CALLS_A_VISIT > self._limit:
            self._left = self._limit / _CALLS_A_VISIT
        is_python = self._launch.code.suffix not in _OTHERS
        reply = self._ask_for_peak(do="describe", **({"thorough": thorough} if is_python else {}))
        self._left = self._limit if is_long else self._left
        parts = (
            Part(**p | {"shape": tuple(p["shape"]), "numbers": tuple(map(float, p["numbers"]))})
            for p in reply["output"]
        )
        doubts = reply.get("lazy"), reply.get("children", False)
        error = self._secrets.hide(reply.get("child_error") or "") or None
        may_warm_up = reply.get("may_warm_up", True) or self.asynchronous or doubts[1]
        return Description(
            reply["peak_bytes"], reply.get("allocations"), tuple(parts), *doubts, error, may_warm_up
        )

    @spent_on("reading memory")
    def weigh(self, *, retained: bool, brief: bool = False) -> dict[Measure, float]:
        """Return a call's peak memory, its queries and perhaps what calls retain, where known."""
        self._left = self._limit + 2 * weighing.MOST_SECONDS
        reply = self._ask_for_peak(do="weigh", retained=retained, brief=brief)
        keys = {Measure.PEAK_MEMORY: "peak_bytes", Measure.RETAINED_MEMORY: "retained_bytes"}
        keys |= {Measure.QUERIES: "queries"}
        return {each: reply[key] for each, key in keys.items() if reply.get(key) is not None}

    def _ask_for_peak(self, **request: Any) -> dict[str, Any]:
        """Add its children's memory to its own. A thread in the worker would change its forks."""
        if self.launched or self.stepped or self._launch.device != "cpu":
            return self._ask(**request)
        with (children := Descendants(self._process.pid)).watched():
            reply = self._ask(**request)
        peak = reply.get("peak_bytes")
        return reply | {"peak_bytes": None if peak is None else peak + children.peak}

    def watch_children(self) -> None:
        """Let the Python processes that it starts from now on be sampled. `explain` needs this."""
        self._ask(do="watch_children")

    def explain(self, how: str, loops: int, until: Path = Path()) -> dict[str, Any]:
        """Make calls in a way of worker/explaining.py, with the case's whole time limit."""
        self._left = self._limit
        return self._ask(do="explain", how=how, loops=loops, until=str(until))

    def replay(self, index: int) -> float:
        """Return the seconds of one of the operator calls that `explain` has recorded."""
        return float(self._ask(do="replay", index=index)["seconds"])

    def profile(self, how: str, loops: int) -> Profile:
        return validated(self.explain(how, loops), Profile)

    @property
    def pid(self) -> int:
        return self._process.pid

    def is_throttled(self) -> bool:
        """Say whether its card has lowered its clock. That shows only right after its turns."""
        return self._launch.is_throttled()

    @spent_on("setting up")
    def teardown(self) -> None:
        self._ask(do="teardown")
        self._idle = True

    def close(self) -> None:
        if self._idle and TRAITS[self._launch.format].under_pytest:  # its fixtures may clean up
            self._doing, self._left = "the end of the session", _FINISH_SECONDS
            with suppress(CaseError):
                self._ask(do="finish")
        self._log()
        self._process.close()
        self._held.close()

    def _check_threads(self) -> None:
        """Check the count in force, so that the `threads` of every row is true."""
        count = self._ask(do="threads")["threads"]
        if count != self._launch.threads:
            counts = f"the thread count in force is {count}, not {self._launch.threads}"
            raise CaseError(self.set, Status.FAILED, f"{counts}. Set it with `threads` alone.")

    def _ask(self, **request: Any) -> dict[str, Any]:
        self._process.send(request)
        return self._reply()

    def _reply(self) -> dict[str, Any]:
        began = time.monotonic()
        reply = self._await([self])[self]
        self._left -= time.monotonic() - began
        return reply

    def _timed_out(self) -> str:
        if self.stepped and not self.calls:
            return f"the command had not made its first steps after {self._limit:g} s"
        if (needed := self._first_seconds * _CALLS_A_VISIT) <= self._limit:
            return f"timed out after {self._limit:g} s"
        return (
            f"its first call took {self._first_seconds:.3g} s, and a process makes several: raise "
            f"`timeout` in the config from {self._limit:g} s to {math.ceil(_ROOM * needed)} s"
        )

    @staticmethod
    def _await(workers: Sequence["Worker"]) -> dict["Worker", dict[str, Any]]:
        """Wait for a reply from each, and stop them. The first to fail ends the wait."""
        replies: dict[Worker, dict[str, Any]] = {}
        # Each has a limit of its own, but in a ring only one runs at a time.
        if not Worker._collect(workers, replies, sum(worker._left for worker in workers)):
            for worker in workers if len(workers) > 1 else ():
                worker._process.post(_STOP)
                worker._process.resume()
            Worker._collect(workers, replies, _ANSWER_SECONDS * (len(workers) > 1))
            late = next((worker for worker in workers if worker not in replies), None)
            late = late or max(workers, key=lambda worker: sum(replies[worker].get("elapsed", ())))
            raise TimedOut(late.set, Status.FAILED, late._timed_out())
        for worker in workers:
            worker._process.pause()
        return replies

    @staticmethod
    def _collect(
        workers: Sequence["Worker"], replies: dict["Worker", dict[str, Any]], seconds: float
    ) -> bool:
        """Add the replies that come within that time, and say whether all have."""
        deadline = time.monotonic() + seconds
        while waiting := [worker for worker in workers if worker not in replies]:
            left = deadline - time.monotonic()
            sources = [source for worker in waiting for source in worker._process.sources]
            ready = select.select(sources, [], [], max(0, min(left, _CHECK_SECONDS)))[0]
            replies |= {worker: reply for worker in waiting if (reply := worker._poll(ready))}
            if left <= 0:
                break
        return len(replies) == len(workers)

    def _poll(self, ready: Collection[int]) -> dict[str, Any] | None:
        try:
            reply = self._process.poll(ready)
        except ProcessDied as death:
            last_words = self._log().strip().rpartition("\n")[2][-300:]
            message = f"{death}. It last printed: {last_words}" if last_words else str(death)
            raise CaseError(self.set, Status.FAILED, self._secrets.hide(message)) from None
        if not reply or reply["status"] == Status.OK:
            return reply
        said = self._secrets.hide(reply["error"])
        if reply["status"] == "absent":
            causes = filter(None, (said, self._launch.why_absent))
            raise CaseError(self.set, self._launch.if_absent, ": ".join(causes))
        error = CaseError(self.set, Status(reply["status"]), said)
        error.raised = True
        raise error

    def _log(self) -> str:
        if printed := self._secrets.hide(self._process.take_output()):
            print(f"--- {self.set}, {self._doing}\n{printed}", flush=True)
        return printed


def _catch_up(workers: Sequence[Worker]) -> None:
    """Bring scripts to the same step if that is quick, since one step may be unlike the next."""
    furthest = max(worker.calls for worker in workers)
    for worker in workers:
        if 0 < (behind := furthest - worker.calls) < _CATCHING_UP_SECONDS / worker.seconds_alone:
            worker.turn(behind, warm=False)


def _hidden(reply: Any, secrets: Secrets) -> Any:
    """Hide the secrets in all texts of a reply, which may quote a test's arguments."""
    if isinstance(reply, dict):
        return {key: _hidden(value, secrets) for key, value in reply.items()}
    if isinstance(reply, list):
        return [_hidden(each, secrets) for each in reply]
    return secrets.hide(reply) if isinstance(reply, str) else reply


def _folder_of(package: str) -> str:
    spec = find_spec(package)
    assert spec and spec.origin
    return str(Path(spec.origin).parent)
