"""What a set adds to its conda packages from another registry, in a folder of its own."""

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
        """`more` are constraints, each `name==version`."""
        raise NotImplementedError

    def install(self, folder: Path, pins: Sequence[Pin]) -> None:
        """Exactly those, perhaps on a machine that never solved them."""
        raise NotImplementedError

    @staticmethod
    def variables(folder: Path, base: Path) -> dict[str, str]:
        """What makes a worker see the packages that were installed in that folder."""
        return {}

    def remarks(self, pins: Sequence[Pin]) -> tuple[str, ...]:
        """For the report."""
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
