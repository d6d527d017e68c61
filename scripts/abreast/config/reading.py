"""Reads the files that people write, and refuses any that is too large or nested too deeply."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from abreast.system.errors import UsageError

NUMBER = r"(\d+\.?\d*|\.\d+)"
_MOST_YAML = 1_000_000  # bytes of the file, and characters once its aliases are written out
_MOST_DEPTH = 30
_WHOLE = r"(0|[1-9]\d*|[1-9]\d{0,2}(_\d{3})+)"  # underscores may only part thousands
# How a value of each type is written. No value is a date, or YAML 1.1's `=`.
_FORMS = {
    "bool": r"(?i)true|false",
    "int": rf"[-+]?({_WHOLE}|0x[\da-fA-F]+|0b[01]+)",
    "float": rf"(?i)[-+]?({_WHOLE}?(\.\d*)?(e[-+]?\d+)?|\.inf|\.nan)",
    "timestamp": "(?!)",
    "value": "(?!)",
}


def read_bytes(path: Path, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(most + 1)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    if len(data) > most:
        raise UsageError(f"{path}: the file is larger than the limit of {most / 1e6:g} MB")
    return data


class _Loader(yaml.SafeLoader):
    def __init__(self, stream: bytes) -> None:
        super().__init__(stream)
        self._depth = 0
        self._extents: dict[yaml.Node | None, tuple[float, float]] = {}  # size and height

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        """Limit a node's depth and size, since nine lines of aliases can make a billion values."""
        event = self.peek_event()  # type: ignore[no-untyped-call]
        self._depth += 1
        node = super().compose_node(parent, index) if self._depth <= _MOST_DEPTH else None
        if node and not isinstance(event, yaml.AliasEvent):
            self._extents[node] = self._extent(node)
        self._depth -= 1
        size, height = self._extents.get(node, (0, math.inf))  # an alias inside its own anchor
        if node is None or self._depth + height > _MOST_DEPTH:
            raise _refusal(f"nested deeper than the limit of {_MOST_DEPTH} levels", event)
        if size > _MOST_YAML:
            raise _refusal("with its aliases written out, larger than the limit of 1 MB", event)
        return node

    def _extent(self, node: yaml.Node) -> tuple[float, float]:
        if isinstance(node, yaml.ScalarNode):
            return len(node.value) + 1, 1
        pairs = node.value if isinstance(node, yaml.MappingNode) else [node.value]
        inner = [(0.0, 0.0), *(self._extents[child] for pair in pairs for child in pair)]
        return 1 + sum(size for size, _ in inner), 1 + max(height for _, height in inner)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Refuse a repeated key, since PyYAML would silently keep the last."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise _refusal(f'"{key.value}" is given twice', key)
                seen.add(key.value)
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, TypeError):  # as from `!!int x`, or 5,000 digits
            raise _refusal("this value cannot be read", node) from None

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        """Keep as text what only YAML 1.1 reads otherwise: no, on, 010, 12:30, 1_2 and a date."""
        tag = super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]
        form = _FORMS.get(tag.rpartition(":")[2])
        return self.DEFAULT_SCALAR_TAG if form and not re.fullmatch(form, value) else tag


def _refusal(problem: str, place: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place.start_mark)


# As in YAML 1.2, 1e-3 is a number.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(rf"^[-+]?{NUMBER}[eE][-+]?\d+$"), list("-+.0123456789")
)


def read_yaml(path: Path) -> Any:
    try:
        document = yaml.load(data := read_bytes(path, _MOST_YAML), _Loader)
    except yaml.MarkedYAMLError as error:
        line = f" line {error.problem_mark.line + 1}:" if error.problem_mark else ""
        hint = ". Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        if not hint and ":\N{NO-BREAK SPACE}".encode() in data:  # as when copied from a web page
            hint = ". The file has a no-break space after a colon. Type a plain space there."
        raise UsageError(f"{path}:{line} {error.problem}{hint}") from None
    except yaml.YAMLError:
        raise UsageError(f"{path}: the file is not UTF-8 text. Save it as UTF-8.") from None
    return {} if document is None else document


def read_nodes(path: Path) -> Any:
    """Return the tree of a file that `read_yaml` has read, with each value as it was typed."""
    return yaml.compose(read_bytes(path, _MOST_YAML), _Loader)


def locate(path: Path, steps: Iterable[object], key: str | None = None) -> tuple[int, str | None]:
    """Return the line of the value that `steps` lead to, or of its `key`, and its text as typed."""
    node = read_nodes(path)
    for step in steps:
        if isinstance(node, yaml.MappingNode):
            node = next((value for name, value in node.value if name.value == str(step)), node)
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            node = node.value[step] if step < len(node.value) else node
    if key and isinstance(node, yaml.MappingNode):
        node = next((name for name, _ in node.value if name.value == key), node)
    typed = node.value if isinstance(node, yaml.ScalarNode) else None
    return node.start_mark.line + 1 if node else 1, typed
