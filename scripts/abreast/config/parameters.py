"""Refuses the parameters in a suite.yaml that could mean either of two values."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml

from abreast.config.documents import BOOLEANS
from abreast.config.reading import read_nodes
from abreast.system.errors import UsageError


def refuse_ambiguous(path: Path) -> None:
    """Raise an error that names the line, the value and both ways to write it."""
    for benchmark in _inner(read_nodes(path), "benchmarks"):
        for settings in _inner(benchmark):
            for grids in _inner(settings, "params", "quick", "sweep"):
                for grid in grids.value if isinstance(grids, yaml.SequenceNode) else [grids]:
                    for values in _inner(grid):
                        _refuse_among(path, list(_scalars(values)))


def _inner(node: Any, *keys: str) -> Iterator[Any]:
    """Yield the values of a map with those keys, or all of them."""
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ():
        if key.value == "<<":
            for merged in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                yield from _inner(merged, *keys)
        elif not keys or key.value in keys:
            yield value


def _scalars(node: Any) -> Iterator[yaml.ScalarNode]:
    if isinstance(node, yaml.ScalarNode):
        yield node
    elif isinstance(node, yaml.SequenceNode):
        yield from (each for item in node.value for each in _scalars(item))


def _refuse_among(path: Path, values: Sequence[yaml.ScalarNode]) -> None:
    """`no` is text beside other texts, and 0.10 is a number unless it stands beside 0.9."""
    words = [each for each in values if not each.style and each.value.lower() in BOOLEANS]
    has_text = any(each.tag.endswith(":str") and each not in words for each in values)
    for word in () if has_text else words:
        raise _either(path, word, str(BOOLEANS[word.value.lower()]).lower())
    numbers = [each for each in values if each.tag.endswith(":float")]
    has_short = any(re.fullmatch(r"0\.\d", each.value) for each in numbers)
    for number in numbers:
        if re.fullmatch(r"\d+\.\d*[1-9]0+", number.value) and (number.value[0] != "0" or has_short):
            raise _either(path, number, number.value.rstrip("0"))


def _either(path: Path, node: yaml.ScalarNode, other: str) -> UsageError:
    return UsageError(
        f"{path}: line {node.start_mark.line + 1}: {node.value} could mean {other} or the text "
        f'"{node.value}". Write one of those.'
    )
