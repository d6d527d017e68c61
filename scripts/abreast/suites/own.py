"""Finds the suites of every kind in a project or a folder."""

import re
from collections.abc import Iterator
from pathlib import Path

from abreast.model.enums import Format
from abreast.suites.code import code_files, is_code
from abreast.suites.foreign import asv_config_in, benchmark_folder, holds, surely_hold_asv
from abreast.suites.functions import PREFIX, SUPPLIED, functions_in
from abreast.suites.ordinary import BY_CHANGE, tests_at
from abreast.system.errors import UsageError
from abreast.worker.formats.pytest import settings_in

_NAME = re.compile(r"bench|perf|codspeed|speed", re.IGNORECASE)
# The file that shows a project of another language than Python, by its suffix.
_PROJECTS = {".R": "DESCRIPTION", ".jl": "Project.toml"}


def own_suites(project: Path) -> list[str]:
    """Return a project's own benchmarks and its tests, as `--suite` would name them."""
    inner = sorted(path for path in project.iterdir() if is_code(path, None))
    folders = [path for path in inner if path.is_dir()]
    configs = filter(None, map(asv_config_in, [project, *folders]))
    asv = list(dict.fromkeys(map(benchmark_folder, configs)))
    tests = [each for each in folders if each.name in ("tests", "test", "testing")]
    below = sorted(path for each in tests for path in each.iterdir() if is_code(path, None))
    suffixes = {".py", *(suffix for suffix, name in _PROJECTS.items() if (project / name).exists())}
    named = [path for path in (*inner, *below) if _NAME.search(path.name)]
    found = [(Format.ASV, folder) for folder in asv]
    found += [each for path in named for each in _suites_at(path, suffixes, asv)]
    for folder in tests:
        files = _pytest_files(folder)
        if any(not any(map(file.is_relative_to, named)) for file in files):
            found = [(f, p) for f, p in found if f is not Format.PYTEST or folder not in p.parents]
            found.append((Format.PYTEST, folder))
    found = [(form, path) for form, path in found if form is not Format.ASV or _is_timed(path)]
    has_tests = bool(tests_at(project) or (settings_in(project) and not found))
    if not (found or has_tests):
        raise UsageError(
            f"--against: {project} has no tests, and no benchmarks in the usual places: "
            "an asv.conf.json, a file or folder with bench or perf in its name, or tests that "
            "use a benchmark fixture. Name yours with --suite."
        )
    return [
        *(_spelt(*each) for each in dict.fromkeys(found)),
        *[f"{BY_CHANGE}{project}"] * has_tests,
    ]


def kinds_at(path: Path) -> list[str]:
    """Return the suites in a file or folder that mixes formats, and none if it does not."""
    if asv_config_in(path) or (path / "suite.yaml").exists():
        return []
    found = list(_suites_at(path, {".py"}, []))
    return [_spelt(*each) for each in found] if len({form for form, _ in found}) > 1 else []


def _is_timed(folder: Path) -> bool:
    """Say whether asv's benchmarks are more than `track_` and `mem_`, which get no verdict."""
    code = b"\n".join(file.read_bytes() for file in code_files(folder, suffix=".py"))
    is_timed = re.search(rb"\b(time|timeraw|peakmem)_|def (Time|PeakMem)", code)
    return bool(is_timed) or not re.search(rb"\b(track|mem)_", code)


def _spelt(form: Format, path: Path) -> str:
    return str(path) if form is Format.NATIVE else f"{form}:{path}"


def _suites_at(path: Path, suffixes: set[str], asv: list[Path]) -> Iterator[tuple[Format, Path]]:
    """Yield the suites there. `asv` has the folders that are known to be asv's."""
    files = code_files(path) if path.exists() else []
    described = [file.parent for file in files if file.name == "suite.yaml" and file != path]
    for_pytest = bool(_pytest_files(path))
    is_package = (path / "__init__.py").is_file() and path not in (*asv, *described)
    # Beside tests, a helper may well be named `time_it`.
    others = [file for file in files if not any(map(file.is_relative_to, asv))]
    if is_package and (
        surely_hold_asv(others) if for_pytest else any(holds(file, Format.ASV) for file in others)
    ):
        asv = [*asv, path]
        yield Format.ASV, path
    if for_pytest:
        yield Format.PYTEST, path
    yield from ((Format.NATIVE, folder) for folder in described)
    for file in files:
        is_taken = any(map(file.is_relative_to, (*described, *asv)))
        if file.suffix in suffixes and not is_taken and _is_native(file):
            yield Format.NATIVE, file


def _pytest_files(path: Path) -> list[Path]:
    return [file for file in code_files(path) if holds(file, Format.PYTEST)]


def _is_native(file: Path) -> bool:
    """Say whether it has a benchmark that needs no parameters, unlike the `bench_` of pyperf."""
    if PREFIX.encode() not in (code := file.read_bytes()):
        return False
    if (found := functions_in(file)).error:  # a set's Python may be able to read it
        return bool(re.search(rf"(?m)^def {PREFIX}".encode(), code))
    return any(required <= SUPPLIED for required in found.required.values())
