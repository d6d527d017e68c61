"""Proves a GPU with the real workflow, on one existing environment. It exits 1 if a check fails.

It needs no network. docs/clusters.md says how to bring Abreast to a machine that has none.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from checks import RUNTIMES, STEPS, Check
from trial import CommandFailed, Trial

_DEVICES = {"torch": ("cpu", "cuda", "xpu"), "cupy": ("cuda",), "jax": ("cpu", "cuda")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path, help="an interpreter that has torch, CuPy or JAX")
    parser.add_argument("--device", default="cuda", choices=_DEVICES["torch"])
    parser.add_argument("--steps", nargs="+", choices=STEPS, help="default: all but operators")
    parser.add_argument("--output", type=Path, help="a new folder for the runs and their logs")
    options, began = parser.parse_args(), time.monotonic()
    python, device = options.python.absolute(), options.device
    if not (runtimes := [r for r in RUNTIMES if device in _DEVICES[r] and _has(python, r)]):
        parser.error(f"{python} has no library for {device}: torch, CuPy or JAX")
    output = (options.output or Path(tempfile.mkdtemp(prefix="abreast-proof-"))).absolute()
    print("| Step | Check | Found | Passed |\n|---|---|---|---|")
    passed, times = [], []
    for step in options.steps or (each for each in STEPS if _is_usual(each, runtimes)):
        (output / step).mkdir(parents=True)
        started = time.monotonic()
        for check in _checks(step, Trial(python, device, runtimes, output / step)):
            verdict = "yes" if check.passed else "**no**"
            print(f"| {step} | {check.name} | {check.found} | {verdict} |", flush=True)
            passed.append(check.passed)
        times.append(f"{step} {time.monotonic() - started:.0f}")
    print(f"\n{sum(passed)} of {len(passed)} checks passed. The runs are in {output}.")
    print(f"It took {time.monotonic() - began:.0f} s: {', '.join(times)}.")
    sys.exit(not all(passed))


def _has(python: Path, module: str) -> bool:
    code = f"import importlib.util as u; exit(not u.find_spec({module!r}))"
    return subprocess.call([python, "-c", code]) == 0


def _is_usual(step: str, runtimes: list[str]) -> bool:
    if step in ("libraries", "operators"):  # the latter takes many minutes by itself
        return step == "libraries" and len(runtimes) > 1
    return (step if step in RUNTIMES else "torch") in runtimes


def _checks(step: str, trial: Trial) -> Iterator[Check]:
    try:
        yield from STEPS[step](trial)
    except CommandFailed as error:
        yield Check("Its commands run", str(error).replace("|", "/"), False)


if __name__ == "__main__":
    main()
