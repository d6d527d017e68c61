"""Recognises what earlier builds left in a project. A new build would take it for up to date."""

import configparser
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

_PROJECT_SIGNS = ("pyproject.toml", "setup.py", "setup.cfg")
_OF_SETUPTOOLS = re.compile(r"lib|(lib|temp|bdist)\..+|scripts-[\d.]+")
_BUILD_SIGNS = ("CMakeCache.txt", "meson-private")
_COMPILED = (".o", ".a", ".so")
_FROM_CYTHON = (".c", ".cpp")
_LONG_AGO = 946_684_800  # the year 2000, since a wheel cannot hold a time before 1980


def is_leftover(folder: Path) -> bool:
    """Say whether setuptools, CMake or Meson made this folder for a build."""
    if folder.suffix == ".egg-info" or folder.name in (".eggs", "_skbuild"):
        return True
    if _OF_SETUPTOOLS.fullmatch(folder.name) and folder.parent == _build_base(folder.parent.parent):
        return True
    return _holds(folder, _BUILD_SIGNS) and not _holds(folder, (*_PROJECT_SIGNS, "CMakeLists.txt"))


def clear_leftovers(checkout: Path) -> None:
    """Remove build folders from a scratch checkout, and date built files before their sources."""
    for top, folders, names in os.walk(checkout):
        for folder in [Path(top, name) for name in folders]:
            if folder.name == ".git":
                folders.remove(folder.name)
            elif not folder.is_symlink() and is_leftover(folder):
                shutil.rmtree(folder)
        for name in names:
            stem, suffix = os.path.splitext(name)  # noqa: PTH122
            if suffix in _COMPILED or (suffix in _FROM_CYTHON and f"{stem}.pyx" in names):
                os.utime(Path(top, name), (_LONG_AGO, _LONG_AGO), follow_symlinks=False)


def _build_base(project: Path) -> Path | None:
    """Return the folder in which setuptools builds, if this is a project."""
    if not _holds(project, _PROJECT_SIGNS):
        return None
    settings = configparser.RawConfigParser()
    with suppress(configparser.Error, ValueError):
        settings.read(project / "setup.cfg", encoding="utf-8")
    return project / settings.get("build", "build_base", fallback="build")


def _holds(folder: Path, names: tuple[str, ...]) -> bool:
    return any(os.path.exists(folder / name) for name in names)  # noqa: PTH110
