"""Keeps credentials out of settings, and out of what other programs print."""

import base64
import json
import os
import re
from collections.abc import Collection, Mapping
from itertools import groupby
from urllib.parse import quote

from abreast.system.errors import UsageError

PASSWORD_VARIABLE = "ABREAST_GIT_PASSWORD"
# A user's name alone is a secret over HTTP, where a token can stand for it, but not over SSH.
_IN_ADDRESS = re.compile(
    r"(?:(?<=http://)|(?<=https://))[^/\s]+(?=@)"
    r"|(?<=://)[^/\s:@]*:[^\s]*?(?=@[^\s@/]+/)"
    r"|(?<=/t/)[\w-]{16,}(?=/)",  # a conda channel's token
    re.IGNORECASE,
)
_SHORTEST_SECRET = 8
_QUERY = re.compile(r"(https?://[^\s?]+\?)[^\s'\"]+", re.IGNORECASE)


def redact(text: str) -> str:
    return _QUERY.sub(r"\1***", _IN_ADDRESS.sub("***", text))


def without_addresses(text: str) -> str:
    """For a lock or a report, which other people read. The job's log names the mirror."""
    return re.sub(r"https?://[^\s'\"<>)\]]+|(?<=host=')[^']+", "(address)", text)


def refuse_credentials(address: str) -> None:
    if _IN_ADDRESS.search(address) or _QUERY.search(address):
        raise UsageError(
            f'"{redact(address)}" may hold a credential, which would be stored with the run. '
            "Give it to git's credential helper or put it in ~/.netrc, and leave it out here."
        )


def names_a_secret(name: str) -> bool:
    return bool(re.search(r"(^|_)(TOKEN|SECRET|PASSWORD|API_KEY|ACCESS_KEY)$", name.upper()))


def refuse_secret_values(variables: Mapping[str, object]) -> None:
    for name, value in ((name, str(each)) for name, each in variables.items()):
        if (names_a_secret(name) and len(value) >= _SHORTEST_SECRET) or _IN_ADDRESS.search(value):
            raise UsageError(
                f"{name} may be a credential, which would be stored with the run. "
                f"Write `{name}: null` or `--env {name}`, and it is taken from your shell."
            )


def refuse_secrets_in(command: str) -> None:
    if (name := secret_in(command, os.environ)) or _IN_ADDRESS.search(command):
        name = name or "NAME"
        raise UsageError(
            "a command holds a credential, which would be stored with the run. Give "
            f"--env {name}, and write ${name} in a --command within single quotes."
        )


def without_password() -> dict[str, str]:
    """This process's environment, for a program that has no need of the remote's password."""
    return {name: value for name, value in os.environ.items() if name != PASSWORD_VARIABLE}


class Secrets:
    """The values among a program's variables that must not reach a log, a table or a report."""

    def __init__(self, variables: Mapping[str, str], passed: Collection[str] = ()) -> None:
        """`passed` names variables that the user took from the shell so as not to store them."""
        values = set[str]()
        for name, value in variables.items():
            values.update(part.rpartition(":")[2] for part in _IN_ADDRESS.findall(value))
            private = name in passed and len(value) >= _SHORTEST_SECRET and not _is_path(value)
            if private or names_a_secret(name):
                values.add(value)
        spellings = {each for value in values if len(value) >= 4 for each in _spellings(value)}
        # By pieces, since pytest, tracebacks and logs all cut long texts short.
        self._pieces = {
            text[start : start + _SHORTEST_SECRET]
            for text in spellings
            for start in range(max(1, len(text) - _SHORTEST_SECRET + 1))
        }

    def hide(self, text: str) -> str:
        """Return the text with `***` in the place of each secret, or part of one."""
        hidden = set[int]()
        for size in set(map(len, self._pieces)):
            starts = (n for n in range(len(text)) if text[n : n + size] in self._pieces)
            hidden.update(n for start in starts for n in range(start, start + size))
        if not hidden:
            return text
        runs = groupby(enumerate(text), lambda each: each[0] in hidden)
        return "".join("***" if hides else "".join(c for _, c in run) for hides, run in runs)


def secret_in(text: str, variables: Mapping[str, str]) -> str | None:
    """Name a variable that is a secret, and whose value starts somewhere in the text."""
    long = {n: v[:40] for n, v in variables.items() if len(v) >= _SHORTEST_SECRET}
    return next((name for name, v in long.items() if names_a_secret(name) and v in text), None)


def _is_path(value: str) -> bool:
    return value.startswith("/") and os.path.exists(value)  # noqa: PTH110  (Path's raises for a long name)


def _spellings(value: str) -> set[str]:
    raw = os.fsencode(value)
    escaped = repr(value)[1:-1], json.dumps(value)[1:-1], quote(raw, safe="")
    return {value, *escaped, base64.b64encode(raw).decode()}
