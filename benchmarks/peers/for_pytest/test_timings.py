from typing import Any

import pytest
import workloads
from planted import CASES


@pytest.mark.parametrize("case", CASES)
def test_call(benchmark: Any, case: str) -> None:
    benchmark(workloads.make(case))
