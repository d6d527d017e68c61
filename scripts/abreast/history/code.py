"""The hash of the code that one benchmark runs, which its neighbours' changes leave alone."""

import re
from functools import cache
from pathlib import Path

from abreast.config.runtimes import LANGUAGES, runtimes
from abreast.suites.code import code_files, file_hash
from abreast.suites.functions import PREFIX
from abreast.suites.source import definitions
from abreast.system.files import digest

_SUFFIXES = {language.suffix for language in LANGUAGES.values()}


class Code:
    """A run's copy of a suite, as one runtime sees it."""

    def __init__(self, source: Path, runtime: str | None) -> None:
        known = runtimes().get(runtime or "")
        own = known.implementation(source) if known else None
        files = [
            file
            for file in (code_files(source) if own else ())
            if file == own or not (file.name.startswith("on_") and file.suffix in _SUFFIXES)
        ]
        # Of suite.yaml, the parameters are in a case's name and the rest changes no work.
        self._others = [
            file_hash(file)
            for file in files
            if file.suffix not in _SUFFIXES | {".md"} and file.name != "suite.yaml"
        ]
        self._texts = [
            file.read_text(encoding="utf-8-sig", errors="replace")
            for file in files
            if own and file.suffix == own.suffix
        ]

    def hash_of(self, benchmark: str, clock: str) -> str | None:
        if not self._texts:
            return None
        parts = [_parts(text) for text in self._texts]
        return digest([clock, self._others, [(p[""], p.get(benchmark)) for p in parts]])


@cache
def _parts(text: str) -> dict[str, str]:
    """By benchmark, and under "" all that they share. Blank lines and comments do not count."""
    lines = [line.rstrip() for line in text.splitlines() if line.strip()[:1] not in ("", "#")]
    owners = [""] * len(lines)
    mentions = re.findall(rf"\b{PREFIX}(\w+)", "\n".join(lines))
    for name, start, end in definitions(lines):
        if mentions.count(name) == 1:  # or another calls it
            owners[start:end] = [name] * (end - start)
    parts: dict[str, list[str]] = {"": []}
    for owner, line in zip(owners, lines, strict=True):
        parts.setdefault(owner, []).append(line)
    return {owner: digest(own) for owner, own in parts.items()}
