"""Users' text, made safe to show."""

import re
from pathlib import Path

_STEERING = re.compile(
    r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
)


def printable(text: str) -> str:
    """Without the characters that would steer a terminal or reorder a line."""
    return _STEERING.sub("", text)


def shortened(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
