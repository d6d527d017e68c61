"""Times one import: `python -c THIS MODULE FILE`. It imports only what Python has loaded itself.

The file gets the seconds less those that other programs took, the bytes in use before, and the
seconds that this thread worked.
"""
# ruff: noqa: PTH110, PTH123

import os
import sys
from time import perf_counter, process_time, thread_time


def second_number(file: str) -> int:
    if not os.path.exists(file):
        return 0
    with open(file, "rb") as numbers:
        return int(numbers.read().split()[1])


def waited_for_others() -> float:
    """Return the time that this thread has waited for a core, less its fellows' work."""
    children = os.times()
    fellows = process_time() - thread_time() + children.children_user + children.children_system
    return second_number("/proc/self/schedstat") / 1e9 - fellows


if __name__ == "__main__":
    module, file = sys.argv[1:]
    del sys.argv[1:]
    held = second_number("/proc/self/statm") * os.sysconf("SC_PAGESIZE")
    worked = thread_time()
    outer, waited, began = perf_counter(), waited_for_others(), perf_counter()
    __import__(module)
    ended, waited, end = perf_counter(), waited_for_others() - waited, perf_counter()
    # Any of that wait may have come just before or after the import.
    taken = max(0, waited - (began - outer) - (end - ended))
    with open(file, "w") as result:
        print(ended - began - taken, held, thread_time() - worked, file=result)
    sys.stdout.flush()
    os._exit(0)  # since a large library takes long to shut down
