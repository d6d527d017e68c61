"""pixi.lock, which rattler reads as pixi itself does."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from abreast.config.reading import read_bytes
from abreast.environments.cuda import drivers_cuda
from abreast.environments.projects.base import MOST_BYTES, USUAL_EXTRAS, read_toml
from abreast.environments.projects.conda_based import (
    SUBDIR,
    CondaBasedLock,
    Locked,
    lacks_this_machine,
)
from abreast.model.locks import SetError
from abreast.system.errors import Refused


class PixiLock(CondaBasedLock):
    def inputs(self) -> list[Path]:
        return [*super().inputs(), *filter(Path.is_file, [self.path.with_name("pixi.toml")])]

    @cached_property
    def _environments(self) -> dict[str, Any]:
        import rattler

        read_bytes(self.path, MOST_BYTES)  # which refuses a larger file
        try:
            return dict(rattler.LockFile.from_path(self.path).environments())
        except Exception as error:  # rattler's errors share no narrower base
            raise SetError(f"it cannot be read as a lock of pixi's: {error}") from None

    @cached_property
    def _environment(self) -> str:
        """Choose the environment that is named like the group that the set wants."""
        names = {canonicalize_name(name): name for name in self._environments}
        self.offered |= names.keys()
        if len(named := [each for each in self.wanted.extras if each in names]) > 1:
            raise Refused(f"--extra: {' and '.join(named)} are environments of pixi's. Give one.")
        wanted = (*(self.wanted.extras or USUAL_EXTRAS), *self.wanted.test_extras, "default")
        if not (name := next((names[n] for n in map(canonicalize_name, wanted) if n in names), "")):
            raise SetError(f"it has no default environment. Give --extra {' or '.join(names)}.")
        self.remarks += [f"gives its environment {name}"] * (name != "default")
        return name

    def packages(self) -> list[Locked]:
        environment = self._environments[self._environment]
        platforms = environment.platforms()
        if not (own := [each for each in platforms if str(each.subdir) == SUBDIR]):
            raise lacks_this_machine([str(each.subdir) for each in platforms])
        self._refuse_stale(held := environment.packages(self._platform_among(own)))
        return [Locked(p.name, p.location, str(p.version or ""), _sha256(p)) for p in held]

    def _platform_among(self, platforms: list[Any]) -> Any:
        """Choose as pixi does: the manifest's first whose virtual packages this machine has."""
        workspace = self._manifest.get("workspace") or self._manifest.get("project", {})
        entries = workspace.get("platforms", ())
        names = [each.get("name", "") if isinstance(each, dict) else each for each in entries]

        def place(platform: Any) -> tuple[int, str]:
            # One without a name of its own is known by its system and what it declares.
            unnamed = (n for n, each in enumerate(entries) if _declares(each, platform))
            own = (
                names.index(platform.name) if platform.name in names else next(unnamed, len(names))
            )
            return own, platform.name

        ordered = sorted(platforms, key=place)
        fitting = (p for p in ordered if all(map(_is_present, p.virtual_packages)))
        chosen = next(fitting, ordered[0])
        self.remarks += [f"gives its platform {chosen.name}"] * bool(platforms[1:])
        return chosen

    def unfollowed(self) -> dict[str, object]:
        return {
            "activation": [table["activation"] for table in self._tables if "activation" in table]
        }

    def conda(self) -> list[str]:
        if any("activation" in table for table in self._tables):
            self.remarks.append("has an activation, which is not applied. --env sets variables")
        return super().conda()

    @cached_property
    def _manifest(self) -> dict[str, Any]:
        file = self.path.with_name("pixi.toml")
        return read_toml(file) if file.is_file() else self.pyproject.get("tool", {}).get("pixi", {})

    @cached_property
    def _tables(self) -> list[dict[str, Any]]:
        """Return the parts of pixi's manifest that make up the environment on this machine."""
        top = self._manifest
        entry = top.get("environments", {}).get(self._environment, [])
        entry = entry if isinstance(entry, dict) else {"features": entry}
        features = [top.get("feature", {}).get(name, {}) for name in entry.get("features", ())]
        features += [] if entry.get("no-default-feature") else [top]
        return [dict(_for_this_machine(each)) for each in features]

    def _refuse_stale(self, held: list[Any]) -> None:
        """Fail if pixi would lock anew, since the manifest asks for what the lock lacks."""
        for table in self._tables:
            for name, given in table.get("dependencies", {}).items():
                spec = given.get("version", "*") if isinstance(given, dict) else given
                own = [p for p in held if p.name == name.lower() and hasattr(p, "package_record")]
                # One with a condition need only fit if the lock has it, since that may not hold.
                is_needed = not (isinstance(given, dict) and "when" in given) or own
                if is_needed and not any(spec == "*" or p.satisfies(f"{name} {spec}") for p in own):
                    raise _stale(name, spec)
            for name, given in table.get("pypi-dependencies", {}).items():
                spec = given.get("version", "*") if isinstance(given, dict) else given
                versions = (str(p.version) for p in held if p.name == canonicalize_name(name))
                if spec != "*" and not all(SpecifierSet(spec).contains(v, True) for v in versions):
                    raise _stale(name, spec)


def _declares(entry: object, platform: Any) -> bool:
    """Say whether an entry of the manifest's platforms has the system and CUDA of the lock's."""
    if not isinstance(entry, dict) or entry.get("platform") != str(platform.subdir):
        return False
    return ("cuda" in entry) == any(each.startswith("__cuda") for each in platform.virtual_packages)


def _is_present(declared: str) -> bool:
    """Say whether this machine has a virtual package, such as `__cuda=12`, in that version."""
    import rattler

    name, version, *_ = (*str(declared).split("="), "0")
    found = (each.into_generic() for each in rattler.VirtualPackage.detect())
    held = {each.name.normalized: each.version for each in found}
    if cuda := drivers_cuda():
        held["__cuda"] = rattler.Version(cuda)
    return name == "__archspec" or (name in held and held[name] >= rattler.Version(version))


def _for_this_machine(feature: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield a feature's tables, with those of its targets for this machine laid over them."""
    layers = [feature, *(feature.get("target", {}).get(n, {}) for n in ("unix", "linux", SUBDIR))]
    for key in ("dependencies", "pypi-dependencies", "activation"):
        if merged := {name: each for layer in layers for name, each in layer.get(key, {}).items()}:
            yield key, merged


def _sha256(package: Any) -> str | None:
    with suppress(AttributeError):  # a folder or a commit has none
        return str(package.hashes.sha256.hex())
    return None


def _stale(name: str, spec: str) -> SetError:
    return SetError(f"it is stale: the manifest requires {name} {spec}. Run `pixi lock`.")


KIND = PixiLock
