"""Finds the lines and the operators that allocate torch's tensors, which tracemalloc misses."""

from __future__ import annotations

import traceback
import weakref
from itertools import takewhile
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten

from .sampling import Frame, Held, frame_at

_WORKER = __file__.rpartition("/")[0]
_MOST_SHAPES = 4
_HIDDEN = (f"{_WORKER}/", f"{torch.__path__[0]}/")
_CALLERS = (f"{_WORKER}/profiling.py", f"{_WORKER}/explaining.py")  # above which is no case


class Tensors(TorchDispatchMode):  # type: ignore[misc]
    """While it is entered, it follows each new tensor's memory until that is freed."""

    def __init__(self) -> None:
        super().__init__()
        self.held, self.at_the_peak = Held(), Held()
        self._bytes = self._most_bytes = 0

    def __torch_dispatch__(
        self, operator: Any, _: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        given, output = _storages((args, kwargs)), operator(*args, **kwargs)
        for storage in (own for place, own in _storages(output).items() if place not in given):
            stack = (*_lines(), Frame(**named(operator, (args, kwargs))))
            self._add(stack, storage.nbytes())
            weakref.finalize(storage, self._add, stack, -storage.nbytes())
        if self._bytes > self._most_bytes:
            self._most_bytes, self.at_the_peak = self._bytes, +self.held
        return output

    def _add(self, stack: tuple[Frame, ...], size: int) -> None:
        self.held[stack] += size
        self._bytes += size


def named(operator: Any, arguments: Any) -> dict[str, Any]:
    """Return a call's name and shapes, as torch's own profiler gives them."""
    tensors = (each for each in tree_flatten(arguments)[0] if isinstance(each, torch.Tensor))
    shapes = ["×".join(map(str, each.shape)) for each in tensors if is_plain(each) and each.dim()]
    shown = shapes[:_MOST_SHAPES] + ["…"] * (len(shapes) > _MOST_SHAPES)
    return {"kind": "operator", "name": operator._schema.name, "file": ", ".join(shown)}


def is_plain(tensor: Any) -> bool:
    return tensor.layout is torch.strided and not tensor.is_nested


def _storages(values: Any) -> dict[int, Any]:
    plain = (t for t in tree_flatten(values)[0] if type(t) in (torch.Tensor, torch.nn.Parameter))
    storages = (each.untyped_storage() for each in plain if is_plain(each))
    return {each.data_ptr(): each for each in storages}


def _lines() -> list[Frame]:
    """Return the lines that are being run, from the outermost on, without torch's own."""
    places = ((frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(None))
    inside = takewhile(lambda place: not place[0].endswith(_CALLERS), places)
    return [frame_at(*place) for place in inside if not place[0].startswith(_HIDDEN)][::-1]
