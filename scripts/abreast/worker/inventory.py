"""Prints what this interpreter is, and the packages it sees that conda did not install."""

from __future__ import annotations

import hashlib
import json
import platform
import re
import sys
from typing import Any


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _facts(found: Any) -> list[str | None]:
    """Version, build and a hash of the files, which tells apart two builds of one version.

    An editable install has its folder in place of the hash.
    """
    origin = json.loads(found.read_text("direct_url.json") or "{}")
    # Scripts hold the environment's path, and bytecode has no hash.
    files = sorted(
        line
        for line in (found.read_text("RECORD") or "").splitlines()
        if "=" in line and not line.startswith("..") and ".dist-info/" not in line
    )
    in_place = not files and not str(found.locate_file("")).endswith("-packages")
    if in_place or origin.get("dir_info", {}).get("editable"):
        folder = origin.get("url") or str(found.locate_file(""))
        return [found.version, "editable", None, None, folder]
    commit = origin.get("vcs_info", {}).get("commit_id")
    return [found.version, "pip", _sha256("\n".join(files)), commit]


if __name__ == "__main__":
    if sys.hexversion < 0x030900F0:
        sys.exit("it is Python " + platform.python_version())
    from importlib import metadata

    packages, prefix = {}, sys.prefix
    for found in reversed(list(metadata.distributions())):  # the first on sys.path wins
        installer = (found.read_text("INSTALLER") or "").strip()
        if installer == "conda":
            prefix = sys.base_prefix  # which differs in a venv that sees a conda env's packages
        elif found.metadata["Name"]:
            packages[re.sub(r"[-_.]+", "-", found.metadata["Name"]).lower()] = _facts(found)
    # As by a .pth file or PYTHONPATH. The first entry is this script's folder.
    if outside := [p for p in sys.path[1:] if not p.startswith((sys.prefix, sys.base_prefix))]:
        packages["sys.path"] = [":".join(outside), "editable"]
    python = [platform.python_version(), "", _sha256(sys.version)]
    print(json.dumps({"python": python, "prefix": prefix, "packages": packages}))
