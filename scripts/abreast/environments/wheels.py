"""Builds a wheel with a set's own Python and packages."""

from collections.abc import Sequence
from pathlib import Path

from build import BuildBackendException, BuildException, ProjectBuilder

from abreast.environments.pip import Pip
from abreast.model.locks import SetError


def build_wheel(pip: Pip, source: Path, folder: Path, constraints: Sequence[str]) -> None:
    """Build a wheel without `pip wheel`, which would fetch another torch to compile against."""
    if not any((source / name).exists() for name in ("pyproject.toml", "setup.py")):
        raise SetError("the repository has no pyproject.toml or setup.py")
    try:
        builder = ProjectBuilder(source, str(pip.python), pip.run)
        pip.install(sorted(builder.build_system_requires), constraints)
        pip.install(sorted(builder.get_requires_for_build("wheel")), constraints)
        builder.build("wheel", folder)
    except BuildBackendException as error:
        raise SetError(str(error.exception)) from None
    except BuildException as error:
        raise SetError(str(error)) from None
