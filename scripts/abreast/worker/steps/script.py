"""Lets a script make one step at a time, and launches it anew whenever it has ended."""

from __future__ import annotations

import json
import os
import select
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from ..case import Failed
from ..clocks import perf_counter
from ..descendants import below, taken_by_others, thread_times
from ..launching import cannot_start, pass_output_on

WARM_UP = 4  # steps that are never samples
COMPARED = 12  # the first steps, whose losses or outputs are kept
_PAUSE = 0.02  # seconds between two looks at whether it has ended
_WHAT_A_STEP_IS = (
    "A step ends at a torch optimiser's `step`, or in a script without one at each outermost call "
    "of a module. To time it as a whole, leave out --steps"
)


class Script:
    """It waits at the end of each step for a request, which `inside.py` answers."""

    def __init__(self, words: Sequence[str], folder: Path, renew: Callable[[], object]) -> None:
        """`folder` is known to each Python that it starts, and `renew` restores its files."""
        self._words, self._folder, self._renew = words, folder, renew
        self._launched = ExitStack()
        self._number = 0  # of its last step, or 0 before it has been launched
        self.seconds = 0.0  # of the last call of `step`

    def step(self) -> None:
        """Make one step. The first call takes the time from the launch to the first step's end."""
        is_first = not self._number
        self.seconds = self._next_step()
        while self._number <= WARM_UP:
            seconds = self._next_step()
            self.seconds = self.seconds if is_first else seconds

    def describe(self) -> dict[str, Any]:
        while self._number < COMPARED:
            self.step()
        return self.ask("outputs") | self.weigh() | {"may_warm_up": False}

    def weigh(self) -> dict[str, Any]:
        return {"peak_bytes": self.across_a_step("peak")}

    def across_a_step(self, watcher: str) -> Any:
        """Return what one of the watchers in `inside.py` has seen of one step."""
        while True:
            self.ask("watch", watcher=watcher)
            number = self._number
            self.step()
            if self._number == number + 1:  # and not a later launch's
                return self.ask("watched")["seen"]

    def ask(self, action: str, **request: Any) -> dict[str, Any]:
        """Return the script's reply, or nothing if it has ended well."""
        os.write(self._requests, json.dumps({"do": action, **request}).encode() + b"\n")
        return self._reply()

    def _next_step(self) -> float:
        """Return the step's seconds, without those for which other processes had its core."""
        before = thread_times(os.getpid())
        if not (self._number and (ended := self.ask("step"))):
            began = self._launch()
            ended = self._reply() | {"seconds": perf_counter() - began}
        self._number = ended["number"]
        return float(ended["seconds"] - self._taken(ended["thread"], before, ended["seconds"]))

    def _taken(self, thread: int, before: dict[int, tuple[float, float]], most: float) -> float:
        """Return the seconds that the stepping thread has waited for others than its family."""
        times = {
            each: (worked - before.get(each, (0, 0))[0], queued - before.get(each, (0, 0))[1])
            for each, (worked, queued) in thread_times(os.getpid()).items()
        }
        own = times.get(thread, (0, 0))
        taken = taken_by_others([own], sum(worked for worked, _ in times.values()))
        return max(0, min(taken, most - own[0]))  # it may have waited before the step began

    def _launch(self) -> float:
        self.close()
        self._renew()
        self._requests, self._replies = map(self._pipe, ("requests", "replies"))
        self._output = self._launched.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._number, began = 0, perf_counter()
        try:
            self._child = subprocess.Popen(self._words, stdout=self._output, stderr=self._output)
        except OSError as error:
            raise cannot_start(self._words, error) from None
        self._launched.callback(self._stop)
        return began

    def _pipe(self, name: str) -> int:
        os.mkfifo(path := self._folder / name)
        self._launched.callback(path.unlink)
        self._launched.callback(os.close, descriptor := os.open(path, os.O_RDWR))
        return descriptor

    def _reply(self) -> dict[str, Any]:
        line = b""
        while not line.endswith(b"\n"):
            if select.select([self._replies], [], [], _PAUSE)[0]:
                line += os.read(self._replies, 1 << 16)
            elif (status := self._child.poll()) is not None:
                pass_output_on(self._output, status)
                if self._number <= COMPARED:
                    few = f"only {self._number} steps, and needs {COMPARED + 1}"
                    made = few if self._number else "no step"
                    raise Failed(f"the command made {made}. {_WHAT_A_STEP_IS}")
                return {}
        reply: dict[str, Any] = json.loads(line)
        if "error" in reply:
            raise Failed(reply["error"])
        return reply

    def _stop(self) -> None:
        for pid, _ in list(below(os.getpid())):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._child.wait()
        pass_output_on(self._output, 0)

    def close(self) -> None:
        self._launched.close()
