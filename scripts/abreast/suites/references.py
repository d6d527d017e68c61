"""Finds what a Python file imports, and which files it names, without running it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

_MOST_BYTES = 5_000_000
# By pattern and not by a parser, since a set's Python may be newer than Abreast's.
_IMPORT = re.compile(
    r"(?:^|[:;])[ \t]*(?:from[ \t]+([.\w]+)[ \t]+)?import\b[ \t]*(\([^)]*\)|(?:\\\n|[^\n#;])+)",
    re.MULTILINE,
)
_TEXT = re.compile(r"""(?="([^"\n]{1,200})"|'([^'\n]{1,200})')""")
_BY_NAME = re.compile(r"pytest_plugins|import_module|__import__")
_CLIMBS = re.compile(r"\.parent\s*\.parent|\.parents\[|\.\.[/'\"]|pardir|dirname\([\w.]*dirname")


@dataclass(frozen=True)
class References:
    modules: frozenset[str]  # dotted, with leading dots if they are relative
    patterns: frozenset[str]  # of paths that may be relative to the file
    climbs: bool  # whether those may start in a folder above its own


def references_of(file: Path) -> References:
    with file.open(encoding="utf-8-sig", errors="replace") as stream:
        code = stream.read(_MOST_BYTES)
    modules = set(_imports(code))
    texts = set(_texts(code))
    if _BY_NAME.search(code):
        modules |= {text for text in texts if re.fullmatch(r"[\w.]+", text)}
    # Without `__file__`, a path is relative to the working directory, which is not the copy.
    patterns = filter(None, map(_pattern, texts)) if "__file__" in code else ()
    return References(frozenset(modules), frozenset(patterns), bool(_CLIMBS.search(code)))


def _imports(code: str) -> Iterator[str]:
    for package, names in _IMPORT.findall(code):
        prefix = package if package.endswith(".") or not package else f"{package}."
        yield from [package] if package else []
        listed = re.sub(r"#.*|\bas\s+\w+", "", names)
        yield from (prefix + name for name in re.findall(r"\w[\w.]*", listed))


def _texts(code: str) -> Iterator[str]:
    yield from (one or other for one, other in _TEXT.findall(code))


def _pattern(text: str) -> str | None:
    """Turn a path, or a template of one, into a glob."""
    pattern = re.sub(r"(\{[^{}]*\}|%[sd]|\*)+", "*", text.replace("[", "?"))
    parts = [part for part in pattern.split("/") if part not in ("", ".", "..")]
    while parts and parts[0] == "*":  # as in f"{HERE}/data.csv"
        del parts[0]
    named = re.search(r"\w", "".join(parts)) and "\0" not in text
    return "/".join(parts) if named else None
