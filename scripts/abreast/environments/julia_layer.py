"""Installs a set's Julia packages with Pkg, in a project and a depot of their own."""

import os
import platform
import re
import shutil
import tempfile
import tomllib
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from abreast.config.sets import Set
from abreast.environments.activation import variables_for
from abreast.environments.cache import Cache
from abreast.environments.layers import Layer
from abreast.environments.programs import run_program
from abreast.environments.repositories import check_out, find_commit
from abreast.model.locks import Pin, SetError
from abreast.system.credentials import redact

_SCRIPT = Path(__file__).with_suffix(".jl")
_SITE_SETTINGS = ("JULIA_PKG_", "JULIA_SSL_")
# What Julia's own builds are compiled for. Another node would reject files for this CPU alone.
_X86_TARGETS = "generic;sandybridge,-xsaveopt,clone_all;haswell,-rdrnd,base(1)"


class JuliaLayer(Layer):
    def __init__(self, wanted: Set, base: Path, cache: Cache) -> None:
        super().__init__(wanted, base, cache)
        self._packages = [package for package in wanted.parsed if package.registry == "julia"]
        # One for all of its solves, since Pkg downloads whatever it chooses.
        self._scratch = tempfile.TemporaryDirectory(prefix="abreast-")

    def solve(self, more: Sequence[str] = ()) -> tuple[Pin, ...]:
        named = [package for package in self._packages if not package.source]
        versions = {package.name: package.constraint.lstrip("=") for package in named}
        if len(versions) < len(named):
            raise SetError("the set asks for one Julia package twice")
        asked = set(versions)
        for name, _, version in (constraint.partition("==") for constraint in more):
            if (own := versions.get(name)) and not re.match(rf"{re.escape(own)}\b", version):
                raise SetError(f"the set asks for {name} {own}, and not {version}")
            versions[name] = version
        folder = Path(self._scratch.name)
        shutil.rmtree(folder / "project", ignore_errors=True)
        # Taken out again, these stay only where something needs them.
        held = [f"drop={name}" for name in versions.keys() - asked]
        return self._pkg(folder, self._commits, versions, held)

    def install(self, folder: Path, pins: Sequence[Pin]) -> None:
        commits = {str(pin.commit): str(pin.source) for pin in pins if pin.build == "julia-git"}
        versions = {pin.name: pin.version for pin in pins if not pin.source}
        try:
            found = self._pkg(folder, commits, versions, ["compile="])
        except SetError:  # a version may have been yanked since it was locked
            shutil.rmtree(folder / "project", ignore_errors=True)
            found = self._pkg(folder, commits, versions, ["compile=", "yanked="])
        if strays := {pin.identity for pin in found} ^ {pin.identity for pin in pins}:
            names = ", ".join(sorted({str(name) for name, *_ in strays}))
            raise SetError(f"what Pkg installed differs from the lock in: {names}")
        for spent in ("registries", "clones"):
            shutil.rmtree(folder / "depot" / spent, ignore_errors=True)

    @staticmethod
    def variables(folder: Path, base: Path) -> dict[str, str]:
        return {
            # The second holds the compiled standard library. Julia writes only to the first.
            "JULIA_DEPOT_PATH": f"{folder / 'depot'}:{base / 'share' / 'julia'}",
            "JULIA_PROJECT": str(folder / "project"),
            "JULIA_LOAD_PATH": "@:@stdlib",
            "JULIA_CPU_TARGET": _X86_TARGETS if platform.machine() == "x86_64" else "generic",
            "ABREAST_OWN_DEPOT": "1",
        }

    @cached_property
    def _commits(self) -> dict[str, str]:
        """Map each commit to its source, once, so that a branch cannot move between solves."""
        return {
            find_commit(p, self.wanted.repositories[p.source], self.cache): p.source
            for p in self._packages
            if p.source
        }

    def _pkg(
        self,
        folder: Path,
        commits: Mapping[str, str],
        versions: Mapping[str, str],
        steps: Sequence[str],
    ) -> tuple[Pin, ...]:
        """Make the folder's project of these packages, and say what it then holds."""
        arguments = [f"add={name}@{version}" for name, version in versions.items()]
        for commit, source in commits.items():
            files = folder / "sources" / commit
            if not files.exists():
                files.parent.mkdir(parents=True, exist_ok=True)
                check_out(self.wanted.repositories[source], commit, files, self.cache.folder)
            if not any((files / name).is_file() for name in ("Project.toml", "JuliaProject.toml")):
                raise SetError(f"{source} at {commit[:10]} has no Project.toml")
            arguments.append(f"develop={files}")
        (folder / "project").mkdir(parents=True)
        self._run(folder, [*arguments, *steps])
        return _pins(folder, commits)

    def _run(self, folder: Path, arguments: Sequence[str]) -> None:
        julia = self.base / "bin" / "julia"
        own = {name: v for name, v in os.environ.items() if name.startswith(_SITE_SETTINGS)}
        own |= self.wanted.all_variables | self.variables(folder, self.base)
        variables = variables_for(julia, own | {"JULIA_PKG_PRECOMPILE_AUTO": "0"}, downloads=True)
        command = [str(julia), "--startup-file=no", "--history-file=no", str(_SCRIPT), *arguments]
        run_program(command, folder, variables, "Pkg failed: ")


def _pins(folder: Path, commits: Mapping[str, str]) -> tuple[Pin, ...]:
    manifest = tomllib.loads((folder / "project" / "Manifest.toml").read_text(encoding="utf-8"))
    pins = []
    for name, entries in sorted(manifest.get("deps", {}).items()):
        for entry in entries:
            version, tree = entry.get("version", "0.0.0"), entry.get("git-tree-sha1")
            if "path" in entry:
                files = (folder / "project" / entry["path"]).resolve()
                if not files.is_relative_to(sources := (folder / "sources").resolve()):
                    raise SetError(f"[sources] takes {name} from outside its repository")
                commit, *inner = files.relative_to(sources).parts
                source = "/".join([commits[commit], *inner])
                build = "julia" if inner else "julia-git"  # an inner one comes with the outer
                pins.append(Pin(name, version, build, commit=commit, source=source))
            elif tree:  # which a standard library lacks. With an address, [sources] named it.
                address = redact(entry.get("repo-url", "")) or None
                pins.append(Pin(name, version, "julia", tree, source=address))
    return tuple(pins)


LAYER = JuliaLayer
