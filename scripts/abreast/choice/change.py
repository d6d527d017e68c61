"""Finds what differs between two sets: which functions, which other code, and which packages."""

import ast
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from abreast.config.packages import PROJECT_FILES
from abreast.config.sets import Set
from abreast.environments.differences import differing
from abreast.environments.local import LocalProject, local_projects
from abreast.environments.repositories import history_of
from abreast.model.locks import Lock
from abreast.system.git import ask, git
from abreast.worker.reach import functions_in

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
    functions: list[str] = field(default_factory=list)  # each as PATH:NAME, in the target
    modules: list[str] = field(default_factory=list)  # those that changed outside any function
    files: list[str] = field(default_factory=list)  # other than Python's
    packages: list[str] = field(default_factory=list)
    paths: dict[str, str] = field(default_factory=dict)  # Python files of both sides, by git's hash

    def __bool__(self) -> bool:
        return bool(self.functions or self.modules or self.files or self.packages)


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
    trees = (git(history, "ls-tree", "-rz", each, "--", inner) for each in (base, commit))
    for entry in "\0".join(trees).split("\0"):
        facts, _, path = entry.partition("\t")
        if path.endswith(".py") and not is_test(project.top / path):
            change.paths[facts.split()[2]] = path
    names = git(history, "diff", "--name-only", "--no-renames", "-z", base, commit, "--", inner)
    for path in filter(None, names.split("\0")):
        own = str((project.top / path).relative_to(project.folder))
        if not may_be_run(own, project.pin.name) or is_test(project.top / path):
            continue
        if not path.endswith(".py"):
            change.files.append(path)
            continue
        texts = (ask(history, "cat-file", "blob", f"{each}:{path}") for each in (base, commit))
        functions, has_more = changed_in(*map(os.fsencode, texts))
        change.functions.extend(f"{path}:{name}" for name in functions)
        change.modules.extend([path] * has_more)


def may_be_run(path: str, project: str) -> bool:
    """Say whether the project of that name may run or read this file of its own."""
    return path.startswith(f"{project}/") or not (_NOT_RUN.fullmatch(path) or path in _LOCKS)


def changed_in(old: bytes, new: bytes) -> tuple[list[str], bool]:
    """Return a module's new and changed functions, and whether more than those has changed.

    Comments, docstrings and layout are no change.
    """
    try:
        (before, rest_before), (after, rest_after) = _parts(old), _parts(new)
    except (SyntaxError, ValueError, RecursionError):  # a set's Python may be newer than Abreast's
        return [], True
    functions = [name for name in after if after[name] != before.get(name)]
    # A changed function may well need a new import.
    added = (e for e in rest_after - rest_before if not (functions and e.startswith("Import")))
    return functions, bool(before.keys() - after.keys() or rest_before - rest_after or any(added))


def _parts(text: bytes) -> tuple[dict[str, str], Counter[str]]:
    """Return the code of each function without those inside it, and the other statements."""
    tree, functions = ast.parse(text), dict[str, str]()
    for name, node in list(functions_in(tree)):
        functions[name] = functions.get(name, "") + ast.dump(_stripped(node))
    return functions, Counter(map(ast.dump, _statements(_stripped(tree))))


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
