"""What the job server saves a run of one small case. Runs with and without it take turns."""

import json
import sys
import tempfile
from pathlib import Path
from statistics import median

from measuring import cost_of

_REPEATS = 5
_WITH = "import sys; from abreast.cli.main import main; sys.exit(main())"
_WITHOUT = f"""
import contextlib, abreast.workflow.server
abreast.workflow.server.serving = lambda _: contextlib.nullcontext({{}})
{_WITH}
"""


def main() -> None:
    times: dict[str, list[float]] = {_WITH: [], _WITHOUT: []}
    with tempfile.TemporaryDirectory() as scratch:
        (suite := Path(scratch, "small.py")).write_text("def bench_sum():\n    return int")
        sets = [{"name": name, "prefix": sys.executable} for name in ("old", "new")]
        settings = {"sets": sets, "suites": [str(suite)], "devices": ["cpu"], "results": scratch}
        (config := Path(scratch, "config.yaml")).write_text(json.dumps(settings))
        for program in [*times] * _REPEATS:
            words = ("run", "--threshold=25%", f"--configfile={config}")
            times[program].append(cost_of("-c", program, *words).seconds)
    served, plain = map(median, times.values())
    print(f"{served:.1f} s with it and {plain:.1f} s without: a ratio of {served / plain:.2f}")


if __name__ == "__main__":
    main()
