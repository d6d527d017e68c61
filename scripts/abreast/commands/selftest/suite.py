"""Plain Python work, of which the set named "planted" does `extra` percent more."""

from __future__ import annotations

import hashlib
import json
import os
import random
from collections.abc import Callable
from typing import Any

Call = Callable[[], Any]


def _units(extra: int) -> int:
    return 100 + extra * (os.environ["ABREAST_SET"] == "planted")


def bench_arithmetic(extra: int) -> Call:
    numbers = [random.random() for _ in range(5 * _units(extra))]
    return lambda: [3 * x * x + 1 for x in numbers]


def bench_parsing(extra: int) -> Call:
    texts = [json.dumps({"id": n, "tags": ["a", "b"], "x": n / 7}) for n in range(_units(extra))]
    return lambda: list(map(json.loads, texts))


def bench_hashing(extra: int) -> Call:
    data = random.randbytes(5000 * _units(extra))
    return lambda: hashlib.sha256(data)


def bench_sorting(extra: int) -> Call:
    rows = [[random.random() for _ in range(300)] for _ in range(_units(extra))]
    return lambda: [sorted(row)[0] for row in rows]


def bench_copying(extra: int) -> Call:
    source, copies = b"x" * 1_000_000, range(_units(extra))
    sink = memoryview(bytearray(len(source)))
    return lambda: [sink.__setitem__(slice(None), source) for _ in copies]
