"""Installs pinned packages with uv, which is several times faster than pip, by pip's settings."""

import ast
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from uv import find_uv_bin

from abreast.environments.cache import Cache
from abreast.environments.pip import Pip
from abreast.model.locks import SetError
from abreast.system.files import digest

_OWN = {
    "UV_NO_CONFIG": "1",
    "UV_NO_PROGRESS": "1",
    "UV_PYTHON_DOWNLOADS": "never",
    "UV_INDEX_STRATEGY": "unsafe-best-match",  # as pip does. A pin's hash says which file is meant.
    "UV_LINK_MODE": "copy",  # a link would spread damage to uv's cache, and so to a rebuild
    "UV_COMPILE_BYTECODE": "1",  # workers write none, and every round imports anew
    "UV_SYSTEM_CERTS": "1",
}
_AS_VARIABLES = {
    "cert": ["SSL_CERT_FILE"],
    "client-cert": ["SSL_CLIENT_CERT"],
    "proxy": ["HTTP_PROXY", "HTTPS_PROXY"],
    "trusted-host": ["UV_INSECURE_HOST"],
    "keyring-provider": ["UV_KEYRING_PROVIDER"],
}
_SECTIONS = ("global", "install", ":env:")  # a later one wins


def uv_program() -> str:
    return find_uv_bin()


def install_exactly(pip: Pip, lines: Sequence[str]) -> None:
    """Install these requirements, and nothing that they depend on, in that venv."""
    try:
        with_uv(pip, lines, "--no-deps")
    except SetError:  # it is stricter about wheels, and knows fewer of a site's settings
        with_pip(pip, lines)


def with_pip(pip: Pip, lines: Sequence[str]) -> None:
    for hashed in (True, False):  # pip wants a hash for all or for none
        some = [line for line in lines if (" --hash=" in line) == hashed]
        pip.install(some, [], "--no-deps", "--ignore-installed")


def with_uv(pip: Pip, lines: Sequence[str], *flags: str, settings_from: Pip | None = None) -> None:
    if not lines:
        return
    local = all(line.startswith("file:") for line in lines)
    settings = {} if local else _settings_of(settings_from or pip)
    variables = {
        n: settings[key] for key in _AS_VARIABLES if key in settings for n in _AS_VARIABLES[key]
    }
    # In a file, since an index's address may hold a password, which `ps` would show.
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".txt") as file:
        print(*_index_options(settings, pip.options), *lines, sep="\n", file=file, flush=True)
        command = [uv_program(), "pip", "install", f"--python={pip.python}", *flags]
        users = {name: value for name, value in os.environ.items() if name == "UV_CACHE_DIR"}
        pip.run([*command, "--requirement", file.name], extra_environ=_OWN | variables | users)


def tool(cache: Cache, python: Path, *requirements: str) -> Path:
    """Return a venv in the cache that holds a program which only some projects need."""

    def install(folder: Path) -> None:
        outer = Pip(python.parents[1], None)
        with_uv(outer.layer(folder, shared=False), requirements, settings_from=outer)

    key = digest([python, requirements], 16)
    return cache.once(f"environments/{key}", ", ".join(requirements), install)


def _settings_of(pip: Pip) -> dict[str, str]:
    found = re.findall(r"(?m)^([\w:]+)\.([\w-]+)=(['\"].*)$", pip.settings())
    ranked = sorted((_SECTIONS.index(s), key, value) for s, key, value in found if s in _SECTIONS)
    return {key: str(ast.literal_eval(value)) for _, key, value in ranked}


def _index_options(settings: Mapping[str, str], own: Sequence[str]) -> list[str]:
    """Return the lines that say where packages are: the user's for pip, and then the set's own."""
    keys = ("index-url", "extra-index-url", "find-links")
    lines = [f"--{key} {place}" for key in keys for place in settings.get(key, "").split()]
    lines += ["--no-index"] * (settings.get("no-index", "").lower() in ("1", "true", "yes", "on"))
    lines += own
    main = [line for line in lines if line.startswith("--index-url")]
    # pip passes over a folder that is absent, and takes the last of several main indexes.
    absent = (line for line in lines if re.match(r"--find-links [/.~]", line))
    left_out = {*main, *(line for line in absent if not Path(line.split(maxsplit=1)[1]).exists())}
    return [*main[-1:], *(line for line in lines if line not in left_out)]
