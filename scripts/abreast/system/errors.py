"""The error for what the user can mend, and help in wording it."""

import difflib
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


class UsageError(Exception):
    """Bad usage or config. Its message is all that the user sees."""


class Refused(Exception):
    """The run would not test what the user meant, so it exits 2 before anything is timed.

    It is no UsageError, which the code that builds a set turns into a failure of that set.
    """


class Damaged(UsageError, ValueError):
    """A file of Abreast's own is not as it was written."""

    def __init__(self, path: Path, cause: object) -> None:
        said = " ".join(str(cause).split())[:300]
        super().__init__(f"{path} cannot be read, as it is damaged: {said}")


def explain(error: UsageError | OSError) -> str:
    """Word an error as the file and the cause, without Python's numbers and quotes."""
    if isinstance(error, OSError) and error.errno:
        cause = os.strerror(error.errno)
        return f"{error.filename}: {cause}" if error.filename else cause
    return str(error)


def suggest(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the known name nearest to `word`, or else all of them."""
    names = {name.lower(): name for name in known}
    if nearest := difflib.get_close_matches(word.lower(), names, n=1):
        return f'Did you mean "{names[nearest[0]]}"?'
    return f"Choose from: {', '.join(names.values())}."


@contextmanager
def located(where: str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{where}: {error}") from None


def unknown_flag(word: str, flags: Sequence[str]) -> str:
    flag = word.partition("=")[0].rpartition("@")[2]  # the rest may be a password
    return f'"{flag}" is no flag. {suggest(flag, flags)}'
