"""Finds the part of a run's logs that is about one failure."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

from abreast.model.enums import FailureKind
from abreast.model.findings import Failure
from abreast.model.rows import SummaryRow
from abreast.store.run import Run
from abreast.system.credentials import without_addresses
from abreast.system.files import slug
from abreast.system.formatting import count
from abreast.system.text import printable

_FIRST_LINES, _LAST_LINES, _MOST_ERRORS, _LINE_CHARACTERS = 20, 60, 20, 500
_ERROR = re.compile(r"(?i)error|exception|fatal|cannot|not found|no such")


class LogFinder:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._read = cache(lambda file: without_addresses(file.read_text("utf-8", "replace")))
        self._part = cache(self._find_part)

    def log_of(self, row: SummaryRow) -> tuple[str, str] | None:
        """Return the name of the log that says the most about a failed row, and that part."""
        return next(filter(None, (self._part(*place) for place in _places(self._run, row))), None)

    def _find_part(self, log: Path, pattern: str) -> tuple[str, str] | None:
        for file in filter(
            Path.is_file, (log, *sorted(self._run.logs.glob(f"shard-*/{log.name}")))
        ):
            if found := re.findall(pattern, self._read(file), re.MULTILINE | re.DOTALL):
                return str(file.relative_to(self._run.folder)), printable(_excerpt(found[-1]))
        return None


def _excerpt(text: str) -> str:
    """Return the start, the end and the first errors between, and say what is left out."""
    lines = text.strip().split("\n")
    middle = range(_FIRST_LINES, len(lines) - _LAST_LINES)
    errors = [number for number in middle if _ERROR.search(lines[number])][:_MOST_ERRORS]
    shown: list[str] = []
    for is_kept, numbers in groupby(range(len(lines)), lambda n: n not in middle or n in errors):
        own = [lines[number] for number in numbers]
        cut = (each[:_LINE_CHARACTERS] + "…" * (len(each) > _LINE_CHARACTERS) for each in own)
        shown += cut if is_kept else [f"[{count(len(own), 'line')} left out]"]
    return "\n".join(shown)


def _places(run: Run, row: SummaryRow) -> list[tuple[Path, str]]:
    """List logs, each with the pattern of its part about this row, the likeliest first."""
    own, suite = slug(row.set), slug(row.suite)
    pair = run.log("pair", run.group_of(row.suite), row.device)
    measure = run.log("measure", own, suite, row.device)
    match next((each for each in run.result.failures if each.message == row.error), None):
        case Failure(FailureKind.ENVIRONMENT, detail=detail):
            # The sets share one log of solving, so what counts is what leads up to this cause.
            lines = filter(None, map(str.strip, reversed(detail.strip().split("\n")[-2:])))
            logs: Sequence[Path] = (run.log("environment", own), run.log("resolve"))
            return [(log, rf"\A(.*{re.escape(line)})") for line in lines for log in logs]
        case Failure(FailureKind.LOST_JOB):
            return [(log, r"\A(.*^abreast: .*)") for log in (measure, pair)]
        case Failure():
            return []
    heads = (re.escape(f"--- {row.set}, {doing}\n") for doing in (row.case, "start"))
    return [(log, rf"^{head}(.*?)(?=^--- |\Z)") for head in heads for log in (pair, measure)]
