"""Stands a candidate that Abreast can build in for an existing environment, which never changes."""

import re
from dataclasses import replace

from abreast.causes.candidates import Candidate
from abreast.causes.installed import python_of
from abreast.causes.trials import Stop
from abreast.environments.mamba import Mamba
from abreast.model.locks import Pin, SetError


def copy_of(side: Candidate, mamba: Mamba) -> Candidate:
    """Return its versions from conda-forge and pip's index, or itself if Abreast built it."""
    if not side.wanted.interpreter:
        return side
    cannot = f"{side.label} is an existing environment, and no copy of it can be made"
    if unknown := [pin.name for pin in side.lock.layered if pin.build == "editable" or pin.commit]:
        raise Stop(f"{cannot}: no registry has what it holds as {', '.join(unknown)}")
    conda = side.lock.conda or _python_like(python_of(side.lock), mamba)
    pips = [Pin(p.name, p.version, "pip") for p in side.lock.layered if p.build == "pip"]
    built = replace(side.wanted, interpreter=None, runtime=side.lock.runtime)
    return replace(side, wanted=built).holding([*conda, *pips], f"a copy of {side.label}")


def _python_like(version: str, mamba: Mamba) -> tuple[Pin, ...]:
    try:
        return mamba.solve([f"python=={version}", "pip"])
    except SetError:  # conda-forge skips some releases
        return mamba.solve(["python=" + re.sub(r"\.[^.]*$", "", version), "pip"])
