"""Keeps what a set's compilers have built from round to round, but not what they have tuned.

Autotuning picks a kernel by timing a few, so its choice is part of a process's luck. If one choice
served all rounds, they would agree too well, and the interval would be too narrow.
"""

from pathlib import Path

_INDUCTOR, _JAX = "TORCHINDUCTOR_CACHE_DIR", "JAX_COMPILATION_CACHE_DIR"
_VARIABLES = (_INDUCTOR, "TRITON_CACHE_DIR", "NUMBA_CACHE_DIR", _JAX)


def open_caches(folder: Path, device: str) -> dict[str, str]:
    """Get a set's caches ready for a new worker, and return the variables that lead to them."""
    caches = {name: folder / name.lower() for name in _VARIABLES}
    if device != "cpu":
        del caches[_JAX]  # whose executables hold the choices
        for choice in caches[_INDUCTOR].rglob("*.best_config"):
            choice.unlink(missing_ok=True)
    return {name: str(path) for name, path in caches.items()}
