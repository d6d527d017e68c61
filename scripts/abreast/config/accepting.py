"""The patterns that name cases: those whose slowdown someone takes, or whose gain is due."""

import re
from collections.abc import Iterable
from pathlib import Path

from abreast.system.errors import UsageError, located
from abreast.system.git import git

_LINE = re.compile(r"^[ \t]*Abreast-Accept:(.*)$", re.IGNORECASE | re.MULTILINE)
# As a regex, a case's name with its parameters would match other cases, and not that one.
_NAME = re.compile(r"[\w.]+\[\w+=.*\]")


def is_accepted(case: str, patterns: Iterable[str]) -> bool:
    return matches(case, patterns)


def matches(case: str, patterns: Iterable[str]) -> bool:
    return any(re.search(_regex(each), case) for each in patterns)


def _regex(pattern: str) -> str:
    return f"^{re.escape(pattern)}$" if _NAME.fullmatch(pattern) else pattern


def checked_patterns(patterns: Iterable[str]) -> tuple[str, ...]:
    found = tuple(dict.fromkeys(patterns))
    for pattern in found:
        if not pattern.strip():
            raise UsageError('the pattern is empty. For every case, write "."')
        try:
            re.compile(_regex(pattern))
        except re.error as error:
            raise UsageError(f'"{pattern}" is no regex: {error}') from None
    return found


def accepted_since(base: str) -> list[str]:
    """Return the patterns in the messages of this branch's commits, which end with the merge."""
    log = git(Path.cwd(), "log", "-z", "--no-show-signature", "--format=%h %n%B", f"{base}..HEAD")
    found: list[str] = []
    for commit, _, message in (each.partition(" ") for each in log.split("\0")):
        with located(f"commit {commit}: Abreast-Accept"):
            found += checked_patterns(each.strip() for each in _LINE.findall(message))
    return found
