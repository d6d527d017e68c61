"""Finds the benchmarks in a suite's file, without running it."""

import ast
import re
from pathlib import Path

from abreast.config.reading import read_bytes
from abreast.system.errors import UsageError

PREFIX = "bench_"
_MOST_BYTES = 5_000_000
_DEFINITIONS = {
    ".R": rf"^{PREFIX}(\w+)\s*(?:<-|=)\s*(?:function\b|\\)",
    ".jl": rf"^(?:function\s+)?{PREFIX}(\w+)\(",
}


def benchmarks_in(file: Path) -> dict[str, set[str]]:
    """Map each benchmark in the file to its required arguments, which only Python files show."""
    source = read_bytes(file, _MOST_BYTES)
    if file.suffix == ".py":
        return _in_python(file, source)
    text = source.decode("utf-8-sig", errors="replace")
    return {name: set() for name in re.findall(_DEFINITIONS[file.suffix], text, re.MULTILINE)}


def _in_python(file: Path, source: bytes) -> dict[str, set[str]]:
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError) as error:
        line = f" line {error.lineno}:" if isinstance(error, SyntaxError) and error.lineno else ""
        raise UsageError(f"{file}:{line} {error.args[0]}") from None
    except (RecursionError, MemoryError):
        raise UsageError(f"{file}: the code is nested too deeply for Python to read") from None
    found = {}
    for node in module.body:
        if isinstance(node, ast.FunctionDef) and node.name.startswith(PREFIX):
            args = node.args
            required = args.args[: len(args.args) - len(args.defaults)]
            required += [a for a, d in zip(args.kwonlyargs, args.kw_defaults, strict=True) if not d]
            # A decorator may supply arguments of its own.
            names = set() if node.decorator_list else {arg.arg for arg in required}
            found[node.name.removeprefix(PREFIX)] = names
    return found
