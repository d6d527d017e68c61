"""The hash of the code that one benchmark runs, which its neighbours' changes leave alone."""

import re
from functools import cache

from abreast.config.runtimes import LANGUAGES, runtimes
from abreast.model.suites import Suite
from abreast.store.run import Run
from abreast.suites.code import code_files, file_hash
from abreast.suites.source import FOREIGN_NAME, NATIVE_NAME, definitions, module_of
from abreast.system.files import digest
from abreast.worker.formats.pytest import SETTINGS

_SUFFIXES = {language.suffix for language in LANGUAGES.values()}
# In a string, such as a kernel's source, a line that starts with `#` is no comment.
_COMMENT_OR_STRING = re.compile(
    r"""(?P<line>^[ \t]*#[^\n]*)|#[^\n]*|(?P<three>"{3}|'{3})(?:\\.|[^\\])*?(?P=three)"""
    r"""|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\\n])*\'""",
    re.MULTILINE | re.DOTALL,
)


class Code:
    """A run's copy of a suite, as one runtime sees it."""

    def __init__(self, run: Run, suite: Suite, runtime: str | None) -> None:
        self._code, self._native = run.code(suite), suite.traits.per_runtime
        self._is_launched = suite.traits.launched
        known = runtimes().get(runtime or "")
        own = known.implementation(self._code, suite.traits) if known else None
        files = [
            file
            for file in (code_files(run.kept(suite)) if own and own.exists() else ())
            if file == own or not (file.name.startswith("on_") and file.suffix in _SUFFIXES)
        ]
        # Of suite.yaml, the parameters are in a case's name and the rest changes no work.
        self._others = [
            file_hash(file)
            for file in files
            if file.suffix not in _SUFFIXES | {".md"}
            and file.name not in ("suite.yaml", *(() if self._native else SETTINGS))
        ]
        name = NATIVE_NAME if self._native else FOREIGN_NAME
        self._parts = {
            file: _parts(file.read_text(encoding="utf-8-sig", errors="replace"), name)
            for file in files
            if known and file.suffix == LANGUAGES[known.language].suffix
        }

    def hash_of(self, benchmark: str, clock: str) -> str | None:
        if self._is_launched:  # its name is all of its code
            return digest([clock])
        parts = list(self._parts.values())
        if not self._native:  # then other modules of benchmarks do not count
            module, benchmark = module_of(self._code, benchmark), benchmark.rpartition(".")[2]
            parts = [own for file, own in self._parts.items() if file == module or len(own) == 1]
        if not parts:
            return None
        return digest([clock, self._others, [(p[""], p.get(benchmark)) for p in parts]])


@cache
def _parts(text: str, pattern: str) -> dict[str, str]:
    """By benchmark, and under "" all that they share. Blank lines and comments do not count."""
    code = _COMMENT_OR_STRING.sub(lambda found: "" if found["line"] else found[0], text)
    lines = [line.rstrip() for line in code.splitlines() if line.strip()]
    owners = [""] * len(lines)
    mentions = re.findall(rf"\b{pattern}", "\n".join(lines))
    for name, start, end in definitions(lines, pattern):
        if mentions.count(name) == 1 or pattern == FOREIGN_NAME:  # or another calls it
            owners[start:end] = [name] * (end - start)
    parts: dict[str, list[str]] = {"": []}
    for owner, line in zip(owners, lines, strict=True):
        parts.setdefault(owner, []).append(line)
    return {owner: digest(own) for owner, own in parts.items()}
