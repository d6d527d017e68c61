"""The parts of a run's files that a reader wants beside a case: its source, and its log."""

import re
from pathlib import Path

from abreast.model.findings import LOST, NO_ENVIRONMENT
from abreast.report.answer import Row
from abreast.store.run import Run
from abreast.system.credentials import without_addresses
from abreast.system.files import slug
from abreast.system.text import printable

_LOG_LINES, _LOG_CHARACTERS = 40, 4000


def log_of(run: Run, row: Row) -> tuple[str, str] | None:
    """For a failed row: the log that says the most, by its name in the run, and its last lines."""
    for log, pattern in _places(run, row):
        for file in filter(Path.is_file, (log, *sorted(run.logs.glob(f"shard-*/{log.name}")))):
            text = without_addresses(file.read_text(encoding="utf-8", errors="replace"))
            if found := re.findall(pattern, text, re.MULTILINE | re.DOTALL):
                tail = "\n".join(found[-1].strip().split("\n")[-_LOG_LINES:])[-_LOG_CHARACTERS:]
                return str(file.relative_to(run.folder)), printable(tail)
    return None


def _places(run: Run, row: Row) -> list[tuple[Path, str]]:
    """Logs, each with the pattern of its part about this row, the likeliest first."""
    own, suite, device, error = slug(row["set"]), slug(row["suite"]), row["device"], row["error"]
    if error.startswith(NO_ENVIRONMENT):
        # The sets share one log of solving, so what counts is what leads up to this one's cause.
        lines = error.removeprefix(f"{NO_ENVIRONMENT}: ").strip().split("\n")
        ends = (
            rf"\A(.*{re.escape(line.strip())})" for line in reversed(lines[-2:]) if line.strip()
        )
        return [
            (log, end) for end in ends for log in (run.log("environment", own), run.log("resolve"))
        ]
    if LOST in error:
        return [(run.log("snakemake"), r"^(Error in rule .*)")]
    if re.match(r"shard \d+/\d+ ", error):
        return []
    heads = (re.escape(f"--- {row['set']}, {doing}\n") for doing in (row["case"], "start"))
    logs = (run.log("pair", suite, device), run.log("measure", own, suite, device))
    return [(log, rf"^{head}(.*?)(?=^--- |\Z)") for head in heads for log in logs]
