# Its benchmarks are not listed here: each set's own torch gives them. See operators_listing.py.
title: torch's operators
threshold: 25%
plot: {kind: map, x: dtype}
