"""Ends a process at its first system call that could reach beyond itself, by a seccomp filter.

It may compute, read files, and use pipes of its own. It cannot write or delete a file, connect,
send a signal, sleep, or start a thread or a process. Unlike a namespace this needs no privilege.
"""

from __future__ import annotations

import ctypes
import os
import signal
import struct
import sys
from collections.abc import Iterator
from functools import cache

from ..confining import forgo_privileges, libc, prctl

# Each call's number on x86-64 and on 64-bit Arm, which lacks the older ones.
_TABLE = """
    access 21 -, alarm 37 -, brk 12 214, chdir 80 49, clock_getres 229 114, clock_gettime 228 113,
    close 3 57, dup 32 23, dup2 33 -, dup3 292 24, epoll_create1 291 20, epoll_ctl 233 21,
    epoll_pwait 281 22, epoll_wait 232 -, exit 60 93, exit_group 231 94, faccessat 269 48,
    faccessat2 439 439, fchdir 81 50, fcntl 72 25, fstat 5 80, fstatfs 138 44, futex 202 98,
    getcpu 309 168, getcwd 79 17, getdents64 217 61, getegid 108 177, geteuid 107 175,
    getgid 104 176, getpid 39 172, getppid 110 173, getrandom 318 278, getrlimit 97 163,
    getrusage 98 165, getsockname 51 204, gettid 186 178, gettimeofday 96 169, getuid 102 174,
    ioctl 16 29, lseek 8 62, lstat 6 -, madvise 28 233, mbind 237 235, mmap 9 222, mprotect 10 226,
    mremap 25 216, munmap 11 215, newfstatat 262 79, open 2 -, openat 257 56, pipe2 293 59,
    pread64 17 67, prlimit64 302 261, read 0 63, readlink 89 -, readlinkat 267 78, readv 19 65,
    restart_syscall 219 128, rt_sigaction 13 134, rt_sigprocmask 14 135, rt_sigreturn 15 139,
    sched_getaffinity 204 123, sched_yield 24 124, setitimer 38 103, sigaltstack 131 132,
    socketpair 53 199, stat 4 -, statfs 137 43, statx 332 291, sysinfo 99 179, time 201 -,
    times 100 153, uname 63 160, write 1 64, writev 20 66
"""
_ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}  # in the table's order
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_ALL = 0xFFFFFFFF
# These are allowed only if that argument, masked, has one of these values.
_CONDITIONS = {
    "open": (1, _WRITING, [0]),
    "openat": (2, _WRITING, [0]),
    "prlimit64": (2, _ALL, [0]),  # no new limit
    # TCGETS, TCGETS2, TIOCGWINSZ, FIONBIO and FIOCLEX
    "ioctl": (1, _ALL, [0x5401, 0x802C542A, 0x5413, 0x5421, 0x5451]),
}
_LOAD, _AND, _IF_EQUAL, _RETURN = 0x20, 0x54, 0x15, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16  # places in what the filter is shown
_ALLOW, _TRAP = (_RETURN, 0, 0, 0x7FFF0000), (_RETURN, 0, 0, 0x30000)
_PR_SET_SECCOMP, _FILTER = 22, 2


def numbers_on(machine: str) -> dict[str, int]:
    column = list(_ARCHITECTURES).index(machine)
    rows = (each.split() for each in _TABLE.split(","))
    return {name: int(own[column]) for name, *own in rows if own[column] != "-"}


@cache
def compiled() -> ctypes.Array[ctypes.c_char]:
    """Return the filter for this machine, or raise OSError."""
    if (machine := os.uname().machine) not in _ARCHITECTURES or sys.maxsize < 2**32:
        raise OSError(f"Abreast does not know the system calls of {machine}")
    code = b"".join(struct.pack("HBBI", *each) for each in _instructions(machine))
    return ctypes.create_string_buffer(code, len(code))


def _instructions(machine: str) -> Iterator[tuple[int, int, int, int]]:
    yield from ((_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, _ARCHITECTURES[machine]), _TRAP)
    yield _LOAD, 0, 0, _NUMBER
    for name, number in numbers_on(machine).items():
        then = [_ALLOW]
        if name in _CONDITIONS:
            place, mask, values = _CONDITIONS[name]
            then = [(_LOAD, 0, 0, _ARGUMENTS + 8 * place), (_AND, 0, 0, mask)]
            then += [*(step for v in values for step in ((_IF_EQUAL, 0, 1, v), _ALLOW)), _TRAP]
        yield from ((_IF_EQUAL, 0, len(then), number), *then)
    yield _TRAP


def forbid_all_others() -> None:
    """From now on, any other call makes this process exit with SIGSYS's number as its status."""
    libc.signal(signal.SIGSYS, libc._exit)  # or the kernel would log each as a crash
    code = compiled()
    program = ctypes.create_string_buffer(struct.pack("HP", len(code) // 8, ctypes.addressof(code)))
    forgo_privileges()
    prctl(_PR_SET_SECCOMP, _FILTER, ctypes.addressof(program))
