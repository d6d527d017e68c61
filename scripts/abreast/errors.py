"""The error for what the user can mend, and help in wording it."""

import difflib
from collections.abc import Iterable


class UsageError(Exception):
    """Bad usage or config. Its message is all that the user sees."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to `word`, or else all of them."""
    names = {name.lower(): name for name in known}
    if nearest := difflib.get_close_matches(word.lower(), names, n=1):
        return f'Did you mean "{names[nearest[0]]}"?'
    return f"Choose from: {', '.join(names.values())}."
