"""Runs a test once in a worker of its own, for a test that cannot be repeated or may never end."""

from __future__ import annotations

import json
import os
import select
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..case import Failed, Launched, Skipped

_START = Path(__file__).parents[1] / "start.py"


def launch_test(
    start: dict[str, Any], cwd: Path, benchmark: str, params: dict[str, Any], limit: float | None
) -> Launched:
    """`start` is the request that starts a worker. A test that is stopped took its `limit`."""
    (their_requests, our_requests), (our_replies, their_replies) = os.pipe(), os.pipe()
    theirs = their_requests, their_replies
    words = [sys.executable, str(_START), *map(str, theirs)]
    with (
        subprocess.Popen(words, cwd=cwd, pass_fds=theirs) as worker,
        os.fdopen(our_requests, "w", 1) as requests,
        os.fdopen(our_replies) as replies,
    ):
        for descriptor in theirs:
            os.close(descriptor)

        def ask(seconds: float | None = None, **request: Any) -> Any:
            print(json.dumps(request), file=requests)
            if not select.select([replies], [], [], seconds)[0]:
                return None
            if not (line := replies.readline()):
                raise Failed(f"the test's process ended with status {worker.wait()}")
            if (reply := json.loads(line))["status"] != "ok":
                raise (Skipped if reply["status"] == "skipped" else Failed)(reply["error"])
            return reply

        try:
            ask(None, do="start", **start | {"benchmarks": [benchmark]})
            ask(do="setup", benchmark=benchmark, params=params)
            if not (turn := ask(limit, do="turn", loops=1, warm=False)):
                return Launched(limit or 0, None)
            peak = ask(do="weigh", retained=False)["peak_bytes"]
            with suppress(Failed):  # its fixtures may clean up
                ask(do="teardown")
                ask(do="finish")
            return Launched(turn["seconds"]["wall"], peak)
        finally:
            worker.kill()
