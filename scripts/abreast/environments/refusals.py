"""Refuses a run whose locked sets would not test what the user meant."""

import re
from collections.abc import Sequence
from pathlib import Path

from abreast.config.against import why_the_same
from abreast.config.settings import Config
from abreast.environments.cache import Cache
from abreast.environments.projects.unused import Side, refuse_unused_changes
from abreast.environments.repositories import history_of
from abreast.model.locks import Lock
from abreast.system.errors import Refused, suggest
from abreast.system.git import git

_STRAY = re.compile(r"^\.coverage|\.(log|out|xml|html|prof|tmp|bak|orig|swp)$")


def refuse_what_is_untested(
    config: Config, locks: Sequence[Lock], cache: Cache, workdir: Path
) -> None:
    """`locks` are in the config's order. A set that has failed is left to fail the run."""
    _refuse_unknown_extras(config, locks)
    sides = _sides(config, locks, cache)
    if baseline := sides.pop(config.baseline, None):
        for target in sides.values():
            _refuse_unfollowed(baseline, target)
            refuse_unused_changes(baseline, target, workdir)


def refuse_the_same_tree(
    config: Config, locks: Sequence[Lock], revision: str, cache: Cache
) -> None:
    """Refuse the two sets of `--against`, if their commits have the same files."""
    if len(sides := _sides(config, locks, cache)) != 2:
        return
    old, new = sides.values()
    project = new.wanted.repositories[str(new.wanted.parsed[0].source)]
    with history_of(project, cache.folder) as history:
        words = ("diff", "--name-status", "--no-renames", "-z", old.commits[project])
        changes = git(history, *words, new.commits[project]).split("\0")
    committed = git(Path(project), *words, "HEAD")
    # A log or a report that a CI job has left at the top is no change to the project.
    strays = (
        status == "A" and "/" not in name and _STRAY.search(name)
        for status, name in zip(changes[::2], changes[1::2], strict=False)
    )
    if changes == [""] or (not committed and all(strays)):
        raise Refused(why_the_same(Path(project), revision))


def _sides(config: Config, locks: Sequence[Lock], cache: Cache) -> dict[str, Side]:
    both = zip(config.sets, locks, strict=True)
    return {each.name: Side(each, lock, cache) for each, lock in both if not lock.error}


def _refuse_unknown_extras(config: Config, locks: Sequence[Lock]) -> None:
    """Refuse an extra that no set has. One that only some have may be the very change."""
    known = [lock.extras for lock in locks if lock.extras is not None]
    if not known or any(lock.error for lock in locks):
        return
    offered = sorted({name for each in known for name in each})
    for name in sorted({name for each in config.sets for name in each.extras} - {*offered}):
        raise Refused(
            f'--extra: no set has a group or extra "{name}", so it would not be tested. '
            + (f"{suggest(name, offered)} " if offered else "")
            + "For a group of a file that the sets do not use, give that file with --with."
        )


def _refuse_unfollowed(baseline: Side, target: Side) -> None:
    old, new = (
        {
            what: (member, value)
            for member in side.members
            for what, value in member.unfollowed().items()
        }
        for side in (baseline, target)
    )
    for what in (each for each in old if each in new and old[each][1] != new[each][1]):
        member = new[what][0]
        raise Refused(
            f"{member.source} differs from {baseline.wanted.name}'s in its {what}, which Abreast "
            "cannot follow, so that change would not be tested. Lock each set, or build both "
            "environments yourself and give their folders to --baseline and --target."
        )
