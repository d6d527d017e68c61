"""Cuts a suite's Python files down to what one of its benchmarks needs."""

import ast
from collections.abc import Collection, Iterator
from pathlib import Path

from abreast.suites.functions import PREFIX


def code_for(file: Path, benchmark: str) -> dict[str, str]:
    """Return the text of the file and of the neighbours that it needs, by their modules' names."""
    wanted = PREFIX + benchmark
    needs: dict[str, set[str] | None] = {file.stem: {wanted, "__getattr__"}}  # None for all
    texts, waiting = {}, [file.stem]
    while waiting:
        module = waiting.pop()
        tree = _OnlyBenchmark(wanted).visit(ast.parse(file.with_stem(module).read_bytes()))
        tree.body = _needed(tree.body, needs[module], file.parent)
        texts[module] = ast.unparse(tree) + "\n"
        for other, names in _imports(tree):
            known = needs.get(other, set())
            is_new = other not in needs or (known is not None and not (names and names <= known))
            if file.with_stem(other).is_file() and is_new:
                needs[other] = None if names is None or known is None else known | names
                waiting.append(other)
    return texts


class _OnlyBenchmark(ast.NodeTransformer):
    def __init__(self, wanted: str) -> None:
        self._wanted = wanted

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        names = [getattr(each, "name", "") for each in node.body]
        pairs = zip(node.body, names, strict=True)
        node.body = [n for n, name in pairs if name == self._wanted or not name.startswith(PREFIX)]
        node.body = node.body or [ast.Pass()]
        return node


def _needed(body: list[ast.stmt], names: Collection[str] | None, folder: Path) -> list[ast.stmt]:
    """Keep the statements that define these names or have other effects, and all that they use."""
    if names is None:
        return body
    used, kept = set(names), set[ast.stmt]()
    while more := [s for s in body if s not in kept and _is_needed(s, used, folder)]:
        kept.update(more)
        used |= {n.id for each in more for n in ast.walk(each) if isinstance(n, ast.Name)}
    for each in kept:
        if isinstance(each, ast.ImportFrom) and (folder / f"{each.module}.py").is_file():
            each.names = [n for n in each.names if n.name == "*" or (n.asname or n.name) in used]
    return [each for each in body if each in kept]


def _is_needed(statement: ast.stmt, used: set[str], folder: Path) -> bool:
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return name in used
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name in used
        case ast.ImportFrom(module=module, names=names) if (folder / f"{module}.py").is_file():
            return any(each.name == "*" or (each.asname or each.name) in used for each in names)
        case ast.Expr(value=ast.Constant()):
            return False
    return True


def _imports(tree: ast.AST) -> Iterator[tuple[str, set[str] | None]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((each.name, None) for each in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            names = {each.name for each in node.names}
            yield node.module, None if "*" in names else names
