"""Finds or installs mamba, and asks it to solve and to create."""

import asyncio
import json
import os
import shutil
import ssl
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from abreast.environments.records import Pin, SetError
from abreast.files import write_text

_MAMBA = "mamba==2.9.0"
_CHANNEL = "conda-forge"
# A job's Python may be that of a conda environment which was never activated.
_SEARCH = (str(Path(sys.executable).parent), *os.get_exec_path())


class Mamba:
    def __init__(self, program: Path, cache: Path) -> None:
        self.program = program
        self._cache = cache

    def solve(self, specs: Sequence[str], cuda: str | None = None) -> tuple[Pin, ...]:
        """`cuda` is the driver's version to assume, where there is no driver to ask."""
        variables = {"CONDA_OVERRIDE_CUDA": cuda} if cuda else {}
        answer = self._create(self._cache / "never-created", ["--dry-run", *specs], variables)
        pins = (
            Pin(each["name"], each["version"], each["build_string"], each.get("sha256") or None)
            for each in answer["actions"]["LINK"]
        )
        return tuple(sorted(pins, key=lambda pin: pin.name))

    def create(self, prefix: Path, pins: Sequence[Pin], cuda: str | None = None) -> None:
        specs = [f"{pin.name}=={pin.version}={pin.build}" for pin in pins]
        self._create(prefix, specs, {"CONDA_OVERRIDE_CUDA": cuda} if cuda else {})

    def _create(self, prefix: Path, arguments: Sequence[str], variables: dict[str, str]) -> Any:
        command = [str(self.program), "create", "--yes", "--json", "--prefix", str(prefix)]
        command += ["--override-channels", "--channel", _CHANNEL, *arguments]
        # Packages lie beside the environments, so that those can share files by hard links.
        places = {
            "MAMBA_ROOT_PREFIX": str(self._cache / "root"),
            "CONDA_PKGS_DIRS": str(self._cache / "packages"),
        }
        print(*command, flush=True)
        done = subprocess.run(
            command,
            env=variables | dict(os.environ) | places,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        print(done.stderr, flush=True)
        try:
            answer = json.loads(done.stdout)
        except ValueError:
            answer = {}
        if done.returncode == 0 and answer.get("success"):
            return answer
        errors = [
            entry["message"]
            for entry in answer.get("log_history", ())
            if entry["level"] in ("error", "critical")
        ]
        said = errors[0] if errors else (done.stderr.strip() or done.stdout.strip())[-2000:]
        raise SetError(said or f"{self.program.name} ended with status {done.returncode}")


@contextmanager
def mamba(cache: Path) -> Iterator[Mamba]:
    """Mamba, for one job at a time: parallel calls fight over its package cache."""
    cache.mkdir(parents=True, exist_ok=True)
    with FileLock(cache / "mamba.lock"):
        _trust_as_python_does(cache / "root")
        yield Mamba(_find() or _install(cache / "mamba"), cache)


def _trust_as_python_does(root: Path) -> None:
    """conda-forge's mamba trusts only its own certificates, and so no site's proxy.

    The user's own .condarc wins over this file.
    """
    certificates = ssl.get_default_verify_paths().cafile
    write_text(root / ".mambarc", json.dumps({"ssl_verify": certificates or ""}))


def is_complete(prefix: Path) -> bool:
    return (prefix / ".abreast-complete").exists()


def build_once(prefix: Path, build: Callable[[], None]) -> None:
    """Environments cannot be moved, so each is built in place and marked when it is whole."""
    if not is_complete(prefix):
        shutil.rmtree(prefix, ignore_errors=True)
        build()
        (prefix / ".abreast-complete").touch()


def _find() -> Path | None:
    for name in ("mamba", "micromamba"):
        if program := shutil.which(name, path=os.pathsep.join(_SEARCH)):
            version = subprocess.run([program, "--version"], capture_output=True, text=True)
            # Mamba 1 is another program, whose answers lack the packages' hashes.
            major = version.stdout.partition(".")[0]
            if major.isdecimal() and int(major) >= 2:
                return Path(program)
    return None


def _install(prefix: Path) -> Path:
    async def install() -> None:
        import rattler

        records = await rattler.solve(
            [_CHANNEL], [_MAMBA], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=False)

    try:
        build_once(prefix, lambda: asyncio.run(install()))
    except Exception as error:  # rattler's errors share no narrower base
        raise SetError(f"mamba 2 is not on PATH, and installing it failed: {error}") from error
    return prefix / "bin" / "mamba"
