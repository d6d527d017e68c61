import os

kept = []


def bench_leak():
    keep = kept.append if os.environ["WORK"] != "1" else id
    return lambda: keep(bytes(100)) and None
