"""Runs a session inside a Django project's own test runner, which sets its databases up."""

from __future__ import annotations

import importlib
import importlib.util
import os
import re
import runpy
import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..case import Failed
from .pytest import SETTINGS

_VARIABLE = "DJANGO_SETTINGS_MODULE"
_SCRIPTS = ("runtests.py", "run_tests.py", "tests/runtests.py")
_NAMING_SETTINGS = ("tox.ini", "Makefile", "justfile", "noxfile.py", ".github/workflows/*.y*ml")
_USUAL_SETTINGS = ("tests/settings.py", "tests/test_settings.py", "test_settings.py")


def runner_of(project: Path) -> list[str] | None:
    """Return the words that follow `python` where Django runs the tests, and pytest does not."""
    if not importlib.util.find_spec("django"):
        return None
    conftests = _text_of(project, ("conftest.py", "*/conftest.py", "*/tests/conftest.py"))
    if re.search(rf"settings\.configure|django\.setup|{_VARIABLE}", conftests):
        return None
    named = re.search(rf"(?mi)^{_VARIABLE}|--ds\b", _text_of(project, SETTINGS))
    if (has_plugin := importlib.util.find_spec("pytest_django")) and named:
        return None
    for script in _SCRIPTS:
        if "django" in (text := _text_of(project, [script])) and "pytest" not in text:
            return [script]
    settings = os.environ.get(_VARIABLE) or _settings_of(project)
    managers = (
        *project.glob("manage.py"),
        *(() if settings else sorted(project.glob("*/manage.py"))),
    )
    if has_plugin and settings:
        os.environ[_VARIABLE] = settings
        return None
    if managers:
        return [str(managers[0]), "test", *[f"--settings={settings}"] * bool(settings)]
    return ["-m", "django", "test", f"--settings={settings}"] if settings else None


def _settings_of(project: Path) -> str | None:
    """Find the settings for tests, as the project's commands name them or in a usual place."""
    text = _text_of(project, (*_NAMING_SETTINGS, "pyproject.toml"))
    named = re.findall(rf"""(?:{_VARIABLE} *[=:] *|--settings[= ])["']?([\w.]+)""", text)
    usual = (name[:-3].replace("/", ".") for name in _USUAL_SETTINGS if (project / name).exists())
    has_own = (project / "manage.py").exists()  # whose default serves, unless one is for tests
    return next((each for each in (*named, *usual) if "test" in each or not has_own), None)


def _text_of(project: Path, patterns: Iterable[str]) -> str:
    files = (file for each in patterns for file in sorted(project.glob(each)) if file.is_file())
    return "\n".join(file.read_text("utf-8", "replace") for file in files)


def run_inside(words: list[str], session: Callable[[], None]) -> None:
    """Start the runner, and hold the session at the point where it would run its suite."""
    runner: Any = importlib.import_module("django.test.runner").DiscoverRunner
    start, held = runner.__init__, []

    def run_suite(*_: Any, **__: Any) -> Any:
        held.append(True)
        session()
        return importlib.import_module("unittest").TestResult()

    def starting(self: Any, *arguments: Any, **options: Any) -> None:
        start(self, *arguments, **options)
        self.parallel, self.interactive, self.keepdb = 0, False, False
        self.run_suite, self.get_databases = run_suite, lambda _suite: _own_databases()

    runner.__init__, is_module = starting, words[0] == "-m"
    sys.argv[:] = words[is_module:]
    sys.path.insert(0, str(Path.cwd() if is_module else Path(words[0]).absolute().parent))
    with suppress(SystemExit):
        if is_module:
            runpy.run_module(words[1], run_name="__main__")
        else:
            runpy.run_path(words[0], run_name="__main__")
    if not held:
        raise Failed(f"`python {' '.join(words)}` ended before it came to its tests")


def _own_databases() -> dict[str, bool]:
    """Give this process databases of its own, since both sides and the user may share a server."""
    connections: Any = importlib.import_module("django.db").connections
    real = [
        name for name in connections if "dummy" not in connections[name].settings_dict["ENGINE"]
    ]
    for name in real:
        settings, is_file = connections[name].settings_dict, connections[name].vendor == "sqlite"
        if not is_file or settings["TEST"].get("NAME"):
            own = f"test_abreast_{os.urandom(6).hex()}"
            settings["TEST"]["NAME"] = str(Path(tempfile.gettempdir(), own)) if is_file else own
    return dict.fromkeys(real, False)
