"""What differs between the releases of pytest from 6 to 9."""

from __future__ import annotations

from inspect import signature
from pathlib import Path
from typing import Any

from _pytest import hookspec

# Each is told by itself and not by the version, since the project may be pytest, at any commit.
HOOKS_TAKE_PATHS = "file_path" in signature(hookspec.pytest_collect_file).parameters


def path_of(node: Any) -> Path:
    return Path(getattr(node, "path", None) or node.fspath)


def root_of(config: Any) -> Path:
    return Path(getattr(config, "rootpath", None) or config.rootdir)


def tear_down_to(item: Any, kept: Any) -> None:
    """End the fixtures of wider scope, but for those of the node `kept` and of those above it."""
    tear_down = item.session._setupstate.teardown_exact
    tear_down(*[item] * ("item" in signature(tear_down).parameters), kept)


def finalizers_of(session: Any) -> list[list[Any]]:
    state = session._setupstate
    if isinstance(state.stack, list):
        return list(state._finalizers.values())
    return [finalizers for finalizers, _ in state.stack.values()]
