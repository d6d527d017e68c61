"""A worker's operating-system process: its pipes, its cores, its output and its end."""

import json
import os
import random
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from abreast.system.processes import die_with_parent, killed_by

_CHUNK = 1 << 16
_LOG_BYTES = 16_000  # of what one case prints in one process, half from its start and end each
_MOST_REPLY_BYTES = 10_000_000
_CHECK_SECONDS = 0.5  # a forked child may hold the pipes open after the worker has died


class ProcessDied(Exception):
    pass


class Process:
    """It runs only between `send` and the end of `receive`, so that it cannot disturb another."""

    def __init__(self, command: Sequence[str], variables: Mapping[str, str], cwd: Path) -> None:
        self._scratch = tempfile.mkdtemp(prefix="abreast-")
        # The size of the environment moves the stack. Left alone, it would favour one side.
        padding = {"TMPDIR": self._scratch, "ABREAST_PADDING": "x" * random.randrange(4096)}
        their_requests, self._requests = os.pipe()
        self._replies, their_replies = os.pipe()
        self._output, their_output = os.pipe()
        self._head = self._tail = b""
        self._printed = 0
        try:
            self._child = subprocess.Popen(
                [*command, str(their_requests), str(their_replies)],
                env=padding | dict(variables),
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=their_output,
                stderr=their_output,
                pass_fds=(their_requests, their_replies),
                process_group=0,
                # A stopped or hanging worker would never see that its pipe has closed.
                preexec_fn=partial(die_with_parent, signal.SIGKILL),
            )
        except OSError:
            self._free()
            raise
        finally:
            for descriptor in (their_requests, their_replies, their_output):
                os.close(descriptor)
        # When memory runs out it is to cost one case, and not the job or the user's other work.
        with suppress(OSError):
            Path(f"/proc/{self._child.pid}/oom_score_adj").write_text("1000")

    def send(self, request: Mapping[str, Any]) -> None:
        self._signal(signal.SIGCONT)
        with suppress(BrokenPipeError):  # `receive` says what became of it
            os.write(self._requests, json.dumps(request).encode() + b"\n")

    def receive(self, seconds: float) -> dict[str, Any]:
        deadline = time.monotonic() + seconds
        sources, line = [self._replies, self._output], bytearray()
        while not line.endswith(b"\n"):
            left = deadline - time.monotonic()
            ready = select.select(sources, [], [], max(0, min(left, _CHECK_SECONDS)))[0]
            if self._output in ready and not self._read_output():
                sources.remove(self._output)
            if self._replies in ready:
                if not (chunk := os.read(self._replies, _CHUNK)):
                    raise self._death()
                line += chunk
                if len(line) > _MOST_REPLY_BYTES:
                    raise ProcessDied(f"its message is longer than {_MOST_REPLY_BYTES // 10**6} MB")
            elif self._child.poll() is not None:
                raise self._death()
            elif left <= 0:
                raise TimeoutError
        self._signal(signal.SIGSTOP)
        with suppress(ValueError, RecursionError):
            if isinstance(reply := json.loads(line), dict) and "status" in reply:
                return reply
        raise ProcessDied(f"the benchmark wrote to the conductor's pipe: {bytes(line[:80])!r}")

    def pin(self, cores: Sequence[int]) -> None:
        """Confine each thread that exists now, and so those that they start."""
        if sys.platform == "linux":
            with suppress(FileNotFoundError):
                for thread in Path(f"/proc/{self._child.pid}/task").iterdir():
                    with suppress(ProcessLookupError):
                        os.sched_setaffinity(int(thread.name), cores)

    def take_output(self) -> str:
        """What it has printed since the last time, less the middle if that was much."""
        for _ in range(4):  # a pipe holds less, and an escaped child could write for ever
            if not (select.select([self._output], [], [], 0)[0] and self._read_output()):
                break
        cut = self._printed - len(self._head) - len(self._tail)
        text = self._head + (f"\n[{cut:,} bytes left out]\n" if cut else "").encode() + self._tail
        self._head, self._tail, self._printed = b"", b"", 0
        return text.decode(errors="replace")

    def close(self) -> None:
        """End it, with all that it started."""
        self._signal(signal.SIGKILL)
        self._child.wait()
        self._free()

    def _free(self) -> None:
        for descriptor in (self._requests, self._replies, self._output):
            os.close(descriptor)
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _read_output(self) -> bool:
        chunk = os.read(self._output, _CHUNK)
        room = _LOG_BYTES // 2 - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-_LOG_BYTES // 2 :]
        self._printed += len(chunk)
        return bool(chunk)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):  # the second is macOS's word for it
            os.killpg(self._child.pid, number)

    def _death(self) -> ProcessDied:
        try:
            code = self._child.wait(5)
        except subprocess.TimeoutExpired:
            return ProcessDied("the process closed its pipe to the conductor")
        if code >= 0:
            return ProcessDied(f"the process exited with status {code}")
        return ProcessDied(f"the process was {killed_by(-code)}")
