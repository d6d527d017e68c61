"""Abreast's implementation. All of it is private: docs/reference.md lists what is public."""

import sys

__version__ = "0.2.0"

# Here, since on another system the next import would fail with a traceback.
if sys.platform != "linux":
    print("abreast: it runs only on Linux, so use a Linux container or WSL 2.", file=sys.stderr)
    sys.exit(2)
