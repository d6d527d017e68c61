"""Profiles a case across its threads and child processes, from the notes of sampler.py."""

from __future__ import annotations

import linecache
import sys
import threading
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from . import sampler
from .children import start_in_children
from .runtimes.python import Calls

APART = ("another thread", "a child process")
_STEP, _MOST_STEPS = 0.0005, 4000  # between the instants whose time is given to someone
_SETTLING = 0.01  # until every process that is there already has taken a sample


class Frame(NamedTuple):
    name: str
    kind: str = "function"
    file: str = ""
    line: int = 0
    path: str = ""
    standard: bool = True


Held = Counter[tuple[Frame, ...]]  # bytes by stack


def frame_at(path: str, line: int) -> Frame:
    """Return the frame of a line, which is named by its text and so stays when it moves."""
    text = linecache.getline(path, line).strip()[:120] or f"line {line}"
    return Frame(text, "function", sampler.place_of(path), line, path, sampler.is_standard(path))


class Thread(NamedTuple):
    """One thread in one sample."""

    name: tuple[str, str]  # of its process's file, and its own id
    rate: float  # at which it used a core
    reason_to_wait: int
    stack: tuple[Frame, ...]


class Sample(NamedTuple):
    end: float
    start: float
    threads: list[Thread]


class Family:
    """This process, and each Python process that it starts from now on."""

    def __init__(self) -> None:
        self._folder = start_in_children(sampler)
        sampler.follow_forks(str(self._folder))

    def profile(self, calls: Calls, loops: int, *, launched: bool) -> dict[str, Any]:
        """Give each instant of the calls to those whose doing it is, so that none counts twice."""
        times: list[float] = []
        (switch := self._folder / "on").touch()
        own = sampler.Sampler(str(self._folder))
        try:
            time.sleep(_SETTLING)
            calls(loops, *[lambda: times.append(sampler.CLOCK())] * 2)
            time.sleep(_SETTLING / 4)
        finally:
            switch.unlink()
            own.stop()
        seen = set[Frame]()
        files = {file.name: _samples(file, seen) for file in self._folder.iterdir()}
        main = (Path(own.file).name, str(threading.get_ident()))
        if launched:  # then this process only waits, and watches the others' memory
            files.pop(main[0], None)
        earlier = {
            t.name for own_ in files.values() for s in own_ if s.end < times[0] for t in s.threads
        }
        seconds = sum(times[1::2]) - sum(times[::2])
        step, found = max(_STEP, seconds / _MOST_STEPS), Counter[tuple[Frame, ...]]()
        for instant in _instants(times, step):
            threads = [thread for samples in files.values() for thread in _at(samples, instant)]
            for thread, share in _responsible(threads, main, earlier):
                found[_rooted(thread, main, launched)] += share * step / loops  # type: ignore[assignment]
            if not threads:
                found[(Frame("outside Python"),)] += step / loops  # type: ignore[assignment]
        return as_profile(seconds / loops, found, (f for f in seen if f.kind == "import"))


def as_profile(
    amount: float, stacks: dict[tuple[Frame, ...], Any], others: Iterable[Frame] = ()
) -> dict[str, Any]:
    """Return the reply to `profile`, from the amount of each stack in one call."""
    places = {frame: n for n, frame in enumerate(dict.fromkeys(chain(*stacks, others)))}
    return {
        "amount": amount,
        "folders": list(map(str, sys.path)),
        "functions": [frame._asdict() for frame in places],
        "stacks": [([places[f] for f in stack], own) for stack, own in stacks.items()],
    }


def _samples(file: Path, seen: set[Frame]) -> list[Sample]:
    """Take the samples out of a process's file, and note its frames, which stay in it."""
    frames, samples, kept = {}, [], []
    for line in file.read_text(encoding="utf-8").split("\n")[:-1]:
        kind, *fields = line.split("\t")
        if kind == "frame":
            number, kind, name, place, row, path, standard = fields
            frames[number] = Frame(name, kind, place, int(row), path, standard == "1")
            kept.append(f"{line}\n")
            continue
        start, end, threads = float(fields[0]), float(fields[1]), []
        for thread, seconds, waits, stack in zip(*[iter(fields[2:])] * 4):
            known = tuple(frames[each] for each in reversed(stack.split()) if each in frames)
            rate = min(1, max(0, float(seconds)) / (end - start))
            threads.append(Thread((file.name, thread), rate, int(waits), known))
        samples.append(Sample(end, start, threads))
    seen.update(frames.values())
    if Path("/proc", file.name.partition("-")[0]).exists():
        file.write_text("".join(kept), encoding="utf-8")
    else:
        file.unlink()
    return samples


def _instants(times: Sequence[float], step: float) -> Iterator[float]:
    """Yield instants at even steps of the time that lies between each start and its stop."""
    ahead = step / 2
    for start, stop in zip(times[::2], times[1::2]):
        while start + ahead < stop:
            yield start + ahead
            ahead += step
        ahead -= stop - start


def _at(samples: Sequence[Sample], instant: float) -> list[Thread]:
    place = bisect_left(samples, (instant,))
    return samples[place].threads if place < len(samples) and samples[place].start < instant else []


def _responsible(
    threads: Sequence[Thread], main: tuple[str, str], earlier: set[tuple[str, str]]
) -> list[tuple[Thread, float]]:
    """Share an instant among the threads that work, or else among those that the others wait for.

    That is likeliest one that waits for a reason of its own, and that the case has started.
    """
    if (busy := sum(each.rate for each in threads)) > sampler.BUSY:
        return [(each, each.rate / busy) for each in threads if each.rate]

    def rank(thread: Thread) -> tuple[int, ...]:
        is_started = bool(thread.reason_to_wait) and thread.name not in earlier
        return thread.reason_to_wait, is_started, thread.name == main

    best = max(map(rank, threads), default=())
    waiting = [each for each in threads if rank(each) == best]
    return [(t._replace(stack=(*t.stack, Frame("waiting"))), 1 / len(waiting)) for t in waiting]


def _rooted(thread: Thread, main: tuple[str, str], launched: bool) -> tuple[Frame, ...]:
    """Return a thread's stack below a frame that says where it runs, with one frame an import."""
    stack = tuple(
        frame
        for above, frame in zip((Frame(""), *thread.stack), thread.stack)
        if frame.name != "<module>" or not (above.kind == "import" or frame.file == "<string>")
    )
    if thread.name == main or launched:
        return stack or (Frame("the interpreter"),)
    return Frame(APART[thread.name[0] != main[0]]), *stack
