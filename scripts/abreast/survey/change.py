"""Finds what differs between two sets: which functions, which other code, and which packages."""

import ast
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

from abreast.config.packages import PROJECT_FILES
from abreast.config.sets import Set
from abreast.environments.differences import differing
from abreast.environments.local import LocalProject, local_projects
from abreast.environments.repositories import history_of
from abreast.model.locks import Lock
from abreast.model.survey import is_module
from abreast.system.git import ask, git
from abreast.worker.reach import Function, functions_in, package_key

# Paths from a project's folder that hold nothing that the project runs. Text and images in any
# other folder may be a package's data.
_NOT_RUN = re.compile(
    r"(\.|(docs?|examples?|benchmarks?|changelog\.d|newsfragments)/).*"
    r"|((change(log|s)|news)/)?[^/]*\.(md|rst|adoc|png|jpe?g|gif|svg|cff)|.*\.(pyi|ipynb)"
    r"|(.*/)?readme(\.(md|rst|txt))?|(licen[cs]e|copying)([-.](?!py$)[^/]*)?"
    r"|(change(log|s)|history|news|authors|contribut(ing|ors)|notice)(\.txt)?"
    r"|tox\.ini|noxfile\.py|mkdocs\.ya?ml|(requirements/|[^/]*requirements)[^/]*\.(txt|in)",
    re.IGNORECASE,
)
_LOCKS = set(PROJECT_FILES) - {"pyproject.toml"}  # whose changes show in the sets' packages


@dataclass(frozen=True)
class Change:
    """Files are named by their paths in git, and functions as PATH:NAME."""

    functions: list[str] = field(default_factory=list)  # those that the target has
    modules: list[str] = field(default_factory=list)  # those that changed outside any function
    files: list[str] = field(default_factory=list)  # other than Python's
    packages: list[str] = field(default_factory=list)
    new: set[str] = field(default_factory=set)  # the functions and modules that only add or remove
    reimporting: set[str] = field(default_factory=set)  # the modules whose imports differ
    hashes: dict[str, str] = field(default_factory=dict)  # of each file that the sides share
    lines: dict[str, list[int]] = field(default_factory=dict)  # of each module, in the target

    def __bool__(self) -> bool:
        return bool(self.functions or self.is_beyond_functions)

    @property
    def is_beyond_functions(self) -> bool:
        """Whether it could touch a test that runs no changed function."""
        return bool(self.modules or self.files or self.packages)

    @property
    def parts(self) -> list[str]:
        """All that has changed, by worker/reach.py's keys."""
        return [*self.functions, *self.modules, *self.files, *map(package_key, self.packages)]

    @property
    def unseen(self) -> set[str]:
        """The changed constants, files and packages, whose use need not show in any function."""
        return {*self.parts} - self.new - {*self.functions}

    @property
    def paths(self) -> set[str]:
        """The Python files that have changed."""
        return {key.partition(":")[0] for key in (*self.functions, *self.modules)}


class ModuleChange(NamedTuple):
    functions: list[str]  # new or changed
    new: set[str]  # those of them that are new
    has_more: bool  # whether anything else differs
    alters_more: bool  # whether that includes a statement that was there
    has_other_imports: bool = True


def change_between(
    sides: list[tuple[Set, Lock]], cache: Path, is_test: Callable[[Path], bool]
) -> Change:
    """`sides` are the baseline and the target. `is_test` is asked about paths in the checkout."""
    old, new = ({each.folder: each for each in local_projects(*side)} for side in sides)
    both = [(old[folder], own) for folder, own in new.items() if folder in old]
    compared = {each.pin.name for pair in both for each in pair}
    moved = (each.name for each in differing([lock for _, lock in sides], ()))
    change = Change(packages=[name for name in moved if name not in compared])
    for before, after in both:
        with history_of(str(after.top), cache) as history:
            _add_project(change, history, str(before.pin.commit), after, is_test)
    return change


def _add_project(
    change: Change, history: Path, base: str, project: LocalProject, is_test: Callable[[Path], bool]
) -> None:
    commit, inner = str(project.pin.commit), f":(literal){project.folder.relative_to(project.top)}"
    old, new = (_hashes(history, each, inner) for each in (base, commit))
    change.hashes.update(old.items() & new.items())
    for path in sorted({path for path, _ in old.items() ^ new.items()}):
        own = str((project.top / path).relative_to(project.folder))
        if not may_be_run(own, project.pin.name) or is_test(project.top / path):
            continue
        if not is_module(path):
            change.files.append(path)
            continue
        texts = (
            path in side and ask(history, "cat-file", "blob", side[path]) for side in (old, new)
        )
        before, after = (os.fsencode(text or "") for text in texts)
        module, change.lines[path] = changed_in(before, after), list(changed_lines(before, after))
        change.functions.extend(f"{path}:{name}" for name in module.functions)
        change.modules.extend([path] * module.has_more)
        change.reimporting.update([path] * module.has_other_imports)
        change.new.update(f"{path}:{name}" for name in module.new)
        change.new.update([path] * (not module.alters_more or path not in new))


def _hashes(history: Path, commit: str, inner: str) -> dict[str, str]:
    entries = git(history, "ls-tree", "-rz", commit, "--", inner).split("\0")[:-1]
    return {path: facts.split()[2] for facts, _, path in (e.partition("\t") for e in entries)}


def may_be_run(path: str, project: str) -> bool:
    """Say whether the project of that name may run or read this file of its own."""
    return path.startswith(f"{project}/") or not (_NOT_RUN.fullmatch(path) or path in _LOCKS)


def changed_in(old: bytes, new: bytes) -> ModuleChange:
    """Compare two versions of a module. Comments, docstrings and layout are no change."""
    try:
        (before, rest_before, types_before), (after, rest_after, types_after) = map(
            _parts, (old, new)
        )
    except (SyntaxError, ValueError, RecursionError):  # a set's Python may be newer than Abreast's
        return ModuleChange([], set(), has_more=True, alters_more=True)
    functions = [name for name in after if after[name] != before.get(name)]
    added, lost = (
        # A changed function may well need other imports.
        [each for each in statements if not (functions and each.startswith("Import"))]
        for statements in (rest_after - rest_before, rest_before - rest_after)
    )
    is_retyped = any(types_before.get(name, own) != own for name, own in types_after.items())
    has_more = bool(before.keys() - after.keys() or added or lost or is_retyped)
    alters_more = any(not each.startswith("Import") for each in lost)
    statements = (rest_after - rest_before) + (rest_before - rest_after)
    has_other_imports = any(each.startswith("Import") for each in statements)
    added_names = after.keys() - before.keys()
    return ModuleChange(functions, added_names, has_more, alters_more, has_other_imports)


def changed_lines(old: bytes, new: bytes) -> Iterator[int]:
    """Yield the numbers of the lines that are new, and of those around any that are gone."""
    matcher = SequenceMatcher(None, old.splitlines(), new.splitlines())
    for what, _, _, start, end in matcher.get_opcodes():
        if what != "equal":
            yield from range(start + 1, end + 1) or (start, start + 1)


def _parts(text: bytes) -> tuple[dict[str, str], Counter[str], dict[str, list[str]]]:
    """Return each function's code without those inside it, the other statements, and its types."""
    tree, functions, types = ast.parse(text), dict[str, str](), dict[str, list[str]]()
    for name, node in list(functions_in(tree)):
        types.setdefault(name, []).extend(_without_types(node))
        functions[name] = functions.get(name, "") + ast.dump(_stripped(node))
    return functions, Counter(map(ast.dump, _statements(_stripped(tree)))), types


def _without_types(function: Function) -> Iterator[str]:
    """Remove a function's annotations, and yield them. They are run with its module."""
    arguments = [each for each in ast.walk(function.args) if isinstance(each, ast.arg)]
    for annotation in (function.returns, *(each.annotation for each in arguments)):
        yield ast.dump(annotation) if annotation else ""
    function.returns = None
    for argument in arguments:
        argument.annotation = None


def _stripped(tree: ast.AST) -> ast.AST:
    for node in ast.walk(tree):
        for name, value in ast.iter_fields(node):
            if isinstance(value, list):
                setattr(node, name, [each for each in value if not _is_apart(each)])
    return tree


def _is_apart(node: object) -> bool:
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)


def _statements(module: ast.AST) -> Iterator[ast.AST]:
    """Yield a module's statements, with one for each name that it imports."""
    for node in ast.iter_child_nodes(module):
        if isinstance(node, ast.ImportFrom):
            yield from (ast.ImportFrom(node.module, [each], node.level) for each in node.names)
        else:
            yield node
