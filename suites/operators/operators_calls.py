"""Makes the call of one case from its recipe."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, partial
from types import CodeType
from typing import Any

import torch
from operators_inputs import Inputs
from operators_recipes import find

BACKWARD = ".backward"  # ends the name of the benchmark that times a function's gradient


def call_of(
    benchmark: str, dtype: str, layout: str, size: int, recipe: str, domain: str, device: str
) -> tuple[Callable[[], Any], Inputs]:
    name = benchmark.removesuffix(BACKWARD)
    inputs = Inputs(dtype, layout, size, domain, device, tracked=name != benchmark)
    call = eval(_compiled(recipe), {"bind": partial(partial, find(name))}, inputs)
    if name == benchmark:
        return call, inputs
    outputs = [each for each in tensors_in(call()) if each.requires_grad]
    if not outputs:
        raise NotImplementedError(f"{name} has no gradient")
    slopes = [torch.full_like(each, 0.5) for each in outputs]
    options = {"retain_graph": True, "allow_unused": True}
    return partial(torch.autograd.grad, outputs, inputs.own, slopes, **options), inputs


@cache
def _compiled(recipe: str) -> CodeType:
    return compile(f"bind({recipe})", "<recipe>", "eval")


def tensors_in(output: Any) -> Iterator[torch.Tensor]:
    if isinstance(output, torch.Tensor):
        yield output
    elif isinstance(output, (tuple, list)):
        for each in output:
            yield from tensors_in(each) if not isinstance(each, list) else ()
