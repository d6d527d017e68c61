"""Calls each case of a run once in each set, to find its errors before anything is timed."""

import io
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from functools import partial
from itertools import product

from abreast.engine.card import CardWatch
from abreast.engine.pool import WorkerPool
from abreast.model.enums import Status
from abreast.model.findings import CaseError
from abreast.model.suites import Case
from abreast.store.run import Run
from abreast.workflow.launching import Launcher


def call_each_case(run: Run, tell: Callable[[str], None]) -> Iterator[Status]:
    """Yield how each call went, and tell of each error as it happens."""
    config = run.config
    for device in run.request.devices:
        launcher = Launcher(run, device, CardWatch(device, ()))
        for suite, threads, each in product(run.catalog.suites, config.threads, config.sets):
            where = f"in {each.name} on {device}"
            pool = WorkerPool(partial(launcher.spawn, suite.name, threads))
            told = set()
            try:
                for case in suite.cases:
                    if device not in (suite.benchmarks[case.benchmark].devices or [device]):
                        yield Status.SKIPPED
                        continue
                    error, printed = _call(pool, each.name, case)
                    yield error.status if error else Status.OK
                    # A reason to skip, or an error at the start, may be that of many cases.
                    shared = error and (error.at_start or error.status is Status.SKIPPED)
                    if error and not (shared and str(error) in told):
                        what = suite.name if error.at_start else f"{suite.name} {case.name}"
                        tell(f"{error.status}: {what} {where}: {error}{printed}")
                        told.add(str(error))
            finally:
                with redirect_stdout(io.StringIO()):
                    pool.close()


def _call(pool: WorkerPool, name: str, case: Case) -> tuple[CaseError | None, str]:
    """Return the call's error, and after a failure all that its worker printed."""
    with redirect_stdout(log := io.StringIO()):
        try:
            pool.workers([name])[0].try_once(case)
        except CaseError as error:
            if error.status is not Status.FAILED:
                return error, ""
            pool.close()
            lines = log.getvalue().rpartition(f"--- {name}, ")[2].splitlines()[1:]
            return error, "".join(f"\n    {line}" for line in lines if line)
    return None, ""
