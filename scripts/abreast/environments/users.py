"""Reads an environment that the user already has, and makes venvs that see its packages."""

import json
import os
import subprocess
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from abreast.environments.activation import ACTIVATES, conda_prefix, variables_for
from abreast.environments.existing import installed
from abreast.environments.programs import output_of
from abreast.environments.projects.base import markers_for
from abreast.environments.venvs import adding, write_path_file
from abreast.model.locks import Pin, SetError

_SITES = "import json, site; print(json.dumps(site.getsitepackages()))"


@dataclass(frozen=True)
class UsersEnvironment:
    python: Path
    checkout: Path  # the real top of the repository, of which nothing may be imported through it

    @cached_property
    def pins(self) -> tuple[Pin, ...]:
        return installed(self.python, {})

    @cached_property
    def version(self) -> str:
        return next(pin.version for pin in self.pins if pin.name == "python")

    @cached_property
    def sites(self) -> list[Path]:
        said = output_of([self.python, "-c", _SITES], Path("/"), variables_for(self.python, {}))
        folders = (Path(each).resolve() for each in json.loads(said.splitlines()[-1]))
        return list(dict.fromkeys(filter(Path.is_dir, folders)))

    @cached_property
    def distributions(self) -> dict[str, metadata.Distribution]:
        found = list(metadata.distributions(path=list(map(str, self.sites))))
        return {canonicalize_name(d.name): d for d in reversed(found) if d.metadata.get_all("Name")}

    @cached_property
    def from_checkout(self) -> dict[str, Path]:
        """Map each package that was installed from a folder of the checkout to that folder."""
        found = {}
        for name, each in self.distributions.items():
            origin = json.loads(each.read_text("direct_url.json") or "{}")
            folder = Path(unquote(urlsplit(origin.get("url", "")).path)).resolve()
            if "dir_info" in origin and self._is_of_checkout(folder):
                found[name] = folder
        return found

    def lacks(self, lines: Collection[str]) -> list[str]:
        """Return the requirements among these lines that it does not meet."""
        return [line for line in lines if not self._meets(line)]

    def _meets(self, line: str) -> bool:
        try:
            wanted = Requirement(line.partition(" --")[0])
        except InvalidRequirement:  # a path or an address, which names no package
            return True
        if wanted.marker and not wanted.marker.evaluate(markers_for(self.version) | {"extra": ""}):
            return True
        found = self.distributions.get(name := canonicalize_name(wanted.name))
        is_own = name in self.from_checkout  # whose version is that of the day of its install
        return is_own or bool(found and wanted.specifier.contains(found.version, prereleases=True))

    def path_files(self, replaced: Collection[str]) -> dict[Path, str]:
        """Return the text of its .pth files, but for those of the packages that a side replaces."""
        own = (self.distributions[name] for name in replaced if name in self.distributions)
        theirs = {Path(str(each.locate_file(file))) for each in own for file in each.files or ()}
        files = (file for site in self.sites for file in sorted(site.glob("[!.]*.pth")))
        return {
            f: f.read_text("utf-8", "replace") for f in files if f not in theirs and f.is_file()
        }

    def paths_into_checkout(self, replaced: Collection[str]) -> list[Path]:
        files = self.path_files(replaced).items()
        paths = (path for file, text in files for path in _paths_in(file, text))
        return list(filter(self._is_of_checkout, paths))

    def _is_of_checkout(self, path: Path) -> bool:
        is_its_own = path.is_relative_to(self.python.parents[1].resolve())
        return path.is_relative_to(self.checkout) and not is_its_own

    def make_venv(self, folder: Path, replaced: Collection[str] | None = None) -> None:
        """Make a venv that sees its packages, after its own.

        It runs the .pth files too, if it is told which packages are `replaced`.
        """
        try:
            words = (self.python, "-I", "-B", "-m", "venv", "--without-pip", folder)
            output_of(words, Path("/"), variables_for(self.python, {}))
        except (OSError, subprocess.SubprocessError) as error:
            raise SetError(f"{self.python} cannot make a venv: {error}") from None
        if prefix := conda_prefix(self.python.parents[1]):
            with (folder / "pyvenv.cfg").open("a", encoding="utf-8") as settings:
                print(f"{ACTIVATES} = {prefix}", file=settings)
        lines = list(map(adding, self.sites))
        for file, text in {}.items() if replaced is None else self.path_files(replaced).items():
            if any(map(self._is_of_checkout, paths := list(_paths_in(file, text)))):
                lines += (adding(path) for path in paths if not self._is_of_checkout(path))
            else:
                lines.append(
                    f"import site; site.addpackage({str(file.parent)!a}, {file.name!a}, None)"
                )
        write_path_file(folder, "abreast_below.pth", lines)  # after the side's own, by its name


def _paths_in(file: Path, text: str) -> Iterator[Path]:
    for line in text.splitlines():
        if line.strip() and not line.startswith(("#", "import ", "import\t")):
            yield Path(os.path.realpath(file.parent / line.rstrip()))
