"""Keeps a run's copy of its suites in an archive.

Results mostly lie in a checkout, where pytest, type checkers and build backends would find any
loose Python file, whatever its folder is called.
"""

import shutil
import tarfile
import tempfile
from functools import lru_cache
from pathlib import Path

from abreast.system.errors import Damaged
from abreast.system.files import replacing

SUITES, ARCHIVE = "suites", "suites.tar"
_UNPACKED = Path("work/.unpacked")  # what an unfinished run's jobs read, so that none has to unpack


def pack(run_folder: Path, *, for_jobs: bool = False) -> None:
    """Turn the run's folder `suites` into its archive, unless it has one already."""
    folder = run_folder / SUITES
    if (run_folder / ARCHIVE).exists() or folder.is_symlink() or not folder.is_dir():
        return
    with replacing(run_folder / ARCHIVE) as scratch, tarfile.open(scratch, "w") as archive:
        archive.add(folder, SUITES, filter=_anonymous)
    if for_jobs:
        (run_folder / _UNPACKED).mkdir(parents=True)
        folder.rename(run_folder / _UNPACKED / SUITES)
    else:
        shutil.rmtree(folder)


def unpacked(run_folder: Path) -> Path:
    """Return a folder that holds the run's suites. Formats 1 to 3 have it in place."""
    if not (archive := run_folder / ARCHIVE).exists():
        return run_folder / SUITES
    if (for_jobs := run_folder / _UNPACKED / SUITES).is_dir():
        return for_jobs
    return Path(_unpack(archive.absolute(), archive.stat().st_ctime_ns).name, SUITES)


@lru_cache(maxsize=32)
def _unpack(file: Path, _changed_at: int) -> tempfile.TemporaryDirectory[str]:
    scratch = tempfile.TemporaryDirectory(prefix="abreast-")
    try:
        with tarfile.open(file) as archive:
            archive.extraction_filter = getattr(tarfile, "tar_filter", None)  # from Python 3.11.4
            archive.extractall(scratch.name)
    except tarfile.TarError as error:
        raise Damaged(file, error) from None
    return scratch


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Drop the owner and the time, so that a fetched run has the archive of the pushed one."""
    member.mtime = 946_684_800
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member
