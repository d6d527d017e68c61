from collections.abc import Callable
from typing import Any

import workloads


def bench_call(case: str) -> Callable[[], Any]:
    return workloads.make(case)
