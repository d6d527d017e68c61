"""Finds the benchmarks in a suite's file, without running it."""

import ast
import re
from dataclasses import dataclass, field
from pathlib import Path

from abreast.config.reading import read_bytes
from abreast.config.runtimes import Runtime
from abreast.model.suites import Suite
from abreast.store.run import Run
from abreast.system.errors import UsageError

PREFIX = "bench_"
SUPPLIED = {"device", "data", "new_queue"}  # arguments that the worker passes to whoever asks
_MOST_BYTES = 5_000_000
_DEFINITIONS = {
    ".R": rf"^{PREFIX}(\w+)\s*(?:<-|=)\s*(?:function\b|\\)",
    ".jl": rf"^(?:function\s+)?{PREFIX}(\w+)\(",
}
_NAMES = {".py": r"\w*", ".R": r"[\w.]*", ".jl": r"[\w!]*"}
# Ways to define a name that no line spells out.
_UNSEEN = {
    ".py": r"import\s*\*|\b(globals|locals|vars)\(\)|(?<![\w.])exec\(|\bsys\.modules\b",
    ".R": r"\b(assign|source|list2env)\(",
    ".jl": r"@eval\b|\b(eval|include)\(",
}
_ANY_DEVICE = r"""["'](wait|command)["']|\b(wait|command)\s*="""


@dataclass(frozen=True)
class Functions:
    # Each benchmark's required arguments, which only Python files show.
    required: dict[str, set[str]] = field(default_factory=dict)
    complete: bool = False  # whether importing the file could show no others
    error: str | None = None  # why Abreast's own Python cannot read it
    optional: dict[str, set[str]] = field(default_factory=dict)  # its other arguments


def functions_in(file: Path) -> Functions:
    source = read_bytes(file, _MOST_BYTES)
    text = source.decode("utf-8-sig", errors="replace")
    optional: dict[str, set[str]] = {}
    if file.suffix != ".py":
        names = re.findall(_DEFINITIONS[file.suffix], text, re.MULTILINE)
        found: dict[str, set[str]] = {name: set() for name in names}
    else:
        try:
            found, optional = _in_python(ast.parse(source))
        except SyntaxError as error:
            line = f" line {error.lineno}:" if error.lineno else ""
            return Functions(error=f"{file}:{line} {error.args[0]}")
        except ValueError as error:
            raise UsageError(f"{file}: {error}") from None
        except (RecursionError, MemoryError):
            raise UsageError(f"{file}: the code is nested too deeply for Python to read") from None
    code = re.sub(r"(?m)^\s*#.*", "", text)
    mentioned = set(re.findall(rf"\b{PREFIX}({_NAMES[file.suffix]})", code))
    is_complete = mentioned <= found.keys() and not re.search(_UNSEEN[file.suffix], code)
    return Functions(found, is_complete, optional=optional)


def _in_python(module: ast.Module) -> tuple[dict[str, set[str]], dict[str, set[str]]]:
    """Return each benchmark's required arguments, and its others."""
    found, optional = {}, {}
    for node in module.body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith(
            PREFIX
        ):
            args = node.args
            required = args.args[: len(args.args) - len(args.defaults)]
            required += [a for a, d in zip(args.kwonlyargs, args.kw_defaults, strict=True) if not d]
            # A decorator may supply arguments of its own.
            names = set() if node.decorator_list else {arg.arg for arg in required}
            found[name := node.name.removeprefix(PREFIX)] = names
            optional[name] = {arg.arg for arg in (*args.args, *args.kwonlyargs)} - names
    return found, optional


def takes_any_device(run: Run, suite: Suite, runtime: Runtime) -> bool:
    """Say whether a case may use a device unknown to a runtime: as a command, or with a `wait`."""
    file = runtime.implementation(run.code(suite), traits := suite.traits)
    is_users = file and traits.per_runtime and not traits.bundled
    said = file and is_users and re.search(_ANY_DEVICE, file.read_text("utf-8", "replace"))
    return traits.launched or bool(said)
