"""Ties a process to its parent, and says how one ended. It imports little, as every job does."""

import ctypes
import signal

# All processes of a run inherit one value of this, by which its leftovers are known.
FAMILY_VARIABLE = "ABREAST_FAMILY"
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_prctl = ctypes.CDLL(None).prctl


def die_with_parent(number: int) -> None:
    """Have that signal sent to this process when its parent ends."""
    _prctl(_PR_SET_PDEATHSIG, int(number))


def adopt_orphans() -> None:
    """So that no descendant stops being one, whatever it does to get away."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def killed_by(number: int) -> str:
    hint = ", as when memory runs out" if number == signal.SIGKILL else ""
    name = next((each.name for each in signal.Signals if each == number), f"signal {number}")
    return f"killed by {name} ({signal.strsignal(number)}){hint}"
