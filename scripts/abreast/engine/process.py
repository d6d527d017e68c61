"""A worker's operating-system process: its pipes, its cores, its output and its end."""

import json
import os
import select
import signal
import subprocess
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from abreast.engine.layout import Layout
from abreast.system.files import scratch_folder
from abreast.system.processes import die_with_parent, killed_by
from abreast.worker.restoring import remove

_CHUNK = 1 << 16
_LOG_BYTES = 16_000  # of what one case prints in one process, half from its start and end each
_MOST_REPLY_BYTES = 10_000_000


class ProcessDied(Exception):
    pass


class Process:
    """It is stopped between a reply and the next request, so that it cannot disturb another."""

    def __init__(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        cwd: Path,
        layout: Layout,
        confine: Callable[[Path], None] | None = None,
    ) -> None:
        """`confine` is called in the new process, with a scratch folder that lasts as long."""

        def prepare() -> None:
            if confine:
                confine(Path(self._scratch))
            die_with_parent(signal.SIGKILL)  # a stopped one would never see its pipe close
            layout.apply()

        self._scratch = tempfile.mkdtemp(dir=scratch_folder())
        self.inbox = f"{self._scratch}/inbox"  # where it waits for its turn
        os.mkfifo(self.inbox)
        os.mkdir(own := f"{self._scratch}/tmp")  # noqa: PTH102
        self._inbox = os.open(self.inbox, os.O_RDWR | os.O_NONBLOCK)
        self._line = bytearray()
        their_requests, self._requests = os.pipe()
        self._replies, their_replies = os.pipe()
        self._output, their_output = os.pipe()
        self.sources = [self._replies, self._output]  # to wait on
        self._head = self._tail = b""
        self._printed = 0
        try:
            self._child = subprocess.Popen(
                [*command, str(their_requests), str(their_replies)],
                env={"TMPDIR": own, **layout.variables, **variables},
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=their_output,
                stderr=their_output,
                pass_fds=(their_requests, their_replies),
                process_group=0,
                preexec_fn=prepare,
            )
        except OSError:
            self._free()
            raise
        except subprocess.SubprocessError:
            self._free()
            raise OSError(
                "this machine cannot protect the large data that the set's tree links to, though "
                "the one that made the tree can. Name that data with --share."
            ) from None
        finally:
            for descriptor in (their_requests, their_replies, their_output):
                os.close(descriptor)
        # When memory runs out it is to cost one case, and not the job or the user's other work.
        with suppress(OSError):
            Path(f"/proc/{self._child.pid}/oom_score_adj").write_text("1000")

    def send(self, request: Mapping[str, Any]) -> None:
        self.resume()
        with suppress(BrokenPipeError):  # `receive` says what became of it
            os.write(self._requests, json.dumps(request).encode() + b"\n")

    def poll(self, ready: Collection[int]) -> dict[str, Any] | None:
        """Read from those of `sources` that are `ready`, and return the reply once it is whole."""
        if self._output in ready and not self._read_output():
            self.sources.remove(self._output)
        if self._replies not in ready:
            if self._child.poll() is not None and not select.select([self._replies], [], [], 0)[0]:
                raise self._death()
            return None
        if not (chunk := os.read(self._replies, _CHUNK)):
            raise self._death()
        self._line += chunk
        if len(self._line) > _MOST_REPLY_BYTES:
            raise ProcessDied(f"its message is longer than {_MOST_REPLY_BYTES // 10**6} MB")
        if not self._line.endswith(b"\n"):
            return None
        line, self._line = self._line, bytearray()
        with suppress(ValueError, RecursionError):
            if isinstance(reply := json.loads(line), dict) and "status" in reply:
                return reply
        raise ProcessDied(
            f"the benchmark wrote to a pipe that belongs to Abreast: {bytes(line[:80])!r}"
        )

    def pause(self) -> None:
        self._signal(signal.SIGSTOP)

    def resume(self) -> None:
        self._signal(signal.SIGCONT)

    def post(self, token: bytes) -> None:
        """Leave only this in its inbox."""
        with suppress(BlockingIOError):
            os.read(self._inbox, _CHUNK)
        os.write(self._inbox, token)

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def has_helpers(self) -> bool:
        """Whether it may have threads or children, which could work while it waits."""
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children")
        with suppress(OSError):
            return len(self._threads()) > 1 or bool(children.read_bytes())
        return True

    def pin(self, cores: Sequence[int], of_others: Sequence[int] = ()) -> None:
        """Confine each thread that exists now, and so those that they start.

        With `of_others`, only the main thread gets the `cores`.
        """
        with suppress(FileNotFoundError):
            for thread in self._threads():
                own = cores if int(thread) == self.pid else of_others or cores
                with suppress(ProcessLookupError):
                    os.sched_setaffinity(int(thread), own)

    def _threads(self) -> list[str]:
        return os.listdir(f"/proc/{self.pid}/task")  # noqa: PTH208  (a Path would triple the time)

    def take_output(self) -> str:
        """Return what it has printed since the last time, less the middle if that was much."""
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
        for descriptor in (self._requests, self._replies, self._output, self._inbox):
            os.close(descriptor)
        with suppress(OSError):  # a child that got away may still write there
            remove(self._scratch)

    def _read_output(self) -> bool:
        chunk = os.read(self._output, _CHUNK)
        room = _LOG_BYTES // 2 - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-_LOG_BYTES // 2 :]
        self._printed += len(chunk)
        return bool(chunk)

    def _signal(self, number: int) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._child.pid, number)

    def _death(self) -> ProcessDied:
        try:
            code = self._child.wait(5)
        except subprocess.TimeoutExpired:
            return ProcessDied("the process closed the pipe on which it answers Abreast")
        if code >= 0:
            return ProcessDied(f"the process exited with status {code}")
        return ProcessDied(f"the process was {killed_by(-code)}")
