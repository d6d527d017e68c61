"""Undoes what a case has done to the process, so that no later case depends on it."""

from __future__ import annotations

import decimal
import gc
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

Switch = tuple[Callable[[], Any], Callable[[Any], Any]]  # how to read a setting, and how to set it
_NUMPY_ERRORS = {"divide": "warn", "over": "warn", "under": "ignore", "invalid": "warn"}


class State:
    def __init__(self, of_runtime: Sequence[Switch]) -> None:
        self._switches = [*_switches(), *_floating_point(), *of_runtime]
        self.keep()

    def keep(self) -> None:
        """Take the present settings as those with which each case is to start."""
        self._kept = []
        for read, write in self._switches:
            with suppress(Exception):  # this release of the library has no such setting
                self._kept.append((read, write, read()))

    def restore(self) -> None:
        for read, write, value in self._kept:
            with suppress(Exception):  # torch refuses to read a switch that another contradicts
                if read() == value:
                    continue
            with suppress(Exception):
                write(value)


def attribute(owner: Callable[[], Any], name: str) -> Switch:
    return lambda: getattr(owner(), name), lambda value: setattr(owner(), name, value)


def _switches() -> Iterator[Switch]:
    yield _folder, os.chdir
    yield os.environ.copy, _set_variables
    yield gc.isenabled, lambda on: gc.enable() if on else gc.disable()
    yield gc.get_threshold, lambda counts: gc.set_threshold(*counts)
    yield sys.getrecursionlimit, sys.setrecursionlimit
    yield sys.getswitchinterval, sys.setswitchinterval
    yield from (attribute(decimal.getcontext, name) for name in ("prec", "rounding"))
    yield _numpy_errors, lambda errors: sys.modules["numpy"].seterr(**errors)


def _folder() -> str | None:
    with suppress(FileNotFoundError):
        return os.getcwd()  # noqa: PTH109
    return None


def _set_variables(variables: dict[str, str]) -> None:
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)


def _numpy_errors() -> Any:
    return sys.modules["numpy"].geterr() if "numpy" in sys.modules else _NUMPY_ERRORS


def _floating_point() -> Iterator[Switch]:
    """Yield the switch for the rounding mode and the flushing of denormals, if C offers one."""
    with suppress(ImportError, AttributeError):
        import ctypes

        get, put = (getattr(ctypes.CDLL(None), name) for name in ("fegetenv", "fesetenv"))

        def read() -> bytes:
            get(mode := ctypes.create_string_buffer(64))
            return mode.raw

        yield read, put
