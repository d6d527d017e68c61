"""Finds the environments that the user already has for the project of `--against`."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from abreast.config.runtimes import language_of_program
from abreast.config.sets import find_interpreter
from abreast.config.settings import Config
from abreast.model.locks import Basis
from abreast.system.errors import UsageError
from abreast.system.git import top_of


def with_environments(config: Config, settings: Mapping[str, Any]) -> Config:
    """Mark both sets as inferred, and give them the environment that is named, or those in view."""
    target, named = config.sets[-1], settings.get("python")
    added = [*settings["packages"], *settings["extras"]]
    if named and not (python := _python_at(named)):
        raise UsageError(f'--python: "{named}" is no Python interpreter, and holds none in bin/')
    if named and added:
        raise UsageError(
            f"--python: Abreast never changes {named}, so the sets would lack "
            f"{', '.join(added)}. Install that there, or leave out --python."
        )
    if not target.project:
        if named:
            raise UsageError(f"--python: the project is in {target.language}, and would ignore it")
        return config
    project = target.project_folder
    folders = dict.fromkeys((project, top_of(project) or project))
    places = [os.environ.get("VIRTUAL_ENV"), *(f / n for f in folders for n in (".venv", "venv"))]
    found = () if named or added else (_python_at(str(each)) for each in places if each)
    environments = tuple(dict.fromkeys(filter(None, found)))
    basis = Basis(python) if named else Basis()
    sets = (replace(s, inferred=True, environments=environments, basis=basis) for s in config.sets)
    return replace(config, sets=tuple(sets))


def _python_at(text: str) -> Path | None:
    found = find_interpreter(text, "python")
    return found if found and language_of_program(found) == "python" else None
