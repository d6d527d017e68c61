"""report.html: one file that needs no network."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from abreast.environments.records import Lock
from abreast.plan.packages import parse_package
from abreast.plan.run import Plan
from abreast.report import figures
from abreast.report.answer import Answer

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Difference:
    name: str
    requested: bool
    builds: list[tuple[str, str] | None]  # version and build, for each set that has a lock


def differences(locks: Sequence[Lock], requested: set[str]) -> list[Difference]:
    """Each package that is not the same in all locks, the requested ones first."""
    held = [{pin.name: (pin.version, pin.build) for pin in lock.packages} for lock in locks]
    found = [
        Difference(name, name in requested, builds)
        for name in sorted({name for pins in held for name in pins})
        if len(set(builds := [pins.get(name) for pins in held])) > 1
    ]
    return sorted(found, key=lambda each: not each.requested)


def render(plan: Plan, answer: Answer, locks: Sequence[Lock], plots: Mapping[str, bytes]) -> str:
    """`plots` maps a caption to a PNG image."""
    solved = [lock for lock in locks if not lock.error]
    requested = {parse_package(text).name for each in plan.config.sets for text in each.packages}
    return _TEMPLATES.get_template("report.html").render(
        plan=plan,
        answer=answer,
        locks=solved,
        differences=differences(solved, requested),
        plots={caption: base64.b64encode(image).decode() for caption, image in plots.items()},
        count=figures.count,
    )
