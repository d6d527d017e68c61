"""pip's requirements files. pip reads each line; this only follows includes and sorts the lines."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from abreast.config.addresses import absolute
from abreast.config.reading import read_bytes
from abreast.environments.projects.base import MOST_BYTES, Needs, ProjectFile
from abreast.model.locks import SetError
from abreast.system.errors import Refused
from abreast.system.git import top_of
from abreast.system.text import decoded

_OPTION = re.compile(r"(--[a-z-]+|-[a-z])[ =]*(.*)")
_LOCAL = re.compile(
    r"(?:[\w.-]+(?:\[.*\])?\s*@\s*)?(?:file:(?://)?|(?=[./~]|[\w-]+/))([^;#\[]+?)((?:\[.*\])?\s*(?:[;#].*|--hash.*)?)"
)
_SHORT = {
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-f": "--find-links",
    "-i": "--index-url",
}


class Requirements(ProjectFile):
    def needs(self, python: Path) -> Needs:
        return needs_of(lines_of(self.path), self.path)

    def inputs(self) -> list[Path]:
        return files_in(lines_of(self.path), self.path)


def files_in(lines: list[str], file: Path) -> list[Path]:
    """List a file and those that it includes."""
    return sorted({file, *(origin for _, origin, _ in _flattened(lines, file))})


def lines_of(file: Path) -> list[str]:
    return split_lines(decoded(read_bytes(file, MOST_BYTES)))


def split_lines(text: str) -> list[str]:
    bare = (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines())
    return [
        line.strip() for line in "\n".join(bare).replace("\\\n", " ").split("\n") if line.strip()
    ]


def needs_of(lines: list[str], file: Path) -> Needs:
    """Sort the lines of a file, and of those that it includes."""
    wanted, constraints, options = [], [], []
    folders: dict[Path, set[str]] = {}
    for line, origin, constrains in _flattened(lines, file):
        if variable := re.search(r"\$\{[A-Z0-9_]+\}", line):
            raise Refused(
                f"{origin.name} uses {variable[0]}, which is not expanded, so that line would not "
                "be tested. Write its value there, or for a credential use ~/.netrc."
            )
        flag, value = _option(
            re.sub(r"([<>]=? *[\d.]*\d)\.\*", r"\1", line)
        )  # as older pips took it
        if flag == "--find-links" and (origin.parent / value).exists():
            options.append(f"{flag} {absolute(origin.parent / value).as_uri()}")
        elif flag in ("--requirement", "--constraint"):  # at an address, where pip will get it
            wanted.append(line)
        elif flag not in ("", "--editable", "--require-hashes"):
            options.append(f"{flag} {value}".strip())
        elif not value:
            continue
        elif constrains:
            constraints.append(value)
        elif not (local := _LOCAL.fullmatch(_as_path(value) if flag == "--editable" else value)):
            wanted.append(value)
        elif (path := _located(unquote(local[1]), origin)).is_dir():
            extras = re.search(r"\[(.*?)\]", value.partition(";")[0])
            folders.setdefault(path, set()).update(
                re.findall(r"[\w.-]+", extras[1] if extras else "")
            )
        elif flag == "--editable":
            raise SetError(
                f'{origin.name} has the line "{line}", but there is no such folder beside it or '
                "above it in the repository. If it is a submodule, check it out."
            )
        else:
            wanted.append(f"{path.as_uri()} {local[2]}")
    # In an export with hashes, a repository has its commit in the place of one.
    releases = [line for line in wanted if "git+" not in line]
    hashed = bool(releases) and all("--hash" in line for line in releases)
    return Needs(wanted, constraints, options, hashed, folders=[*folders], extras=folders)


def _as_path(editable: str) -> str:
    """Spell what follows `-e` as a path, unless it is an address. It is never a name."""
    return editable if ":" in editable or editable[0] in "./~" else f"./{editable}"


def _located(text: str, file: Path) -> Path:
    """Find a local project or archive, which pip looks for in the folder where it is called.

    That may be the file's own, or any above it in the repository.
    """
    top = top_of(file) or file.parent
    folders = (each for each in file.parents if each.is_relative_to(top))
    paths = [absolute(each / os.path.expanduser(text)) for each in folders]  # noqa: PTH111
    signs = ("", "pyproject.toml", "setup.py")
    installable = (path for path in paths if any((path / sign).is_file() for sign in signs))
    return next(installable, None) or next(filter(Path.is_dir, paths), paths[0])


def _option(line: str) -> tuple[str, str]:
    if not (found := _OPTION.fullmatch(line)):
        return "", line
    return _SHORT.get(found[1], found[1]), found[2].strip("\"'")


def _flattened(
    lines: list[str], file: Path, constrains: bool = False, above: tuple[Path, ...] = ()
) -> Iterator[tuple[str, Path, bool]]:
    """Yield each line with its file, and whether it is only a constraint."""
    if file.resolve() in above:
        raise SetError(f"{file.name} includes itself")
    for line in lines:
        flag, value = _option(line)
        if flag in ("--requirement", "--constraint") and "://" not in value:
            inner = _located(value, file)
            yield from _flattened(
                lines_of(inner), inner, flag == "--constraint", (*above, file.resolve())
            )
        else:
            yield line, file, constrains


KIND = Requirements
