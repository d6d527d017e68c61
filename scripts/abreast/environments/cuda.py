"""Chooses the version of CUDA that the solver is to assume."""

from functools import cache

from abreast.system import nvml
from abreast.system.machine import present_devices

_ASSUMED = ("12.9", "13.0")  # the older first, since its builds run on more drivers
# CUDA 13 has dropped the cards below this compute capability, such as a V100 or a GTX 1080 Ti.
_LEAST_FOR_13, _LAST_OF_12 = (7, 5), (12, 9)


@cache
def drivers_cuda() -> str | None:
    """Return the newest that this machine's driver and cards can run, if it has any.

    Left to itself, mamba would take the version of an installed toolkit, which may be newer.
    """
    if not (version := nvml.cuda_version()):
        return None
    if any((nvml.capability(card) or _LEAST_FOR_13) < _LEAST_FOR_13 for card in nvml.cards()):
        version = min(version, _LAST_OF_12)
    return "{}.{}".format(*version)


@cache
def assumed_cuda() -> tuple[str | None, ...]:
    """Return the versions to try: this machine's, or several if it has no GPU, as a login node."""
    return (drivers_cuda(),) if "cuda" in present_devices() else _ASSUMED
