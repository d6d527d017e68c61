"""Finds or installs mamba, and asks it to solve and to create."""

import json
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from abreast.environments.cache import Cache
from abreast.environments.cuda import drivers_cuda
from abreast.model.locks import Pin, SetError
from abreast.system.credentials import redact, without_addresses
from abreast.system.files import write_text

_MAMBA = "mamba==2.9.0"
_CHANNEL = "conda-forge"
# A job's Python may be that of a conda environment which was never activated.
_SEARCH = (str(Path(sys.executable).parent), *os.get_exec_path())
_DAY = 86_400
# Mamba's root and downloads. Mamba itself deletes files there, so it must be Abreast's alone.
_HOME = "abreast-conda"
_MARKER = ".abreast-made"


class Mamba:
    """Runs mamba. Nothing is looked for, installed or downloaded until the first request."""

    def __init__(self, cache: Cache) -> None:
        self.cache = cache
        # The first call refreshes the channel's index, and all later ones reuse it.
        self._index_seconds = 0
        self._solved: dict[tuple[str | None, ...], tuple[Pin, ...] | SetError] = {}

    @cached_property
    def program(self) -> Path:
        return _find() or self.cache.once("mamba", _MAMBA, _install) / "bin" / "mamba"

    @cached_property
    def _home(self) -> Path:
        home = self.cache.folder / _HOME
        home.mkdir(parents=True, exist_ok=True)
        if (held := list(home.iterdir())) and home / _MARKER not in held:
            raise SetError(
                f"Abreast needs the folder {home}, but did not make what is there. "
                "Move it away, or set `cache` to another folder."
            )
        (home / _MARKER).touch()
        _trust_as_python_does(home / "root")
        return home

    @property
    def variables(self) -> dict[str, str]:
        """Its places. Packages lie beside the environments, which share files by hard links."""
        places = {"MAMBA_ROOT_PREFIX": "root", "CONDA_PKGS_DIRS": "packages"}
        return {name: str(self._home / folder) for name, folder in places.items()}

    def solve(self, specs: Sequence[str], cuda: str | None = None) -> tuple[Pin, ...]:
        """Solve the specs. `cuda` is the driver version to assume on a machine without one."""
        cuda = cuda or drivers_cuda()
        key = (cuda, *specs)
        if key not in self._solved:
            try:
                question = ([key, platform.machine()], partial(self._solve, specs, cuda))
                self._solved[key] = self.cache.solution(*question)
            except SetError as error:
                self._solved[key] = error
        if isinstance(solution := self._solved[key], SetError):
            raise solution
        return solution

    def _solve(self, specs: Sequence[str], cuda: str | None) -> tuple[Pin, ...]:
        answer = self._create(self._home / "never-created", ["--dry-run", *specs], cuda)
        pins = (
            Pin(each["name"], each["version"], each["build_string"], each.get("sha256") or None)
            for each in answer["actions"]["LINK"]
        )
        return tuple(sorted(pins, key=lambda pin: pin.name))

    def create(self, prefix: Path, pins: Sequence[Pin], cuda: str | None = None) -> None:
        # Environments share their files with the unpacked packages, and so any damage too.
        specs = (f"{pin.name}=={pin.version}={pin.build}" for pin in pins)
        self._create(prefix, ["--safety-checks", "enabled", *specs], cuda)
        if strays := set(conda_packages(prefix)) ^ set(pins):
            names = ", ".join(sorted({pin.name for pin in strays}))
            raise SetError(f"what mamba installed differs from the lock in: {names}")

    def versions(self, name: str) -> list[str]:
        found = self._run(["repoquery", "search"], [name], None)["result"]["pkgs"]
        return list({each["version"] for each in found if each["name"] == name})

    def _create(self, prefix: Path, arguments: Sequence[str], cuda: str | None) -> Any:
        return self._run(["create", "--yes", "--prefix", str(prefix)], arguments, cuda)

    def _run(self, action: Sequence[str], arguments: Sequence[str], cuda: str | None) -> Any:
        command = [str(self.program), *action, "--json", "--repodata-ttl", str(self._index_seconds)]
        command += ["--override-channels", "--channel", _CHANNEL, *arguments]
        print(*command, flush=True)
        with self.cache.lock:
            done = subprocess.run(
                command,
                env=({"CONDA_OVERRIDE_CUDA": cuda} if cuda else {})
                | dict(os.environ)
                | self.variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
            )
        print(redact(done.stderr), flush=True)
        try:
            answer = json.loads(done.stdout)
        except ValueError:
            answer = {}
        if done.returncode == 0 and (answer.get("success") or "result" in answer):
            self._index_seconds = _DAY
            return answer
        errors = [
            entry["message"]
            for entry in answer.get("log_history", ())
            if entry["level"] in ("error", "critical")
        ]
        said = errors[0] if errors else (done.stderr.strip() or done.stdout.strip())[-2000:]
        print(redact(said), flush=True)
        raise SetError(without_addresses(said) or f"mamba ended with status {done.returncode}")


def downloads(cache: Cache) -> Path | None:
    """Return the folder of mamba's packages, if Abreast made it."""
    folder = cache.folder / _HOME / "packages"
    return folder if (folder.parent / _MARKER).is_file() and not folder.is_symlink() else None


def conda_packages(prefix: Path) -> list[Pin]:
    records = (json.loads(file.read_bytes()) for file in sorted(prefix.glob("conda-meta/*.json")))
    return [Pin(r["name"], r["version"], r["build"], r.get("sha256") or None) for r in records]


def _trust_as_python_does(root: Path) -> None:
    """Make mamba trust the certificates that Python does, unless the user's .condarc names others.

    conda-forge's mamba trusts only its own, and so would refuse a site's proxy.
    """
    import ssl

    certificates = ssl.get_default_verify_paths().cafile
    write_text(root / ".mambarc", json.dumps({"ssl_verify": certificates or ""}))


def _find() -> Path | None:
    for name in ("mamba", "micromamba"):
        if program := shutil.which(name, path=os.pathsep.join(_SEARCH)):
            version = subprocess.run([program, "--version"], capture_output=True, text=True)
            # Mamba 1 is another program, whose answers lack the packages' hashes.
            major = version.stdout.partition(".")[0]
            if major.isdecimal() and int(major) >= 2:
                return Path(program)
    return None


def _install(prefix: Path) -> None:
    import asyncio

    import rattler

    async def install() -> None:
        records = await rattler.solve(
            [_CHANNEL], [_MAMBA], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=False)

    try:
        asyncio.run(install())
    except Exception as error:  # rattler's errors share no narrower base
        said = without_addresses(str(error))
        raise SetError(f"mamba 2 is not on PATH, and installing it failed: {said}") from error
