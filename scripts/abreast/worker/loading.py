"""Imports a suite's code, and sets a case up."""

from __future__ import annotations

import importlib.util
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any


@dataclass(frozen=True)
class Prepared:
    call: Callable[[], Any]
    before: Callable[[], Any] | None
    clean_up: Callable[[], Any]
    busy: bool = False  # whether the call comes while the work of `before` is still under way


def load_suite(file: Path) -> ModuleType:
    # A folder's files may import each other. Last on the path, they shadow no package.
    if (file.parent / "suite.yaml").exists():
        sys.path.append(str(file.parent))
    spec = importlib.util.spec_from_file_location("_abreast_suite", file)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def prepare(
    suite: ModuleType, benchmark: str, params: dict[str, Any], supplied: dict[str, Any]
) -> Prepared:
    name = f"bench_{benchmark}"
    if not hasattr(suite, name):
        raise NotImplementedError(f"{Path(str(suite.__file__)).name} has no {name}")
    function = getattr(suite, name)
    asked = inspect.signature(function).parameters
    made = function(**{**{k: v for k, v in supplied.items() if k in asked}, **params})
    steps = made if inspect.isgenerator(made) else None
    if steps:
        made = next(steps, None)
    parts = dict(made) if isinstance(made, dict) else {"call": made}
    busy = bool(parts.pop("busy", False))
    if not ({"call"} <= set(parts) <= {"call", "before"} and all(map(callable, parts.values()))):
        raise TypeError(
            f'{name} must return or yield the function to time, or {{"call": f, "before": g}}, '
            f"and not a {type(made).__name__}"
        )
    return Prepared(parts["call"], parts.get("before"), lambda: steps and next(steps, None), busy)
