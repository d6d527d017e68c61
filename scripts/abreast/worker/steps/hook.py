"""Runs in each Python that a stepped command starts, and does nothing until that imports torch."""

import importlib
import importlib.util
import os
import sys
from typing import Any


class _AfterTorch:
    """An import finder that has the others find torch, and then follows its steps."""

    def __init__(self, folder: str) -> None:
        self._folder, self._is_asking = folder, False

    def find_spec(self, name: str, *_: object) -> Any:
        if name != "torch" or self._is_asking:
            return None
        self._is_asking = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._is_asking = False
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: object) -> None:
                execute(module)
                self._follow()

            spec.loader.exec_module = exec_module
        return spec

    def _follow(self) -> None:
        sys.meta_path.remove(self)
        package = os.path.join(__file__, "..", "..", "__init__.py")  # noqa: PTH118
        spec: Any = importlib.util.spec_from_file_location(
            "_abreast_worker", os.path.normpath(package)
        )
        sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        importlib.import_module(f"{spec.name}.steps.inside").follow(self._folder)


def start_in_child(folder: str) -> None:
    sys.meta_path.insert(0, _AfterTorch(folder))
