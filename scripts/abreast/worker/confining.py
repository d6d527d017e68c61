"""Keeps a process, and all that it starts, from changing data that was too large to copy.

An overlay lets it write, into a folder of its own. That needs a mount namespace, which containers
and some distributions forbid. Landlock needs no privilege, but can only refuse the write.
"""
# ruff: noqa: PTH123

from __future__ import annotations

import ctypes
import os
import shutil
import struct
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

LINKS = "-links"
libc = ctypes.CDLL(None, use_errno=True)
_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_BIND, _MS_REC, _MS_SLAVE, _MNT_DETACH = 0x1000, 0x4000, 0x80000, 2
_AT_FDCWD, _AT_RECURSIVE, _MOUNT_ATTR_RDONLY = -100, 0x8000, 1
_PR_SET_NO_NEW_PRIVS = 38
# These system calls have the same numbers on every architecture.
_MOUNT_SETATTR, _CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 442, 444, 445, 446
_LEAST_LANDLOCK = 3  # Linux 6.2, the first that can refuse to truncate a file
_CHANGE_A_FILE, _CHANGE_A_FOLDER = 0x4002, 0x7FF2  # Landlock's rights


def mount_views(outside: str, overlaid: Sequence[str], bound: Sequence[str], scratch: str) -> None:
    """Show these paths below `outside`, to this process and its children alone.

    What is written into the `overlaid` folders goes to the empty folder `scratch`. The `bound`
    paths are read-only, and so is a folder whose file system takes no overlay. The links below
    `outside` + LINKS replace those that would lead out of an overlay.
    """
    _enter_namespace()
    for number, path in enumerate((*overlaid, *bound)):
        place = os.fsencode(outside + path)
        libc.umount2(place, _MNT_DETACH)  # the view of an earlier launch, if there was one
        links, own = f"{outside}{LINKS}{path}", f"{scratch}/{number}"
        if path in bound or not _mount_overlay(path, links, place, own):
            _check(libc.mount(os.fsencode(path), place, None, _MS_BIND | _MS_REC, None))
            read_only = struct.pack("4Q", _MOUNT_ATTR_RDONLY, 0, 0, 0)
            _call(_MOUNT_SETATTR, _AT_FDCWD, place, _AT_RECURSIVE, read_only, len(read_only))


def _enter_namespace() -> None:
    user, group = os.geteuid(), os.getegid()
    if libc.unshare(_CLONE_NEWNS):
        _check(libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNS))
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    _check(libc.mount(None, b"/", None, _MS_REC | _MS_SLAVE, None))


def _mount_overlay(lower: str, links: str, place: bytes, scratch: str) -> bool:
    folders = {"lowerdir": lower, "upperdir": f"{scratch}/upper", "workdir": f"{scratch}/work"}
    os.makedirs(folders["workdir"])  # noqa: PTH103
    shutil.copytree(links, folders["upperdir"], symlinks=True)
    # By descriptor, since a comma or a colon in a path would end the option.
    opened = {name: os.open(folder, os.O_PATH) for name, folder in folders.items()}
    options = ",".join(["userxattr", *(f"{name}=/proc/self/fd/{n}" for name, n in opened.items())])
    failed = libc.mount(b"overlay", place, b"overlay", 0, options.encode())
    for descriptor in opened.values():
        os.close(descriptor)
    return not failed


def has_landlock() -> bool:
    with suppress(OSError):
        return _call(_CREATE_RULESET, None, 0, 1) >= _LEAST_LANDLOCK
    return False


def forbid_writes(paths: Collection[str], but: Sequence[str]) -> None:
    """Refuse every change in and below these real paths, `but` for those below some of them.

    Landlock can only allow, so each other path gets a rule. The folders above the paths cannot
    have one, and so take no new entries.
    """
    ruleset = _call(_CREATE_RULESET, struct.pack("Q", _CHANGE_A_FOLDER), 8, 0)
    above = {path[:end] or "/" for path in paths for end, each in enumerate(path) if each == "/"}
    for path in (*_others("/", {*paths}, above), *but):
        with suppress(OSError):  # it has gone, or is a kind of file that takes no rule
            rights = _CHANGE_A_FOLDER if os.path.isdir(path) else _CHANGE_A_FILE  # noqa: PTH112
            descriptor = os.open(path, os.O_PATH)
            try:
                _call(_ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, descriptor), 0)
            finally:
                os.close(descriptor)
    forgo_privileges()
    _call(_RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)


def _others(folder: str, paths: set[str], above: set[str]) -> Iterator[str]:
    with suppress(PermissionError):
        for entry in list(os.scandir(folder)):
            if entry.path in paths or entry.is_symlink():
                continue
            yield from _others(entry.path, paths, above) if entry.path in above else [entry.path]


def forgo_privileges() -> None:
    """Give up gaining any, which Landlock and seccomp both ask of a process that has none."""
    prctl(_PR_SET_NO_NEW_PRIVS, 1)


def prctl(*arguments: int) -> None:
    _check(libc.prctl(*map(ctypes.c_ulong, (*arguments, 0, 0, 0))))


def _call(number: int, *arguments: int | bytes | None) -> int:
    words = (ctypes.c_long(each) if isinstance(each, int) else each for each in arguments)
    return _check(libc.syscall(ctypes.c_long(number), *words))


def _check(result: int) -> int:
    if result < 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
    return result
