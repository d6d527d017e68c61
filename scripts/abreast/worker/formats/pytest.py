"""The tests of pytest-benchmark and pytest-codspeed. pytest runs them, with Abreast's fixture."""

from __future__ import annotations

import importlib.util
import re
import sys
import tempfile
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import TYPE_CHECKING

from ..case import Context, Failed, Suite

if TYPE_CHECKING:
    from .pytest_plugin import Plugin

# These would time the tests themselves, spread them over processes, trace them or cut them short.
_BLOCKED = (
    "benchmark",
    "codspeed",
    "xdist",
    "xdist.looponfail",
    "pytest_cov",
    "timeout",
    "randomly",
)
# What shows that a file has benchmarks.
SIGN = rb"def (test|bench_)\w*\([^)]*benchmark\b|\bmark\.(codspeed_)?benchmark\b"
# Each file of settings, in pytest's order, with what must be in it.
SETTINGS = {
    "pytest.toml": "",
    ".pytest.toml": "",
    "pytest.ini": "",
    ".pytest.ini": "",
    "pyproject.toml": r"^\[tool\.pytest",
    "tox.ini": r"^\[pytest\]",
    "setup.cfg": r"^\[tool:pytest\]",
}


def settings_in(folder: Path) -> Path | None:
    """Return the file from which pytest would take its settings in this folder."""
    for name, section in SETTINGS.items():
        file = folder / name
        if file.is_file() and re.search(section, file.read_text("utf-8-sig", "replace"), re.M):
            return file
    return None


def load(code: Path, context: Context, serve: Callable[[Suite], None]) -> None:
    need_pytest()
    from .pytest_benchmarks import Benchmarks
    from .pytest_collection import Collection

    for name in ("pytest_benchmark", "pytest_codspeed"):
        if not importlib.util.find_spec(name):  # a module that asks for it would skip itself
            sys.modules[name] = importlib.util.module_from_spec(ModuleSpec(name, None))
    selects = any(word.startswith(("-k", "-m", "--deselect")) for word in context.pytest_args)

    def run(*words: str) -> None:
        collection = Collection(code, context.benchmarks, SIGN, deselects=selects)
        run_session(Benchmarks(collection, context, serve), [*words, str(code)])

    try:
        run()
    except Failed:  # they are for the project's tests, and may need those tests' plugins
        print("pytest starts again, without the project's `addopts`.")
        run("-o", "addopts=")


def need_pytest() -> None:
    if not importlib.util.find_spec("pytest"):
        raise Failed("this environment has no pytest, and Abreast never changes one")


def run_session(plugin: Plugin, more: Sequence[str]) -> None:
    """Run pytest, with the settings that it finds, for as long as the plugin serves."""
    import pytest

    scratch = tempfile.mkdtemp()
    words = [
        *plugin.context.pytest_args,
        *("--capture=no", "-q"),
        *(f"-pno:{name}" for name in _BLOCKED),
        *(f"--basetemp={scratch}/tests", "-o", f"cache_dir={scratch}/cache"),
        # A project's marks and settings may belong to plugins that only its other tests need.
        *(f"-Wignore::pytest.Pytest{kind}Warning" for kind in ("UnknownMark", "Config")),
        *(f"--override-ini={key}=false" for key in ("strict", "strict_markers", "strict_config")),
        *("-o", "required_plugins=", "-o", "faulthandler_timeout=0", "--maxfail=0", *more),
    ]
    status = pytest.main(words, [plugin, plugin.collection])
    if not plugin.served:
        raise Failed(
            plugin.trouble or f"pytest did not start: see its output (status {int(status)})"
        )
