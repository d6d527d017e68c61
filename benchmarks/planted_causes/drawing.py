"""Draws, for each of graphs.py's cases, a function of networkx that no other case runs."""

import inspect
import json
import random
import sys
import timeit
from collections import Counter
from types import CodeType
from typing import Any

import graphs
import networkx

_CHILD_SECONDS = 0.15  # about what a child takes to start, and to import networkx


def calls_of(name: str) -> Counter[CodeType]:
    call, found = graphs.work(name), Counter[CodeType]()

    def note(frame: Any, event: str, _: object) -> None:
        code = frame.f_code
        flags = code.co_flags & (inspect.CO_GENERATOR | inspect.CO_NEWLOCALS)  # a class has neither
        is_plain = code.co_name.isidentifier() and flags == inspect.CO_NEWLOCALS
        if event == "call" and is_plain and code.co_filename.startswith(networkx.__path__[0]):
            found[code] += 1

    call()
    sys.setprofile(note)
    call()
    sys.setprofile(None)
    return found


def main() -> None:
    kinds = {name: kind for kind, names in graphs.ALGORITHMS.items() for name in names.split()}
    calls, rng, drawn = {name: calls_of(name) for name in kinds}, random.Random(sys.argv[1]), {}
    for name, own in calls.items():
        code = rng.choice([c for c in own if sum(c in each for each in calls.values()) == 1])
        seconds = min(timeit.repeat(graphs.work(name), number=1, repeat=5))
        seconds += _CHILD_SECONDS * (kinds[name] == "child")
        drawn[name] = (
            kinds[name],
            code.co_name,
            code.co_filename,
            code.co_firstlineno,
            seconds / own[code],
        )
    print(json.dumps(drawn))


if __name__ == "__main__":
    main()
