"""Gives each set its lock: a saved one, a list of its existing environment, or a new one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from abreast.config.packages import parse_package
from abreast.config.sets import Set
from abreast.config.settings import Config
from abreast.environments.cache import Cache
from abreast.environments.conda import runtime_of
from abreast.environments.existing import installed
from abreast.environments.kept import KeptLocks
from abreast.environments.mamba import Mamba
from abreast.environments.over_users import locks_over_users
from abreast.environments.projects.members import members_of
from abreast.environments.repositories import find_commit
from abreast.environments.solve import disagreements, solve
from abreast.model.locks import Lock, SetError
from abreast.suites.code import file_hash
from abreast.system.files import digest, load, save, slug


def resolve(config: Config, have: Mapping[str, Lock], mamba: Mamba, *, cuda: bool) -> list[Lock]:
    """Return the sets' locks, in the config's order.

    `have` holds the locks that a resumed run already has. `cuda` asks for NVIDIA GPU builds.
    """
    sets = sorted(config.sets, key=lambda each: each.name != config.baseline)
    fixed = dict(have)
    for each in sets:
        if each.name not in fixed and (lock := _given(each, config, mamba.cache)):
            fixed[each.name] = lock
    if over_users := [each for each in sets if each.basis.python and each.name not in fixed]:
        fixed |= {lock.set: lock for lock in locks_over_users(over_users, mamba.cache)}
    locks = _kept_or_new(sets, fixed, mamba, cuda=cuda, refresh=config.refresh)
    if config.locks:
        new = [each for each in sets if each.name not in fixed]
        share_locks(new, [locks[each.name] for each in new], config.locks, mamba.cache)
    return [locks[each.name] for each in config.sets]


def share_locks(sets: Sequence[Set], locks: Sequence[Lock], folder: Path, cache: Cache) -> None:
    """Write these sets' new locks into the folder of `--locks`."""
    for each, lock in zip(sets, locks, strict=True):
        if not lock.error:
            save(_file(folder, each), replace(lock, inputs=_inputs(each, cache)))


def has_shared_lock(config: Config) -> bool:
    """Say whether the folder of `--locks` decides what some set holds."""
    folder = None if config.refresh else config.locks
    return bool(folder and any(_file(folder, each).exists() for each in config.sets))


def _file(folder: Path, wanted: Set) -> Path:
    return folder / f"{slug(wanted.name)}.json"


def _given(wanted: Set, config: Config, cache: Cache) -> Lock | None:
    try:
        if wanted.interpreter:
            pins = installed(wanted.interpreter, wanted.all_variables)
            return Lock(wanted.name, runtime_of(wanted, (pin.name for pin in pins)).name, pins)
        if config.locks and not config.refresh and (file := _file(config.locks, wanted)).exists():
            return _shared(wanted, file, cache)
    except (SetError, OSError) as error:
        return Lock(wanted.name, error=str(error))
    return None


def _shared(wanted: Set, file: Path, cache: Cache) -> Lock | None:
    try:
        lock = load(file, Lock)
    except ValueError:
        raise SetError(f"{file} cannot be read as a lock. --refresh replaces it.") from None
    if lock.error:
        return None
    if {*map(parse_package, lock.requested)} != {*map(parse_package, wanted.requested)}:
        asked = ", ".join(lock.requested)
        raise SetError(f"{file} is the lock of other packages: {asked}. --refresh replaces it.")
    if lock.inputs != _inputs(wanted, cache):
        raise SetError(
            f"{file} was made before a local branch, the working tree, a project file, the "
            "extras or the build's variables changed. --refresh replaces it."
        )
    return replace(lock, set=wanted.name, runtime=wanted.runtime or lock.runtime)


def _inputs(wanted: Set, cache: Cache) -> str | None:
    """Hash all that a lock is made from beside the names of its packages."""
    # A remote's branch may move while shards run, and the lock is there to hold it still.
    moving = (p for p in wanted.parsed if (p.revision or p.is_worktree) and not p.pinned)
    sources = ((package, wanted.repositories[str(package.source)]) for package in moving)
    found = [find_commit(p, address, cache) for p, address in sources if address.startswith("/")]
    for member in members_of(wanted, cache):
        with member.reading() as file:
            found += [] if member.commit else map(file_hash, file.inputs())
    facts = [sorted(found), (*wanted.extras, *wanted.test_extras), wanted.build_variables]
    return digest(facts) if any(facts) else None


def _kept_or_new(
    sets: Sequence[Set], fixed: Mapping[str, Lock], mamba: Mamba, *, cuda: bool, refresh: bool
) -> dict[str, Lock]:
    kept = {
        each.name: KeptLocks(each, sets, mamba.cache, cuda=cuda)
        for each in sets
        if each.pinned and each.name not in fixed
    }
    usable = {} if refresh else kept
    settled = {name: lock for name, k in usable.items() if (lock := k.for_this_comparison())}
    older = {n: lock for n, k in usable.items() if n not in settled and (lock := k.latest())}
    locks = solve(sets, {**fixed, **settled, **older}, mamba, cuda=cuda)
    # A lock from another comparison gives way only if it is what keeps the sets apart.
    if older and any(apart := disagreements(locks.values())):
        anew = solve(sets, {**fixed, **settled}, mamba, cuda=cuda)
        intact = all(locks[name].error for name in anew if anew[name].error)
        if intact and disagreements(anew.values()) < apart:
            locks = anew
    for name in kept.keys() - settled:
        kept[name].keep(locks[name], drop_others=refresh)
    return locks
