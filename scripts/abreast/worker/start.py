"""Starts a worker, under a name that nothing else uses and with nothing added to sys.path."""

import importlib
import importlib.util
import sys
from pathlib import Path

if __name__ == "__main__":
    folder = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if entry != str(folder)]
    if imports := sys.modules.get("_abreast_imports"):  # which imports.py is in a set
        imports.follow_children()
    spec = importlib.util.spec_from_file_location("_abreast_worker", folder / "__init__.py")
    assert spec
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    importlib.import_module(f"{spec.name}.serve").serve(int(sys.argv[1]), int(sys.argv[2]))
