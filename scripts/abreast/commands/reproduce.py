"""The command `reproduce`."""

import math
import os
import re
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from abreast.causes.candidates import Builder
from abreast.causes.subjects import Subject, subjects_of
from abreast.causes.trials import Stop
from abreast.causes.upstream.issue import issue_for
from abreast.causes.upstream.script import SIDES, files_for, refuse_leaks
from abreast.commands.causes import claimed, hold
from abreast.commands.output import tell
from abreast.config.flags import Flags
from abreast.model.locks import SetError
from abreast.model.statuses import DONE, FAILED
from abreast.store.run import Run
from abreast.system.credentials import redact, without_password
from abreast.system.errors import UsageError
from abreast.system.files import slug, write_text
from abreast.system.text import printable, shortened

_ENOUGH = 0.5  # of the run's log ratio, which the script must show


def reproduce(run: Run, flags: Flags, pattern: str | None, output: Path) -> int:
    """Write a folder for each case, and run its script. Exit 3 if any does not work."""
    if not (subjects := [each for each in subjects_of(run, pattern) if not each.measured]):
        tell(f"No case of run {run.name} is slower. --filter chooses others.")
        return DONE
    folders = {each: output / _name_of(run, each) for each in subjects}
    for taken in (folder for folder in folders.values() if os.path.lexists(folder)):
        raise UsageError(f"--output: {taken} is there already. Remove it, or name another folder.")
    said = {}
    with (
        claimed(run, flags.cache) as builder,
        tempfile.TemporaryDirectory(prefix="abreast-") as envs,
    ):
        for subject, folder in folders.items():
            tell(f"Trying the script for {subject.row.case}")
            try:
                said[subject] = _write(
                    builder, subject, folder, Path(envs, slug(subject.row.target))
                )
            except (Stop, SetError) as error:
                said[subject] = False, f"nothing is written, since {error}"
    for subject, (_, text) in said.items():
        print(printable(f"{subject.row.suite} {subject.row.case}: {text}"))
    return DONE if all(works for works, _ in said.values()) else FAILED


def _name_of(run: Run, subject: Subject) -> str:
    row = subject.row
    apart = (run.config.targets[1:], run.request.devices[1:], run.config.threads[1:])
    more = (
        str(own)
        for own, is_needed in zip((row.target, row.device, row.threads), apart, strict=True)
        if is_needed
    )
    return slug("-".join([row.suite, row.case, *more]))


def _write(builder: Builder, subject: Subject, folder: Path, envs: Path) -> tuple[bool, str]:
    """Write one case's folder. Say whether its script works, and word that."""
    run, files = builder.run, files_for(builder, subject)
    refuse_leaks(run, files | {"issue.md": issue_for(run, subject, "", works=False)})
    for name, text in files.items():
        write_text(folder / name, text)
    (folder / "run.sh").chmod(0o755)
    sets = (builder.side(name).wanted for name in (subject.row.baseline, subject.row.target))
    indexes = [each.pip_index for each in sets if each.pip_index]
    done = _run_script(builder, folder, {"ENVS": str(envs)} | _for_indexes(indexes))
    lines = re.findall(rf"(?m)^({'|'.join(SIDES)}): (\S+) s$", done.stdout)
    old, new = (min((float(s) for name, s in lines if name == side), default=0) for side in SIDES)
    works = not done.returncode and new > old * math.pow(subject.row.ratio or 1, _ENOUGH) > 0
    printed = "\n".join(f"{side}: {seconds} s" for side, seconds in lines)
    write_text(folder / "issue.md", issue_for(run, subject, printed, works=works))
    if done.returncode:
        said = f"its script failed: {redact(done.stderr.strip().rpartition(chr(10))[2])[:300]}"
    else:
        outcome = "works" if works else "does not show the slowdown"
        said = f"its script {outcome}, with a ratio of {new / (old or math.inf):.2f}"
    said += ". It needs packages of your own index, which it does not name" * bool(indexes)
    return works, f"{said}. See {shortened(folder)}"


def _for_indexes(indexes: list[str]) -> dict[str, str]:
    addresses = " ".join(Path(e).as_uri() if e.startswith("/") else e for e in indexes)
    return dict.fromkeys(("PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS"), addresses) if indexes else {}


def _run_script(
    builder: Builder, folder: Path, more: Mapping[str, str]
) -> subprocess.CompletedProcess[str]:
    """Run it as a stranger would, but with Abreast's mamba and its downloads."""
    mamba = builder.mamba
    shell = {n: v for n, v in without_password().items() if not n.startswith("PYTHON")}
    variables = shell | mamba.variables | {"MAMBA": str(mamba.program), **more}
    with hold(True), mamba.cache.lock:
        done = subprocess.run(
            ["sh", "run.sh"],
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    print(redact(done.stderr), flush=True)  # to the log
    return done
