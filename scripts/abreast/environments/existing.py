"""Lists the packages of an environment that the user already has."""

import json
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from abreast.config.runtimes import language_of_program
from abreast.config.sets import Set
from abreast.environments.activation import variables_for
from abreast.environments.differences import changes
from abreast.environments.mamba import conda_packages
from abreast.model.locks import Lock, Pin, SetError
from abreast.system.errors import Refused

_INVENTORY = Path(__file__).parents[1] / "worker" / "inventory.py"


def changes_since(lock: Lock, interpreter: Path, variables: dict[str, str]) -> list[str]:
    """Word each package that is no longer as the lock lists it."""
    return changes(lock, replace(lock, packages=installed(interpreter, variables)))


def refuse_one_checkout_twice(sets: Sequence[Set], locks: Sequence[Lock], baseline: str) -> None:
    """Raise Refused if two environments have nothing to compare but code that both share.

    Where anything else differs, that is what the run tests, on the same checkout.
    """
    by_name = {lock.set: lock for lock in locks if not lock.error}
    existing = {each.name: each for each in sets if each.interpreter and each.name in by_name}
    if not (first := existing.pop(baseline, None)):
        return
    shared = [p.source or p.version for p in by_name[baseline].packages if p.build == "editable"]

    def contents(each: Set) -> object:
        # An editable install's version is only that of the day on which it was installed.
        pins = by_name[each.name].packages
        held = {pin.source if pin.build == "editable" and pin.source else pin for pin in pins}
        return held, each.variables, each.passed, each.runtime

    for other in existing.values() if shared and first.language == "python" else ():
        folders = {each.interpreter and each.interpreter.parent for each in (first, other)}
        if len(folders) > 1 and contents(first) == contents(other):
            raise Refused(
                f"{baseline} and {other.name} both import {shared[0]} and differ in nothing else, "
                "so no change would be tested. Use --against, or install a copy into each."
            )


def installed(interpreter: Path, variables: dict[str, str]) -> tuple[Pin, ...]:
    if (language := language_of_program(interpreter)) != "python":
        # What R's and Julia's own package managers have added is not listed.
        unlisted = Pin(f"{language} packages", "unlisted", "editable")
        return (*conda_packages(interpreter.parents[1]), unlisted)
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
    pins = {"python": Pin("python", *found["python"])}
    pins |= {pin.name: pin for pin in conda_packages(Path(found["prefix"]))}
    pins |= {name: Pin(name, *facts) for name, facts in found["packages"].items()}
    return tuple(pins[name] for name in sorted(pins))
