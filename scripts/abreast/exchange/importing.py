"""Makes an ordinary run of an imported file, unless there is one already."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from abreast.config.documents import schema
from abreast.config.sets import Set
from abreast.config.settings import make_config
from abreast.exchange.records import Contents
from abreast.exchange.tables import rows_of
from abreast.model.suites import Benchmark, Case, Suite
from abreast.report.write import write_reports
from abreast.store.records import Catalog, Imported, Request, Result
from abreast.store.results import Results
from abreast.store.run import Run
from abreast.store.tables import write_rows
from abreast.system.errors import UsageError
from abreast.system.files import digest, slug
from abreast.system.formatting import count
from abreast.system.machine import Machine
from abreast.system.parquet import write_table


def plan_import(
    file: Path, contents: Contents, results: Results, day: datetime | None, machine: str | None
) -> Run:
    """Return the file's run. If that has `started`, these results were imported before."""
    if len(contents.locks) > (most := schema("config")["properties"]["sets"]["maxItems"]):
        raise UsageError(f"it holds more than {most} sets")
    hardware = contents.machine or Machine(contents.tool, "", 0, (), 0, "")
    hardware = replace(hardware, name=machine or hardware.name)
    # Of what the file says and not of its bytes, to as many digits as a spreadsheet keeps.
    said = sorted(
        f"{each.set} {each.case.name} {each.device} {each.clock} {each.seconds:.9g}"
        for each in contents.timings
        if each.seconds is not None
    )
    run_id = f"{contents.tool}-{digest([hardware.name, said], 8)}"
    if not (day := day or contents.started_at or _day_in(file)):
        for earlier in results.folders(run_id):
            return Run.open(earlier)
        day = datetime.fromtimestamp(file.stat().st_mtime, UTC)
    started_at = day.isoformat(timespec="seconds")
    sets = tuple(Set(lock.set, runtime=lock.runtime) for lock in contents.locks)
    devices = tuple(dict.fromkeys(each.device for each in contents.timings))
    config = replace(
        make_config([]),
        sets=sets,
        baseline=sets[0].name,
        devices=devices,
        threads=(contents.threads,),
        results=results.folder,
    )
    request = Request(
        config=config,
        devices=devices,
        workdir=Path.cwd(),
        machine=hardware,
        fingerprint=run_id,
        numbered=True,
        imported=Imported(contents.tool, file.name, len(contents.timings), contents.statistic),
    )
    remarks = tuple(_remarks(file, contents))
    result = Result(
        started_at=started_at, finished_at=started_at, timed_on=(hardware,), remarks=remarks
    )
    return results.new_run(run_id, request, Catalog(tuple(_suites(contents)), 0), result)


def write_import(run: Run, contents: Contents) -> None:
    with Results.holding(run).creating(run) as draft:
        draft.write_locks(contents.locks)
        samples, summary, comparison = rows_of(run, contents)
        write_table(draft.table("samples"), samples)
        write_rows(draft, summary, comparison)
        write_reports(draft)


def _day_in(file: Path) -> datetime | None:
    for text in reversed(re.findall(r"(?<!\d)\d{4}-\d\d-\d\d(?!\d)", str(file.absolute()))):
        with suppress(ValueError):
            return datetime.fromisoformat(text).replace(tzinfo=UTC)
    return None


def _suites(contents: Contents) -> Iterator[Suite]:
    cases: dict[str, dict[str, Case]] = {}
    for each in contents.timings:
        cases.setdefault(each.suite, {})[each.case.name] = each.case
    for name, own in cases.items():
        benchmarks = {c.benchmark: Benchmark(c.benchmark, contents.plot) for c in own.values()}
        yield Suite(name, name, Path(slug(name)), (), benchmarks, tuple(own.values()))


def _remarks(file: Path, contents: Contents) -> Iterator[str]:
    yield f"Imported from {file.name}, which {contents.tool} wrote. Its times are unpaired."
    if untimed := [each for each in contents.timings if each.seconds is None]:
        places = list(dict.fromkeys(f"{t.case.name} on {t.device} in {t.set}" for t in untimed))
        more = f", and {len(places) - 5:,} more" if places[5:] else ""
        yield f"{count(len(untimed), 'record')} had no time: {', '.join(places[:5])}{more}."
