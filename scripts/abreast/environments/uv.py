"""Chooses and installs packages with uv, which is far faster than pip, by pip's settings."""

import ast
import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import packaging
import tomli
from packaging.utils import parse_wheel_filename
from uv import find_uv_bin

from abreast.config.addresses import absolute
from abreast.environments.cache import Cache
from abreast.environments.pip import Pip
from abreast.environments.programs import output_of
from abreast.model.locks import Pin, SetError
from abreast.system.credentials import redact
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
# Prints the wheels that a Python takes, the best first, with Abreast's own `packaging`.
_TAGS = "import sys; sys.path[:0] = sys.argv[1:]; import packaging.tags as t; print(*t.sys_tags())"
_LIBRARIES = Path(packaging.__file__).parents[1]
_SECTIONS = ("global", "install", ":env:")  # a later one wins


def uv_program() -> str:
    return find_uv_bin()


def install_exactly(pip: Pip, lines: Sequence[str]) -> None:
    """Install these requirements, and nothing that they depend on, in that venv."""
    try:
        with_uv(pip, lines, "--no-deps")
    except SetError:  # it is stricter about wheels, and knows fewer of a site's settings
        with_pip(pip, lines)


def solve_with_uv(
    pip: Pip, lines: Sequence[str], constraints: Sequence[str], *flags: str
) -> list[Pin]:
    """Solve as `pip.solve` would in an empty environment. pip takes over what uv cannot read."""
    if any("--hash" in line for line in lines):  # pip takes a file that has one of those
        return pip.solve(lines, constraints, *flags)
    with tempfile.TemporaryDirectory(prefix="abreast-") as scratch:
        lock = Path(scratch, "pylock.toml")
        words = ("compile", "--quiet", f"--output-file={lock}", *{"--no-deps"}.intersection(flags))
        try:
            _uv_pip(pip, words, lines, constraints)
        except SetError as error:
            if "No solution found" in str(error) or pip.as_of:
                raise
            return pip.solve(lines, constraints, *flags)
        tags = output_of([pip.python, "-IB", "-c", _TAGS, _LIBRARIES], pip.python.parent).split()
        packages = tomli.loads(lock.read_text("utf-8")).get("packages", ())
        return [_pin(each, tags, lock.parent) for each in packages]


def _pin(package: Mapping[str, Any], tags: Sequence[str], start: Path) -> Pin:
    """Pin a package of uv's answer to the file that this Python would take."""

    def rank(wheel: Mapping[str, Any]) -> int:
        name = wheel.get("name") or unquote(wheel.get("url") or wheel["path"]).rpartition("/")[2]
        own = set(map(str, parse_wheel_filename(name)[3]))
        return next((n for n, tag in enumerate(tags) if tag in own), len(tags))

    name, version = package["name"], package.get("version", "")
    wheels = sorted(
        (each for each in package.get("wheels", ()) if rank(each) < len(tags)), key=rank
    )
    direct = package.get("vcs") or package.get("archive") or package.get("directory") or {}
    sha256 = (wheels[0] if wheels else package.get("sdist", direct)).get("hashes", {}).get("sha256")
    if not direct:
        return Pin(name, version, "pip", sha256)
    source = redact(direct["url"]) if "url" in direct else absolute(start / direct["path"]).as_uri()
    if commit := direct.get("commit-id"):
        source = f"{direct['type']}+{source}@{commit}"
    source += f"#subdirectory={direct['subdirectory']}" if "subdirectory" in direct else ""
    return Pin(name, version, "pip", sha256, commit, source)


def with_pip(pip: Pip, lines: Sequence[str]) -> None:
    for hashed in (True, False):  # pip wants a hash for all or for none
        some = [line for line in lines if (" --hash=" in line) == hashed]
        pip.install(some, [], "--no-deps", "--ignore-installed")


def with_uv(pip: Pip, lines: Sequence[str], *flags: str, constraints: Sequence[str] = ()) -> None:
    if lines:
        _uv_pip(pip, ("install", *flags), lines, constraints)


def _uv_pip(pip: Pip, words: Sequence[str], lines: Sequence[str], limits: Sequence[str]) -> None:
    local = "--no-deps" in words and all(line.startswith("file:") for line in lines)
    settings = {} if local else _settings_of(pip)
    variables = {
        n: settings[key] for key in _AS_VARIABLES if key in settings for n in _AS_VARIABLES[key]
    }
    variables |= {name: value for name, value in os.environ.items() if name == "UV_CACHE_DIR"}
    variables |= {"UV_EXCLUDE_NEWER": pip.as_of} if pip.as_of else {}
    command = [uv_program(), "pip", *words, f"--python={pip.python}"]
    if "--no-deps" not in words:
        command += [f"--constraint={each}" for each in settings.get("constraint", "").split()]
    command += ["--prerelease=allow"] * _is_on(settings, "pre")
    # In files, since an index's address may hold a password, which `ps` would show.
    with tempfile.TemporaryDirectory(prefix="abreast-") as scratch:
        files = [Path(scratch, name) for name in ("wanted.txt", "limits.txt")]
        for file, own in zip(
            files, ([*_index_options(settings, pip.options), *lines], limits), strict=True
        ):
            file.write_text("\n".join(own), "utf-8")
        command += [f"--constraint={files[1]}"] * bool(limits)
        wanted = [str(files[0])] if words[0] == "compile" else [f"--requirement={files[0]}"]
        pip.run([*command, *wanted], extra_environ=_OWN | variables)


def tool(cache: Cache, python: Path, *requirements: str) -> Path:
    """Return a venv in the cache that holds a program which only some projects need."""

    def install(folder: Path) -> None:
        with_uv(Pip(python.parents[1], None).layer(folder, shared=False), requirements)

    # A venv links to the interpreter itself, which moves with each patch release on some runners.
    key = digest([python.resolve(), requirements], 16)
    return cache.once(f"environments/{key}", ", ".join(requirements), install)


def _is_on(settings: Mapping[str, str], key: str) -> bool:
    return settings.get(key, "").lower() in ("1", "true", "yes", "on")


def _settings_of(pip: Pip) -> dict[str, str]:
    found = re.findall(r"(?m)^([\w:]+)\.([\w-]+)=(['\"].*)$", pip.settings())
    ranked = sorted((_SECTIONS.index(s), key, value) for s, key, value in found if s in _SECTIONS)
    return {key: str(ast.literal_eval(value)) for _, key, value in ranked}


def _index_options(settings: Mapping[str, str], own: Sequence[str]) -> list[str]:
    """Return the lines that say where packages are: the user's for pip, and then the set's own."""
    keys = ("index-url", "extra-index-url", "find-links")
    lines = [f"--{key} {place}" for key in keys for place in settings.get(key, "").split()]
    lines += ["--no-index"] * _is_on(settings, "no-index")
    lines += [f"--{key} {settings[key]}" for key in ("no-binary", "only-binary") if key in settings]
    lines += own
    main = [line for line in lines if line.startswith("--index-url")]
    # pip passes over a folder that is absent, and takes the last of several main indexes.
    absent = (line for line in lines if re.match(r"--find-links [/.~]", line))
    left_out = {*main, *(line for line in absent if not Path(line.split(maxsplit=1)[1]).exists())}
    return [*main[-1:], *(line for line in lines if line not in left_out)]
