import os
if os.environ.get("KILL"):
    os.kill(os.getppid(), 9)
def bench_a():
    return int
def bench_b():
    return int
