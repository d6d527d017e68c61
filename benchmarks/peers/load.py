"""A neighbour that works in bursts until it is killed: load.py cpu|memory SEED."""

import random
import sys
import time

import numpy as np


def main(kind: str, seed: str) -> None:
    rng = random.Random(seed)
    source, sink = np.ones((2, 16_000_000 if kind == "memory" else 1000))
    while True:
        end = time.monotonic() + rng.uniform(0.1, 2)
        while time.monotonic() < end:
            np.add(source, source, out=sink)
        time.sleep(rng.uniform(0.1, 2))


if __name__ == "__main__":
    main(*sys.argv[1:])
