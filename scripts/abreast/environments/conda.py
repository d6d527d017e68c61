"""Decides what a set asks of conda-forge, and what is kept equal between sets."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from abreast.config.packages import Package, parse_package
from abreast.config.runtimes import Runtime, marked_runtime, runtimes
from abreast.config.sets import Set
from abreast.environments.align import Side, Step, align
from abreast.environments.cuda import assumed_cuda
from abreast.environments.mamba import Mamba
from abreast.model.locks import Pin, SetError

_PIP = "pip>=23"  # the first whose reports are stable
_LIBRARIES = ("libblas", "mkl", "libopenblas", "blis", "llvm-openmp", "libgomp", "intel-openmp")
# The packages that affect timings the most, if they differ though nobody asked for that.
CORE = ("python", "r-base", "julia", "numpy", "_openmp_mutex", *_LIBRARIES)


@dataclass(frozen=True)
class Request:
    specs: tuple[str, ...]
    cuda: str | None = None  # the driver's version to assume
    note: str | None = None  # why the set did not get the build that was asked for

    def solve(self, mamba: Mamba, more: Sequence[str] = ()) -> tuple[Pin, ...]:
        return mamba.solve([*self.specs, *more], self.cuda)


def runtime_of(wanted: Set, held: Iterable[str] = ()) -> Runtime:
    """Return the set's runtime. `held` names the packages that its solution turned out to have."""
    names = {*held, *(package.conda_name for package in wanted.parsed)}
    return runtimes()[wanted.runtime] if wanted.runtime else marked_runtime(names, wanted.language)


def packages_of(wanted: Set, held: Iterable[str] = ()) -> list[Package]:
    """List the set's packages, and those that its runtime and suites need and it does not name."""
    own = sorted(wanted.parsed, key=repr)  # a solver's choice could depend on their order
    runtime = runtime_of(wanted, held)
    elsewhere = {package.conda_name for package in own if package.registry != "conda"}
    if elsewhere & set(runtime.marks):  # as cupy-cuda12x stands for cupy
        elsewhere |= set(runtime.marks)
    base = [
        package
        for package in (*runtime.packages, *map(parse_package, wanted.needs))
        if package.conda_name not in elsewhere
        and (package.registry == "conda" or package.name not in (each.name for each in own))
    ]
    pip = any(package.registry in ("pip", "file") for package in (*own, *base))
    return [*own, *base, *([parse_package(_PIP)] if pip else [])]


def specs_of(wanted: Set, held: Iterable[str] = ()) -> tuple[str, ...]:
    return tuple(each.spec for each in packages_of(wanted, held) if each.registry == "conda")


def request_for(wanted: Set, mamba: Mamba, *, cuda: bool) -> Request:
    """Return a request for the solver. `cuda` asks for builds that can use an NVIDIA GPU."""
    runtime, specs = runtime_of(wanted), specs_of(wanted)
    if runtime.devices == ["cpu"]:  # then another package may bring a runtime along
        held = [pin.name for pin in mamba.solve(specs)]
        runtime, specs = runtime_of(wanted, held), specs_of(wanted, held)
    library = parse_package(runtime.builds["cpu"]).name if runtime.builds else None
    chosen = any(package.name == library and package.build for package in wanted.parsed)
    if chosen or "cpu" not in runtime.devices:
        return _for_gpu(specs, mamba)
    if library not in specs:
        return Request(specs)
    note = None
    if cuda:
        try:
            return _for_gpu((*specs, runtime.builds["cuda"]), mamba)
        except SetError:  # the other devices are still worth measuring
            note = "no CUDA build fits this set's packages, so it got the CPU build"
    return Request((*specs, runtime.builds["cpu"]), note=note)


def _for_gpu(specs: tuple[str, ...], mamba: Mamba) -> Request:
    *older, newest = (Request(specs, version) for version in assumed_cuda())
    for request in older:
        with suppress(SetError):
            request.solve(mamba)
            return request
    newest.solve(mamba)
    return newest


def _version(pin: Pin) -> str:
    return f"{pin.name}=={pin.version}"


def _build(pin: Pin) -> str | None:
    return f"{_version(pin)}={pin.build}" if pin.from_conda else None


def _series(pin: Pin) -> str:
    return f"{pin.name}={'.'.join(pin.version.split('.')[:2])}"


def _variant(pin: Pin) -> str:
    """Return a spec for the last word of the pin's build, such as `mkl` or `llvm`."""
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
    _of(["python", "r-base", "julia"], _version),
    _of(_LIBRARIES, _version),
    lambda pin: _version(pin) if pin.from_conda and pin.name not in CORE else None,
)


def align_conda(sides: Sequence[Side]) -> None:
    """Align the versions, and then the builds, with those of the first side."""
    align(sides, _VERSIONS)
    # Across two Pythons most builds must differ, and finding that out takes many solves.
    align([side for side in sides if not side.lacks(sides[0], KINDS[0])], [_build])
