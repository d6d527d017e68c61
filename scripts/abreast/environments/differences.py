"""What differs between locks."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from string import digits

from abreast.config.packages import parse_package
from abreast.config.settings import Config
from abreast.environments.conda import CORE
from abreast.model.locks import Lock, Pin


@dataclass(frozen=True)
class Difference:
    name: str
    requested: bool
    builds: list[tuple[str, str] | None]  # version and build, for each set that has a lock
    subjects: list[str | None]  # of the commits

    @property
    def rebuilt(self) -> bool:
        """Whether it is one version and one variant, such as `mkl`, in all sets."""
        return len({b and (b[0], b[1].rpartition("_")[2].lstrip(digits)) for b in self.builds}) == 1

    @property
    def shortest(self) -> list[str]:
        """Each set's version, with its build where the versions are all one."""
        words = 1 if len({build and build[0] for build in self.builds}) > 1 else 2
        return [" ".join(build[:words]) if build else "absent" for build in self.builds]

    @property
    def with_subjects(self) -> list[str]:
        sides = zip(self.shortest, self.subjects, strict=True)
        return [f"{build}: {subject}" if subject else build for build, subject in sides]


def differences(config: Config, locks: Sequence[Lock]) -> list[Difference]:
    return differing(locks, {package.name for each in config.sets for package in each.parsed})


def changes(old: Lock, new: Lock) -> list[str]:
    """Word each change as `torch 2.10.0 → 2.14.1`, with commits."""
    requested = {parse_package(text).name for text in new.requested}
    commits = [{pin.name: pin.commit for pin in lock.packages} for lock in (old, new)]
    found = []
    for each in differing([old, new], requested):
        sides = zip(each.shortest, each.builds, (c.get(each.name) for c in commits), strict=True)
        shown = (
            (commit[:10] if commit in build[0] else f"{build[0]} {commit[:10]}")
            if build and commit
            else shortest
            for shortest, build, commit in sides
        )
        found.append(f"{each.name} {' → '.join(shown)}")
    return found


def differing(locks: Sequence[Lock], asked_for: Collection[str]) -> list[Difference]:
    """List each package that differs between locks: the requested ones first, then the core."""
    requested = {*asked_for} | {pin.name for lock in locks for pin in lock.packages if pin.commit}
    held = [{pin.name: pin for pin in lock.packages} for lock in locks]
    found = []
    for name in sorted({name for pins in held for name in pins}):
        pins = [each.get(name) for each in held]
        if len({pin and pin.identity for pin in pins}) > 1:
            subjects = [pin.subject if pin else None for pin in pins]
            found.append(Difference(name, name in requested, list(map(_build, pins)), subjects))
    return sorted(found, key=lambda each: (not each.requested, each.name not in CORE))


def _build(pin: Pin | None) -> tuple[str, str] | None:
    if pin is None:
        return None
    detail = "" if pin.from_conda else (pin.commit or pin.sha256 or "")[:10]
    if pin.commit and pin.sha256:  # a hash of its build's variables
        detail += f"+{pin.sha256[:6]}"
    return pin.version, f"{pin.build} {detail}".strip()
