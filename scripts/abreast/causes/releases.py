"""Finds the first slow release of a package, among those between its two versions."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

from packaging.version import Version

from abreast.causes.candidates import Builder, Candidate
from abreast.causes.installed import name_of
from abreast.causes.lines import Cause, Lead, Line, Move
from abreast.causes.mixing import by_name, for_any_python, moved_along, python_series
from abreast.causes.subjects import Subject
from abreast.causes.trials import Stop, Trials
from abreast.environments.cuda import assumed_cuda
from abreast.model.enums import CauseStatus, Level
from abreast.model.findings import Judgement
from abreast.model.locks import Pin, SetError


def release_causes(
    trials: Trials, subject: Subject, lead: Lead, ends: Judgement
) -> Iterator[Cause]:
    old, new, builder = lead.old, lead.new, trials.builder
    if old.build != new.build and not (old.from_conda and new.from_conda):
        raise Stop("its two versions come from different kinds of source")
    if new.registry not in ("conda", "pip") or new.commit:
        raise Stop("only the releases of conda-forge and of pip's indexes can be searched")
    with trials.hold(False):
        versions = [old.version, *_between(builder, lead), new.version]
    trials.tell(
        f"Releases: {len(versions) - 2} of {new.name} between {old.version} and {new.version}"
    )

    def make(place: int) -> Candidate:
        if place in (0, len(versions) - 1):
            return lead.after if place else lead.before
        return with_release(builder, lead, versions[place])

    line = Line(trials, subject, Level.RELEASE, versions, make)
    if not (steps := line.search(ends)):
        raise Stop("no single release explains enough of the slowdown")
    for step in steps:
        sides = line[step.before], line[step.after]
        pins, name = [by_name(side.lock.packages) for side in sides], name_of(new.name)
        skipped = versions[step.before + 1 : step.after]
        details = (
            skipped and f"{', '.join(skipped)} could not be installed and run",
            moved_along(name, *sides),
        )
        yield Cause(
            Level.RELEASE,
            CauseStatus.RANGE if skipped else CauseStatus.FOUND,
            [Move(new.name, versions[step.before], versions[step.after])],
            *sides,
            step.found,
            "; ".join(each for each in details if each) or None,
            [Lead(pins[0][name], pins[1][name], lead.group, *sides)],
        )


def with_release(builder: Builder, lead: Lead, version: str) -> Candidate:
    """Return the lead's first candidate with that version, and as little else moved as may be."""
    return (_from_conda if lead.new.from_conda else _from_pip)(builder, lead, version)


def newest(builder: Builder, lead: Lead) -> str | None:
    """Return the package's newest release, if that is newer than both of its versions."""
    order, known = _releases(builder, lead)
    found = max([lead.old.version, lead.new.version, *known], key=order)
    return None if found in (lead.old.version, lead.new.version) else found


def _releases(builder: Builder, lead: Lead) -> tuple[Callable[[str], Any], list[str]]:
    if lead.new.from_conda:
        import rattler  # only here, since existing environments do without it

        return rattler.Version, builder.mamba.versions(lead.new.name)
    pip = builder.pip_layer(lead.after).pip
    main = set(map(Version, pip.main_versions(lead.new.name)))
    # If the main index lacks the target's version, what it has by that name is not to be run.
    strangers = set() if Version(Version(lead.new.version).public) in main else main
    return Version, [each for each in pip.versions(lead.new.name) if Version(each) not in strangers]


def _between(builder: Builder, lead: Lead) -> list[str]:
    """List the versions from the baseline's to the target's, which may be the older one."""
    order, known = _releases(builder, lead)
    old, new = order(lead.old.version), order(lead.new.version)
    inside = (each for each in known if min(old, new) < order(each) < max(old, new))
    return sorted(inside, key=order, reverse=new < old)


def _from_conda(builder: Builder, lead: Lead, version: str) -> Candidate:
    lock, name = lead.before.lock, lead.new.name
    # What both builds start with, such as `cpu_mkl_`, is the variant.
    words = zip(lead.old.build.split("_")[:-1], lead.new.build.split("_")[:-1], strict=False)
    variant = "".join(f"{word}_" for word, _ in takewhile(lambda two: two[0] == two[1], words))
    wanted = f"{name}=={version}={variant}*" if variant else f"{name}=={version}"

    def solve(held: Sequence[Pin], free: Sequence[Pin]) -> Sequence[Pin]:
        specs = [
            wanted,
            *(f"{p.name}=={p.version}={p.build}" for p in held),
            *(p.name for p in free),
        ]
        return builder.mamba.solve(specs, assumed_cuda()[-1])

    made = lead.before.holding([*_nearest(lead, lock.conda, solve), *lock.layered], version)
    if python_series(made.lock) == python_series(lock):
        return made
    return made.holding(list(map(for_any_python, made.lock.packages)), version)


def _from_pip(builder: Builder, lead: Lead, version: str) -> Candidate:
    before, layer = lead.before, builder.pip_layer(lead.before)
    indexed = [pin for pin in before.lock.layered if pin.build == "pip" and not pin.commit]

    def solve(held: Sequence[Pin], free: Sequence[Pin]) -> Sequence[Pin]:
        lines = [f"{pin.name}=={pin.version}" for pin in held] + [pin.name for pin in free]
        solved = layer.pip.solve([f"{lead.new.name}=={version}", *lines], [])
        return list({pin.name: pin for pin in (*solved, *held)}.values())

    others = [pin for pin in before.lock.packages if pin not in indexed]
    return before.holding([*others, *_nearest(lead, indexed, solve)], version)


def _nearest(
    lead: Lead, pins: Sequence[Pin], solve: Callable[[Sequence[Pin], Sequence[Pin]], Sequence[Pin]]
) -> Sequence[Pin]:
    """Solve for the release, with as many of the other pins held as its requirements allow."""
    staying = by_name(lead.after.lock.packages)
    others = [pin for pin in pins if pin.name != lead.new.name]

    def holding(held: Sequence[Pin]) -> Sequence[Pin]:
        return solve(held, [p for p in others if p not in held and name_of(p.name) in staying])

    outside = [pin for pin in others if name_of(pin.name) not in lead.group]
    for held in dict.fromkeys((tuple(others), tuple(outside))):
        with suppress(SetError):
            return holding(held)
    return holding([pin for pin in outside if pin.name in ("python", "r-base", "julia")])
