"""The tests of pytest-benchmark and pytest-codspeed. pytest runs them, with Abreast's fixture."""

from __future__ import annotations

import importlib.util
import os
import re
import sys
import tempfile
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any

from ..case import Context, Failed, Suite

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
    "pytest.ini": "",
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
    try:
        import pytest
    except ModuleNotFoundError:
        raise Failed("this environment has no pytest, and Abreast never changes one") from None
    from .pytest_collection import Collection
    from .pytest_plugin import Plugin

    root, scratch = context.root, tempfile.mkdtemp()
    sys.meta_path.insert(0, _FromEnvironment(root, code))
    for name in ("pytest_benchmark", "pytest_codspeed"):
        if not importlib.util.find_spec(name):  # a module that asks for it would skip itself
            sys.modules[name] = importlib.util.module_from_spec(ModuleSpec(name, None))
    # Left to itself, pytest would search above the run's copy, and find the checkout's settings.
    folders = [each for each in (code, *code.parents) if each.is_relative_to(root)]
    settings = next(filter(None, map(settings_in, folders)), os.devnull)
    words = [
        *(f"--rootdir={root}", f"--confcutdir={root}", "-c", str(settings), "--capture=no", "-q"),
        *(f"-pno:{name}" for name in _BLOCKED),
        *(f"--basetemp={scratch}/tests", "-o", f"cache_dir={scratch}/cache"),
        # A project's marks and settings may belong to plugins that only its other tests need.
        *(f"-Wignore::pytest.Pytest{kind}Warning" for kind in ("UnknownMark", "Config")),
        *(f"--override-ini={key}=false" for key in ("strict", "strict_markers", "strict_config")),
        *("-o", "required_plugins=", "-o", "faulthandler_timeout=0", "--maxfail=0", str(code)),
    ]
    collection = Collection(code if code.is_dir() else code.parent, context.benchmarks, SIGN)
    plugin = Plugin(collection, context, serve)
    status = pytest.main(words, [plugin, collection])
    if not plugin.served:
        raise Failed(
            plugin.trouble or f"pytest did not start: see its output (status {int(status)})"
        )


class _FromEnvironment:
    """Makes the environment's packages win over namesakes in the project, which pytest prefers."""

    def __init__(self, root: Path, code: Path) -> None:
        own = (each for each in root.iterdir() if not code.is_relative_to(each))
        names = {each.stem for each in own if each.stem.isidentifier()} - {"conftest", *sys.modules}
        self._specs = {name: importlib.util.find_spec(name) for name in names}

    def find_spec(self, name: str, *_: Any, **__: Any) -> Any:
        return self._specs.get(name)
