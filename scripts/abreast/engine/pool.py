"""The workers of one round: one for each set, replaced when a case has cost it its life."""

import time
from collections.abc import Callable, Sequence
from typing import Self

from abreast.engine.worker import Worker
from abreast.model.findings import CaseError
from abreast.system.stopwatch import spent_on


class WorkerPool:
    def __init__(self, spawn: Callable[[str], Worker]) -> None:
        self._spawn = spawn
        self._workers: dict[str, Worker] = {}
        self._cannot_start: dict[str, CaseError] = {}
        self.start_seconds = 0.0  # that the last workers took

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __bool__(self) -> bool:
        """Whether any worker is alive."""
        return bool(self._workers)

    @spent_on("starting workers")
    def workers(self, sets: Sequence[str]) -> list[Worker]:
        starting, began = [], time.monotonic()
        for name in sets:
            if name not in self._workers and name not in self._cannot_start:
                try:
                    self._workers[name] = self._spawn(name)
                    starting.append(name)
                except CaseError as error:
                    self._cannot_start[name] = error
        for name in starting:
            try:
                self._workers[name].await_start()
            except CaseError as error:
                self._cannot_start[name] = error
                self._workers.pop(name).close()
        if starting:
            self.start_seconds = time.monotonic() - began
        for name in sets:
            if name in self._cannot_start:
                self._cannot_start[name].at_start = True
                raise self._cannot_start[name]
        return [self._workers[name] for name in sets]

    @spent_on("ending workers")
    def close(self) -> None:
        """End all workers. After a failure none is trusted: its device or heap may be broken."""
        while self._workers:
            self._workers.popitem()[1].close()
