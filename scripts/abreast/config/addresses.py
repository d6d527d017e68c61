"""Turns the name, path or URL of a repository or an index into its address."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from packaging.utils import canonicalize_name

from abreast.config.packages import PROJECT_FILES, WORKTREE, Package
from abreast.system.credentials import refuse_credentials
from abreast.system.errors import UsageError, suggest
from abreast.system.git import top_of

_WELL_KNOWN = {
    name: f"https://github.com/{project}"
    for name, project in {
        "cupy": "cupy/cupy",
        "flux.jl": "FluxML/Flux.jl",
        "jax": "jax-ml/jax",
        "nnlib.jl": "FluxML/NNlib.jl",
        "numpy": "numpy/numpy",
        "pillow": "python-pillow/Pillow",
        "pyopencl": "inducer/pyopencl",
        "pytorch": "pytorch/pytorch",
        "r-torch": "mlverse/torch",
        "reticulate": "rstudio/reticulate",
        "scipy": "scipy/scipy",
        "torch": "pytorch/pytorch",
        "torchaudio": "pytorch/audio",
        "torchvision": "pytorch/vision",
        "zygote.jl": "FluxML/Zygote.jl",
    }.items()
}
# Not git's `ext::`, which runs a command, nor a host that ssh would read as an option.
_URL = re.compile(r"(https?|ssh|git)://(\w[\w.-]*@)?[\w\[][^\s]*|file:///.*|\w[\w.-]*@\w[\w.-]*:.+")


def absolute(path: str | Path) -> Path:
    """Make the path absolute but follow no link, since a venv's interpreter links out of it."""
    return Path(os.path.abspath(os.path.expanduser(path)))  # noqa: PTH100, PTH111


def address_of(text: str) -> str:
    """Return a URL as it is, and a folder as its absolute path."""
    refuse_credentials(text)
    if _URL.fullmatch(text):
        return text
    if os.path.isdir(absolute(text)):  # noqa: PTH112
        return str(absolute(text))
    raise UsageError(f'"{text}" is no folder, and no https, ssh, git or file URL')


def known_repository(name: str, named: Mapping[str, str]) -> str | None:
    """Return the address that the config's `named` give a package, or its well-known one."""
    known = {
        canonicalize_name(each): address for each, address in (_WELL_KNOWN | dict(named)).items()
    }
    return address_of(address) if (address := known.get(canonicalize_name(name))) else None


def repository_of(package: Package, named: Mapping[str, str]) -> str:
    """Return the address of a package's source. The config's `named` win over well-known ones."""
    source = str(package.source).removeprefix(WORKTREE)
    if package.registry == "file":
        return _project_file(source, package.revision)
    known = _WELL_KNOWN | {name.lower(): address for name, address in named.items()}
    if re.fullmatch(r"\w[\w.-]*", source) and not package.is_worktree:
        if source.lower() not in known and not _is_project(absolute(source)):
            raise UsageError(
                f'no repository is known for "{source}". Give its URL or path, or add it to '
                f"`repositories`. {suggest(source, known)}"
            )
        source = known.get(source.lower(), source)
    if ":" not in source and not _is_project(absolute(source)):
        what = "no working tree" if str(package.source).startswith(WORKTREE) else "no interpreter"
        raise UsageError(
            f'"{source}" is {what}: it is not the top of a git repository, or a project in one'
        )
    return address_of(source)


def _project_file(source: str, revision: str | None) -> str:
    path = absolute(source)
    if revision and not top_of(path):
        raise UsageError(f'"{source}" is in no git repository, and so has no revision {revision}')
    if not revision and not os.path.isfile(path):  # noqa: PTH113
        raise UsageError(f'there is no file "{source}"')
    return str(path)


def _is_project(folder: Path) -> bool:
    """Say whether this is a repository, or a folder of one with a package or an application."""
    top = top_of(folder)
    return top == folder or (top is not None and has_project_files(folder))


def has_project_files(folder: Path) -> bool:
    return any(os.path.exists(folder / name) for name in (*PROJECT_FILES, "setup.py"))  # noqa: PTH110
