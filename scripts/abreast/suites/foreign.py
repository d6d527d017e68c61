"""Recognises the suites of asv and pytest-benchmark."""

import re
from collections.abc import Iterable
from pathlib import Path

from abreast.config.addresses import absolute
from abreast.config.reading import read_bytes
from abreast.model.enums import Format
from abreast.model.suites import Suite
from abreast.suites.code import code_files
from abreast.system.errors import UsageError
from abreast.worker.formats.pytest import SIGN

ASV_CONFIGS = ("asv.conf.json", "asv.conf.jsonc")
_MOST_BYTES = 1_000_000
# The surer sign comes first: a helper may well be named `time_it`.
_SIGNS = {
    Format.PYTEST: SIGN,
    Format.ASV: rb"(?m)^\s*def (time|timeraw|peakmem|mem|track)_",
}
_TIMED = rb"(?m)^\s*def ((?:time|timeraw|peakmem)_\w+)\(\s*"


def foreign_suite(path: Path, form: Format | None = None) -> Suite | None:
    """Return the suite at this path, without its cases. `form` is None if the user named none."""
    config = asv_config_in(path) if path.is_dir() else path if ".json" in path.suffix else None
    if config and form is not Format.PYTEST:
        path, form = benchmark_folder(config), Format.ASV
    elif path.is_file() and path.suffix != ".py":
        return None
    if not (form := form or _format_of(path)):
        return None
    if form is Format.ASV and not (path / "__init__.py").is_file():
        raise UsageError(
            f"{path}: asv's benchmarks are a folder with an __init__.py. "
            "Give that folder, or its asv.conf.json."
        )
    name = path.name if path.is_dir() else path.stem
    return Suite(name, name, path, (), {}, (), format=form, dynamic=True)


def asv_config_in(folder: Path) -> Path | None:
    return next((file for name in ASV_CONFIGS if (file := folder / name).is_file()), None)


def benchmark_folder(config: Path) -> Path:
    import json5

    try:
        document = json5.loads(read_bytes(config, _MOST_BYTES).decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{config}: it cannot be read as asv's config: {error}") from None
    name = document.get("benchmark_dir", "benchmarks") if isinstance(document, dict) else None
    if not isinstance(name, str) or not (folder := absolute(config.parent / name)).is_dir():
        raise UsageError(f"{config}: its benchmark_dir, {name!r:.80}, is no folder")
    return folder


def holds(file: Path, form: Format) -> bool:
    """Say whether a file looks as if it has benchmarks of this format."""
    if file.suffix != ".py" or not file.is_file():
        return False
    with file.open("rb") as stream:
        return bool(re.search(_SIGNS[form], stream.read(_MOST_BYTES)))


def surely_hold_asv(files: Iterable[Path]) -> bool:
    """Say whether these have asv's benchmarks, and not only helpers such as `time_of_day`."""
    code = _code_of(files)
    if re.search(_TIMED + rb"self\b|^\s+param_names\s*=", code):
        return True
    # Only asv calls a benchmark. Its own module may give it attributes.
    names = re.findall(_TIMED + rb"\)", code)
    return any(not re.search(rb"(?<!def )\b%s\b(?!\.)" % name, code) for name in names)


def _code_of(files: Iterable[Path]) -> bytes:
    return b"\n".join(file.read_bytes() for file in files if file.suffix == ".py")


def _format_of(path: Path) -> Format | None:
    found = {form for file in code_files(path) for form in _SIGNS if holds(file, form)}
    if not (path / "__init__.py").is_file() and path.is_dir():
        found.discard(Format.ASV)
    if len(found) > 1 and asv_config_in(path.parent):
        raise UsageError(f"{path} holds both kinds of benchmarks. Write asv:PATH or pytest:PATH.")
    return next((form for form in _SIGNS if form in found), None)
