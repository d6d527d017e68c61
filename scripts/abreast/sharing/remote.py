"""The git remote that keeps runs: where it is, and what git needs to be let in."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from abreast.config.addresses import address_of
from abreast.system.credentials import PASSWORD_VARIABLE
from abreast.system.errors import UsageError
from abreast.system.git import Settings, ask

DEFAULT_REMOTE, DEFAULT_BRANCH = "origin", "abreast-results"
_USERNAME_VARIABLE = "ABREAST_GIT_USERNAME"
# The work is done in a repository of the cache, which lacks these settings of the user's own.
_CARRIED = r"^(http\.|credential\.|url\.|user\.(name|email)$|core\.(sshcommand|askpass)$)"
_HELPER = (
    "!f() { printf 'username=%s\\npassword=%s\\n' "
    f'"${{{_USERNAME_VARIABLE}:-x-access-token}}" "${PASSWORD_VARIABLE}"; }}; f'
)


@dataclass(frozen=True)
class Remote:
    name: str  # as the user gave it, and so fit to be shown
    branch: str
    settings: Settings  # under which the remote is git's `results`
    variables: dict[str, str]


class RemoteOptions(NamedTuple):
    name: str = DEFAULT_REMOTE  # a remote of the working directory's repository, a URL or a path
    branch: str = DEFAULT_BRANCH
    username: str | None = None
    email: str | None = None
    password: str | None = None


def find_remote(options: RemoteOptions) -> Remote:
    name, branch, username, email, password = options
    password = password or os.environ.get(PASSWORD_VARIABLE)
    here = Path()
    ref = f"refs/heads/{branch}"
    if branch.startswith("-") or ask(here, "check-ref-format", "--normalize", ref) != ref:
        raise UsageError(f'--branch: "{branch}" is no name for a branch')
    if url := ask(here, "config", "--get", f"remote.{name}.url"):
        urls = [url, ask(here, "config", "--get", f"remote.{name}.pushurl") or url]
        top = Path(ask(here, "rev-parse", "--show-toplevel")).absolute()
        urls = [each if ":" in each else str(top / Path(each).expanduser()) for each in urls]
    elif "/" in name or ":" in name or Path(name).is_dir():
        urls = [address_of(name)] * 2
    else:
        raise UsageError(
            f'there is no git remote "{name}" here. Give one, or a URL, with --remote.'
        )

    own = ask(here, "config", "--local", "--includes", "--null", "--get-regexp", _CARRIED)
    settings = [
        (key, value if given else "true")
        for key, given, value in (entry.partition("\n") for entry in own.split("\0") if entry)
    ]
    settings += zip(("remote.results.url", "remote.results.pushurl"), urls, strict=True)
    for key, given, default in (
        ("name", username, "Abreast"),
        ("email", email, "abreast@localhost"),
    ):
        settings.append((f"user.{key}", given or ask(here, "config", f"user.{key}") or default))
    variables = {_USERNAME_VARIABLE: os.environ.get(_USERNAME_VARIABLE) or username or ""}
    if password:
        variables[PASSWORD_VARIABLE] = password
        # The empty one silences the user's own helpers, which would store the password.
        settings.append(("credential.helper", ""))
        # For the remote's own host, and not for one that it redirects to.
        for parts in (urlsplit(ask(here, "ls-remote", "--get-url", "--", each)) for each in urls):
            if parts.scheme in ("http", "https"):
                host = parts.netloc.rpartition("@")[2]
                settings.append((f"credential.{parts.scheme}://{host}.helper", _HELPER))
    return Remote(name, branch, settings, variables)
