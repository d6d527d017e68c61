"""Runs a package manager or a build, and logs its output without credentials."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from abreast.model.locks import SetError
from abreast.system.credentials import Secrets, redact, without_addresses
from abreast.system.text import cut

_CAUSE_CHARACTERS = 2000


def run_program(
    command: Sequence[str | Path],
    cwd: str | Path,
    variables: Mapping[str, str],
    cause_at: str = "",
    *,
    timeout: float | None = None,
) -> None:
    """Run a command. If it fails, raise its output from `cause_at` on, or else the end of it."""
    print(*command, flush=True)
    done = subprocess.run(
        command,
        cwd=cwd,
        env=variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=timeout,
    )
    print(said := Secrets(variables).hide(redact(done.stdout)), flush=True)
    if done.returncode:
        said = without_addresses(said).strip()
        # pip follows a failed build's own output with advice, and with an error that has no cause.
        of_build, ended, _ = said.rpartition("[end of output]")
        if ended or not (cause_at and cause_at in said):
            cause = (of_build.rstrip() or said)[-_CAUSE_CHARACTERS:]
        else:
            cause = cut(said[said.find(cause_at) :], _CAUSE_CHARACTERS)
        raise SetError(cause or f"{Path(command[0]).name} ended with status {done.returncode}")


def output_of(
    command: Sequence[str | Path], cwd: Path, variables: Mapping[str, str] = {}, stdin: str = ""
) -> str:
    """Return what a tool prints. It gets none of the shell's variables, which could steer it."""
    done = subprocess.run(
        command,
        cwd=cwd,
        env={"PATH": os.defpath, "PYTHONDONTWRITEBYTECODE": "1", **variables},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        said = without_addresses(redact(done.stderr or done.stdout)).strip()
        raise SetError(said.removeprefix("error: ")[-_CAUSE_CHARACTERS:])
    return done.stdout
