"""Users' text, made safe to show."""

import codecs
import re
from pathlib import Path

from abreast.system.errors import UsageError

_STEERING = re.compile(
    r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"
)


def printable(text: str) -> str:
    """Without the characters that would steer a terminal or reorder a line."""
    return _STEERING.sub("", text)


def shortened(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def decoded(data: bytes) -> str:
    """Read UTF-8, or the UTF-16 that Windows' shell and spreadsheets write."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError("it is not UTF-8 text. Save it as UTF-8.") from None


def gist(error: str, most: int) -> str:
    """Put an error on one line. Of a traceback in it, that keeps only the exception."""
    opening, has_frames, rest = error.partition("Traceback (most recent call last):")
    raised = re.findall(r"(?m)^[\w.]*(?:Error|Exception)\b.*", rest if has_frames else "")
    return one_line(
        f"{opening.partition(': ')[0]}: {raised[-1]}" if raised else error, most
    ).lstrip(": ")


def one_line(text: object, most: int) -> str:
    """Put a text on one line, and cut it in the middle: an error's cause is often at its end."""
    return cut(" ".join(str(text).split()), most)


def cut(text: str, most: int) -> str:
    """Shorten a text to that many characters, of which two thirds are from its end."""
    return text if len(text) <= most else f"{text[: most // 3]} … {text[most // 3 + 3 - most :]}"
