"""How long a report of 1,000 cases takes to draw and to open. It needs Chromium."""

import tempfile
import time
from pathlib import Path

from abreast.workflow.stages import run_stage
from made_up import thousand_cases
from measuring import opening

# The least that measuring them takes: four rounds, in each of which a side's turns take 12 ms.
LEAST_SECONDS = 1000 * 4 * 2 * 0.012


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        run = thousand_cases(Path(folder))
        for stage in ("plot", "report"):
            began = time.monotonic()
            run_stage(run, stage)
            spent = time.monotonic() - began
            print(
                f"{stage}: {spent:.1f} s, {spent / LEAST_SECONDS:.1%} of the least measuring time"
            )
        print(f"report.html: {run.report('html').stat().st_size / 1e6:.1f} MB")
        for name, address in (("100 rows", ""), ("all rows", "#all=1")):
            print(f"opening with {name}: {opening(run.report('html'), address)}")


if __name__ == "__main__":
    main()
