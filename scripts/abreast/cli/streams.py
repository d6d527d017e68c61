"""Lets a command finish its work and give its true status, though nobody reads what it prints."""

import io
import os
import sys
from typing import Any


class _Forgiving(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:  # as under `| head`
            return len(data)


def guard(*, is_data: bool) -> None:
    """`is_data` if the standard output is the command's whole work, which then ends with it."""
    for number, name in ((1, "stdout"), (2, "stderr")):
        stream, forgives = getattr(sys, name), not is_data or name == "stderr"
        if stream is None:  # closed; its number must not go to the next file that is opened
            os.dup2(os.open(os.devnull, os.O_WRONLY if forgives else os.O_RDONLY), number)
        raw = (_Forgiving if forgives else io.FileIO)(number, "w", closefd=False)
        encoding = stream.encoding if stream else "utf-8"
        text = io.TextIOWrapper(
            io.BufferedWriter(raw), encoding, "replace", line_buffering=forgives
        )
        setattr(sys, name, text)
