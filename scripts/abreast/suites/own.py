"""Finds a project's own benchmarks, for `--against`."""

import re
from pathlib import Path

from abreast.model.enums import Format
from abreast.suites.code import is_code
from abreast.suites.foreign import asv_config_in, foreign_suite
from abreast.suites.functions import functions_in
from abreast.system.errors import UsageError

_NAME = re.compile(r"bench|perf|codspeed|speed", re.IGNORECASE)


def own_suites(project: Path) -> list[str]:
    """Return them as `--suite` would name them."""
    inner = sorted(path for path in project.iterdir() if is_code(path, None))
    folders = [path for path in inner if path.is_dir()]
    for config in filter(None, map(asv_config_in, [project, *folders])):
        return [str(config)]
    tests = [each for each in folders if each.name in ("tests", "test", "testing")]
    below = sorted(path for each in tests for path in each.iterdir() if is_code(path, None))
    found = [s for path in (*inner, *below) if _NAME.search(path.name) for s in _suites_at(path)]
    found = found or [f"pytest:{each}" for each in tests if _is_for_pytest(each)]
    if not found:
        raise UsageError(
            f"--against: {project} has no benchmarks in the usual places: an asv.conf.json, a file "
            "or folder with bench or perf in its name, or tests that use a benchmark fixture. "
            "Name yours with --suite."
        )
    return found


def _suites_at(path: Path) -> list[str]:
    if (
        (path / "suite.yaml").exists()
        or _is_native(path)
        or (_holds_python(path) and foreign_suite(path))
    ):
        return [str(path)]
    return [str(file) for file in sorted(path.glob("*.py")) if _is_native(file)]


def _holds_python(path: Path) -> bool:
    return path.is_dir() or path.suffix == ".py"


def _is_native(file: Path) -> bool:
    return file.suffix == ".py" and file.is_file() and bool(functions_in(file).required)


def _is_for_pytest(folder: Path) -> bool:
    return bool((suite := foreign_suite(folder)) and suite.format is Format.PYTEST)
