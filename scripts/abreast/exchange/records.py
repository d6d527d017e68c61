"""What an importer makes of a file, and the checks that all importers share."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime

from abreast.model.enums import Clock
from abreast.model.locks import Lock
from abreast.model.suites import Case, Plot
from abreast.system.errors import UsageError
from abreast.system.machine import Machine

_LONGEST_NAME = 500
_LONGEST_TIME = 1e9  # seconds


@dataclass(frozen=True)
class Timing:
    set: str
    suite: str
    case: Case
    device: str
    seconds: float | None  # per call; None where the tool recorded no time
    clock: Clock = Clock.WALL
    loops: int = 1
    first_call: bool = False
    peak_bytes: int | None = None
    allocations: int | None = None


@dataclass(frozen=True)
class Contents:
    tool: str
    timings: list[Timing]
    locks: list[Lock]  # one for each set, the baseline's first
    plot: Plot
    statistic: str = "median"
    fresh_processes: bool = False  # whether each timing is a round of its own
    threads: int = 0  # if they were recorded
    machine: Machine | None = None
    started_at: datetime | None = None


@contextmanager
def reading(place: str) -> Iterator[None]:
    """Says where in a file it was that something is missing or of the wrong kind."""
    try:
        yield
    except KeyError as error:
        raise UsageError(f'{place}: "{error.args[0]}" is missing') from None
    except (TypeError, AttributeError, IndexError, ValueError, OverflowError) as error:
        raise UsageError(
            f"{place}: it is not in the form that the tool writes ({error!s:.200})"
        ) from None
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None


def name_of(what: str, value: object) -> str:
    text = value.strip() if isinstance(value, str) else ""
    if not 0 < len(text) <= _LONGEST_NAME or re.search(r"[\x00-\x1f\ud800-\udfff]", text):
        raise UsageError(f"{what} is {value!r:.80}, but should be short text on one line")
    return text


def time_of(value: object) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not 0 <= number <= _LONGEST_TIME:
        raise UsageError(f"the time is {value!r:.80}, but should be a number of seconds from 0 up")
    return number


def number_or_text(text: str) -> int | float | str:
    """Read a parameter. `1000`, `1000.0` and a spreadsheet's `1.00E+03` are one."""
    if not re.fullmatch(r"-?\d{1,18}(\.\d+)?([eE][-+]?\d{1,2})?", text, re.ASCII):
        return text
    return int(float(text)) if float(text).is_integer() else float(text)
