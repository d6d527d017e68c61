"""Lists ways to make a value larger, as Python expressions that a user can read and keep."""

from __future__ import annotations

import io
import os
import re
import sys
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from .recipe import SlowText
from .texts import Way, shown, ways_of_text

MODULES = ("copy", "functools", "io", "itertools", "numpy", "torch")  # which expressions may use
_SEQUENCES, _SETS = (list, tuple, deque), (set, frozenset)
_DEEPEST, _WIDEST, _LARGEST_COUNT = 3, 4, 10_000
_NAMES_A_PLACE = re.compile(
    r"(^|_)(\w*(path|dir|directory|folder|filename)|ur[il]|host|hostname|addr|address|endpoint"
    r"|port|pid|fd|cmd|command|argv|executable|cwd|dsn)s?(_|$)",
    re.IGNORECASE,
)
SECRET = re.compile(
    r"(?i)passw|secret|credential|authorization|(api|access|private|auth).?(key|token)"
)
_IS_A_PLACE = re.compile(r"(\w+://|~?/\w|\.\.?/)\S*\Z")


def is_off_limits(name: object, value: Any) -> bool:
    """Say whether it may be a path, an address, a command, or a secret that words would quote."""
    if isinstance(name, str) and (_NAMES_A_PLACE.search(name) or SECRET.search(name)):
        return True
    if not isinstance(value, (str, bytes)) or len(value) > 4096:
        return False
    return bool(_IS_A_PLACE.match(os.fsdecode(value))) or os.path.lexists(value)


def ways_of(value: Any, code: str, slow: Sequence[SlowText] = (), depth: int = 0) -> Iterator[Way]:
    """`code` is the expression that gives the value. The `slow` texts are put into its texts."""
    if type(value) in (str, bytes) and value:
        yield from ways_of_text(value, code, slow)
    elif is_count(value):
        yield Way("number", f"{code} * TIMES", "the number {}")
    elif type(value) is range and value:
        longer = (
            f"range({code}.start, {code}.start + len({code}) * {code}.step * TIMES, {code}.step)"
        )
        yield Way("numbered", longer, "the range {}")
    elif _is_array(value):
        yield from _of_array(value, code)
    elif isinstance(value, io.IOBase):
        yield from _of_stream(value, code, slow)
    elif isinstance(value, Iterator):
        items = f"list(itertools.islice({code}, 100))"
        again = f"itertools.chain.from_iterable(itertools.repeat({items}, TIMES))"
        yield Way("repeated", again, "the items of {}")
    elif isinstance(value, (*_SEQUENCES, *_SETS, dict)) and value and _is_plain(value):
        yield from _of_collection(value, code)
        if depth < _DEEPEST and not isinstance(value, _SETS):
            yield from _of_members(value, code, slow, depth)


def is_count(value: Any) -> bool:
    return type(value) is int and 0 < value <= _LARGEST_COUNT


def in_step(members: Mapping[Any, tuple[Any, str]]) -> Iterator[tuple[str, dict[Any, str]]]:
    """Yield each kind of way that suits several members, with its expression for each of them."""
    alike: dict[str, dict[Any, str]] = {}
    for key, (value, code) in members.items():
        for way in islice(
            ways_of(value, code, (), _DEEPEST), 1 if type(value) in (str, bytes) else 9
        ):
            alike.setdefault(way.kind, {}).setdefault(key, way.code)
    yield from ((kind, own) for kind, own in alike.items() if len(own) > 1 and kind != "number")


def variant(value: Any, code: str, depth: int = 0) -> str:
    """Return an expression for a value like this one that differs for each `nth`."""
    if type(value) in (str, bytes) and not is_off_limits("", value):
        return f"{code} + {'b' * (type(value) is bytes)}'%d' % nth"
    if type(value) in (int, float):
        return f"{code} + nth"
    if isinstance(value, (list, tuple, dict)) and _is_plain(value) and depth < _DEEPEST:
        members = _members(value, code).items()
        return _with(value, code, {k: variant(*each, depth + 1) for k, each in members})
    return code


def _is_plain(value: Any) -> bool:
    """Say whether its type is known to make another from items."""
    return type(value).__module__ == "builtins" or type(value).__name__ in ("deque", "OrderedDict")


def _as_type_of(value: Any, code: str, made: str) -> str:
    """`made` gives a list or a dict."""
    if type(value) in (list, dict):
        return made
    return f"{type(value).__name__ if type(value) in (tuple, *_SETS) else f'type({code})'}({made})"


def _of_collection(value: Any, code: str) -> Iterator[Way]:
    if isinstance(value, _SEQUENCES):
        yield Way("repeated", f"{code} * TIMES", "the items of {}")
    is_dict = isinstance(value, dict)
    items = list(islice(value, 1000))
    for place in {0, len(items) - 1} if len(items) == len(value) else ():
        item = f"{code}[{place}]" if isinstance(value, _SEQUENCES) else f"list({code})[{place}]"
        if (other := variant(items[place], item)) == item:
            other = f"copy.copy({item})"
        said = f"the {'last' if place else 'first'} item of {{}}, numbered"
        for kind, numbers in (("numbered", "1, TIMES"), ("falling", "TIMES - 1, 0, -1")):
            loop = f"for nth in range({numbers})"
            made = f"[*{code}, *({other} {loop})]"
            if is_dict:
                own = variant(value[items[place]], f"{code}[{item}]")
                made = f"{{**{code}, **{{{other}: {own} {loop}}}}}"
            yield Way(
                kind, _as_type_of(value, code, made), said + " downward" * (kind != "numbered")
            )
        if not is_dict and type(items[place]) is dict and items[place]:
            keyed = f"{{f'{{key}}{{nth}}': each for key, each in {item}.items()}}"
            made = _as_type_of(value, code, f"[*{code}, *({keyed} for nth in range(1, TIMES))]")
            yield Way("keyed", made, f"{said} in its keys")
    for path, put in _places_like(value, value, code, "inner"):
        nested = f"functools.reduce(lambda inner, _: {put}, range(TIMES - 1), {code})"
        yield Way("nested", nested, f"{{}} nested in itself at {shown(path)}")


def _places_like(
    whole: Any, value: Any, code: str, inner: str, depth: int = 0
) -> Iterator[tuple[str, str]]:
    """Yield each place where a collection could hold itself, and it with `inner` put there."""
    members = {} if isinstance(value, _SETS) else _members(value, code)
    for key, (member, own) in members.items():
        if type(member) is type(whole) or (not depth and key == next(reversed(members))):
            yield f"[{key!r}]", _with(value, code, {key: inner})
        if not depth and type(member) in (list, tuple, dict):
            for path, put in _places_like(whole, member, own, inner, 1):
                yield f"[{key!r}]{path}", _with(value, code, {key: put})


def _members(value: Any, code: str) -> dict[Any, tuple[Any, str]]:
    """Return the first few and the last, by their keys, each with its expression."""
    keys = list(value) if isinstance(value, dict) else range(len(value))
    keys = [each for each in (*keys[:_WIDEST], *keys[-1:]) if type(each) in (str, int)]
    return {k: (value[k], f"{code}[{k!r}]") for k in keys if not is_off_limits(k, value[k])}


def _with(value: Any, code: str, changes: Mapping[Any, str]) -> str:
    """Return an expression for a collection in which some members are replaced."""
    changes = {key: new for key, new in changes.items() if new != f"{code}[{key!r}]"}
    if not changes:
        return code
    if isinstance(value, dict):
        entries = (f"{key!r}: {new}" for key, new in changes.items())
        return _as_type_of(value, code, f"{{**{code}, {', '.join(entries)}}}")
    items, done = [], 0
    for place, new in sorted(changes.items()):
        items += [f"*list({code})[{done}:{place}]"] * (place > done) + [new]
        done = place + 1
    items += [f"*list({code})[{done}:]"] * (done < len(value))
    return _as_type_of(value, code, f"[{', '.join(items)}]")


def _of_members(value: Any, code: str, slow: Sequence[SlowText], depth: int) -> Iterator[Way]:
    members = _members(value, code)
    for key, (member, own) in members.items():
        path = repr(key).replace("{", "{{").replace("}", "}}")
        for way in ways_of(member, own, slow, depth + 1):
            words = re.sub(r"(?<!\{)\{\}(?!\})", lambda _, at=path: f"{{}}[{at}]", way.words)  # type: ignore[misc]
            yield Way(f"inner {way.kind}", grown := _with(value, code, {key: way.code}), words)
            # A cost may be that of one member's size times the number of the others.
            for outer in _of_collection(value, "own") if way.kind == "repeated" else ():
                if outer.kind == "numbered" and not depth:
                    both = f"(lambda own: {outer.code})({grown})"
                    yield Way("two", both, f"{words} and {outer.words.format('it')}")
    for kind, changes in in_step(members):
        yield Way(f"all {kind}", _with(value, code, changes), f"each member of {{}}, {kind}")


def _library_of(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def _is_array(value: Any) -> bool:
    return _library_of(value) in ("numpy", "torch", "pandas") and all(
        getattr(value, "shape", ()) or [0]
    )


def _of_array(value: Any, code: str) -> Iterator[Way]:
    if not hasattr(value, "iloc") and _library_of(value) == "pandas":
        return
    rows = f"list(range(len({code}))) * TIMES"
    if hasattr(value, "iloc"):
        yield Way("repeated", f"{code}.iloc[{rows}].reset_index(drop=True)", "the rows of {}")
        return
    yield Way("repeated", f"{code}[{rows}]", "the rows of {}")
    join = "torch.cat" if _library_of(value) == "torch" else "numpy.concatenate"
    yield Way("numbered", f"{join}([{code} + nth for nth in range(TIMES)])", "{}, numbered")
    if len(value.shape) > 1:
        columns = f"[..., list(range({code}.shape[-1])) * TIMES]"
        yield Way("wider", code + columns, "the columns of {}")
        yield Way("square", f"{code}[{rows}]{columns}", "the rows and the columns of {}")


def _of_stream(value: Any, code: str, slow: Sequence[SlowText]) -> Iterator[Way]:
    if value.closed or not (value.seekable() and value.readable()):
        return
    start, text = value.tell(), value.read(100_000)
    value.seek(start)
    kind = "io.StringIO" if isinstance(text, str) else "io.BytesIO"
    for way in ways_of_text(text, "text", slow) if text else ():
        yield way._replace(code=f"(lambda text: {kind}({way.code}))({code}.read())")


def size_of(value: Any, depth: int = 0) -> int:
    """Estimate the bytes of a value as it would be written down, from a few of its members."""
    if isinstance(value, (str, bytes)):
        return len(value)
    if isinstance(value, (io.StringIO, io.BytesIO)):
        return len(value.getvalue())
    if _is_array(value):
        count = value.numel() if _library_of(value) == "torch" else value.size
        return int(count * getattr(value, "itemsize", 8))
    if not (isinstance(value, (*_SEQUENCES, *_SETS, dict, range)) and value and depth < 6):
        return 4
    items: Any = value.items() if isinstance(value, dict) else value
    some = list(islice(items if isinstance(value, _SETS) else reversed(items), _WIDEST + 1))
    return len(value) * sum(size_of(each, depth + 1) for each in some) // len(some)


def evaluated(code: str, arguments: Mapping[str, Any], times: int) -> Any:
    modules = {name: sys.modules.get(name) for name in MODULES}
    return eval(code, {**modules, **arguments, "TIMES": times})
