"""Tells R torch's installer which libraries to fetch, and gives each choice a folder of its own."""

from abreast.config.sets import Set
from abreast.environments.cache import Cache
from abreast.model.locks import Lock
from abreast.system.files import digest

# What its R/install.R reads to choose them.
_CHOOSING = (
    *("CUDA", "CUDA_HOME", "CUDA_PATH", "PRECXX11ABI"),
    *("TORCH_URL", "LANTERN_URL", "LANTERN_BASE_URL", "TORCH_COMMIT_SHA"),
)


def library_variables(wanted: Set, lock: Lock, cache: Cache, *, cuda: bool) -> dict[str, str]:
    """Return the variables for installing and running it. The set's own win over these."""
    # Otherwise it looks for a toolkit, and stops at a version that it does not list.
    variables = {} if cuda else {"CUDA": "cpu"}
    # Otherwise every revision would get the C++ of main.
    for pin in (pin for pin in lock.layered if pin.name == "torch" and pin.commit):
        variables["TORCH_COMMIT_SHA"] = str(pin.commit)
    chosen = variables | wanted.all_variables
    key = digest([lock.key, [chosen.get(name) for name in _CHOOSING]], 16)
    home = cache.once(f"environments/{key}", "R torch's libraries", lambda folder: folder.mkdir())
    return variables | {"TORCH_HOME": str(home)}
