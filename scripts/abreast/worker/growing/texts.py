"""Lists ways to make a text longer. Repeating the whole of one seldom keeps it valid."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_LOOKED_AT, _LONGEST_PART, _LONGEST_SHOWN = 1500, 300, 24  # characters
_TOKEN = re.compile(r"\w+|\s+|[^\w\s]")
_WORD = re.compile(r"[^\W\d]\w*")
_BRACKET = re.compile(r"""[][(){}]|<(/?)([\w:]+)[^<>]*(?<!/)>""")
_CLOSES = {")": "(", "]": "[", "}": "{"}
_APART = {"": "", " ": ", with spaces", ",": ", with commas", "\n": "", "\n\n": ", as paragraphs"}
_QUOTED = re.compile(r"""(["'`])(?:(?!\1).)+\1""")


class Way(NamedTuple):
    """A Python expression for a larger value, in which TIMES is the size."""

    kind: str
    code: str
    words: str  # with {} for the argument's name


def ways_of_text(text: str | bytes, code: str) -> Iterator[Way]:
    """`code` is the expression that gives the text."""
    is_bytes = isinstance(text, bytes)
    view = text[:_LOOKED_AT].decode("latin-1") if isinstance(text, bytes) else text[:_LOOKED_AT]

    def literal(own: str) -> str:
        return repr(own.encode() if is_bytes else own)

    def piece(start: int, end: int = len(text)) -> str:
        if start == end:
            return ""
        bounds = f"{start or ''}:{end if end < len(text) else ''}"
        return code if bounds == ":" else f"{code}[{bounds}]"

    def joined(*pieces: str) -> str:
        return " + ".join(filter(None, pieces))

    def repeated(kind: str, start: int, end: int, gap: str = "") -> Iterator[Way]:
        """Each further copy comes after the `gap`."""
        part = view[start:end]
        said = "{}" if len(part) == len(text) else f"the {kind} {shown(part)} in {{}}"
        said += _APART[gap]
        is_cut, kind = kind in ("word", "space", "sign", "stretch"), kind + gap
        apart, head = literal(gap) * bool(gap), piece(0, end)
        copies = f"({joined(apart, piece(start, end))})" if gap else piece(start, end)
        yield Way(kind, joined(head, f"{copies} * (TIMES - 1)", piece(end)), said)
        if end < len(text) and is_cut and not gap:
            cut = joined(head, f"{copies} * (TIMES - 1)")
            yield Way(f"cut {kind}", cut, f"{said}, without what follows")
        if kind != "word" and (word := _WORD.search(part)):
            at, number = start + word.end(), f"{literal('%d')} % nth"
            copy = joined(apart, piece(start, at), number, piece(at, end))
            copies = f"{literal('')}.join({copy} for nth in range(1, TIMES))"
            yield Way(f"numbered {kind}", joined(head, copies, piece(end)), f"{said}, numbered")

    for gap in _APART:
        yield from repeated("text", 0, len(text), gap)
    for kind, start, end, gap in _parts(view):
        if 0 < end - start <= _LONGEST_PART:
            yield from repeated(kind, start, end, gap)
    for start, inner, closing, end in _pairs(view):
        opened, closed = f"{piece(start, inner)} * TIMES", f"{piece(closing, end)} * TIMES"
        nested = joined(piece(0, start), opened, piece(inner, closing), closed, piece(end))
        said = shown(f"{view[start:inner]}…{view[closing:end]}")
        yield Way("nested", nested, f"{said} in {{}}, nested")
    # A pattern backtracks on what it may skip, and most of all if it then fails to match.
    for token in _TOKEN.finditer(view):
        if not token[0].isspace():
            head, spaces = piece(0, token.end()), f"{literal(' ')} * TIMES"
            said = f"a space after {shown(token[0])} in {{}}"
            yield Way("more space", joined(head, spaces, piece(token.end())), said)
            stray = joined(head, spaces, literal("x"), piece(token.end()))
            yield Way("stray space", stray, f"{said}, before an `x`")


def _parts(text: str) -> Iterator[tuple[str, int, int, str]]:
    """Yield each part's kind, its start and its end, and what to put between its copies."""
    latest: dict[str, int] = {}
    for token in _TOKEN.finditer(text):
        own = token[0]
        kind = "space" if own.isspace() else "word" if own[0].isalnum() or own[0] == "_" else "sign"
        yield kind, *token.span(), ""
        if kind == "word":
            yield "stretch", *token.span(), " "
        if own in latest:
            yield "stretch", latest[own], token.start(), ""
        latest[own] = token.start()
    for line in re.finditer(r".*\S.*", text):
        yield from (("line", *line.span(), gap) for gap in ("\n", "\n\n"))
    for quoted in _QUOTED.finditer(text):
        yield "content", quoted.start() + 1, quoted.end() - 1, ""
    for start, inner, closing, end in _pairs(text):
        for gap in ("",) if text[start] == "<" else ("", ","):
            yield from (("content", inner, closing, gap), ("group", start, end, gap))


def _pairs(text: str) -> Iterator[tuple[int, int, int, int]]:
    """Yield where each bracket or tag starts and ends, and where the one that closes it does."""
    opened: dict[str, list[tuple[int, int]]] = {}
    for found in _BRACKET.finditer(text):
        name = found[2] or _CLOSES.get(found[0], found[0])
        if not (found[1] or found[0] in _CLOSES):
            opened.setdefault(name, []).append(found.span())
        elif opened.get(name):
            yield (*opened[name].pop(), *found.span())


def shown(part: str) -> str:
    """Quote a part for the `words` of a way."""
    text = repr(part[:_LONGEST_SHOWN])[1:-1] + "…" * (len(part) > _LONGEST_SHOWN)
    text = text.replace("{", "{{").replace("}", "}}")
    return f"'{text}'" if "`" in text or text != text.strip() else f"`{text}`"
