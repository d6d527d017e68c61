"""Runs a set's own pip, with the site's settings for it and none of the shell's secrets."""

import json
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any

from packaging.utils import canonicalize_name

from abreast.environments.activation import variables_for
from abreast.environments.programs import output_of, run_program
from abreast.model.locks import Pin, SetError
from abreast.system.credentials import redact, refuse_credentials

# These would send packages to another place, or hide what they depend on.
_MISLEADING = ("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON")
_OWN = {
    "PIP_USER": "0",
    "PIP_NO_DEPS": "0",
    "PIP_REQUIRE_VIRTUALENV": "0",
    "PIP_NO_INPUT": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_ROOT_USER_ACTION": "ignore",
    "PIP_PROGRESS_BAR": "off",
}


class Pip:
    def __init__(
        self, prefix: Path, index: str | None, options: Sequence[str] = (), as_of: str | None = None
    ) -> None:
        """`options` are lines of a requirements file that say where and how to look.

        With `as_of`, only what was released until that day counts, which only uv can honour.
        """
        self.as_of = as_of
        self.python, self._own_options = prefix / "bin" / "python", options
        self._index = Path(index).as_uri() if index and index.startswith("/") else index
        extra = (f"--{flag} {self._index}" for flag in ("extra-index-url", "find-links") if index)
        self.options = [*options, *extra]
        self.site_variables = {
            name: value
            for name, value in os.environ.items()
            if name not in _MISLEADING and name.startswith("PIP_")
        }
        self._variables = variables_for(self.python, self.site_variables | _OWN, downloads=True)

    def layer(self, prefix: Path, *, shared: bool = True) -> "Pip":
        """Make a venv. If `shared`, it sees this environment's packages, and leaves them alone."""
        seeing = ["--system-site-packages"] * shared
        self.run([self.python, "-m", "venv", *seeing, "--without-pip", prefix])
        return self.at(prefix)

    def at(self, prefix: Path) -> "Pip":
        return Pip(prefix, self._index, self._own_options, self.as_of)

    def adding(self, variables: Mapping[str, str]) -> "Pip":
        """Return a pip whose commands get these variables too."""
        other = copy(self)
        other._variables = self._variables | dict(variables)
        return other

    def settings(self) -> str:
        """Return the user's settings as `pip config list` prints them. They may hold passwords."""
        return _settings(tuple(sorted(self.site_variables.items())))

    def download(self, requirement: str, folder: Path) -> Path:
        """Download one file. With an index, it comes from there alone, and pre-releases count."""
        command = (self.python, "-m", "pip", "download", "--no-deps", "--dest", folder, requirement)
        self.run(command, extra_environ=self._alone | {"PIP_PRE": "1"} if self._index else None)
        return next(folder.iterdir())

    def locate(self, requirement: str) -> str:
        """Return the address of the file that the index alone has for a requirement."""
        [item] = self.adding(self._alone)._report([requirement], [], "--no-deps", "-I")
        url: str = item["download_info"]["url"]
        refuse_credentials(url)
        return url

    @property
    def _alone(self) -> dict[str, str]:
        names = ("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS")
        return dict.fromkeys(names, self._index or "")

    def versions(self, name: str) -> list[str]:
        """List the releases that the indexes have for this Python."""
        places = ("--index-url", "--extra-index-url", "--find-links", "--no-index")
        flags = (
            "=".join(each.split(maxsplit=1)) for each in self.options if each.startswith(places)
        )
        return self._versions(name, list(flags), {})

    def main_versions(self, name: str) -> list[str]:
        """List the releases of the main index alone, which may be a stranger's of the same name."""
        with tempfile.TemporaryDirectory(prefix="abreast-") as empty, suppress(SetError):
            others = dict.fromkeys(("PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS"), Path(empty).as_uri())
            return self._versions(name, [], others)
        return []

    def _versions(self, name: str, flags: Sequence[str], more: Mapping[str, str]) -> list[str]:
        command = [str(self.python), "-m", "pip", "index", "versions", *flags, name]
        listed = output_of(command, self.python.parent, self._variables | dict(more))
        return listed.partition("Available versions: ")[2].partition("\n")[0].split(", ")

    def solve(
        self, requirements: Sequence[str], constraints: Sequence[str], *flags: str
    ) -> list[Pin]:
        """Return the packages that pip would add to the environment."""
        return list(map(_pin, self._report(requirements, constraints, *flags)))

    def _report(
        self, requirements: Sequence[str], constraints: Sequence[str], *flags: str
    ) -> list[Any]:
        with tempfile.NamedTemporaryFile(suffix=".json") as report:
            self.install(requirements, constraints, "--dry-run", "--report", report.name, *flags)
            return list(json.loads(Path(report.name).read_bytes())["install"])

    def install(self, requirements: Sequence[str], constraints: Sequence[str], *flags: str) -> None:
        if not requirements:
            return
        with tempfile.TemporaryDirectory(prefix="abreast-") as scratch:
            command = [str(self.python), "-m", "pip", "install", *flags]
            for flag, lines in (
                ("--requirement", [*self.options, *requirements]),
                ("--constraint", constraints),
            ):
                file = Path(scratch, flag.lstrip("-"))
                file.write_text("\n".join(lines), encoding="utf-8")
                command += [flag, str(file)]
            self.run(command)

    def run(
        self,
        cmd: Sequence[str | Path],
        cwd: str | None = None,
        extra_environ: Mapping[str, str] | None = None,
    ) -> None:
        """Run a command. The arguments are named as the `build` package passes them."""
        folder = cwd or self.python.parents[1]  # `-m` imports from there
        run_program(cmd, folder, self._variables | dict(extra_environ or {}), "ERROR: ")


@cache
def _settings(site_variables: tuple[tuple[str, str], ...]) -> str:
    python = Path(sys.executable)
    variables = variables_for(python, dict(site_variables) | _OWN, downloads=True)
    return output_of([python, "-m", "pip", "config", "list"], python.parent, variables)


def _pin(item: Mapping[str, Any]) -> Pin:
    origin, metadata = item["download_info"], item["metadata"]
    sha256 = origin.get("archive_info", {}).get("hashes", {}).get("sha256")
    source, commit = redact(origin["url"]) if item["is_direct"] else None, None
    if checkout := origin.get("vcs_info"):
        commit = checkout["commit_id"]
        source = f"{checkout['vcs']}+{source}@{commit}"
        source += f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    name = canonicalize_name(metadata["name"])
    return Pin(name, metadata["version"], "pip", sha256, commit, source)


def requirement_of(pin: Pin) -> str:
    wanted = f"{pin.name} @ {pin.source}" if pin.source else f"{pin.name}=={pin.version}"
    return f"{wanted} --hash=sha256:{pin.sha256}" if pin.sha256 else wanted
