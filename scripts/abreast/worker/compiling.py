"""Counts what torch.compile has done in this process."""

from __future__ import annotations

import sys


def compiled_so_far() -> dict[str, int]:
    counters = getattr(sys.modules.get("torch._dynamo.utils"), "counters", {})
    return {
        "compilations": counters.get("stats", {}).get("unique_graphs", 0),
        "graph breaks": sum(counters.get("graph_break", {}).values()),
    }
