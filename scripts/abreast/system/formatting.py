"""Numbers as text, with only the digits that the data supports."""

import math

_UNITS = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))


def durations(*seconds: float) -> str:
    """One time or two, as `1.09 → 1.21 ms`, in the unit that suits the shortest."""
    shortest = float(f"{min(seconds):.3g}")
    scale, unit = next((each for each in _UNITS if shortest >= each[0]), _UNITS[-1])
    return " → ".join(_three_digits(each / scale) for each in seconds) + f" {unit}"


def change(ratio: float, low: float | None, high: float | None) -> str:
    """As `+11% [+9, +13]`. A small change has a decimal, to show its side of the threshold."""
    digits = 1 if abs(ratio - 1) < 0.0495 else 0

    def percent(value: float) -> str:
        return f"{(value - 1) * 100:+z.{digits}f}"

    interval = "" if low is None or high is None else f" [{percent(low)}, {percent(high)}]"
    return f"{percent(ratio)}%{interval}"


def factor(ratio: float) -> str | None:
    """-84% is hard to read as six times faster."""
    times = max(ratio, 1 / ratio)
    return f"{times:.1f}× {'slower' if ratio > 1 else 'faster'}" if times >= 1.95 else None


def size(number: int) -> str:
    scale, unit = next(
        each for each in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (0, "B")) if number >= each[0]
    )
    return f"{_three_digits(number / scale) if scale else number} {unit}"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _three_digits(value: float) -> str:
    rounded = float(f"{value:.3g}")
    decimals = 2 - math.floor(math.log10(rounded)) if rounded > 0 else 0
    return f"{rounded:.{max(0, decimals)}f}"


def rough_time(seconds: float) -> str:
    """Word a forecast, as `40 s` or `3 min`."""
    step = 1 if seconds < 5 else 5
    return f"{step * math.ceil(seconds / step)} s" if seconds < 90 else f"{round(seconds / 60)} min"
