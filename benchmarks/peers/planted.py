"""The cases of workloads.py, and the extra work that each does on the planted side."""

CASES = (
    *("attributes", "shapes", "views", "tiny_add", "indexing", "modules", "autograd"),
    *("dot", "exp", "tanh", "cumsum", "softmax", "layer_norm", "randn"),
    *("small_products", "large_products", "convolution", "sort", "copy", "gather"),
)
PLANTED = {
    **dict.fromkeys(("attributes", "modules", "exp", "small_products", "copy"), 0.10),
    **dict.fromkeys(("tiny_add", "autograd", "softmax", "randn", "sort"), 0.05),
}
