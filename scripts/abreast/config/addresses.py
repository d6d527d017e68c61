"""Turns the name, path or URL of a repository or an index into its address."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from abreast.system.credentials import refuse_credentials
from abreast.system.errors import UsageError, suggest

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


def repository_of(source: str, named: Mapping[str, str]) -> str:
    """Return a repository's address. The config's names, in `named`, win over well-known ones."""
    known = _WELL_KNOWN | {name.lower(): address for name, address in named.items()}
    if re.fullmatch(r"\w[\w.-]*", source):
        if source.lower() not in known and not _is_repository(absolute(source)):
            raise UsageError(
                f'no repository is known for "{source}". Give its URL or path, or add it to '
                f"`repositories`. {suggest(source, known)}"
            )
        source = known.get(source.lower(), source)
    if ":" not in source and not _is_repository(absolute(source)):
        raise UsageError(f'"{source}" is no interpreter, and not the top of a git repository')
    return address_of(source)


def _is_repository(folder: Path) -> bool:
    exists = os.path.exists  # Path.exists raises for a name that is too long
    return exists(folder / ".git") or all(exists(folder / name) for name in ("HEAD", "objects"))
