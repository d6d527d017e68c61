"""Maps which tests run which functions, in one traced pass, and keeps that for the next edit."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from abreast.choice.change import Change
from abreast.choice.trials import Trial, Trier
from abreast.model.suites import Case
from abreast.suites.code import file_hash
from abreast.suites.discovery import is_in
from abreast.system.errors import Damaged
from abreast.system.files import digest, load, to_json, write_text

_FIRST_SECONDS, _LATER_SECONDS, _SECONDS_A_MODULE = 100, 15, 15
_MODULES_A_PROCESS = 24
_CASES_A_TEST = 12  # of one that has parameters
_SUFFIX, _KEPT_SECONDS = ".abreast-tests", 30 * 86_400


@dataclass(frozen=True)
class Traced:
    """One module of tests."""

    text: str  # a hash of its own
    code: str  # and of the project's, when it was traced
    trials: list[Trial]
    error: str = ""  # if it could not be collected
    missed: int = 0  # the tests that there was no time for


def map_tests(
    modules: Mapping[str, Path],
    change: Change,
    trier: Callable[[Sequence[str]], Trier],
    file: Path,
    workers: int,
) -> dict[str, Traced]:
    """Return what is known of each module, after tracing those that are due while there is time."""
    known: dict[str, Traced] = {}
    file, code = file.with_suffix(_SUFFIX), digest(change.paths)
    with suppress(OSError, Damaged):
        known = load(file, dict[str, Traced])
    texts = {name: file_hash(path) if path.is_file() else "" for name, path in modules.items()}
    known = {n: each for n, each in known.items() if each.text == texts.get(n) and not each.error}
    deadline = time.monotonic() + (_LATER_SECONDS if known else _FIRST_SECONDS)
    due, size = _due(modules, known, change, code), workers * _MODULES_A_PROCESS
    # Dealt out in turn, so that the likeliest modules come first in every process.
    batches = [
        due[n : n + size][w::workers] for n in range(0, len(due), size) for w in range(workers)
    ]

    def trace(names: Sequence[str]) -> None:
        if time.monotonic() > deadline:
            return
        with trier(names) as own:
            cases, broken = own.listed()
            for name in names:
                if (seconds := min(_SECONDS_A_MODULE, deadline - time.monotonic())) > 0:
                    tests = _few_of_each([c for c in cases if is_in(c.benchmark, name)])
                    trials = own.traced(tests, seconds) if tests else []
                    error = next((e for place, e in broken.items() if is_in(name, place)), "")
                    known[name] = Traced(texts[name], code, trials, error, len(tests) - len(trials))

    with ThreadPoolExecutor(workers) as threads:
        list(threads.map(trace, filter(None, batches)))  # whose first error ends the rest
    if due:
        _keep(file, known)
    return dict(sorted(known.items()))


def _due(
    modules: Mapping[str, Path], known: Mapping[str, Traced], change: Change, code: str
) -> list[str]:
    """List the modules to trace, first those whose names and text point at the change.

    One that was traced on other code is due again if it could run a function that is not mapped.
    """
    reached = {n: {key for t in each.trials for key in t.shares} for n, each in known.items()}
    unmapped = set(change.functions).difference(*reached.values())
    paths = {key.partition(":")[0] for key in (*change.functions, *change.modules)}
    words = {w.encode() for key in change.functions for w in key.partition(":")[2].split(".")}

    @cache
    def likeness(name: str) -> int:
        text = modules[name].read_bytes() if modules[name].is_file() else b""
        own = reached.get(name, set())
        named = any(Path(path).stem.strip("_") in modules[name].stem for path in paths)
        runs = not own.isdisjoint(change.functions)
        near = any(key.partition(":")[0] in paths for key in own)
        return 4 * named + 2 * runs + near + min(4, sum(word in text for word in words))

    stale = (name for name, each in known.items() if unmapped and each.code != code)
    due = [*(name for name in modules if name not in known), *filter(likeness, stale)]
    return sorted(due, key=lambda name: (-likeness(name), digest(name)))


def _few_of_each(cases: Sequence[Case]) -> list[Case]:
    groups = (list(own) for _, own in groupby(cases, attrgetter("benchmark")))
    return [case for own in groups for case in own[:: -(-len(own) // _CASES_A_TEST)]]


def _keep(file: Path, known: Mapping[str, Traced]) -> None:
    with suppress(OSError):  # someone else's cache can still be read
        for old in file.parent.glob(f"*{_SUFFIX}"):
            if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                old.unlink()
        write_text(file, to_json(known, indent=None))
