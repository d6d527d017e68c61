"""Turns a set into a lock: by solving its packages, or by looking at its environment."""

import json
import subprocess
from collections.abc import Collection, Iterable
from pathlib import Path

import yaml

from abreast.bundle import ROOT
from abreast.environments.activation import variables_for
from abreast.environments.mamba import Mamba, mamba
from abreast.environments.records import Lock, Pin, SetError
from abreast.plan.config import Set
from abreast.plan.machine import present_devices
from abreast.plan.packages import parse_package

# The packages that mark a runtime, by their conda and PyPI names.
_RUNTIME_OF = {"pytorch": "torch", "torch": "torch"}
_ASSUMED_CUDA = "12.9"
_INVENTORY = Path(__file__).parents[1] / "worker" / "inventory.py"


def resolve(wanted: Set, cache: Path, *, cuda: bool) -> Lock:
    """`cuda` asks for builds that can use an NVIDIA GPU."""
    try:
        if wanted.interpreter:
            pins = _installed(wanted.interpreter, wanted.variables)
            return Lock(wanted.name, wanted.runtime or _runtime(p.name for p in pins), pins)
        with mamba(cache) as solver:
            return _solve(wanted, solver, cuda)
    except (SetError, OSError) as error:
        return Lock(wanted.name, error=str(error))


def assumed_cuda() -> str | None:
    """The CUDA version to solve for on a machine without a GPU, such as a login node."""
    return None if "cuda" in present_devices() else _ASSUMED_CUDA


def conda_packages(prefix: Path) -> list[Pin]:
    records = (json.loads(file.read_bytes()) for file in sorted(prefix.glob("conda-meta/*.json")))
    return [Pin(r["name"], r["version"], r["build"], r.get("sha256") or None) for r in records]


def _runtime(names: Iterable[str]) -> str:
    return next((_RUNTIME_OF[name] for name in names if name in _RUNTIME_OF), "python")


def _specs(runtime: str, requested: Collection[str]) -> list[str]:
    base = yaml.safe_load((ROOT / "envs" / f"{runtime}.yaml").read_bytes())["dependencies"]
    return [parse_package(text).spec for text in (*requested, *base)]


def _solve(wanted: Set, solver: Mamba, cuda: bool) -> Lock:
    packages = [parse_package(text) for text in wanted.packages]
    runtime = wanted.runtime or _runtime(package.name for package in packages)
    if runtime == "python":
        pins = solver.solve(_specs(runtime, wanted.packages))
        # Another package may have brought a runtime along.
        runtime = wanted.runtime or _runtime(pin.name for pin in pins)
        if runtime == "python":
            return Lock(wanted.name, runtime, pins)

    specs = _specs(runtime, wanted.packages)
    if any(package.name == "pytorch" and package.build for package in packages):
        return Lock(wanted.name, runtime, solver.solve(specs, assumed_cuda()))
    note = None
    if cuda:
        try:
            pins = solver.solve([*specs, "pytorch=*=cuda*"], assumed_cuda())
            return Lock(wanted.name, runtime, pins)
        except SetError as error:
            # The other devices are still worth measuring.
            print(error, flush=True)
            note = "no CUDA build fits this set's packages, so it got the CPU build"
    return Lock(wanted.name, runtime, solver.solve([*specs, "pytorch=*=cpu*"]), note)


def _installed(interpreter: Path, variables: dict[str, str]) -> tuple[Pin, ...]:
    try:
        done = subprocess.run(
            [interpreter, _INVENTORY],
            env=variables_for(interpreter, variables),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
        )
        found = json.loads(done.stdout.splitlines()[-1])
    except subprocess.TimeoutExpired:
        raise SetError(f"{interpreter} did not list its packages within five minutes") from None
    except (ValueError, IndexError):
        said = done.stderr.strip()[-2000:] or "it printed no list of packages"
        raise SetError(f"{interpreter} is not a working Python 3.9 or newer: {said}") from None
    pins = {"python": Pin("python", found["python"], "")}
    pins |= {pin.name: pin for pin in conda_packages(Path(found["prefix"]))}
    pins |= {name: Pin(name, version, "pip") for name, version in found["packages"].items()}
    return tuple(pins[name] for name in sorted(pins))
