"""Proves a GPU with nothing but this checkout and an interpreter that has torch, CuPy or JAX.

It needs Python 3.11 and NumPy, and no network, mamba or Snakemake. It exits 1 if a check fails.
"""

import argparse
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import student

sys.path.insert(0, str(Path(__file__).parents[2] / "scripts"))
student.stand_in_for_scipy()

import checks  # noqa: E402


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", choices=("cpu", "cuda", "xpu", "mps"))
    parser.add_argument("--budget", type=float, default=240, help="seconds of rounds, in all")
    options, began = parser.parse_args(), time.monotonic()
    usable = {
        "torch": True,
        "cupy": options.device == "cuda",
        "jax": options.device in ("cpu", "cuda"),
    }
    if not (runtimes := [name for name in usable if usable[name] and find_spec(name)]):
        sys.exit(f"{sys.executable} has no library for {options.device}: torch, CuPy or JAX")
    print("| Library | Check | Found | Passed |\n|---|---|---|---|")
    passed = []
    for runtime in runtimes:
        for name, found, ok in checks.of(runtime, options.device, options.budget / len(runtimes)):
            print(f"| {runtime} | {name} | {found} | {'yes' if ok else '**no**'} |", flush=True)
            passed.append(ok)
    print(f"\n{sum(passed)} of {len(passed)} checks passed, in {time.monotonic() - began:.0f} s.")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
