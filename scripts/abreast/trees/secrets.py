"""Reads the secrets that a side can find in private files, such as `.env`, so as to hide them."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from dotenv import dotenv_values

from abreast.environments.worktree import listed_files
from abreast.system.git import top_of

_OF_VARIABLES = re.compile(r"\.env([._-].*)?|.*\.env|\.envrc|\.flaskenv")
_OF_SECRETS = re.compile(
    r"\.?(.*[._-])?(secrets?|credentials?|token|api_?key)(\.(json|toml|ya?ml|ini|cfg|txt))?", re.I
)
_ENTRY = re.compile(
    r"""["']?([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s{\[]+))"""
)
# A folder that git does not track may be huge, so it is only asked for these.
_USUAL = (".env", "secrets.toml", "secrets.json", "secrets.yaml", "credentials.json")
_MOST_BYTES = 100_000


@cache
def secrets_around(workdir: Path) -> dict[str, str]:
    """Return the values in the checkout's untracked files of that kind, and in those above it."""
    secrets: dict[str, str] = {}
    for file in sorted(set(_candidates(workdir))):
        with suppress(OSError):
            if file.is_file() and file.stat().st_size < _MOST_BYTES:
                for name, value in _values_in(file):
                    while secrets.setdefault(name, value) != value:
                        name = f"_{name}"
    return secrets


def _candidates(workdir: Path) -> Iterator[Path]:
    top = top_of(workdir)
    paths = (
        [top / name for name in listed_files(top, "--others", "--directory", ignored=True)]
        if top
        else []
    )
    for folder in top.parents if top else (workdir, *workdir.parents):
        with suppress(OSError):
            paths += folder.glob(".env*") if top or folder != workdir else folder.iterdir()
    for path in paths:
        if _OF_VARIABLES.fullmatch(path.name) or _OF_SECRETS.fullmatch(path.name):
            yield path
        yield from (path / name for name in _USUAL)


def _values_in(file: Path) -> Iterator[tuple[str, str]]:
    text = file.read_text("utf-8-sig", "replace")
    if _OF_VARIABLES.fullmatch(file.name):
        values = dotenv_values(stream=io.StringIO(text), interpolate=False)
        yield from ((name, value) for name, value in values.items() if value)
    # Also as it is written, since many programs split such a line themselves.
    yield from ((name, "".join(spellings)) for name, *spellings in _ENTRY.findall(text))
    if len(text.split()) == 1 and not _OF_VARIABLES.fullmatch(file.name):
        yield "SECRET", text.strip()
