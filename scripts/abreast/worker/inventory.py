"""Prints what this interpreter is, and the packages it sees that conda did not install."""

import json
import platform
import re
import sys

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
            packages[re.sub(r"[-_.]+", "-", found.metadata["Name"]).lower()] = found.version
    python = platform.python_version()
    print(json.dumps({"python": python, "prefix": prefix, "packages": packages}))
