"""What the locks of pixi and conda-lock share: each names the address of every package."""

import platform
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from packaging.utils import canonicalize_name

from abreast.config.addresses import absolute
from abreast.environments.projects.base import Needs, ProjectFile
from abreast.model.locks import Pin, SetError
from abreast.system.credentials import refuse_credentials
from abreast.system.errors import Refused

SUBDIR = {"x86_64": "linux-64"}.get(platform.machine(), f"linux-{platform.machine()}")
_CONDA_FILE = re.compile(r"([^/]+)/[^/]+/([^/]+)-([^-/]+)-([^-/]+)\.(?:conda|tar\.bz2)$")


@dataclass(frozen=True)
class Locked:
    name: str
    address: str  # a URL, or a path from the lock's folder
    version: str = ""
    sha256: str | None = None


class CondaBasedLock(ProjectFile):
    def packages(self) -> Sequence[Locked]:
        """Return all that it holds for this machine and the groups that the set wants."""
        raise NotImplementedError

    def conda(self) -> list[str]:
        specs = []
        for each in self.packages():
            if found := _CONDA_FILE.search(unquote(each.address)):
                channel, name, version, build = found.groups()
                if "conda-forge" not in channel:
                    raise Refused(
                        f"{self.path.name} takes {name} from the channel {channel}, and Abreast "
                        "installs only from conda-forge. Install each set's environment "
                        "yourself, and give their folders to --baseline and --target."
                    )
                specs.append(f"{name}=={version}={build}")
        return specs

    def needs(self, python: Path) -> Needs:
        """It is not `locked`, so that pip adds what the project needs and the lock lacks."""
        lines, pins, folders = [], [], []
        for each in self.packages():
            if _CONDA_FILE.search(address := each.address):
                continue
            refuse_credentials(address := _at_its_commit(address))
            name, local = canonicalize_name(each.name), absolute(self.path.parent / address)
            if address.startswith("git+"):
                lines.append(f"{name} @ {address}")
            elif "://" not in address and local.is_dir():
                folders.append(local)
            else:
                source = address.removeprefix("direct+") if "://" in address else local.as_uri()
                pins.append(Pin(name, each.version, "pip", each.sha256, source=source))
        return Needs(lines, pins=pins, folders=folders)


def lacks_this_machine(platforms: Sequence[str]) -> SetError:
    others = " and ".join(platforms) or "no platform"
    return SetError(f"it is locked for {others}, and not for {SUBDIR}. Add that, and lock anew.")


def _at_its_commit(address: str) -> str:
    """Turn pixi's `git+URL?branch=main#COMMIT` into pip's `git+URL@COMMIT`."""
    parts = urlsplit(address)
    if not (address.startswith("git+") and re.fullmatch(r"[0-9a-f]{40,}", parts.fragment)):
        return address
    folder = (f"#subdirectory={each}" for each in parse_qs(parts.query).get("subdirectory", ()))
    return f"{re.split('[?#]', address)[0]}@{parts.fragment}{''.join(folder)}"
