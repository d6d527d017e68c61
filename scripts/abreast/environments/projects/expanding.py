"""Gives the sets what their project files ask of conda-forge, and a Python that suits them all."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from abreast.config.packages import parse_package
from abreast.config.sets import Set
from abreast.environments.cache import Cache
from abreast.environments.projects.members import MemberForTests, members_of
from abreast.model.locks import SetError

# Abreast's own is the user's choice, and so the likeliest to have wheels for what is locked.
_PYTHONS = [f"3.{minor}" for minor in (sys.version_info.minor, 13, 12, 14, 11, 10, 9, 15)]

_WHEELS_AFTER = timedelta(days=210)  # from a Python's release, until most packages have them


def expanded(sets: Sequence[Set], cache: Cache) -> tuple[list[Set], dict[str, str]]:
    """Return the sets, and the error of each one whose files cannot be read."""
    errors, allowed, grown = {}, {}, []
    for wanted in sets:
        try:
            more, specifier = _read(wanted, cache)
            wanted = replace(wanted, packages=(*wanted.packages, *more))
            allowed[wanted.name] = _named_python(wanted) or _allowed(specifier, wanted.basis.as_of)
        except (SetError, OSError) as error:
            errors[wanted.name] = str(error)
        grown.append(wanted)

    def with_python(wanted: Set) -> Set:
        named = any(package.name == "python" for package in wanted.parsed)
        if not (wanted.files or wanted.inferred) or named or wanted.name in errors:
            return wanted
        suits = [[_series(each) for each in own] for own in allowed.values()]
        best = max(
            allowed[wanted.name], key=lambda each: sum(_series(each) in own for own in suits)
        )
        return replace(wanted, packages=(*wanted.packages, f"python@{best}"))

    return list(map(with_python, grown)), errors


def _read(wanted: Set, cache: Cache) -> tuple[list[str], SpecifierSet]:
    packages, specifier = [], SpecifierSet()
    for member in members_of(wanted, cache):
        with member.reading() as file:
            packages += [text for text in file.conda() if parse_package(text)]
            specifier &= file.python()
    if wanted.inferred and not specifier and wanted.project:
        with MemberForTests(wanted.project, wanted, cache).reading() as file:
            specifier &= file.python() or _required_by_setup(file.project)
    return packages, specifier


def _required_by_setup(project: Path) -> str:
    files = (file for name in ("setup.cfg", "setup.py") if (file := project / name).is_file())
    text = "\n".join(file.read_text("utf-8", "replace") for file in files)
    found = re.search(r"""python_requires\s*=\s*["']?([<>=!~][<>=!~\d.*, ]+)""", text)
    with suppress(InvalidSpecifier):
        return str(SpecifierSet(found[1] if found else ""))
    return ""


def _named_python(wanted: Set) -> list[str]:
    own = (package.constraint for package in wanted.parsed if package.name == "python")
    return [found[1] for text in own if (found := re.match(r"==?(3\.\d+)", text))]


def _allowed(specifier: SpecifierSet, as_of: str | None) -> list[str]:
    """List the Pythons that fit, the likeliest first. Those that came after `as_of` are last."""
    exact = [each.version for each in specifier if re.fullmatch(r"==3\.\d+\.\d+", str(each))]
    pythons = _PYTHONS
    if as_of:  # Python 3.9 came out in October 2020, and one more has each year since.
        newest = 9 + (date.fromisoformat(as_of) - _WHEELS_AFTER - date(2020, 10, 5)).days // 365
        pythons = sorted(pythons, key=lambda each: max(0, int(each[2:]) - max(9, newest)))
    if found := exact or [each for each in pythons if specifier.contains(f"{each}.99")]:
        return found
    raise SetError(f"its files ask for Python {specifier}. Name one from 3.9 on, as python@3.12.")


def _series(version: str) -> str:
    return ".".join(version.split(".")[:2])
