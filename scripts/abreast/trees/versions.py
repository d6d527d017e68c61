"""Gives a scratch copy another commit's version of the tests than the working tree's."""

import shutil
from collections.abc import Callable

from abreast.environments.cache import Cache
from abreast.environments.local import LocalProject
from abreast.environments.repositories import files_at
from abreast.model.suites import Suite
from abreast.trees.files import make_room
from abreast.trees.tree import Mirror


def tests_of(project: LocalProject, suite: Suite, cache: Cache) -> Callable[[Mirror], None]:
    """Return what makes the suite's edited files in a copy as the project's commit has them."""
    commit = files_at(str(project.top), str(project.pin.commit), cache)

    def lay(copy: Mirror) -> None:
        for name in suite.edited:
            if not (source := commit / name).is_symlink():  # which could lead out of the copy
                place = make_room(copy, project.top.resolve() / name)
                if source.is_file():
                    shutil.copy2(source, place)

    return lay
