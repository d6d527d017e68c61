"""Keeps credentials out of settings, and out of what other programs print."""

import os
import re
from collections.abc import Mapping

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


def without_password() -> dict[str, str]:
    """This process's environment, for a program that has no need of the remote's password."""
    return {name: value for name, value in os.environ.items() if name != PASSWORD_VARIABLE}
