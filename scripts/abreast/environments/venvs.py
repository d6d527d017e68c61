"""Lets a venv see the packages and programs of other environments, which stay as they are."""

import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from abreast.system.files import write_text


def link_venv(folder: Path, paths: Sequence[Path], below: Sequence[Path]) -> None:
    """Let a venv see these folders, and then the packages and programs of the venvs `below` it."""
    lines = [adding(path) for path in paths]
    for packages in (site for each in below for site in each.glob("lib/python3.*/site-packages")):
        lines.append(f"import site; site.addsitedir({str(packages)!a})")
    for each in below:
        link_programs(folder, each.glob("bin/*"))
    write_path_file(folder, "abreast.pth", lines)


def adding(path: Path) -> str:
    """Return the line of a .pth file that adds a folder, whatever characters its name has."""
    return f"import sys; sys.path.append({str(path)!a})"


def write_path_file(folder: Path, name: str, lines: Sequence[str]) -> None:
    for packages in folder.glob("lib/python3.*/site-packages") if lines else ():
        write_text(packages / name, "\n".join(lines))


def link_programs(folder: Path, programs: Iterable[Path]) -> None:
    """Give a venv these programs. A script then runs with the venv's own Python and project."""
    for program in programs:
        own = folder / "bin" / program.name
        if own.is_symlink() or own.exists() or not program.is_file():
            continue
        with suppress(OSError), program.open("rb") as file:
            head = file.read(2) == b"#!" and file.readline(999) + file.readline(999)
            # Installers name the interpreter in the first line, or after `exec` if it is long.
            if head and (b"python" in head.partition(b"\n")[0] or b"'''exec" in head):
                words = shlex.join([str(folder / "bin/python"), str(program)])
                write_text(own, f'#!/bin/sh\nexec {words} "$@"\n')
                own.chmod(0o755)
            else:
                own.symlink_to(program)
