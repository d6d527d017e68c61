"""How often `--steps` finds a slowdown that is planted in a training step, and how soon.

Each of three models gets a run of its own, in the default torch. Keep the machine free.
"""

import argparse
import json
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import median

from abreast.model.enums import Verdict
from abreast.store.run import Run
from abreast.store.tables import read_comparison
from why import abreast

SCRIPT = Path(__file__).resolve().with_name("training") / "train.py"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--extra", type=float, default=0.05, help="0 plants nothing")
    parser.add_argument("--runs", type=int, default=7, help="of each model")
    options, seconds, found = parser.parse_args(), [], []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        python = abreast(folder, "setup", "--device=cpu").splitlines()[-1].partition(": ")[2]
        extras = {"old": "0", "new": str(options.extra)}
        sets = [{"name": n, "prefix": python, "variables": {"EXTRA": e}} for n, e in extras.items()]
        (folder / "config.yaml").write_text(json.dumps({"sets": sets, "devices": ["cpu"]}))
        for _, model in product(range(options.runs), ("transformer", "resnet", "loader")):
            began = time.monotonic()
            abreast(
                folder, "run", "--configfile=config.yaml", "--steps", "--", "python", SCRIPT, model
            )
            seconds.append(time.monotonic() - began)
            [row] = read_comparison(Run.open(folder / "results/latest"))
            found.append(row.verdict is Verdict.SLOWER)
            sizes = f"{row.ratio:.3f} [{row.low:.3f}, {row.high:.3f}] in {row.rounds} rounds"
            print(f"{model}: {row.verdict}, {sizes} and {seconds[-1]:.0f} s", flush=True)
    print(f"{sum(found)} of {len(found)} are slower, in a median of {median(seconds):.0f} s.")


if __name__ == "__main__":
    main()
