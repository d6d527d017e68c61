"""Lays a side's installed packages over their sources in its tree.

The tree then has what the build made, as after an editable install, and it no longer matters
whether a program finds a package there or in the environment.
"""

import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from importlib import metadata
from pathlib import Path

from abreast.environments.local import LocalProject
from abreast.environments.pip_layer import APPLICATION
from abreast.environments.programs import output_of
from abreast.trees.files import make_room
from abreast.trees.tree import Mirror

_WHERE_FROM = """\
import importlib.util, sys
spec = importlib.util.find_spec(sys.argv[1])
print(spec and spec.origin or "", end="")
"""


def lay_project(
    project: LocalProject, interpreter: Path, files: Mirror
) -> tuple[list[Path], list[Path]]:
    """Return the real folders in which the project's imports start, and its packages in those."""
    folder = project.folder.resolve()
    if project.pin.version == APPLICATION:
        return [each for each in (folder, folder / "src") if files(each).is_dir()], []
    sites = list(map(str, interpreter.parents[1].glob("lib/python3.*/site-packages")))
    inner = sorted(folder / each.name for each in files(folder).glob("[!.]*/") if each.is_dir())
    packages = []
    for found in metadata.distributions(name=project.pin.name, path=sites):
        site, by_top = Path(str(found.locate_file(""))), defaultdict[str, list[Path]](list)
        for name in found.files or ():
            by_top[name.parts[0]].append(Path(name))
        for top, names in by_top.items():
            if top != ".." and (root := _root_of(names, [folder, folder / "src", *inner], files)):
                _copy(site, _with_bytecode(site, names), root, files)
                packages.append(root / top)
    return list(dict.fromkeys(each.parent for each in packages)), packages


def lay_hosts_of_tests(
    tests: Iterable[Path], top: Path, interpreter: Path, variables: Mapping[str, str], files: Mirror
) -> list[Path]:
    """Give the tree the set's own version of each package that has these tests inside it."""
    hosts = {_outermost_package(file, top) for file in tests}
    packages = []
    for host in sorted(each for each in hosts if each and each.name not in ("test", "tests")):
        found = output_of([interpreter, "-c", _WHERE_FROM, host.name], Path("/"), variables)
        if found.endswith("/__init__.py"):
            source = Path(found).parent
            names = (f.relative_to(source.parent) for f in source.rglob("*") if f.is_file())
            _copy(source.parent, names, host.parent, files)
            packages.append(host)
    return packages


def _root_of(names: Sequence[Path], folders: Sequence[Path], files: Mirror) -> Path | None:
    """Find the folder that has the most of these installed modules, if any has one."""
    modules = [name for name in names if name.suffix == ".py"]
    held = {f: sum(files(f / name).is_file() for name in modules) for f in folders}
    return best if held[best := max(held, key=held.__getitem__)] else None


def _with_bytecode(site: Path, names: Sequence[Path]) -> Iterator[Path]:
    yield from names
    for folder in {name.parent for name in names} - {Path()}:
        yield from (each.relative_to(site) for each in site.glob(f"{folder}/__pycache__/*.pyc"))


def _copy(site: Path, names: Iterable[Path], root: Path, files: Mirror) -> None:
    for name in names:
        if os.path.isfile(site / name):  # noqa: PTH113
            # With its time, by which Python knows that its bytecode is valid.
            shutil.copy2(site / name, make_room(files, root / name))


def _outermost_package(file: Path, top: Path) -> Path | None:
    folders = (each for each in reversed(file.parents) if top in each.parents)
    return next((each for each in folders if (each / "__init__.py").is_file()), None)
