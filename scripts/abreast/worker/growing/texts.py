"""Lists ways to make a text longer. Repeating the whole of one seldom keeps it valid."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .recipe import OF_A_PATTERN, SlowText

_LOOKED_AT, _LONGEST_PART, _LONGEST_SHOWN, _CONTEXT = 1500, 300, 24, 8  # characters
_TOKEN = re.compile(r"\w+|\s+|[^\w\s]")
_WORD, _MOST_MENTIONS = re.compile(r"\w+"), 4
_ITEM = re.compile(r"(?<=[,([{])[^][(){},]+(?=[]),}])")
_OPENING = (2, 3, 4)  # tokens
_BRACKET = re.compile(r"""[][(){}]|<(/?)([\w:]+)[^<>]*(?<!/)>""")
_CLOSES = {")": "(", "]": "[", "}": "{"}
_APART = {"": "", " ": ", with spaces", ",": ", with commas", "\n": "", "\n\n": ", as paragraphs"}
_QUOTED = re.compile(r"""(["'`])(?:(?!\1).)+\1""")


class Way(NamedTuple):
    """A Python expression for a larger value, in which TIMES is the size."""

    kind: str
    code: str
    words: str  # with {} for the argument's name


def ways_of_text(text: str | bytes, code: str, slow: Sequence[SlowText] = ()) -> Iterator[Way]:
    """`code` is the expression that gives the text."""
    is_bytes = isinstance(text, bytes)
    view = text[:_LOOKED_AT].decode("latin-1") if isinstance(text, bytes) else text[:_LOOKED_AT]

    def literal(own: str) -> str:
        return repr(own.encode("latin-1", "replace") if is_bytes else own)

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
        is_cut, kind = kind in ("word", "space", "sign", "stretch", "opening"), kind + gap
        apart, head = literal(gap) * bool(gap), piece(0, end)
        copies = f"({joined(apart, piece(start, end))})" if gap else piece(start, end)
        yield Way(kind, joined(head, f"{copies} * (TIMES - 1)", piece(end)), said)
        if end < len(text) and is_cut and not gap:
            cut = joined(head, f"{copies} * (TIMES - 1)")
            yield Way(f"cut {kind}", cut, f"{said}, without what follows")
        for word, ends in _names(part) if kind != "word" else ():
            cuts = [start, *(start + each for each in ends), end]
            pieces = ", ".join(piece(*span) or literal("") for span in zip(cuts, cuts[1:]))
            copy = joined(apart, f"({literal('%d')} % nth).join([{pieces}])")
            copies = f"{literal('')}.join({copy} for nth in range(1, TIMES))"
            words = f"{said}, with {shown(word)} numbered"
            yield Way(f"numbered {kind}", joined(head, copies, piece(end)), words)

    for prefix, pump, suffix, _ in slow:
        pumped = joined(prefix and literal(prefix), f"{literal(pump)} * TIMES")
        own = joined(pumped, literal(suffix))
        said = f"{shown(pump)} after {shown(prefix)}" if prefix else shown(pump)
        yield Way(f"{OF_A_PATTERN} alone", own, f"{said} as {{}}")
        for at in (*(token.start() for token in _TOKEN.finditer(view)), len(text)):
            place = f"before {shown(view[at:][:_CONTEXT])}" if at < len(text) else "at the end"
            words = f"{said} in {{}}, {place}"
            yield Way(OF_A_PATTERN, joined(piece(0, at), own, piece(at)), words)
            if 0 < at < len(text):
                bare = joined(piece(0, at), pumped, piece(at))
                yield Way(f"bare {OF_A_PATTERN}", bare, f"{said} in {{}}, right {place}")
                words = f"{said} in {{}}, for all from {shown(view[at:][:_CONTEXT])} on"
                yield Way(f"cut {OF_A_PATTERN}", joined(piece(0, at), own), words)
    for gap in _APART:
        yield from repeated("text", 0, len(text), gap)
    for kind, start, end, gap in _parts(view):
        if 0 < end - start <= min(_LONGEST_PART, len(text) - 1):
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


def _names(part: str) -> Iterator[tuple[str, list[int]]]:
    """Yield the first name in a part and its last word, each with the ends of all its mentions."""
    words = list(_WORD.finditer(part))
    names = [each for each in words if not each[0][0].isdigit()]
    for own in dict.fromkeys(each[0] for each in (*names[:1], *words[-1:])):
        yield own, [each.end() for each in words if each[0] == own][:_MOST_MENTIONS]


def _parts(text: str) -> Iterator[tuple[str, int, int, str]]:
    """Yield each part's kind, its start and its end, and what to put between its copies."""
    latest: dict[str, int] = {}
    for nth, token in enumerate(tokens := list(_TOKEN.finditer(text))):
        own = token[0]
        kind = "space" if own.isspace() else "word" if own[0].isalnum() or own[0] == "_" else "sign"
        yield kind, *token.span(), ""
        if kind == "word":
            yield "stretch", *token.span(), " "
        # Each copy opens something that is never closed, so a parser may look to the end for each.
        for size in _OPENING if kind == "sign" else ():
            if nth + size <= len(tokens):
                yield "opening", token.start(), tokens[nth + size - 1].end(), ""
        if own in latest:
            yield "stretch", latest[own], token.start(), ""
        latest[own] = token.start()
    for line in re.finditer(r".*\S.*", text):
        yield from (("line", *line.span(), gap) for gap in ("\n", "\n\n"))
    yield from (("item", *item.span(), ",") for item in _ITEM.finditer(text))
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
