"""Records the calls of torch's operators in one step, and times each distinct one by itself.

The arguments stay in this process, so a call is replayed on its real values and nothing is stored.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_flatten, tree_map_only

from ..clocks import perf_counter
from ..runtimes.python import Runtime
from ..tensors import is_plain, named

_TURN_SECONDS, _MOST_LOOPS, _TURNS = 0.0002, 20, 3


@dataclass
class _Call:
    operator: Any
    arguments: tuple[Any, dict[str, Any]]
    count: int = 0

    def own_arguments(self) -> tuple[Any, dict[str, Any]]:
        """Return the arguments, which are copies if the operator writes to any."""
        own = torch.Tensor.clone if self.operator._schema.is_mutable else torch.Tensor.detach
        copied: tuple[Any, dict[str, Any]] = tree_map_only(torch.Tensor, own, self.arguments)
        return copied


class Recording(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, runtime: Runtime) -> None:
        super().__init__()
        self._runtime, self._calls = runtime, dict[object, _Call]()

    def __torch_dispatch__(
        self, operator: Any, _: object, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if operator.namespace == "aten":  # another may talk to other processes
            leaves = tree_flatten(arguments := (args, kwargs))[0]
            if (key := (operator, *map(_signature, leaves))) not in self._calls:
                self._calls[key] = _Call(operator, _Call(operator, arguments).own_arguments())
            self._calls[key].count += 1
        return operator(*args, **kwargs)

    def calls(self) -> list[dict[str, Any]]:
        """List the distinct calls, as entries of a profile."""
        return [
            {**named(each.operator, each.arguments), "calls": each.count}
            for each in self._calls.values()
        ]

    def replay(self, index: int) -> float:
        """Return the seconds of one such call, or 0 if it cannot be made by itself."""
        call = list(self._calls.values())[index]
        try:
            with torch.no_grad(), torch._C._DisableAutocast():
                loops = min(_MOST_LOOPS, int(_TURN_SECONDS / self._seconds(call, 1)) + 1)
                return min(self._seconds(call, loops) for _ in range(_TURNS))
        except (RuntimeError, IndexError):
            return 0

    def _seconds(self, call: _Call, loops: int) -> float:
        args, kwargs = call.own_arguments()
        self._runtime.wait(None)
        began = perf_counter()
        for _ in range(loops):
            call.operator(*args, **kwargs)
        self._runtime.wait(None)
        return (perf_counter() - began) / loops


def _signature(value: Any) -> object:
    """Return what makes two arguments cost alike. A float, such as a step's size, does not."""
    if isinstance(value, torch.Tensor):
        return (value.shape, value.stride(), value.dtype) if is_plain(value) else id(value)
    return float if isinstance(value, float) else repr(value)
