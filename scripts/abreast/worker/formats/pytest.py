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

    def make_plugin() -> Plugin:
        collection = Collection(code, context.benchmarks, SIGN, deselects=selects)
        return Benchmarks(collection, context, serve)

    def run(*words: str) -> None:
        # Some projects skip their benchmarks unless the command line has their plugin's flag.
        run_session(make_plugin, [*words, str(code)], ["--codspeed", "--benchmark-only"])

    try:
        run()
    except Failed:  # they are for the project's tests, and may need those tests' plugins
        print("pytest starts again, without the project's `addopts`.")
        run("-o", "addopts=")


def need_pytest() -> None:
    if not importlib.util.find_spec("pytest"):
        raise Failed("ModuleNotFoundError: No module named 'pytest'")
    import pytest

    if not (hasattr(pytest, "console_main") or hasattr(pytest, "Stash")):
        raise Failed(f"pytest {pytest.__version__} is too old: Abreast needs 6 or newer")


def run_session(
    make_plugin: Callable[[], Plugin], more: Sequence[str], shown: Sequence[str] = ()
) -> None:
    """Run pytest, with the settings that it finds, for as long as a plugin serves.

    `shown` are further words for `sys.argv`.
    """
    import pytest

    plugin, scratch = make_plugin(), tempfile.mkdtemp()
    words = [
        *(*(asked := plugin.context.pytest_args), "--capture=no", "-q"),
        *(f"-pno:{name}" for name in _BLOCKED),
        *(f"--basetemp={scratch}/tests", "-o", f"cache_dir={scratch}/cache"),
        # A project's marks and settings may belong to plugins that only its other tests need.
        *(f"-Wignore::pytest.Pytest{kind}Warning" for kind in ("UnknownMark", "Config")),
        *(f"--override-ini={key}=false" for key in ("strict", "strict_markers", "strict_config")),
        *("-o", "required_plugins=", "-o", "faulthandler_timeout=0", "--maxfail=0", *more),
    ]
    sys.argv[:] = ["pytest", *asked, *shown]
    status = pytest.main(list(words), [plugin, plugin.collection])
    # So may its options. Only those go, since others may keep dangerous tests from running.
    if (unknown := plugin.unknown) and not any(word in asked for word in unknown):
        print(f"pytest starts again, without the project's options {' '.join(unknown)}.")
        (plugin := make_plugin()).dropped = unknown
        status = pytest.main(list(words), [plugin, plugin.collection])
    if not plugin.served:
        raise Failed(
            plugin.trouble or f"pytest did not start: see its output (status {int(status)})"
        )
