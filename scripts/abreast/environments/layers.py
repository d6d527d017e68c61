"""Defines a layer: the packages that a set adds to conda's from another registry."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from abreast.config.sets import Set
from abreast.environments.cache import Cache
from abreast.model.locks import Pin


class Layer:
    """One registry's packages. Its subclass is the LAYER of environments/<registry>_layer.py."""

    def __init__(self, wanted: Set, base: Path, cache: Cache) -> None:
        """`base` is the set's conda environment, which other sets share and no layer changes."""
        self.wanted, self.base, self.cache = wanted, base, cache

    def solve(self, more: Sequence[str] = ()) -> tuple[Pin, ...]:
        """Choose the packages. `more` holds constraints, each `name==version`."""
        raise NotImplementedError

    def install(self, folder: Path, pins: Sequence[Pin]) -> None:
        """Install exactly these pins, perhaps on a machine that never solved them."""
        raise NotImplementedError

    @staticmethod
    def variables(folder: Path, base: Path) -> dict[str, str]:
        """Return the variables that make a worker see the packages in that folder."""
        return {}

    def remarks(self, pins: Sequence[Pin]) -> tuple[str, ...]:
        """Return what the report should say about these pins."""
        return ()

    def asked(self) -> set[tuple[str, str]]:
        """Return the name and the wording of each requirement that the set's files make."""
        return set()


def layer_of(registry: str) -> type[Layer]:
    found: type[Layer] = import_module(f"abreast.environments.{registry}_layer").LAYER
    return found
