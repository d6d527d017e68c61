"""The worker's clocks, which a benchmark cannot stop or move.

mock.patch replaces the attributes of `time`, and freezegun every global of any module that is one
of its functions. Neither finds a function inside a `partial`. time-machine changes what the
functions of the time of day do, so that time is read only once, before any suite is imported.
"""

import time
from functools import partial

perf_counter = partial(time.perf_counter)
process_time = partial(time.process_time)
thread_time = partial(time.thread_time)
# The workers' turns are ordered by it, so a pause between the two readings must not count.
_EPOCH = max(time.time() - perf_counter() for _ in range(5))


def time_of_day() -> float:
    return _EPOCH + perf_counter()
