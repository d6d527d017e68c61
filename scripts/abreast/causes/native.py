"""Samples the stacks below Python with py-spy, and names the symbols that have grown."""

import math
import re
import subprocess
import sysconfig
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from abreast.causes.difference import Amounts, Difference
from abreast.causes.leads import Lead
from abreast.causes.profiles import Name, Spent, Stack, added
from abreast.engine.worker import Worker
from abreast.model.enums import ProfileKind
from abreast.model.profiles import Entry

PY_SPY = Path(sysconfig.get_path("scripts"), "py-spy")
STRIPPED = "(no symbols)"
_FLAGS = ("--native", "--nolineno", "--format=raw", "--rate=400", "--duration=1")
_MOST_SECONDS, _LEAST_SAMPLES = 50, 30
_CALLER = re.compile(r"_one_call \(.*profiling\.py\)")  # below which a sample is of the timed call
_NATIVE = re.compile(r"\.(so[\d.]*|c|cc|cpp|h|hpp|inl|src|rs|f|f90|S)$")
# The interpreter and the allocator. A Python function says more than these.
_GENERAL = re.compile(r"(lib)?python|libc[.-]|libpthread|ld-linux")
_OPERATOR = re.compile(r"at::_ops::(\w+)::call$")
# A native frame is kept if it is among the innermost ones of this share of a side's samples.
# The others only pass a call on: torch's dispatcher alone has a dozen.
_INNERMOST, _BUSY_SHARE = 2, 0.02
_LEAST_SHARE, _ERRORS, _MOST_LEADS = 0.2, 3.5, 2


class Refused(Exception):
    """No native stacks can be had, for this reason."""


def sample(workers: Sequence[Worker], loops: Sequence[int]) -> list[Counter[Stack]]:
    """Return how often each worker's case was seen in each stack."""
    with (
        tempfile.TemporaryDirectory(prefix="abreast-") as scratch,
        ThreadPoolExecutor(4) as threads,
    ):
        done, files = Path(scratch, "done"), [Path(scratch, str(each.pid)) for each in workers]
        calling = [
            threads.submit(worker.explain, "watched", count, until=done)
            for worker, count in zip(workers, loops, strict=True)
        ]
        try:
            return list(threads.map(_record, workers, files))
        finally:
            done.touch()
            for each in calling:
                each.result()


def _record(worker: Worker, file: Path) -> Counter[Stack]:
    words = [str(PY_SPY), "record", *_FLAGS, f"--pid={worker.pid}", f"--output={file}"]
    try:
        done = subprocess.run(words, capture_output=True, text=True, timeout=_MOST_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Refused(f"py-spy did not run: {type(error).__name__}") from None
    found = Counter[Stack]()
    for line in file.read_text(errors="replace").splitlines() if file.exists() else ():
        frames, _, count = line.rpartition(" ")
        if inside := _CALLER.split(frames)[1:]:
            found[stack_of(inside[-1].split(";")[1:])] += int(count)
    del found[()]
    if found.total() < _LEAST_SAMPLES:
        said = done.stderr.strip().partition("\n")[0][:200] if done.returncode else ""
        raise Refused(said or "too few samples fell into the timed call")
    return found


def stack_of(frames: Sequence[str]) -> Stack:
    """Name py-spy's frames. Recursion is folded, but the innermost frame stays last."""
    names = list(map(_name, frames))
    callers = tuple(dict.fromkeys(names))
    return callers if callers[-1:] == tuple(names[-1:]) else (*callers, names[-1])


def _shortened(samples: Sequence[Counter[Stack]]) -> Iterator[Counter[Stack]]:
    """Drop the same native callers from every stack, so that a chain of calls stays one chain."""
    busy = set[Name]()
    for side in samples:
        inner = added((name, n) for stack, n in side.items() for name in stack[-_INNERMOST:])
        busy |= {name for name, n in inner.items() if n >= _BUSY_SHARE * side.total()}
    for side in samples:
        short = Counter[Stack]()
        for stack, count in side.items():
            callers = (n for n in stack[:-1] if n.kind is not ProfileKind.NATIVE or n in busy)
            short[*callers, stack[-1]] += count
        yield short


def _name(frame: str) -> Name:
    name, _, file = frame.removesuffix(")").rpartition(" (")
    if found := _OPERATOR.match(name):
        return Name(ProfileKind.OPERATOR, "", f"aten::{found[1]}")
    if name and not _NATIVE.search(file) and not _GENERAL.fullmatch(file.rstrip("0123456789.")):
        return Name(ProfileKind.FUNCTION, file, name)
    name = STRIPPED if not name or name.startswith("0x") else name
    return Name(ProfileKind.NATIVE, Path(file).name, name.partition("<")[0][:120] or name[:120])


class Native:
    """Two sides' samples, scaled to the `seconds` of their calls."""

    def __init__(self, samples: Sequence[Counter[Stack]], seconds: Sequence[float]) -> None:
        old, new = (
            Spent(
                whole,
                {stack: whole * count / own.total() for stack, count in own.items()},
                {n: Entry(n.name, kind=n.kind, file=n.file) for stack in own for n in stack},
            )
            for own, whole in zip(_shortened(samples), seconds, strict=True)
        )
        self.found = Difference([(old, new)])
        self._seconds, self._counts = seconds, [each.total() for each in samples]

    def leads(self) -> Iterator[Lead]:
        """Yield the symbols that have grown, if their library has: a build may just rename one."""
        symbols = self.found.by(lambda stack: [n for n in stack[-1:] if _is_telling(n)])
        libraries = self.found.by(lambda stack: [n._replace(name="") for n in stack[-1:]])
        whole, ranked = self.found.whole.growth(""), sorted(symbols.keys, key=symbols.growth)
        gone = [
            n
            for n in ranked[:1]
            if symbols.means(n)[0] > self._seconds[0] / 4 > symbols.means(n)[1]
        ]
        note = "".join(f"in the place of {n.name} ({n.file})" for n in gone)
        for name in ranked[::-1][:_MOST_LEADS]:
            library = name._replace(name="")
            if self._has_grown(symbols, name) and self._has_grown(libraries, library):
                share = min(symbols.growth(name), libraries.growth(library)) / whole
                why = "the library is stripped" if name.name == STRIPPED else note
                yield Lead(name.kind, name.name, name.file, share, why)

    def _has_grown(self, amounts: Amounts[Name], name: Name) -> bool:
        sides = zip(amounts.means(name), self._seconds, self._counts, strict=True)
        error = math.sqrt(sum(own * abs(whole - own) / count for own, whole, count in sides))
        return amounts.growth(name) > max(
            _ERRORS * error, _LEAST_SHARE * self.found.whole.growth("")
        )


def _is_telling(name: Name) -> bool:
    return name.kind is ProfileKind.NATIVE and not _GENERAL.match(name.file)
