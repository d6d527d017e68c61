"""asv's results: a file for each machine, commit and environment, below one benchmarks.json."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any

from abreast.exchange.records import Contents, Timing, name_of, reading, time_of
from abreast.model.locks import Lock, Pin
from abreast.model.suites import Case, Plot
from abreast.suites.foreign import asv_config_in, benchmark_folder
from abreast.system.errors import UsageError
from abreast.system.machine import Machine
from abreast.worker.formats.names import asv_axes

OTHER_FILES = ("benchmarks.json", "machine.json")  # that describe the results
_TIMED = re.compile(r"(time|timeraw)_|Time(raw)?[A-Z_]")


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and {"commit_hash", "results", "params"} <= document.keys()


def read(document: dict[str, Any], file: Path) -> Contents:
    if document.get("version") not in (1, 2):
        raise UsageError(f"asv's format {document.get('version')!r:.20} is unknown. It is 1 or 2.")
    suite, described = _surroundings(file.absolute().parent.parent)
    with reading("its description"):
        name = name_of("env_name", document.get("env_name") or f"py{document['python']}")
        commit, about = name_of("commit_hash", document["commit_hash"]), document["params"]
        versions = {"python": document["python"], **document["requirements"]}
        pins = [Pin(name_of("a name", n), str(v or "any"), "imported") for n, v in versions.items()]
        pins.append(Pin("project", commit[:10], "imported", commit=commit))
        cpus = str(about.get("num_cpu", ""))
        machine = Machine(
            name_of("machine", about["machine"]),
            *(str(about.get("cpu", "")), int(cpus) if cpus.isdecimal() else 0, (), 0),
            str(about.get("os", "")),
        )
        committed = datetime.fromtimestamp(document["date"] / 1000, UTC)
        results = list(document["results"].items())
    timings: list[Timing] = []
    for benchmark, row in results:
        with reading(f"the result {benchmark:.200}"):
            known = described.get(benchmark, {})
            timed = known["type"] == "time" if known else _TIMED.match(benchmark.split(".")[-1])
            if timed:
                columns = _columns(document, row)
                for case, seconds in _cases(name_of("its name", benchmark), known, columns):
                    timings += [Timing(name, suite, case, "cpu", each) for each in seconds]
    locks = [Lock(name, "python", tuple(pins))]
    return Contents("asv", timings, locks, Plot(), machine=machine, started_at=committed)


@lru_cache(1)
def _surroundings(results: Path) -> tuple[str, dict[str, Any]]:
    """Return the name that the suite has when it is run, and asv's list of its benchmarks."""
    suite, described = "benchmarks", {}
    with suppress(UsageError, StopIteration):
        suite = benchmark_folder(next(filter(None, map(asv_config_in, results.parents)))).name
    with suppress(OSError, ValueError):
        described = json.loads((results / OTHER_FILES[0]).read_bytes())
    return suite, described


def _columns(document: dict[str, Any], row: Any) -> dict[str, Any]:
    if document["version"] == 2:
        return dict(zip(document["result_columns"], row, strict=False))
    return row if isinstance(row, dict) else {"result": row}


def _cases(
    benchmark: str, known: dict[str, Any], columns: dict[str, Any]
) -> Iterator[tuple[Case, list[float | None]]]:
    """Yield each case that asv did not skip, with its samples, or None where it failed."""
    texts, names = columns.get("params") or [], known.get("param_names", [])
    if len(names) != len(texts):  # they have changed since, or the list is absent
        names = [f"param{number + 1}" for number in range(len(texts))]
    axes, medians = asv_axes(names, texts), columns.get("result")
    medians = medians if isinstance(medians, list) else [medians]
    samples = columns.get("samples") or []
    for index, (values, median) in enumerate(zip(product(*axes.values()), medians, strict=False)):
        own = samples[index] if index < len(samples) and isinstance(samples[index], list) else None
        if median is None or not math.isnan(median):
            seconds = [None if median is None else time_of(each) for each in own or [median]]
            yield Case(benchmark, dict(zip(axes, values, strict=True))), seconds
