"""Gives the sets that are built what the suites need in them."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from abreast.config.addresses import repository_of
from abreast.config.packages import parse_package
from abreast.config.sets import Set
from abreast.config.settings import Config
from abreast.model.suites import Suite
from abreast.suites.keeping import Files
from abreast.system.git import ask

_GROUPS = ("test", "tests", "testing")
# A group or an extra for tests, as any kind of project file spells it.
_DECLARED = re.compile(
    r"""(?m)^\s*["']?(tests?|testing)["']?\s*[=:]\s*(\[|$)|\.group\.(tests?|testing)\."""
    r"""|extras_require(?s:.*)["'](tests?|testing)["']"""
)
_DECLARING = ("pyproject.toml", "setup.py", "setup.cfg")
_FILES = ("requirements[-_]{}.txt", "{}[-_]requirements.txt", "requirements/{}.txt")


def with_needs(config: Config, kept: Sequence[tuple[Suite, Files]]) -> Config:
    needs = {name: None for suite, files in kept for name in packages_for(suite, files.values())}
    has_tests = any(suite.traits.ordinary_tests for suite, _ in kept)

    def supplied(wanted: Set) -> Set:
        if wanted.interpreter or wanted.language != "python":
            return wanted
        wanted = replace(wanted, needs=(*needs,))
        return _for_tests(wanted) if has_tests else wanted

    return replace(config, sets=tuple(map(supplied, config.sets)))


def packages_for(suite: Suite, files: Iterable[Path]) -> list[str]:
    """List what a set needs for a suite that has these files."""
    own = (file for file in files if file.suffix == ".py" and suite.traits.under_pytest)
    # Abreast stands in for the plugins, but tests may import their types or ask for their version.
    found = re.findall(rb"\bpytest_(benchmark|codspeed)\b", b"\n".join(map(Path.read_bytes, own)))
    return [*suite.traits.packages, *sorted({f"pip:pytest-{name.decode()}" for name in found})]


def _for_tests(wanted: Set) -> Set:
    """Add its project's group for tests, or else its file for them, or else those for `dev`."""
    local = (p for p in wanted.parsed if p.registry == "pip" and p.source)
    package = next((p for p in local if wanted.repositories[str(p.source)].startswith("/")), None)
    if not package:
        return replace(wanted, test_extras=_GROUPS * bool(wanted.repositories))
    project = Path(wanted.repositories[str(package.source)])
    texts = (f.read_text("utf-8", "replace") for n in _DECLARING if (f := project / n).is_file())
    if any(map(_DECLARED.search, texts)):
        return replace(wanted, test_extras=_GROUPS)
    files = _files_for(project, _GROUPS) or sorted(project.glob("test*/requirements.txt"))
    wanted = replace(wanted, test_extras=(*_GROUPS, *(() if files else ["dev"])))
    for file in (files or _files_for(project, ["dev"]))[:1]:
        # Each side takes its own, since it may include the project's other requirements.
        is_there = package.revision and ask(project, "ls-tree", package.revision, "--", str(file))
        text = os.path.relpath(file) + (f"#{package.revision}" if is_there else "")
        if str(file) not in wanted.repositories.values():
            added = parse_package(text)
            repositories = wanted.repositories | {str(added.source): repository_of(added, {})}
            wanted = replace(wanted, packages=(*wanted.packages, text), repositories=repositories)
    return wanted


def _files_for(project: Path, names: Sequence[str]) -> list[Path]:
    return [f for name in names for each in _FILES for f in sorted(project.glob(each.format(name)))]
