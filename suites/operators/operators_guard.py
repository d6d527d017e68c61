"""Tries calls in a child process, so that one which crashes or hangs costs only itself."""

from __future__ import annotations

import json
import os
import signal
import traceback
from collections.abc import Callable, Sequence
from typing import Any

_SECONDS_A_CALL = 20


class Guard:
    def __init__(self) -> None:
        self._fatal: set[str] = set()  # the calls that have ended a child

    def map(self, function: Callable[[str], Any], items: Sequence[str]) -> list[Any]:
        """Return the function's result for each item. It asks `allows` before each risky call."""
        results: list[Any] = []
        while len(results) < len(items):
            reading, self._writing = os.pipe()
            if not (child := os.fork()):
                self._serve(function, items[len(results) :])
            os.close(self._writing)
            with os.fdopen(reading) as lines:
                said = list(map(json.loads, lines))
            status = os.waitpid(child, 0)[1]
            results += [each["result"] for each in said if "result" in each]
            if not status:
                continue
            if not (os.WIFSIGNALED(status) and said and "call" in said[-1]):
                raise RuntimeError(f"{items[len(results)]} could not be tried. The log says why.")
            self._fatal.add(call := said[-1]["call"])
            print(f"{call} has no case in this set: {signal.strsignal(os.WTERMSIG(status))}")
        return results

    def allows(self, call: str) -> bool:
        """Say whether the call of that name may be tried, and if so take it to begin now."""
        if is_allowed := call not in self._fatal:
            signal.alarm(_SECONDS_A_CALL)
            self._say(call=call)
        return is_allowed

    def _serve(self, function: Callable[[str], Any], items: Sequence[str]) -> None:
        try:
            for item in items:
                self._say(result=function(item))
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)

    def _say(self, **message: Any) -> None:
        os.write(self._writing, f"{json.dumps(message)}\n".encode())
