"""Chooses how this machine keeps a side from changing the data that its tree only links to."""

import re
import subprocess
import tempfile
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from pathlib import Path

from abreast.worker.confining import LINKS, forbid_writes, has_landlock, mount_views
from abreast.worker.restoring import remove

_MOST_MOUNTS = 16


class Means(Enum):
    OVERLAY = auto()
    LANDLOCK = auto()
    NONE = auto()


@dataclass(frozen=True)
class Protection:
    """What a side's processes must do at their start. worker/confining.py explains each field."""

    outside: str = ""
    overlaid: tuple[str, ...] = ()
    bound: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()

    @property
    def views(self) -> tuple[str, Sequence[str], Sequence[str]] | None:
        return (self.outside, self.overlaid, self.bound) if self.overlaid or self.bound else None

    def confine(self, scratch: Path, writable: Sequence[Path]) -> None:
        """Confine this process. `scratch` is its own, and lies beside those of the others."""
        if self.views:
            mount_views(*self.views, str(scratch / "written"))
        if self.forbidden:
            forbid_writes(self.forbidden, [str(each) for each in (scratch.parent, *writable)])


@cache
def means_here() -> Means:
    with tempfile.TemporaryDirectory(prefix="abreast-") as scratch:
        (lower := Path(scratch, "lower")).mkdir()
        trial = with_views(Path(scratch, "outside"), [lower], [lower], {})

        def write_into_an_overlay() -> None:
            trial.confine(Path(scratch), ())
            Path(f"{trial.outside}{lower}", "file").touch()

        works = _works_in_a_child(write_into_an_overlay)
        remove(f"{scratch}/written")
    return Means.OVERLAY if works else Means.LANDLOCK if has_landlock() else Means.NONE


def with_views(
    outside: Path, linked: Collection[Path], preferred: Sequence[Path], links: Mapping[Path, Path]
) -> Protection:
    """Prepare the folder `outside` for views of these paths, through as few mounts as will do.

    `preferred` are folders that hold many of them, and `links` has the real targets of the user's
    links. An overlay does not show what is mounted below its folder, so such a folder is bound.
    """
    holding_mounts = {folder for point in _mount_points() for folder in point.parents}

    def root_for(path: Path, folders: Iterable[Path]) -> Path:
        return next((each for each in folders if each not in holding_mounts), path)

    roots = {root_for(p, (*filter(p.is_relative_to, preferred), p.parent)) for p in linked}
    if len(roots) > _MOST_MOUNTS:
        roots = {root_for(root, reversed(root.parents)) for root in roots}
    roots = {root for root in roots if roots.isdisjoint(root.parents)}
    for link, target in links.items():
        (place := Path(f"{outside}{LINKS}{link}")).parent.mkdir(parents=True, exist_ok=True)
        place.symlink_to(f"{outside}{target}")
    for root in roots:
        place = Path(f"{outside}{root}")
        place.parent.mkdir(parents=True, exist_ok=True)
        place.mkdir() if root.is_dir() else place.touch()
    overlaid = {root for root in roots if root.is_dir() and root not in holding_mounts}
    for root in overlaid:
        Path(f"{outside}{LINKS}{root}").mkdir(parents=True, exist_ok=True)
    return Protection(
        str(outside),
        overlaid=tuple(sorted(map(str, overlaid))),
        bound=tuple(sorted(map(str, roots - overlaid))),
    )


def _mount_points() -> list[Path]:
    lines = Path("/proc/self/mountinfo").read_text(errors="surrogateescape").split("\n")[:-1]
    names = (line.split(" ")[4] for line in lines)
    return [Path(re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), n)) for n in names]


def _works_in_a_child(action: Callable[[], None]) -> bool:
    with suppress(subprocess.SubprocessError):
        return not subprocess.run(["/bin/sh", "-c", ""], preexec_fn=action).returncode
    return False
