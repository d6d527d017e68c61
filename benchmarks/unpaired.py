"""How far apart separate runs of one set lie, which is what an import's verdicts allow for."""

import subprocess
import sys
import tempfile
from itertools import permutations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from abreast.stats.unpaired import judge_unpaired

RUNS = 8
LOAD = Path(__file__).parent / "peers" / "load.py"
COMMAND = ("run", "--deps-list", "torch 2.14.1", "--suite", "training,models", "--device", "cpu")


def measure(*, loaded: bool) -> dict[Any, Any]:
    kinds = ("cpu", "memory") if loaded else ()
    hogs = [subprocess.Popen([sys.executable, LOAD, kind, kind]) for kind in kinds]
    try:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "abreast", *COMMAND]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            summary = pd.read_parquet(Path(folder, "results/latest/summary.parquet"))
            return summary.set_index("case").to_dict("index")
    finally:
        for hog in hogs:
            hog.kill()


def main() -> None:
    runs = [measure(loaded=number % 2 == 1) for number in range(RUNS)]
    pairs = [(one[case], other[case]) for one, other in permutations(runs, 2) for case in one]
    ratios = np.array([new["median"] / old["median"] for old, new in pairs])
    alarms = sum(judge_unpaired(old, new, 0.03) != "inconclusive" for old, new in pairs)
    past = {f"{factor}×": f"{2 * np.mean(ratios > factor):.1%}" for factor in (1.03, 1.1, 1.5, 2)}
    print(f"{len(runs[0])} cases. Apart by more than: {past}. At most {ratios.max():.2f}×.")
    print(f"Called slower or faster: {alarms} of {len(pairs)}")


if __name__ == "__main__":
    main()
