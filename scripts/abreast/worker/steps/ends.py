"""Finds where a torch script's steps end, and what each has computed."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

import torch
from torch.nn.modules.module import register_module_forward_pre_hook
from torch.optim.optimizer import (
    register_optimizer_step_post_hook,
    register_optimizer_step_pre_hook,
)

# The functions of a release that can compile say whether they are being traced, and not run.
_is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", bool)


class StepEnds:
    """Calls `end` with a step's loss, or without an optimiser with a module's output."""

    def __init__(self, start: Callable[[], None], end: Callable[[Any], None]) -> None:
        """`start` is called before the first step, and anew when the first optimiser is made."""
        self._start, self._end, self._has_started = start, end, False
        self._loss: Any = None
        self._stepping: Any = None  # the outermost optimiser that is in its `step`
        self._trains = False
        self.dtypes: set[str] = set()  # of all that led to the first loss
        self._await_module()
        _before(torch.optim.Optimizer, "__init__", self._on_optimiser)

    def _await_module(self) -> None:
        self._hook = register_module_forward_pre_hook(self._on_module)

    def _on_module(self, module: Any, _: object) -> None:
        """Follow this one call. The modules inside it run with no hook, and so as they would."""
        if _is_compiling() or torch.utils.data.get_worker_info():
            return
        self._hook.remove()
        if not self._has_started:
            self._has_started = True
            self._start()

        def on_output(_module: object, _input: object, output: object) -> None:
            own.remove()
            if not self._trains:
                self._end(output)
                self._await_module()

        own = torch.nn.Module.register_forward_hook(module, on_output)  # as TorchScript's refuses

    def _on_optimiser(self, *_: object, **__: object) -> None:
        if not self._trains:
            self._trains = True
            self._hook.remove()
            from torch._dynamo import disable  # which every optimiser imports, and slowly

            self._start()
            _before(torch.autograd, "backward", disable(self._on_backward))
            register_optimizer_step_pre_hook(disable(self._before_step))
            register_optimizer_step_post_hook(disable(self._after_step))

    def _on_backward(self, tensors: Any, *_: object, **__: object) -> None:
        if isinstance(tensors, torch.Tensor) and tensors.numel() == 1:
            self._loss = tensors.detach()
            self.dtypes = self.dtypes or _dtypes_behind(tensors)

    def _before_step(self, optimiser: Any, *_: object) -> None:
        self._stepping = self._stepping or optimiser

    def _after_step(self, optimiser: Any, *_: object) -> None:
        if optimiser is self._stepping:
            self._stepping = None
            self._end(self._loss)


def _before(owner: Any, name: str, note: Callable[..., None]) -> None:
    original = getattr(owner, name)

    @wraps(original)
    def noted(*arguments: Any, **named: Any) -> Any:
        note(*arguments, **named)
        return original(*arguments, **named)

    setattr(owner, name, noted)


def _dtypes_behind(loss: Any) -> set[str]:
    """Return the dtypes in a loss's graph, since under autocast its own stays float32."""
    dtypes, seen, nodes = {loss.dtype}, set(), [loss.grad_fn]
    while nodes:
        if (node := nodes.pop()) is not None and node not in seen:
            seen.add(node)
            dtypes.update(each.dtype for each in getattr(node, "_input_metadata", ()))
            nodes += (following for following, _ in node.next_functions)
    return {str(each).removeprefix("torch.") for each in dtypes if each.is_floating_point}
