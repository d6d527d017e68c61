"""`--vary`, which makes one set into several that differ in one value."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from abreast.config.flag_sets import SetFlags, sets_from_flags
from abreast.config.sets import find_interpreter
from abreast.config.sources import Source, merged
from abreast.system.credentials import refuse_secret_values
from abreast.system.errors import UsageError, located

# What Abreast itself gives a case, and gives all sets alike.
_NOT_OF_A_SET = ("device", "threads", "data", "new_queue")


@dataclass(frozen=True)
class Variants:
    name: str
    values: tuple[str, ...]  # the baseline's first

    @classmethod
    def parse(cls, text: str) -> "Variants":
        name, _, listed = text.partition("=")
        values = tuple(each.strip() for each in listed.split(","))
        with located("--vary"):
            refuse_secret_values({name: listed})
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or len(values) < 2:
                raise UsageError(f'"{text}" is not NAME=A,B, as in dtype=float32,bfloat16')
            if len(set(values)) < len(values):
                raise UsageError(f'"{text}" has a value twice')
            if name in _NOT_OF_A_SET:
                raise UsageError(f'"{name}" is the same for all sets, so it cannot be varied')
        return cls(name, values)

    def sets(self, flags: SetFlags, sources: list[Source], *, named: bool) -> dict[str, Any]:
        """Return the settings with a set for each value. The user has `named` sets, or none."""
        entry = _named_set(flags, sources) if named else _own_environment(merged(sources))
        shared = entry.get("variables", {})
        sets = [
            entry | {"name": f"{self.name}={value}", "variables": shared | {self.name: value}}
            for value in self.values
        ]
        return {"sets": sets, "baseline": sets[0]["name"]}


def _named_set(flags: SetFlags, sources: list[Source]) -> dict[str, Any]:
    if flags.against is not None or flags.baseline is not None:
        other = "--baseline" if flags.against is None else "--against"
        raise UsageError(f"--vary: its first value is the baseline, so leave out {other}")
    settings = merged(sources)
    if texts := [*flags.targets, *filter(None, [flags.deps_list])]:
        if "python" in settings:
            raise UsageError("--vary needs one set, so give either --python or --target")
        settings = sets_from_flags(SetFlags(deps_list=";".join(texts)), sources)
    elif "python" in settings or "sets" not in settings:
        return _own_environment(settings)
    if len(entries := settings["sets"]) > 1:
        raise UsageError(f"--vary needs one set, and there are {len(entries)}. Give one --target.")
    return dict(entries[0])


def _own_environment(settings: Mapping[str, Any]) -> dict[str, Any]:
    if (named := settings.get("python")) and not find_interpreter(named, "python"):
        raise UsageError(f'--python: "{named}" is no Python interpreter, and holds none in bin/')
    places = filter(None, (named, os.environ.get("VIRTUAL_ENV"), ".venv", "venv"))
    if not (prefix := next((each for each in places if find_interpreter(each, "python")), None)):
        raise UsageError(
            "--vary needs a set, and there is no .venv here. Name an environment or packages, "
            "as with --target python@3.13,torch"
        )
    return {"prefix": prefix}
