"""Gives the sets that are built what the suites need in them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from abreast.config.against import lock_of
from abreast.config.sets import Set
from abreast.config.settings import Config
from abreast.model.suites import Suite
from abreast.suites.keeping import Files

TEST_GROUPS = ("test", "tests", "testing")
# As any kind of project file spells it.
_DECLARED = re.compile(
    r"""(?m)^\s*["']?(tests?|testing)["']?\s*[=:]\s*(\[|$)|\.group\.(tests?|testing)\."""
    r"""|extras_require(?s:.*)["'](tests?|testing)["']"""
)
_DECLARING = ("pyproject.toml", "setup.py", "setup.cfg")


def with_needs(config: Config, kept: Sequence[tuple[Suite, Files]]) -> Config:
    needs = {name: None for suite, files in kept for name in packages_for(suite, files.values())}
    under_pytest = any(suite.traits.under_pytest for suite, _ in kept)
    has_tests = any(suite.traits.ordinary_tests for suite, _ in kept)

    def supplied(wanted: Set) -> Set:
        if wanted.interpreter or wanted.language != "python":
            return wanted
        wanted = replace(wanted, needs=(*needs,))
        is_due = wanted.repositories and (has_tests or (under_pytest and wanted.inferred))
        return replace(wanted, test_extras=_groups_for(wanted)) if is_due else wanted

    return replace(config, sets=tuple(map(supplied, config.sets)))


def packages_for(suite: Suite, files: Iterable[Path]) -> list[str]:
    """List what a set needs for a suite that has these files."""
    own = (file for file in files if file.suffix == ".py" and suite.traits.under_pytest)
    # Abreast stands in for the plugins, but tests may import their types or ask for their version.
    found = re.findall(rb"\bpytest_(benchmark|codspeed)\b", b"\n".join(map(Path.read_bytes, own)))
    return [*suite.traits.packages, *sorted({f"pip:pytest-{name.decode()}" for name in found})]


def _groups_for(wanted: Set) -> tuple[str, ...]:
    """Name the groups to take. From a lock that has none for tests, that includes `dev`."""
    if wanted.project and lock_of(wanted) and not has_test_group(wanted.project_folder):
        return (*TEST_GROUPS, "dev")
    return TEST_GROUPS


def has_test_group(project: Path) -> bool:
    """Say whether a project declares a group or an extra for tests."""
    texts = (f.read_text("utf-8", "replace") for n in _DECLARING if (f := project / n).is_file())
    return any(map(_DECLARED.search, texts))
