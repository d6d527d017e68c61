"""Says which functions torch has, and with which arguments each may be called.

A recipe is the text between a call's parentheses. operators_inputs.py makes the inputs that it
names. Most recipes follow from a function's signature, so that a new function needs no entry here.
"""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from operator import attrgetter
from typing import Any

import torch

_OWNERS = ("", "special.", "linalg.", "fft.", "nn.functional.", "Tensor.")
# Parts of one backend, parts of other operators, and what asks about a tensor or changes its kind.
_NO_OPERATOR = re.compile(
    r"(_.*|(cudnn|miopen|mkldnn|fbgemm|native|sym|q|is|has|batch_norm)_.*"
    r"|(sparse|set|resize|detach|requires_grad|rename|refine|align|quantize|choose_q).*|.*_copy"
    r"|from_file|pin_memory|cpu|cuda|range|scalar_tensor|embedding_renorm_)"
)
# The arguments for a parameter, by its name. Any other tensor is x, y or z, and any other number 2.
_BY_NAME = {
    "mask condition": "mask",
    "index indices": "orders",
    "dim dim0 axis0 dim_or_source": "0",
    "dim1 axis1 destination": "1",
    "dims axes": "(1, 0)",
    "size shape": "(n, n)",
    "tensors": "[x, y]",
    "kernel_size norm_type": "2",
    "output_size": "3",
    "p q": "0.5",
    "train": "True",
    "window_length": "n * n",
    "reduce": "'amax'",
    "pivots LU_pivots": "pivots",
    "L LU LU_data LD": "triangle",
}
_POLYNOMIALS = {
    **dict.fromkeys(("chebyshev", "shifted_chebyshev"), "t u v w"),
    **{"hermite": "h he", "laguerre": "l", "legendre": "p"},
}
# The recipes that no signature gives, or not the usual ones. Each is for all names before it.
_RECIPES = {
    "mean var std var_mean std_mean logsumexp special.logsumexp argmax softmax log_softmax "
    "special.softmax special.log_softmax nn.functional.softmax nn.functional.softmin "
    "nn.functional.log_softmax cummax cumsum": "x, -1",
    "amax amin argmin all any": "x, 0",
    "clamp clip": "x, 0, 1",
    "where": "mask, x, y",
    "select": "x, 0, 1",
    "nonzero_static": "x, size=n * n",
    "pow float_power": "positive, y.abs()",
    "bitwise_left_shift bitwise_right_shift": "x, positive",
    "equal allclose": "x, x.clone()",
    "normal": "x, positive",
    "poisson": "positive",
    "binomial": "positive * 10, positive",
    "multinomial": "positive, 4",
    "histc": "x, 64",
    "histogram": "vector, 64",
    "histogramdd": "triples, [4, 4, 4]",
    "bincount": "positive.flatten()",
    "bucketize": "x, edges",
    "searchsorted": "edges, x",
    "isin": "x, row",
    "topk kthvalue": "x, n // 4",
    "unique unique_consecutive": "x",
    "norm": "x",
    "renorm": "x, 2, 0, 1",
    "polygamma special.polygamma": "2, positive",
    "mvlgamma special.multigammaln": "positive + 1, 2",
    " ".join(
        f"special.{kind}_polynomial_{letter}"
        for kind, letters in _POLYNOMIALS.items()
        for letter in letters.split()
    ): "x, 6",
    "lerp": "x, y, positive",
    "polar": "positive, y",
    "dot vdot inner linalg.vecdot": "vector, vector2",
    "outer ger cartesian_prod": "row, row2",
    "mv": "x, row",
    "addmv": "row, x, row2",
    "addr": "x, row, row2",
    "bmm": "batch, batch2",
    "baddbmm": "batch, batch2, batch3",
    "addbmm": "batch[0], batch2, batch3",
    "chain_matmul": "x, y, z",
    "linalg.multi_dot": "[x, y, z]",
    "tensordot": "x, y, 1",
    "einsum": "'ij,kj->ik', x, y",
    "cross linalg.cross": "triples, triples2, dim=1",
    "vander linalg.vander diag diagflat diag_embed combinations": "row",
    "meshgrid": "row, row2, indexing='ij'",
    "block_diag broadcast_tensors": "x, y",
    "atleast_1d atleast_2d atleast_3d": "x",
    "cholesky det logdet slogdet inverse pinverse matrix_exp qr svd geqrf lu": "matrix",
    "matrix_power": "matrix, 3",
    "cholesky_inverse": "triangle",
    "cholesky_solve triangular_solve": "x, triangle",
    "lu_solve": "x, triangle, pivots",
    "orgqr linalg.householder_product": "triangle / 8, row",
    "ormqr": "triangle / 8, row, x",
    "linalg.solve_triangular": "triangle, x, upper=False",
    "linalg.tensorinv": "matrix, 1",
    "linalg.tensorsolve": "matrix, row",
    "svd_lowrank pca_lowrank": "matrix",
    "stft": "vector, 64, window=torch.ones(64, device=device), return_complex=True",
    "istft": "x, 2 * n - 2, window=torch.ones(2 * n - 2, device=device)",
    "fft.fftfreq fft.rfftfreq randperm": "n * n, **like",
    "arange": "n * n // 100, **like",
    "linspace logspace": "0, 1, n * n, **like",
    "eye": "n, **like",
    "randint": "2, (n, n), **like",
    "tril_indices triu_indices": "n, n, **like",
    "tensor": "[[1] * n] * n, **like",
    "gather": "x, 1, index",
    "take": "x, index * n",
    "take_along_dim": "x, index, 1",
    "index_select": "x, 1, labels",
    "index_add index_copy": "x, 0, order, y",
    "index_reduce": "x, 0, order, y, 'amax'",
    "index_fill": "x, 1, order[: n // 2], 1",
    "index_put": "x, (order,), y",
    "put": "x, order[:, None] * n + orders, y",
    "scatter scatter_add": "x, 1, orders, y",
    "scatter_reduce": "x, 1, index, y, 'amax'",
    "masked_fill": "x, mask, 1",
    "select_scatter": "x, row, 0, 1",
    "diagonal_scatter": "x, row",
    "as_strided": "x, (n // 2, n // 2), (1, 1)",
    "as_strided_scatter": "x, row, (n,), (1,)",
    "unravel_index": "positive, (4, 4)",
    "segment_reduce": "x, 'max', lengths=torch.full((n // 2,), 2, device=device)",
    "narrow narrow_copy": "x, 1, 1, n // 2",
    "reshape Tensor.view": "x, (n // 2, -1)",
    "unflatten": "x, 1, (2, -1)",
    "movedim moveaxis": "x, 0, 1",
    "dsplit": "batch, 2",
    "split_with_sizes unsafe_split_with_sizes": "x, [1, n - 1]",
    "roll": "x, 3, 1",
    "tile Tensor.repeat": "x, (1, 2)",
    "repeat_interleave": "x, 2, 0",
    "view_as_complex": "pairs",
    "constant_pad_nd nn.functional.pad": "x, (1, 2)",
    "gradient": "x, dim=1",
    "Tensor.to Tensor.type": "x, torch.float64 if x.dtype != torch.float64 else torch.float32",
    "Tensor.bfloat16 Tensor.bool Tensor.byte Tensor.cfloat Tensor.char Tensor.double Tensor.float "
    "Tensor.half Tensor.int Tensor.long Tensor.short Tensor.tolist Tensor.to_sparse": "x",
    "Tensor.contiguous": "x.t()",
    "Tensor.unfold": "x, 1, 2, 2",
    "Tensor.sum_to_size": "x, (1, n)",
    "Tensor.fill_ Tensor.fill_diagonal_ fill": "x, 1",
    "layer_norm rms_norm nn.functional.layer_norm nn.functional.rms_norm": "x, (n,), row",
    "group_norm nn.functional.group_norm nn.functional.local_response_norm": "image2d, 2",
    "nn.functional.batch_norm": "image2d, None, None, channels, training=True",
    "nn.functional.instance_norm": "image2d",
    "prelu nn.functional.prelu": "image2d, channels",
    "threshold nn.functional.threshold": "x, 0, 1",
    "channel_shuffle pixel_shuffle pixel_unshuffle nn.functional.channel_shuffle "
    "nn.functional.pixel_shuffle nn.functional.pixel_unshuffle": "image2d, 2",
    "nn.functional.interpolate": "image2d, scale_factor=2, mode='bilinear'",
    "nn.functional.upsample_nearest nn.functional.upsample_bilinear nn.functional.upsample": (
        "image2d, scale_factor=2"
    ),
    "nn.functional.grid_sample": "image2d, grid, align_corners=False",
    "nn.functional.affine_grid": "affine, (2, 1, n // 2, n // 2), align_corners=False",
    "nn.functional.unfold": "image2d, 2",
    "nn.functional.fold": "x, (2, n + 1), 2",
    "nn.functional.fractional_max_pool2d": "image2d, 2, output_ratio=(0.5, 0.5)",
    "nn.functional.fractional_max_pool3d": "image3d, 2, output_ratio=0.5",
    **{
        f"nn.functional.max_unpool{rank}d": (
            f"*torch.nn.functional.max_pool{rank}d(image{rank}d, 2, return_indices=True), 2"
        )
        for rank in (1, 2, 3)
    },
    "embedding": "x, index[:, :4]",
    "nn.functional.alpha_dropout nn.functional.feature_alpha_dropout nn.functional.rrelu rrelu": (
        "x, training=True"
    ),
    "nn.functional.embedding nn.functional.embedding_bag": "index[:, :4], x",
    "nn.functional.one_hot": "positive[0], 10 * n",
    "bilinear nn.functional.bilinear": "batch[0], batch2[0], batch3",
    "nn.functional.scaled_dot_product_attention": "batch[None], batch2[None], batch3[None]",
    "nn.functional.cross_entropy nn.functional.nll_loss nn.functional.multi_margin_loss": (
        "x, labels"
    ),
    "nn.functional.multilabel_margin_loss": "x, index",
    "nn.functional.binary_cross_entropy_with_logits nn.functional.kl_div "
    "nn.functional.poisson_nll_loss nn.functional.multilabel_soft_margin_loss": "x, positive",
    "nn.functional.gaussian_nll_loss": "x, y, positive",
    "cosine_embedding_loss nn.functional.cosine_embedding_loss": "x, y, signs",
    "hinge_embedding_loss nn.functional.hinge_embedding_loss": "x, signs",
    "nn.functional.ctc_loss": (
        "x.reshape(n, 2, -1).log_softmax(2), index[:2, :2] % 2 + 1, (n, n), (2, 2)"
    ),
    "rnn_tanh_cell rnn_relu_cell": "x, y, z, matrix",
    "gru_cell": "x, y, gates3, gates3",
    "lstm_cell": "x, (y, z), gates4, gates4",
}
_ARGUMENTS = {name: text for names, text in _BY_NAME.items() for name in names.split()}
RECIPES = {name: text for names, text in _RECIPES.items() for name in names.split()}


def find(name: str) -> Any:
    """Return the function of that public name, or None if this release lacks it."""
    try:
        return attrgetter(name)(torch)
    except AttributeError:
        return None


def function_names() -> Iterator[str]:
    """Yield the operators, but no method or in-place form of what is a function too."""
    for owner in _OWNERS:
        own = vars(torch) if not owner else dir(find(owner[:-1]))
        for short in sorted(own):
            name, plain = owner + short, short.removesuffix("_")
            twins = {plain, owner + plain} if owner == "Tensor." else {owner + plain}
            is_twin = any(callable(find(each)) for each in twins - {name})
            if name in RECIPES or (_is_operator(name) and not is_twin):
                yield name


def is_alias(name: str) -> bool:
    """Say whether the function is only another name for one that is listed."""
    if name.startswith("nn.functional.") and find(name) is find(name.rpartition(".")[2]):
        return True
    return bool(re.search(r"(?m)^\s*Alias (for|of) :func:", find(name).__doc__ or ""))


def _is_operator(name: str) -> bool:
    if _NO_OPERATOR.fullmatch(name.rpartition(".")[2]) or not inspect.isroutine(find(name)):
        return False
    module = getattr(find(name), "__module__", None)
    return module in ("torch.functional", "torch.nn.functional") or bool(_schemas(name))


def _schemas(name: str) -> list[Any]:
    """Return the overloads that give a tensor."""
    owner, _, short = name.rpartition(".")
    prefix = f"{owner}_" if owner in ("special", "linalg", "fft") else ""
    own = getattr(find(name), "__name__", short).removeprefix(prefix)
    return [
        schema
        for schema in torch._C._jit_get_schemas_for_operator(f"aten::{prefix}{own}")
        if any("Tensor" in str(each.type) for each in schema.returns)
        if not any(each.kwarg_only and each.alias_info for each in schema.arguments)  # as `out`
    ]


def recipes_for(name: str) -> list[str]:
    """Return the recipes to try, in an order that does not depend on that of the overloads."""
    if name in RECIPES:
        return [RECIPES[name]]
    found = {tuple(_arguments(name, each)) for each in _signatures(name)}
    ordered = sorted(found, key=lambda own: (len(own), sum(each[0].isdigit() for each in own), own))
    return [", ".join(own) for own in ordered if own]


def _signatures(name: str) -> Iterator[list[tuple[str, str]]]:
    """Yield the name and the type of the parameters that each overload requires."""
    for schema in _schemas(name):
        needed = (each for each in schema.arguments if not each.has_default_value())
        own = [(each.name, str(each.type)) for each in needed if not each.kwarg_only]
        makes = any(each.name == "device" for each in schema.arguments)
        yield own + [("like", "")] * (makes and all(kind != "Tensor" for _, kind in own))
    if inspect.isfunction(function := find(name)):
        parameters = inspect.signature(function).parameters.values()
        yield [(each.name, "Tensor") for each in parameters if each.default is each.empty]


def _arguments(name: str, signature: list[tuple[str, str]]) -> Iterator[str]:
    tensors = ["x", "y", "z"]
    if rank := re.search(r"(conv|pool|dropout).*([123]d)", name):
        tensors = [f"image{rank[2]}", f"kernel{rank[2]}"]
    elif name.startswith("linalg."):
        tensors = ["matrix", "y"]
    for parameter, kind in signature:
        if parameter == "like":
            yield "**like"
        elif parameter in _ARGUMENTS and not (parameter == "p" and kind == "int"):
            yield _ARGUMENTS[parameter]
        else:
            yield tensors.pop(0) if kind == "Tensor" and tensors else "2"
