"""Prints what a pylock.toml selects for this interpreter: `select_from_lock.py PACKAGING < JSON`.

It runs in a set's Python, whose markers and wheel tags decide, with the `packaging` in that folder.
"""

from __future__ import annotations

import importlib
import json
import sys
from typing import Any


def _selected(request: dict[str, Any]) -> dict[str, Any]:
    pylock, markers = (importlib.import_module(f"packaging.{n}") for n in ("pylock", "markers"))
    try:
        lock = pylock.Pylock.from_dict(request["lock"])
        chosen = list(lock.select(extras=request["extras"], dependency_groups=request["groups"]))
    except (pylock.PylockValidationError, pylock.PylockSelectError) as error:
        return {"error": str(error)}
    fields = ("url", "path", "hashes", "commit_id", "type", "subdirectory")
    packages = [
        {"name": package.name, "version": str(package.version or "")}
        | {field: getattr(source, field, None) for field in fields}
        for package, source in chosen
    ]
    return {"packages": packages, "markers": markers.default_environment()}


if __name__ == "__main__":
    sys.path[0] = sys.argv[1]
    print(json.dumps(_selected(json.load(sys.stdin))))
