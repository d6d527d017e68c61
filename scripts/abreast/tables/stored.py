"""Finds the baseline's times in earlier runs, which `--fetch-result` shows beside the new ones."""

from collections.abc import Iterator

from abreast.config.sets import Set
from abreast.model.enums import Clock, Stage
from abreast.model.keys import CaseKey
from abreast.model.locks import Lock
from abreast.model.suites import Suite
from abreast.store.results import Results
from abreast.store.run import Run
from abreast.store.tables import read_summary
from abreast.suites.code import code_hash
from abreast.system import formatting
from abreast.system.errors import UsageError


def stored_times(run: Run) -> dict[CaseKey, str]:
    """Word each case's newest time with the same code and lock, on this machine."""
    baseline = next(each for each in run.config.sets if each.name == run.config.baseline)
    lock, found = run.read_locks().get(baseline.name), dict[CaseKey, str]()
    machines = {each.name for each in run.machines}
    for other in Results.holding(run).finished() if lock and lock.exact else ():
        try:
            names = set(_twins(other, baseline, lock)) if lock else set()
            suites = {s.name for s in run.catalog.suites if names and _same_work(run, other, s)}
            rows = read_summary(other) if suites else ()
        except (OSError, ValueError, UsageError) as error:
            print(f"Run {other.name} is damaged, and was passed over: {error}")
            continue
        for row in rows:
            same = row.set in names and row.suite in suites and row.machine in machines
            if same and row.median and row.clock is Clock.WALL and row.stage is not Stage.STORED:
                took = formatting.durations(row.median)
                found.setdefault(row.key, f"the baseline took {took} in run {other.name}")
    return found


def _twins(other: Run, baseline: Set, lock: Lock) -> Iterator[str]:
    locks, shell = other.read_locks(), baseline.shell_hash if baseline.passed else None
    for each in other.config.sets:
        theirs = locks.get(each.name, Lock(each.name))
        same_lock = (theirs.key, theirs.runtime) == (lock.key, lock.runtime)
        # A run of format 1 has no hash of the shell's values.
        same_shell = other.request.shell.get(each.name, "") == shell if each.passed else not shell
        if same_lock and same_shell and each.variables == baseline.variables:
            yield each.name


def _same_work(run: Run, other: Run, suite: Suite) -> bool:
    same_data = run.config.data == other.config.data
    return same_data and code_hash(run.kept(suite)) == code_hash(other.kept(suite))
