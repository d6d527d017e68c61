"""Lists a preset's cases, by trying each function of this set's torch."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import torch
from operators_calls import BACKWARD, call_of, tensors_in
from operators_guard import Guard
from operators_inputs import DOMAINS
from operators_recipes import RECIPES, function_names, is_alias, recipes_for

# The first that a function takes is its usual one.
_DTYPES = (
    *("float32", "int64", "complex64", "float64", "float16", "bfloat16"),
    *("int32", "uint8", "bool"),
)
# The sweep's sizes, by how much a function does for each value. The first pattern in its name wins.
_CHEAP, _USUAL, _DEAR, _TRIAL = 240, 96, 48, 8
_SIZES = {
    _USUAL: r"mm$ matmul multi_dot einsum tensordot conv \blinear sort median mode unique topk kth "
    r"isin$ bucketize gcd lcm pow$ rand cum pool tolist ^tensor$ sparse logspace "
    r"geometric unbind unravel combinations fft\. close fmod remainder floor_div",
    _CHEAP: r"div addc angle copysign frac$ hard leaky prelu softshrink lerp recipro sqrt$ rad "
    r"mean$ (?<!nuclear_)(?<!matrix_)norm$ ^dist vecdot count_non ^complex round zeros ones freq "
    r"mse_ l1_ huber isinf Tensor\.(b?float|double|half|to$|type)",
    _DEAR: r"linalg\.(?!diag|cross|vander) zeta gammainc ^igamma polygam matrix_ cholesky det$ "
    r"inverse _solve qr svd lowrank _cell [cp]dist multilabel_margin nomial$ poisson$ ^lu "
    r"bilinear$ airy nuclear",
}
_UNSET = re.compile(r"(Tensor\.new_)?empty.*")  # whose values are whatever the memory held
_UNSTABLE = {"randperm": "its speed moves by half from one process to the next"}
_TOMBSTONE = re.compile(r"(is now|has been|was) removed")  # all that is left of some functions


class Call(NamedTuple):
    benchmark: str
    dtype: str
    layout: str
    size: int
    recipe: str
    domain: str = "wide"


class Removed(Exception):
    """The function is still there only to say that it has been removed."""


def list_benchmarks(preset: str) -> list[dict[str, Any]]:
    """Return the reply to `discover`, and print the functions that have no case."""
    names, guard = list(function_names()), Guard()
    found = [each for own in guard.map(partial(_benchmarks, guard, preset), names) for each in own]
    missed = sorted({*names} - {each["name"] for each in found if each["cases"]})
    print(f"No call could be made of {len(missed)} of {len(names)} functions: {', '.join(missed)}")
    return found


def _benchmarks(guard: Guard, preset: str, name: str) -> list[dict[str, Any]]:
    """Return the function's two benchmarks, with or without cases, unless it has been removed."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            calls = list(_calls(guard, name, preset))
    except Removed:
        return []
    if preset == "full":
        calls = [c._replace(size=size) for c in calls for size in (c.size // 2, c.size, c.size * 4)]
    return [
        {
            "name": name + suffix,
            "title": f"torch.{name}({calls[0].recipe if calls else ''}){suffix}",
            "check": not _UNSET.fullmatch(name),
            "unstable": _UNSTABLE.get(name),
            "cases": [_case(each) for each in calls if each.benchmark == name + suffix],
        }
        for suffix in ("", BACKWARD)
    ]


def _case(call: Call) -> dict[str, Any]:
    return {
        "benchmark": call.benchmark,
        "params": {"dtype": call.dtype, "layout": call.layout, "size": call.size},
        "unnamed": {"recipe": call.recipe, "domain": call.domain},
    }


def _calls(guard: Guard, name: str, preset: str) -> Iterator[Call]:
    fitted = partial(_in_its_domain, guard)
    trials = (
        Call(name, dtype, "contiguous", _TRIAL, recipe)
        for recipe in recipes_for(name)
        for dtype in _DTYPES[:3]
    )
    if not (trial := next(filter(None, map(fitted, trials)), None)):
        return
    usual = trial._replace(size=_size_of(trial, fitted(trial._replace(dtype="int64"))))
    yield from filter(None, [fitted(usual)])
    if preset == "quick" or is_alias(name):
        return
    others = [usual._replace(dtype=each) for each in _DTYPES if each != usual.dtype]
    if call_of(*trial, "cpu")[1].own:
        others.append(usual._replace(layout="strided"))
        # Most gradients are one product, beside which starting autograd would be dear.
        size = _CHEAP if usual.size == _USUAL else usual.size
        others.append(usual._replace(benchmark=name + BACKWARD, dtype="float32", size=size))
    yield from (each for each in map(fitted, others) if each and not _is_a_view(each))


def _is_a_view(call: Call) -> bool:
    """Say whether the call gives back its inputs' own memory, untouched, and so has no kernel."""
    if call.benchmark.endswith(("_", BACKWARD)):
        return False
    function, inputs = call_of(*call, "cpu")
    held = {id(each if each._base is None else each._base) for each in inputs.own}
    outputs = list(tensors_in(function()))
    return bool(outputs) and all({id(each), id(each._base)} & held for each in outputs)


def _in_its_domain(guard: Guard, call: Call) -> Call | None:
    """Return the call with the first domain on which it works, and gives only finite values."""
    if not guard.allows(f"torch.{call.benchmark}({call.recipe}) in {call.layout} {call.dtype}"):
        return None
    for domain in DOMAINS:
        try:
            outputs = _outputs(call := call._replace(domain=domain))
        except Exception as error:
            if _TOMBSTONE.search(str(error)) and call.size == _TRIAL:
                raise Removed from None
            if isinstance(error, TypeError) or "not implemented for" in str(error):
                break  # no other values would help
            continue
        if not outputs and call.benchmark not in RECIPES:
            break
        if _UNSET.fullmatch(call.benchmark) or all(map(_is_finite, outputs)):
            return call
    return None


def _outputs(call: Call) -> list[torch.Tensor]:
    return list(tensors_in(call_of(*call, "cpu")[0]()))


def _is_finite(tensor: torch.Tensor) -> bool:
    is_exact = not (tensor.is_floating_point() or tensor.is_complex())
    return is_exact or bool(tensor.detach().to_dense().isfinite().all())


def _size_of(trial: Call, on_integers: Call | None) -> int:
    """Choose a size by rule and not by the clock, so that a case keeps its name from run to run."""
    if sum(each.numel() for each in _outputs(trial)) >= _TRIAL**4:
        return 2 * _TRIAL
    for size, patterns in _SIZES.items():
        if re.search(patterns.replace(" ", "|"), trial.benchmark):
            return size
    # What keeps integers exact is arithmetic, logic or a copy.
    is_exact = on_integers and not any(map(torch.is_floating_point, _outputs(on_integers)))
    return _CHEAP if is_exact else _USUAL
