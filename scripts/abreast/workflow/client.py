"""What a rule runs when there is a job server: `client.py ADDRESS STAGE RUN [ARGUMENT...]`.

It starts in a hundredth of a second, since it imports nothing of Abreast's.
"""

import json
import os
import signal
import socket
import sys


def main(address: str, *words: str) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with socket.socket(socket.AF_UNIX) as server:
        if server.connect_ex(f"\0{address}"):  # it is gone, as when memory ran out
            os.execv(sys.executable, [sys.executable, "-P", "-m", "abreast.workflow.jobs", *words])
        socket.send_fds(server, [b" "], [0, 1, 2])
        server.sendall(json.dumps([words, os.getcwd(), dict(os.environ)]).encode() + b"\n")  # noqa: PTH109
        return (server.recv(1) or b"\1")[0]


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
