import os

WORK = int(os.environ["WORK"])


def bench_work():
    return lambda: sum(range(200_000 * WORK)) > 0


def bench_lost():
    if WORK > 1:
        raise NotImplementedError("it is gone")
    return lambda: sum(range(200_000))


def bench_lazy():
    return lambda: (iter if WORK > 1 else list)(sum(range(20_000)) for _ in range(10))
