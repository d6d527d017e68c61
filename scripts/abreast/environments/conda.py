"""The part of a set that comes from conda-forge: what to ask the solver, and what to keep equal."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import yaml

from abreast.bundle import ROOT
from abreast.environments.align import Side, Step, align
from abreast.environments.mamba import Mamba
from abreast.environments.records import Pin, SetError
from abreast.plan.config import Set
from abreast.plan.machine import present_devices
from abreast.plan.packages import parse_package

# The packages that mark a runtime, by their conda and PyPI names.
_RUNTIME_OF = {"pytorch": "torch", "torch": "torch"}
_ASSUMED_CUDA = "12.9"
_PIP = "pip>=23"  # the first whose reports are stable
_LIBRARIES = ("libblas", "mkl", "libopenblas", "blis", "llvm-openmp", "libgomp", "intel-openmp")
# What moves times the most, when nobody asked for it to differ.
CORE = ("python", "numpy", "_openmp_mutex", *_LIBRARIES)


@dataclass(frozen=True)
class Request:
    specs: tuple[str, ...]
    cuda: str | None = None  # the driver's version to assume
    note: str | None = None  # why the set did not get the build that was asked for

    def solve(self, mamba: Mamba, more: Sequence[str] = ()) -> tuple[Pin, ...]:
        return mamba.solve([*self.specs, *more], self.cuda)


@cache
def assumed_cuda() -> str | None:
    """The CUDA version to solve for on a machine without a GPU, such as a login node."""
    return None if "cuda" in present_devices() else _ASSUMED_CUDA


def runtime_of(wanted: Set, names: Iterable[str]) -> str:
    marked = (_RUNTIME_OF[name] for name in names if name in _RUNTIME_OF)
    return wanted.runtime or next(marked, "python")


def specs_of(wanted: Set, runtime: str | None = None) -> tuple[str, ...]:
    """The set's own, and its runtime's but for those that pip or a repository provides."""
    runtime = runtime or runtime_of(wanted, (package.name for package in wanted.parsed))
    listed = yaml.safe_load((ROOT / "envs" / f"{runtime}.yaml").read_bytes())["dependencies"]
    provided = {package.conda_name for package in wanted.parsed if package.registry != "conda"}
    own = [package.spec for package in wanted.parsed if package.registry == "conda"]
    base = [each.spec for each in map(parse_package, listed) if each.name not in provided]
    return (*own, *base, *([_PIP] if provided else []))


def request_for(wanted: Set, mamba: Mamba, *, cuda: bool) -> Request:
    """One that can be solved. `cuda` asks for builds that can use an NVIDIA GPU."""
    request = Request(specs_of(wanted))
    if "pytorch" not in request.specs:  # then another package may bring a runtime along
        names = [*(p.name for p in wanted.parsed), *(pin.name for pin in request.solve(mamba))]
        request = Request(specs_of(wanted, runtime_of(wanted, names)))
    if "pytorch" not in request.specs:
        return request
    if any(package.name == "pytorch" and package.build for package in wanted.parsed):
        return replace(request, cuda=assumed_cuda())
    note = None
    if cuda:
        for_gpu = Request((*request.specs, "pytorch=*=cuda*"), assumed_cuda())
        try:
            for_gpu.solve(mamba)
            return for_gpu
        except SetError:  # the other devices are still worth measuring
            note = "no CUDA build fits this set's packages, so it got the CPU build"
    return Request((*request.specs, "pytorch=*=cpu*"), note=note)


def _version(pin: Pin) -> str:
    return f"{pin.name}=={pin.version}"


def _build(pin: Pin) -> str | None:
    return f"{_version(pin)}={pin.build}" if pin.from_conda else None


def _series(pin: Pin) -> str:
    return f"{pin.name}={'.'.join(pin.version.split('.')[:2])}"


def _variant(pin: Pin) -> str:
    """The last word of the build, as in `mkl` or `llvm`."""
    return f"{pin.name}=*=*_{pin.build.rpartition('_')[2]}"


def _of(names: Sequence[str], step: Step) -> Step:
    return lambda pin: step(pin) if pin.name in names else None


# In order of importance. Where the same build is impossible, the same kind is still worth having.
KINDS = (
    _of(["python"], _series),
    _of(["numpy"], _version),
    _of(["libblas"], _variant),
    _of(["_openmp_mutex"], _variant),
)
_VERSIONS = (
    *KINDS,
    _of(["python"], _version),
    _of(_LIBRARIES, _version),
    lambda pin: _version(pin) if pin.from_conda and pin.name not in CORE else None,
)


def align_conda(sides: Sequence[Side]) -> None:
    """The first side is the baseline."""
    align(sides, _VERSIONS)
    # Across two Pythons most builds must differ, and finding that out takes many solves.
    align([side for side in sides if not side.lacks(sides[0], KINDS[0])], [_build])
