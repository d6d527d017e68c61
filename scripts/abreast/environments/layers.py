"""Defines a layer: the packages that a set adds to conda's from another registry."""

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from abreast.config.sets import Set
from abreast.environments.cache import Cache
from abreast.environments.repositories import has_uncommitted_changes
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
        moving = {p.source for p in self.wanted.parsed if p.source and not p.pinned}
        return tuple(
            f"only what is committed in {pin.source} was built, and it has uncommitted changes"
            for pin in pins
            if pin.source in moving
            and has_uncommitted_changes(self.wanted.repositories[pin.source], str(pin.commit))
        )


def layer_of(registry: str) -> type[Layer]:
    found: type[Layer] = import_module(f"abreast.environments.{registry}_layer").LAYER
    return found
