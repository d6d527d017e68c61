"""Notes what each thread of a Python process is doing, about every millisecond.

Child processes run this text too, so it imports only what Python has loaded itself. sampling.py
reads what it writes, which is one file for each process, with a tab between a line's fields:

    frame   NUMBER KIND NAME FILE LINE PATH IS_STANDARD
    sample  FROM TO, and for each thread: ID CPU_SECONDS REASON_TO_WAIT FRAME_NUMBERS
"""
# ruff: noqa: PTH120

import _thread
import os
import sys
import time

_PAUSE, _PAUSE_WHILE_OFF, _SWITCH_SECONDS = 0.0005, 0.004, 0.0001
BUSY = 0.2  # of a core, from which an instant counts as work
_STANDARD = os.path.dirname(os.__file__)
_WORKER = os.path.dirname(__file__)
CLOCK, _SLEEP = time.monotonic, time.sleep


def is_standard(path: str) -> bool:
    return path.startswith((_STANDARD, "<frozen")) and "-packages" not in path[len(_STANDARD) :]


def place_of(path: str) -> str:
    """Return a file's path below the innermost folder on sys.path, which is alike on both sides."""
    folders = (os.path.join(each or os.getcwd(), "") for each in map(str, sys.path))  # noqa: PTH118, PTH109
    inner = (path[len(folder) :] for folder in folders if path.startswith(folder))
    return min(inner, key=len, default=os.path.basename(path))  # noqa: PTH119


class Sampler:
    """Samples in a thread of its own, whenever the folder holds a file `on`."""

    def __init__(self, folder: str) -> None:
        self._folder, self._numbers, self._lines = folder, dict[object, str](), list[str]()
        self.file = f"{folder}/{os.getpid()}-{CLOCK()}"
        self._is_wanted, self._running = True, _thread.allocate_lock()
        self._modules, self._queued = 0, dict[int, float]()
        self._running.acquire()
        _thread.start_new_thread(self._run, ())

    def stop(self) -> None:
        self._is_wanted = False
        self._running.acquire()

    def _run(self) -> None:
        try:
            while self._is_wanted:
                if os.access(f"{self._folder}/on", os.F_OK):
                    self._sample_while_on()
                _SLEEP(_PAUSE_WHILE_OFF)
        except OSError:  # the folder has gone, or the program has closed all files
            pass
        finally:
            self._running.release()

    def _sample_while_on(self) -> None:
        usual, last, worked = sys.getswitchinterval(), CLOCK(), dict[int, float]()
        sys.setswitchinterval(_SWITCH_SECONDS)  # or this thread would wait 5 ms for its turn
        while os.access(f"{self._folder}/on", os.F_OK):
            _SLEEP(_PAUSE)
            now, before, fields = CLOCK(), worked, list[object]()
            frames = sys._current_frames()
            del frames[_thread.get_ident()]
            # At once, while none of them can have ended.
            clocks = {thread: time.pthread_getcpuclockid(thread) for thread in frames}
            worked = {thread: time.clock_gettime(clock) for thread, clock in clocks.items()}
            doing = {thread: (_reason_to_wait(f), self._stack(f)) for thread, f in frames.items()}
            del frames
            for thread, own in doing.items():
                # One that was not there before has just started, unless this is the first look.
                seconds = worked[thread] - before.get(thread, 0 if before else worked[thread])
                if seconds < BUSY * (now - last):
                    seconds += self._kept_from_a_core(clocks[thread])
                fields += [thread, seconds, *own]
            self._note_imports()
            self._lines.append("\t".join(map(str, ("sample", last, now, *fields))))
            self._write()
            last = now
        sys.setswitchinterval(usual)

    def _kept_from_a_core(self, clock: int) -> float:
        """Return a thread's seconds in the run queue since the last look, which are no waiting."""
        try:
            with open(f"/proc/self/task/{~(clock >> 3)}/schedstat", "rb", 0) as file:  # noqa: PTH123
                queued = int(file.read(99).split()[1]) / 1e9
        except OSError:
            return 0
        before, self._queued[clock] = self._queued.get(clock, queued), queued
        return queued - before

    def _note_imports(self) -> None:
        """Note each module, so that one which is imported between two samples is not new later."""
        if len(sys.modules) != self._modules:
            self._modules = len(sys.modules)
            for name in {*sys.modules} - {*self._numbers}:
                self._add(name, "import", name, "", 0)

    def _write(self) -> None:
        """Keep no file open, since the program may close it, and get its number for another."""
        file = os.open(self.file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        os.write(file, "\n".join([*self._lines, ""]).encode(errors="replace"))
        os.close(file)
        self._lines.clear()

    def _stack(self, frame) -> str:  # type: ignore[no-untyped-def]
        """Return the frames' numbers from the innermost on, as far as Abreast's own code."""
        numbers = []
        while frame:
            if (path := (code := frame.f_code).co_filename).startswith(_WORKER):
                if not path.endswith("/steps/ends.py"):  # which stands amid a script's own frames
                    break
            elif code.co_name == "_find_and_load":
                name = frame.f_locals.get("name")
                numbers.append(self._numbers.get(name) or self._add(name, "import", name, "", 0))
            elif not ("<frozen importlib" in path or path.endswith("_abreast_imports.py")):
                name = getattr(code, "co_qualname", code.co_name).replace(".<locals>", "")
                key = path, code.co_firstlineno, name
                numbers.append(self._numbers.get(key) or self._add(key, "function", name, *key[:2]))
            frame = frame.f_back
        return " ".join(numbers)

    def _add(self, key: object, kind: str, name: object, path: str, line: int) -> str:
        number = self._numbers[key] = str(len(self._numbers))
        fields = (
            "frame",
            number,
            kind,
            name,
            path and place_of(path),
            line,
            path,
            int(is_standard(path)),
        )
        self._lines.append("\t".join(" ".join(str(each).split()) for each in fields))
        return number


def _reason_to_wait(frame) -> int:  # type: ignore[no-untyped-def]
    """Say what an idle thread waits for: 0 another, 1 that or the clock, 2 its own call."""
    code = frame.f_code
    if code.co_name == "wait" and code.co_filename.endswith("threading.py"):
        return int(frame.f_locals.get("timeout") is not None)
    return 0 if is_standard(code.co_filename) or code.co_filename.startswith(_WORKER) else 2


def follow_forks(folder: str) -> None:
    os.register_at_fork(after_in_child=lambda: Sampler(folder))


def start_in_child(folder: str) -> None:
    Sampler(folder)
    follow_forks(folder)
