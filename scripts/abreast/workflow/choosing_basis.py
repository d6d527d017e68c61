"""Finds the first source of packages with which the baseline of `--against` builds and starts."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from abreast.config.against import lock_of
from abreast.config.sets import Set
from abreast.environments.bases import bases_of, on_basis
from abreast.environments.cache import SOLUTIONS_LAST
from abreast.environments.mamba import Mamba
from abreast.environments.over_users import OverUsers, users_environment, view_of
from abreast.environments.projects.members import members_of
from abreast.environments.projects.unused import Side, changed_dependencies
from abreast.environments.resolve import resolve, share_locks
from abreast.model.locks import Basis, ForTests, Lock, SetError
from abreast.store.run import Run
from abreast.system.errors import Damaged, Refused
from abreast.system.files import digest, load, save
from abreast.system.formatting import listed
from abreast.system.git import ask, edited_since
from abreast.system.text import gist
from abreast.workflow.probing import Trouble, trouble_in

_TOLERATED = 0.1  # the share of the baseline's modules that may fail in any environment
_LACKING = re.compile(r"No module named|fixture .* not found|not know the options|not installed")


@dataclass(frozen=True)
class _Attempt:
    basis: Basis
    locks: list[Lock]
    trouble: Trouble
    is_unfit: bool = False  # whether it is an environment of the user's that may not be taken


@dataclass(frozen=True)
class _Choice:
    """What an earlier run has settled on for this baseline."""

    basis: Basis
    lock: str
    reason: str


class BasisChooser:
    def __init__(self, run: Run, mamba: Mamba, tell: Callable[[str], None], *, cuda: bool) -> None:
        self._run, self._mamba, self._tell, self._cuda = run, mamba, tell, cuda
        self._attempts: list[_Attempt] = []
        self._baseline, self._target = run.config.sets
        asked = [self._baseline, [(each.name, each.source) for each in run.catalog.suites]]
        asked += [self._has_one_lock(lock_of(self._baseline))]
        self._memory = mamba.cache.folder / "locks" / f"{digest(asked, 16)}.abreast-solution"

    def locks(self) -> list[Lock]:
        """Return the locks of the first basis that works, or else of the one that works best."""
        if choice := self._remembered():
            kept = self._locked(choice.basis)
            if not kept.trouble.share and kept.locks[0].key == choice.lock:
                return self._finished(kept, choice.reason)
        for basis in bases_of(self._baseline, self._mamba.cache):
            if self._is_worth_trying(basis):
                self._attempts.append(attempt := self._tried(basis))
                if attempt.trouble.share <= _TOLERATED:
                    break
        best = min((a for a in self._attempts if not a.is_unfit), key=lambda a: a.trouble.share)
        earlier = self._attempts[: self._attempts.index(best)]
        usual = (each for each in earlier if each.basis.python or each.basis == Basis())
        reason = "; ".join(map(self._why_not, usual))
        if best.trouble.share < 1 and not any(each.is_unfit for each in earlier):
            with suppress(OSError):  # someone else's cache can still be read
                save(self._memory, _Choice(best.basis, best.locks[0].key, reason))
        return self._finished(best, reason)

    def _remembered(self) -> _Choice | None:
        with suppress(OSError, Damaged):
            if time.time() - self._memory.stat().st_mtime < SOLUTIONS_LAST:
                return None if self._run.config.refresh else load(self._memory, _Choice)
        return None

    def _finished(self, attempt: _Attempt, reason: str) -> list[Lock]:
        """Say in the locks where their packages come from, and why not from the usual place."""
        basis, (baseline, target) = attempt.basis, attempt.locks
        said = [f"both sets take the releases of {basis.as_of}"] * bool(basis.as_of)
        said += ["neither set takes the lock"] * basis.without_lock
        baseline = replace(baseline, remarks=(*baseline.remarks, *said, *filter(None, [reason])))
        locks = [baseline, target]
        if (folder := self._run.config.locks) and not basis.python:
            share_locks(self._run.config.sets, locks, folder, self._mamba.cache)
        return locks

    def _why_not(self, attempt: _Attempt) -> str:
        cause = gist(attempt.trouble.cause, 200).rstrip(".")
        if python := attempt.basis.python:
            return f"{python.parents[1]} is not used: {cause}"
        return f"what its files give today did not work: {cause}"

    def _is_worth_trying(self, basis: Basis) -> bool:
        built = [each for each in self._attempts if not each.basis.python]
        if not built:
            return True
        if basis in (each.basis for each in built):
            return False
        lock, first = lock_of(self._baseline), built[0]
        is_unread = bool(lock and lock.name in (first.locks[0].error or "").partition(":")[0])
        if basis.python:
            return is_unread or not first.locks[0].error
        if not (self._may_drop(lock, is_unread=is_unread) if basis.without_lock else not is_unread):
            return False
        alike = [each for each in built if each.basis.without_lock == basis.without_lock]
        if basis.for_tests is ForTests.ALL:
            return any(_LACKING.search(each.trouble.cause) for each in alike)
        if basis.for_tests is ForTests.NONE:
            return bool(self._baseline.test_extras) and all(a.locks[0].error for a in alike)
        return True

    def _may_drop(self, lock: Path | None, *, is_unread: bool) -> bool:
        """Say whether a lock is no part of the change, and is unreadable or lacks a package."""
        is_lacking = any(_LACKING.search(each.trouble.cause) for each in self._attempts)
        return (is_unread or is_lacking) and self._has_one_lock(lock)

    def _has_one_lock(self, lock: Path | None) -> bool:
        """Say whether both sides have that file, unchanged."""
        assert self._baseline.project
        base = str(self._baseline.project.revision)
        is_shared = lock is not None and lock == lock_of(self._target)
        return is_shared and not edited_since(Path(str(lock)).parent, base, Path(str(lock)))

    def _tried(self, basis: Basis) -> _Attempt:
        if self._attempts:
            cause = gist(self._attempts[-1].trouble.cause, 150)
            self._tell(f"trying {_in_words(basis)}, after: {cause}")
        try:
            attempt = self._locked(basis)
        except Refused as error:
            if basis in (Basis(), self._baseline.basis):
                raise
            failed = [Lock(each.name, error=str(error)) for each in self._run.config.sets]
            return _Attempt(basis, failed, Trouble(3, str(error)), is_unfit=bool(basis.python))
        if attempt.trouble.share:
            return attempt
        for earlier in (a for a in self._attempts if a.locks[0].key == attempt.locks[0].key):
            return replace(attempt, trouble=earlier.trouble)
        trouble = trouble_in(self._run, self._baseline, attempt.locks[0], self._mamba)
        return replace(attempt, trouble=trouble)

    def _locked(self, basis: Basis) -> _Attempt:
        sets = tuple(on_basis(each, basis) for each in self._run.config.sets)
        config = replace(self._run.config, sets=sets, locks=None)
        found = resolve(config, {}, self._mamba, cuda=self._cuda)
        # As they were asked for, by which a shared lock is known again.
        locks = [
            replace(lock, requested=s.requested)
            for lock, s in zip(found, self._run.config.sets, strict=True)
        ]
        is_named = bool(self._baseline.basis.python)
        # Only the usual basis may fail the target alone, since that is then the change's doing.
        judged = locks[:1] if is_named or basis == Basis() or basis.python else locks
        if error := next((lock.error for lock in judged if lock.error), ""):
            return _Attempt(basis, locks, Trouble(2, error), bool(basis.python) and not is_named)
        if (
            basis.python
            and not locks[1].error
            and (unfit := self._unfit(sets, locks, is_named=is_named))
        ):
            return _Attempt(basis, locks, Trouble(2, unfit), is_unfit=True)
        return _Attempt(basis, locks, Trouble(0, ""))

    def _unfit(self, sets: tuple[Set, ...], locks: list[Lock], *, is_named: bool) -> str:
        """Say why the user's environment cannot serve both sides. A named one is then refused."""
        cache, users = self._mamba.cache, users_environment(sets[0])
        sides = [Side(each, lock, cache) for each, lock in zip(sets, locks, strict=True)]
        old, new = (
            OverUsers(s.wanted, view_of(s.wanted, cache), cache).requirements(s.lock) for s in sides
        )
        own = {pin.name for pin in locks[1].packages if pin.build == "git"}
        differing = {re.split(r"[^\w.-]", line)[0] for line in set(old) ^ set(new)}
        for path, names in changed_dependencies(*sides).items():
            # A lock also holds the packages of other systems, and of groups that are not installed.
            held = names & {"", *sides[1].pins} if path.endswith("lock") else names
            differing |= {name or path for name in held - own}
        if differing and is_named:
            raise Refused(
                f"--python: the sets differ in {listed(sorted(differing), 5)}, and one "
                "environment would not test that. Leave out --python, and each set gets its own."
            )
        if differing or is_named:
            return f"the sets differ in {listed(sorted(differing), 5)}" if differing else ""
        for member in (m for m in members_of(sets[1], cache) if m.original.suffix == ".txt"):
            with suppress(SetError, Refused), member.reading() as file:  # the tests will tell
                new += file.needs(users.python).lines
        new += ["pytest"] * ("pip:pytest" in sets[1].needs and _imports_pytest(sets[1]))
        lacking = [line.partition(" --")[0] for line in users.lacks(new)]
        return f"it lacks {listed(lacking, 3)}" if lacking else ""


def _imports_pytest(wanted: Set) -> bool:
    line = r"^(import|from) pytest\b"
    return bool(ask(wanted.project_folder, "grep", "-lE", line, "--", "*.py"))


def _in_words(basis: Basis) -> str:
    if basis.python:
        return f"the environment {basis.python.parents[1]}"
    amounts = {ForTests.ALL: "with all that is declared for development", ForTests.NONE: "alone"}
    parts = (
        "what the project declares" if basis.without_lock else "the project's files",
        amounts.get(basis.for_tests),
        basis.as_of and f"as of {basis.as_of}",
    )
    return " ".join(filter(None, parts))
