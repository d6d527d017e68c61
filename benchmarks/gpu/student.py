"""Student's quantiles, which are all that the engine takes from SciPy, for a Python without it."""

import math
import sys
from importlib.util import find_spec
from types import ModuleType


def stdtrit(freedom: int, chance: float) -> float:
    """Return the t below which that much lies. Past 200 degrees of freedom it is a little wide."""
    freedom, low, high = min(freedom, 200), -math.pi / 2, math.pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        low, high = (angle, high) if _below(angle, freedom) < chance else (low, angle)
    return math.sqrt(freedom) * math.tan(low)


def _below(angle: float, freedom: int) -> float:
    """Return the distribution at t = √freedom · tan(angle), by its finite series."""
    odd = freedom % 2
    total, term = 0.0, math.cos(angle) ** odd
    for power in range(odd, freedom - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    total *= math.sin(angle)
    return 0.5 + ((angle + total) / math.pi if odd else total / 2)


def stand_in_for_scipy() -> None:
    if not find_spec("scipy"):
        sys.modules["scipy"] = ModuleType("scipy")
        sys.modules["scipy.special"] = sys.modules[__name__]
