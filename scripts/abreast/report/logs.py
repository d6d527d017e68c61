"""Finds the part of a run's logs that is about one failure."""

import re
from collections.abc import Sequence
from pathlib import Path

from abreast.model.enums import FailureKind
from abreast.model.findings import Failure
from abreast.model.rows import SummaryRow
from abreast.store.run import Run
from abreast.system.credentials import without_addresses
from abreast.system.files import slug
from abreast.system.text import printable

_LOG_LINES, _LOG_CHARACTERS = 40, 4000


def log_of(run: Run, row: SummaryRow) -> tuple[str, str] | None:
    """Return the name of the log that says the most about a failed row, and its last lines."""
    for log, pattern in _places(run, row):
        for file in filter(Path.is_file, (log, *sorted(run.logs.glob(f"shard-*/{log.name}")))):
            text = without_addresses(file.read_text(encoding="utf-8", errors="replace"))
            if found := re.findall(pattern, text, re.MULTILINE | re.DOTALL):
                tail = "\n".join(found[-1].strip().split("\n")[-_LOG_LINES:])[-_LOG_CHARACTERS:]
                return str(file.relative_to(run.folder)), printable(tail)
    return None


def _places(run: Run, row: SummaryRow) -> list[tuple[Path, str]]:
    """List logs, each with the pattern of its part about this row, the likeliest first."""
    own, suite = slug(row.set), slug(row.suite)
    match next((each for each in run.result.failures if each.message == row.error), None):
        case Failure(FailureKind.ENVIRONMENT, detail=detail):
            # The sets share one log of solving, so what counts is what leads up to this cause.
            lines = filter(None, map(str.strip, reversed(detail.strip().split("\n")[-2:])))
            logs: Sequence[Path] = (run.log("environment", own), run.log("resolve"))
            return [(log, rf"\A(.*{re.escape(line)})") for line in lines for log in logs]
        case Failure(FailureKind.LOST_JOB):
            return [(run.log("snakemake"), r"^(Error in rule .*)")]
        case Failure():
            return []
    group = run.group_of(row.suite)
    fellows = (slug(each.name) for each in run.groups[group])  # whose job may have measured it
    heads = (re.escape(f"--- {row.set}, {doing}\n") for doing in (row.case, "start"))
    logs = (
        run.log("pair", group, row.device),
        run.log("pair", suite, row.device),
        *(run.log("measure", own, each, row.device) for each in (suite, *fellows)),
    )
    return [(log, rf"^{head}(.*?)(?=^--- |\Z)") for head in heads for log in logs]
