"""Fetches and installs source packages with a set's own R, and reads their descriptions."""

import gzip
import os
import re
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from abreast.environments.activation import variables_for
from abreast.environments.programs import run_program
from abreast.model.locks import SetError

MIRROR_VARIABLE = "R_CRAN_SRC"  # R's own, which findCRANmirror reads
_FETCH = (
    "options(timeout = 3600, warn = 1); asked <- commandArgs(TRUE);"
    "download.file(file.path(findCRANmirror('src'), asked[1]), asked[2], quiet = TRUE, mode = 'wb')"
)
# R reads these files of the user's even when it installs a package.
_USERS_FILES = ("R_ENVIRON_USER", "R_PROFILE_USER", "R_MAKEVARS_USER", "R_LIBS_USER")
_NEED = re.compile(r"([A-Za-z][\w.]*)\s*(?:\(\s*([<>=!]+)\s*([^)\s]*)\s*\))?")


def numbers(version: str) -> tuple[int, ...]:
    """Split a version into its numbers. To R, 1.2-3 is 1.2.3."""
    return tuple(map(int, re.findall(r"\d+", version)))


@dataclass(frozen=True)
class Need:
    name: str
    comparison: str
    version: str

    def is_met_by(self, version: str) -> bool:
        held, bound = numbers(version), numbers(self.version)
        if not self.comparison or self.version.startswith("r"):  # R's own may be a revision
            return True
        if self.comparison == "!=":
            return held != bound
        return ("<" if held < bound else ">" if held > bound else "=") in self.comparison


@dataclass(frozen=True)
class Description:
    name: str
    version: str
    needs: tuple[Need, ...]

    @classmethod
    def of(cls, raw: bytes) -> "Description":
        fields = _fields(raw.decode(errors="replace"))
        if not (fields.get("Package") and fields.get("Version")):
            raise SetError("its DESCRIPTION lacks Package or Version")
        listed = ",".join(fields.get(key, "") for key in ("Depends", "Imports", "LinkingTo"))
        needs = (Need(*found) for found in _NEED.findall(listed))
        return cls(fields["Package"], fields["Version"], tuple(needs))


def _fields(text: str) -> dict[str, str]:
    lines = re.sub(r"\r?\n[ \t]+", " ", text).splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def versions_in(library: Path) -> dict[str, str]:
    found = (Description.of(file.read_bytes()) for file in library.glob("*/DESCRIPTION"))
    return {each.name: each.version for each in found}


class Cran:
    def __init__(self, base: Path, variables: Mapping[str, str], scratch: Path) -> None:
        self._programs, self._scratch = base / "bin", scratch
        mirror = {name: value for name, value in os.environ.items() if name == MIRROR_VARIABLE}
        own = dict.fromkeys(_USERS_FILES, os.devnull) | mirror | dict(variables)
        self._variables = variables_for(self._programs / "R", own, downloads=True)

    @cached_property
    def current(self) -> dict[str, str]:
        """Return the version of each package that is not in the archive."""
        try:
            text = gzip.decompress(self._fetch("PACKAGES.gz").read_bytes()).decode(errors="replace")
        except (SetError, OSError, EOFError) as error:
            hint = f"{MIRROR_VARIABLE} in the set's variables names another mirror."
            raise SetError(f"CRAN's index cannot be read: {error}\n{hint}") from None
        entries = map(_fields, re.split(r"\r?\n\r?\n", text))
        # An entry with a path is for another release of R.
        return {e["Package"]: e["Version"] for e in entries if "Version" in e and "Path" not in e}

    def download(self, name: str, version: str) -> tuple[Path, Description]:
        tarball = f"{name}_{version}.tar.gz"
        current = self.current.get(name)
        try:
            file = self._fetch(tarball if version == current else f"Archive/{name}/{tarball}")
            with tarfile.open(file) as archive:
                member = archive.extractfile(f"{name}/DESCRIPTION")
                return file, Description.of(member.read() if member else b"")
        except (SetError, tarfile.TarError, KeyError, EOFError) as error:
            known = f"whose current version is {current}" if current else "which does not list it"
            raise SetError(f"cannot get {name} {version} from CRAN, {known}: {error}") from None

    def install(self, source: Path, library: Path) -> None:
        self._run("R", "CMD", "INSTALL", "--no-docs", "-l", library, source, R_LIBS=str(library))

    def _fetch(self, path: str) -> Path:
        file = self._scratch / Path(path).name
        if not file.exists():
            partial = self._scratch / "partial"
            self._run("Rscript", "-e", _FETCH, f"src/contrib/{path}", partial)
            partial.rename(file)
        return file

    def _run(self, program: str, *arguments: str | Path, **variables: str) -> None:
        command = (self._programs / program, "--vanilla", *arguments)
        run_program(command, self._scratch, self._variables | variables)
