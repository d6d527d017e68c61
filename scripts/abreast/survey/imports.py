"""Surveys the import of each changed module that the tests load, and picks those that moved."""

from collections.abc import Collection
from dataclasses import dataclass, field

from abreast.model.suites import Case
from abreast.suites.launched import IMPORT_FLOOR
from abreast.survey.sides import Sides
from abreast.system.stopwatch import spent_on

_MOST_TIMED, _LOOKS = 3, 2
_PACKAGE_SECONDS = 10  # that a new worker may need to import a module's package


@dataclass
class Imported:
    moved: list[str] = field(default_factory=list)  # the modules to time, the worst first
    alike: set[str] = field(default_factory=set)  # in calls and time, and with no changed function
    reach: set[str] = field(default_factory=set)  # of the imports that both sides can make


@spent_on("surveying imports")
def survey_imports(
    sides: Sides, packages: Collection[str], modules: Collection[str], functions: Collection[str]
) -> Imported:
    """Survey the `packages` first, while no worker holds any of them, and then the `modules`."""
    names = dict.fromkeys((*packages, *sorted(modules, key=lambda name: name.count("."))))
    cases = [Case(name, {}) for name in names if name.rpartition(".")[2] != "__main__"]

    befores, afters = sides.at_once(lambda side: [side.run(case, counted=True) for case in cases])
    imported, extra = Imported(), dict[str, float]()
    for case, before, after in zip(cases, befores, afters, strict=True):
        if not (before.has_passed and after.has_passed):
            continue
        imported.reach |= (reach := {*before.whole.shares, *after.whole.shares})
        old, new = before.whole.seconds, after.whole.seconds
        has_as_many_calls = after.whole.calls == before.whole.calls
        for _ in range(_LOOKS):
            if new - old > IMPORT_FLOOR / 2 and case.name not in packages:
                before, after = sides.look(case, old + _PACKAGE_SECONDS)
                old, new = min(old, before.whole.seconds), min(new, after.whole.seconds)
        has_moved = new - old > max(IMPORT_FLOOR / 2, old / 10)
        if has_moved and case.name not in packages:
            extra[case.name] = new - old
        if not has_moved and has_as_many_calls and reach.isdisjoint(functions):
            imported.alike.add(case.name)
    imported.moved = sorted(extra, key=extra.__getitem__, reverse=True)[:_MOST_TIMED]
    return imported
