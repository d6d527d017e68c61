"""The statistics of one case's samples in one set."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_TRIM = 0.2  # from each end


def statistics(seconds: ArrayLike) -> dict[str, Any]:
    """Return the summary's columns from `n` to `q3`."""
    ordered = np.sort(seconds)
    cut = int(_TRIM * len(ordered))
    places = np.arange(len(ordered))  # np.quantile gives the same, in ten times the time
    q1, median, q3 = np.interp(
        [part * places[-1] for part in (0.25, 0.5, 0.75)], places, ordered
    ).tolist()
    trimmed = float(ordered[cut : len(ordered) - cut].mean())
    least = float(ordered[0])
    return {
        "n": len(ordered),
        "median": median,
        "trimmed_mean": trimmed,
        "min": least,
        "q1": q1,
        "q3": q3,
    }
