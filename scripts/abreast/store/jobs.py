"""A timing job's one file: its samples as parquet, with its findings in the footer."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa

from abreast.model.enums import Stage
from abreast.model.findings import Findings, Sample
from abreast.model.rows import Row
from abreast.model.suites import Suite
from abreast.store.schemas import SAMPLES
from abreast.system.errors import Damaged
from abreast.system.files import from_json, to_json
from abreast.system.parquet import read_footer, write_table

_FINDINGS = b"abreast.findings"


def write_job(path: Path, findings: Sequence[Findings], samples: Iterable[pa.Table]) -> None:
    """Write the findings, of which there is one for each suite, and the samples."""
    table = pa.concat_tables([SAMPLES.empty_table(), *samples])
    write_table(path, table.replace_schema_metadata({_FINDINGS: to_json(findings, None)}))


def read_findings(path: Path) -> list[Findings]:
    footer = read_footer(path, _FINDINGS)
    try:
        return from_json(footer, list[Findings])
    except ValueError as error:
        raise Damaged(path, error) from None


def table_of_samples(
    run: str, suite: Suite, stage: Stage, samples: Iterable[Sample], findings: Findings
) -> pa.Table:
    cases = {
        case.name: vars(Row.of(run, key, case)) for key, case in suite.keys(findings.device, [0])
    }
    rows = [
        {
            **cases[sample.case],
            "threads": sample.threads,
            "clock": clock.partition(":")[0],
            "set": sample.set,
            "stage": stage,
            "round": sample.round,
            "iteration": sample.iteration,
            "device_index": int(clock.partition(":")[2] or 0),
            "machine": findings.machine and findings.machine.name,
            "pair": sample.iteration if stage is Stage.PAIRED else None,
            "started_at": round(sample.turn.started_at * 1e6),
            "loops": sample.turn.loops,
            "seconds": seconds,
            "at_once": sample.turn.at_once,
        }
        for sample in samples
        for clock, seconds in sample.turn.seconds.items()
    ]
    return pa.Table.from_pylist(rows, SAMPLES)
