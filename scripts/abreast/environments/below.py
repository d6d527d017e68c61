"""Keeps a set's pip packages from replacing or hiding those that it asks of conda-forge."""

import json
import re
from collections.abc import Sequence
from functools import cached_property
from importlib import metadata
from pathlib import Path

from packaging.utils import canonicalize_name

from abreast.config.sets import Set
from abreast.model.locks import SetError

_TOP_LEVEL = re.compile(r"lib/[^/]+/site-packages/(?!tests?/)\w+(/__init__)?\.py")

OF_PIP = ("pip", "setuptools", "wheel", "packaging")  # which conda installs for the sake of pip


class Below:
    """The conda environment that a pip layer lies over."""

    def __init__(self, base: Path, wanted: Set) -> None:
        self._base, self.held = base, held_by(base)
        self._asked = {package.name for package in wanted.parsed if package.registry == "conda"}

    @property
    def has_libraries(self) -> bool:
        return bool(self.held.keys() - OF_PIP or self.protected)

    @cached_property
    def _files(self) -> list[str]:
        """The files of the packages that the set asks of conda."""
        records = self._base.glob("conda-meta/*.json")
        own = (file for file in records if file.stem.rsplit("-", 2)[0] in self._asked)
        return [file for each in own for file in json.loads(each.read_bytes())["files"]]

    @cached_property
    def protected(self) -> list[str]:
        """The constraints that stop pip from replacing those."""
        infos = re.findall(r"([\w.]+)-[^/\n]+\.(?:dist|egg)-info", "\n".join(self._files))
        names = set(map(canonicalize_name, (*self._asked, *infos)))
        return [f"{name}=={self.held[name]}" for name in sorted(names & self.held.keys())]

    def refuse_replacing(self, names: Sequence[str]) -> None:
        for name in names:
            if any(line.startswith(f"{name}==") for line in self.protected):
                raise SetError(f"pip would replace {name}, which the set asks of conda-forge")
            if names.count(name) > 1:
                raise SetError(f"the set asks for {name} twice")

    def refuse_hiding(self, layer: Path) -> None:
        for file in self._files:
            # Only a module or a regular package hides another, as pillow-simd does pillow.
            if _TOP_LEVEL.fullmatch(file) and (layer / file).exists():
                module = file.partition("site-packages/")[2]
                raise SetError(f"a pip package brings {module}, which the set asks of conda-forge")


def held_by(prefix: Path) -> dict[str, str]:
    """Return the versions of an environment's Python packages, by PyPI's names."""
    folders = [str(folder) for folder in prefix.glob("lib/python*/site-packages")]
    return {canonicalize_name(d.name): d.version for d in metadata.distributions(path=folders)}
