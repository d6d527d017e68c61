"""Numbers as text, with only the digits that the data supports."""

import math
from collections.abc import Sequence

_UNITS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
_LARGE = 1.95  # -84% is hard to read as six times faster


def durations(*seconds: float) -> str:
    """Word one time or two, as `1.09 → 1.21 ms`. Two that are far apart get a unit each."""
    if max(seconds) >= 100 * min(seconds) > 0:
        return " → ".join(map(durations, seconds))
    shortest = float(f"{min(filter(None, seconds), default=0):.3g}")
    scale, unit = next((each for each in _UNITS if shortest >= each[0]), _UNITS[-1])
    return " → ".join(_digits(each / scale, 3) for each in seconds) + f" {unit}"


def change(
    ratio: float,
    low: float | None = None,
    high: float | None = None,
    words: tuple[str, str] = ("slower", "faster"),
) -> str:
    """Word a ratio of times as `+11% [+9, +13]`, and from twofold on as `6.3× faster [6.1, 6.4]`.

    A small, sure change has a decimal, to show its side of the threshold. dom.js has the same rule.
    """
    bounds = [] if low is None or high is None else [low, high]
    if max(ratio, 1 / ratio) >= _LARGE:
        size, *ends = (each if ratio > 1 else 1 / each for each in (ratio, *bounds))
        said = f"{_digits(size, 2, ',')}× {words[0] if ratio > 1 else words[1]}"
        shown = [_digits(each, 2) for each in sorted(ends)]
    else:
        decimals = int(abs(ratio - 1) < 0.0495 and (high or 0) - (low or 0) < 0.2)
        size_text, *shown = (f"{(each - 1) * 100:+z.{decimals}f}" for each in (ratio, *bounds))
        said = f"{size_text}%"
    return f"{said} [{', '.join(shown)}]" if shown else said


def size(number: int) -> str:
    scale, unit = next(
        each for each in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (0, "B")) if number >= each[0]
    )
    return f"{_digits(number / scale, 3) if scale else number} {unit}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Sequence[str], most: int) -> str:
    """Word the first few, as `a, b and 3 more`."""
    more = f" and {len(items) - most:,} more" if items[most:] else ""
    return ", ".join(items[:most]) + more


def _digits(value: float, digits: int, grouping: str = "") -> str:
    rounded = float(f"{value:.{digits}g}")
    decimals = digits - 1 - math.floor(math.log10(rounded)) if rounded > 0 else 0
    return f"{rounded:{grouping}.{max(0, decimals)}f}"


def rough_time(seconds: float) -> str:
    """Word a forecast, as `40 s` or `3 min`."""
    step = 1 if seconds < 5 else 5
    return f"{step * math.ceil(seconds / step)} s" if seconds < 90 else f"{round(seconds / 60)} min"
