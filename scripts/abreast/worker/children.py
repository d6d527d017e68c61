"""Runs a file of the worker's in each Python process that is started from now on."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from types import ModuleType

_SITECUSTOMIZE = """\
import os, sys
sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
ours = sys.modules.pop(__name__)
try:
    import sitecustomize
except ImportError:
    pass
sys.modules.setdefault(__name__, ours)
if sys.version_info >= (3, 9):
    names = dict(__file__={file!a})
    with open({file!a}, "rb") as text:
        exec(compile(text.read(), {file!a}, "exec"), names)
    names["start_in_child"]({folder!a})
"""


def start_in_children(module: ModuleType) -> Path:
    """Have them call the module's `start_in_child` with a new folder, and return that folder."""
    folder, on_path = Path(tempfile.mkdtemp()), Path(tempfile.mkdtemp())
    text = _SITECUSTOMIZE.format(file=module.__file__, folder=str(folder))
    (on_path / "sitecustomize.py").write_text(text)
    entries = [str(on_path), *filter(None, [os.environ.get("PYTHONPATH")])]
    os.environ["PYTHONPATH"] = os.pathsep.join(entries)
    return folder
