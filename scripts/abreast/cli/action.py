"""What action.yml runs: the gate, the search for causes, and what GitHub shows of them.

Its inputs come as variables, and no shell ever reads them.
"""

import os
import secrets
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from abreast.cli import arguments
from abreast.commands.output import tell
from abreast.config.sources import Source
from abreast.model.statuses import BAD_USAGE, DONE
from abreast.report.annotations import annotations
from abreast.report.answer import read_answer
from abreast.report.markdown import code_span, render
from abreast.store.archive import ARCHIVE
from abreast.store.results import Results
from abreast.store.run import Run
from abreast.survey.words import NO_CODE
from abreast.system.errors import UsageError

_NO_REPORT = "the run was refused or cut short. The job's log says why"


def main() -> int:
    folder = Path(tempfile.mkdtemp(prefix="abreast-", dir=os.environ["RUNNER_TEMP"]))
    results, report, run, cause = Results(folder / "runs"), folder / "report", None, _NO_REPORT
    try:
        words, seconds = _run_words(results.folder), _cause_seconds()
    except UsageError as error:
        tell(f"abreast: {error}")
        status, cause = BAD_USAGE, str(error)
    else:
        _offer_the_jobs_python()
        status = _abreast(words)
        run = next((r for r in map(Run.open, results.folders()) if r.report("md").exists()), None)
        if run and run.finished and seconds:
            _find_causes(run, seconds)
    if run:
        # Without its copy of the suites, which may hold files that git ignores.
        shutil.copytree(run.folder, report, ignore=shutil.ignore_patterns(ARCHIVE, "work", ".*"))
        workspace = Path(os.environ["GITHUB_WORKSPACE"]).resolve()
        answer = read_answer(run, arguments.parse(words)[0].fail_on)
        # The stored comment's first line is that of `--fail-on worse`.
        (report / "report.md").write_text(render(answer, run.name), "utf-8")
        print(*annotations(run, answer, workspace), sep="\n")
    else:  # or the comment would go on showing the answer to an earlier push
        report.mkdir()
        text = NO_CODE if status == DONE else f"**Not tested:** {code_span(cause)}"
        (report / "report.md").write_text(f"{text}\n", "utf-8")
    _append("GITHUB_STEP_SUMMARY", (report / "report.md").read_text("utf-8"))
    _append("GITHUB_OUTPUT", f"report={report}\nstatus={status}\n")
    return status


def _run_words(results: Path) -> list[str]:
    try:
        more = shlex.split(os.environ["INPUT_ARGS"])
    except ValueError as error:
        raise UsageError(f"args: they cannot be split into words: {error}") from None
    own = (f"--against={os.environ['INPUT_AGAINST']}", f"--fail-on={os.environ['INPUT_FAIL_ON']}")
    python = [f"--python={named}"] if (named := os.environ["INPUT_PYTHON"].strip()) else []
    words = ["run", *own, *python, f"--results={results}", *more]
    if arguments.parse(words)[0].results != str(results):
        raise UsageError("args: the Action chooses --results. Its output `report` has the run.")
    return words


def _offer_the_jobs_python() -> None:
    """Let the run try the Python that earlier steps put on PATH, be it a venv's or not."""
    if python := shutil.which("python"):
        os.environ.setdefault("VIRTUAL_ENV", python)


def _cause_seconds() -> float:
    if (text := os.environ["INPUT_CAUSE_BUDGET"].strip()) == "0":
        return 0
    return float(Source.of({"budget": text}, "cause-budget").settings["budget"])


def _find_causes(run: Run, seconds: float) -> None:
    """Give `why` half of the time, and `bisect` the rest. Neither changes the gate's status."""
    members, end = read_answer(run).members, time.monotonic() + seconds
    for command, share in (("why", 0.5), ("bisect", 1)):
        if (members.get("slower") or members.get("worse")) and (left := end - time.monotonic()) > 1:
            place = f"--results={Results.holding(run).folder}"
            _abreast([command, run.name, place, f"--budget={share * left:.1f}s"])


def _abreast(words: Sequence[str]) -> int:
    """Run a command. The runner is told to take nothing that it prints for an order."""
    print(f"::stop-commands::{(token := secrets.token_hex())}", flush=True)
    command = [sys.executable, "-P", "-m", "abreast", *words]
    status = subprocess.run(command, stderr=subprocess.STDOUT).returncode
    print(f"\n::{token}::", flush=True)
    return status if status >= DONE else 128 - status


def _append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)


if __name__ == "__main__":
    sys.exit(main())
