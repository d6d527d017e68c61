"""benchtorch's JSON: a record for each process, with every scalar in a list of one."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from abreast.exchange.records import Contents, Timing, name_of, number_or_text, reading, time_of
from abreast.model.enums import Status
from abreast.model.keys import CaseKey, SampleKey
from abreast.model.locks import Lock, Pin
from abreast.model.rows import SummaryRow, leading
from abreast.model.suites import Case, Plot, spell
from abreast.store.run import Run
from abreast.store.schemas import SAMPLES
from abreast.store.tables import read_summary, read_table_parts
from abreast.system.errors import UsageError

_RUNTIMES = {"py": "torch", "r": "rtorch"}
_PARAMETERS = {"BATCH_SIZE": "batch", "VECTORIZED_DS": "vectorized"}
_NOT_PARAMETERS = ("LANGUAGE", "VERSION", "DEVICE", "ITER")
_SWITCHES = {"yes": True, "no": False}
_DEVICES = ("cpu", "cuda", "xpu", "mps")
_NO_TIME = "NA"


def recognises(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else None
    return isinstance(first, dict) and "config" in first


def read(document: list[Any]) -> Contents:
    timings = []
    builds: dict[str, set[str]] = {}
    kinds: dict[str, Timing] = {}  # most records repeat another's but for the time
    for number, record in enumerate(document, 1):
        with reading(f"record {number}"):
            key = repr((record["config"], record.get("name")))
            kind = kinds[key] = kinds.get(key) or _untimed(record)
            total = _scalar(record["time"])
            seconds = None if total in (_NO_TIME, None) else time_of(total) / kind.loops
            timings.append(timing := replace(kind, seconds=seconds))
            build = _text("version", record.get("version") or "unknown")
            builds.setdefault(timing.set, set()).add(build)
    python_first = sorted(builds, key=lambda name: not name.startswith("py-"))
    locks = [_lock(name, " and ".join(sorted(builds[name]))) for name in python_first]
    plot = Plot("relative", "batch")
    return Contents("benchtorch", timings, locks, plot, "trimmed_mean", fresh_processes=True)


def _scalar(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _text(what: str, value: Any) -> str:
    value = _scalar(value)
    return name_of(what, str(value) if type(value) in (int, float) else value)


def _untimed(record: Any) -> Timing:
    config = {name_of("a key", k): _text(k, value) for k, value in record["config"].items()}
    params = {
        _PARAMETERS.get(key, key.lower()): _SWITCHES.get(text.lower(), number_or_text(text))
        for key, text in config.items()
        if key not in _NOT_PARAMETERS
    }
    if not isinstance(loops := number_or_text(config["ITER"]), int) or not 0 < loops < 2**62:
        raise UsageError(f'ITER is "{config["ITER"]}", and no count')
    if (device := config.get("DEVICE", "cpu").lower()) not in _DEVICES:
        raise UsageError(f'DEVICE is "{device}", and none of {", ".join(_DEVICES)}')
    return Timing(
        set=f"{config['LANGUAGE'].lower()}-{config['VERSION']}",
        suite="benchtorch",
        case=Case(_text("name", record["name"]), params),
        device=device,
        seconds=None,
        loops=loops,
    )


def _lock(name: str, build: str) -> Lock:
    commit = re.fullmatch(r"[^@]*@([0-9a-f]{7,})\)", build)
    pin = Pin("torch", build, "imported", commit=commit[1] if commit else None)
    return Lock(name, _RUNTIMES.get(name.partition("-")[0]), (pin,))


def records_of(run: Run) -> Iterator[dict[str, Any]]:
    """Yield a record for each sample of the summary, and one with no time for each failure."""
    summary = leading(read_summary(run))
    sets = {each.name: each for each in run.config.sets}
    builds = {
        name: next((p.version for p in lock.packages if re.fullmatch(r"(py|r-)?torch", p.name)), "")
        for name, lock in run.read_locks().items()
    }

    def record(row: SummaryRow, loops: int, time: float | str) -> dict[str, Any]:
        language = sets[row.set].language.replace("python", "py")
        config = {"LANGUAGE": language, "VERSION": row.set.removeprefix(f"{language}-")}
        config |= {"DEVICE": row.device, "ITER": str(loops)} | _config(row.params)
        # benchtorch has neither, and without them different cases would look like one.
        config |= {"SUITE": row.suite} if run.catalog.suites[1:] else {}
        config |= {"THREADS": str(row.threads)} if run.config.threads[1:] else {}
        return {
            "name": [row.benchmark],
            "config": {key: [value] for key, value in config.items()},
            "time": [time],
            "version": [builds.get(row.set) or "unknown"],
        }

    summarised = {row.samples: row for row in summary if row.status == Status.OK}
    columns = [*CaseKey._fields, *SampleKey._fields[1:], "loops", "seconds"]
    for part in read_table_parts(run.table("samples"), SAMPLES, columns):
        for *key, name, stage, clock, loops, seconds in zip(
            *part.to_pydict().values(), strict=True
        ):
            if row := summarised.get(SampleKey(CaseKey(*key), name, stage, clock)):
                yield record(row, loops, float(f"{seconds * loops:.15g}"))
    yield from (record(row, 1, _NO_TIME) for row in summary if row.status == Status.FAILED)


def _config(params: str) -> dict[str, str]:
    keys = {name: key for key, name in _PARAMETERS.items()}
    keys |= {key.lower(): f"PARAM_{key}" for key in _NOT_PARAMETERS}
    words = {value: word for word, value in _SWITCHES.items()}
    return {
        keys.get(name, name.upper()): words[value] if isinstance(value, bool) else spell(value)
        for name, value in json.loads(params).items()
    }
