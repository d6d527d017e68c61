"""The crontab line that does, in cron's bare environment, what a command does in this shell."""

import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from datetime import time
from pathlib import Path

from abreast.system.errors import UsageError

_CRON_PATH = ("/usr/bin", "/bin")
_PROGRAMS = ("git", "mamba", "micromamba", "nvidia-smi", "xpu-smi", "sbatch")
# They say which cache, cards and certificates are meant, and hold no secret.
_CARRIED = ("XDG_CACHE_HOME", "CUDA_VISIBLE_DEVICES", "ZE_AFFINITY_MASK", "SSL_CERT_FILE")
_LONGEST_COMMAND = 998  # cron refuses a longer one


def crontab_line(at: time, words: Sequence[str]) -> str:
    found = (str(Path(path).absolute().parent) for path in map(shutil.which, _PROGRAMS) if path)
    folders = dict.fromkeys([*(f for f in found if f not in _CRON_PATH), *_CRON_PATH])
    variables = {"PATH": os.pathsep.join(folders)}
    variables |= {name: os.environ[name] for name in _CARRIED if name in os.environ}
    script = Path(sys.executable).with_name("abreast")
    program = [str(script)] if script.exists() else [sys.executable, "-P", "-m", "abreast"]
    settings = " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())
    command = f"cd {shlex.quote(str(Path.cwd()))} && {settings} {shlex.join([*program, *words])}"
    if "\n" in command or "\\%" in command or len(command.encode()) > _LONGEST_COMMAND:
        raise UsageError(f"cron cannot take this on one line. Put it in a script: {command}")
    return f"{at.minute} {at.hour} * * * " + command.replace("%", "\\%")  # to cron, a new line
