"""pytest-benchmark's JSON, as --benchmark-json and --benchmark-save write it."""

import os
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import Any

from abreast.exchange.records import Contents, Timing, name_of, reading, time_of
from abreast.model.locks import Lock, Pin
from abreast.model.suites import Case, Plot
from abreast.system.machine import Machine, fingerprint
from abreast.worker.formats.names import pytest_params

_TOOL = "pytest-benchmark"
_MOST_SAMPLES = 1000  # of one case, evenly spread


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and {"benchmarks", "machine_info"} <= document.keys()


def read(document: dict[str, Any]) -> Contents:
    tests: dict[str, dict[str, Any]] = {}  # by their node's name, and then by their parameters' id
    with reading("benchmarks"):
        for record in document["benchmarks"]:
            node = name_of("fullname", record["fullname"].partition("[")[0])
            tests.setdefault(node, {})[record.get("param") or ""] = record
        # As when the suite is run, names start below the folder that holds all of the tests.
        folders = [os.path.dirname(node.partition("::")[0]) for node in tests]  # noqa: PTH120
        folder = PurePosixPath(os.path.commonpath(folders or [""]))
    timings = []
    for node, records in tests.items():
        with reading(f"the test {node}"):
            file, *inner = node.split("::")
            benchmark = ".".join(
                [*PurePosixPath(file).relative_to(folder).with_suffix("").parts, *inner]
            )
            params = pytest_params({key: each["params"] or {} for key, each in records.items()})
            for own, record in zip(params, records.values(), strict=True):
                stats, case = record["stats"], Case(benchmark, own)
                samples = stats.get("data") or [stats["median"]]
                timings += [
                    Timing(_TOOL, folder.name or "tests", case, "cpu", time_of(seconds))
                    for seconds in samples[:: len(samples) // _MOST_SAMPLES + 1]
                ]
    with reading("its description"):
        about, commit = document["machine_info"], (document.get("commit_info") or {}).get("id")
        pins = [Pin("python", name_of("python_version", about["python_version"]), "imported")]
        if commit not in (None, "unversioned", "unknown"):
            pins.append(Pin("project", commit[:10], "imported", commit=name_of("id", commit)))
        cpu = about.get("cpu") or {}
        model, cpus = str(cpu.get("brand_raw") or cpu.get("brand", "")), int(cpu.get("count", 0))
        system = f"{about.get('system', '')} {about.get('release', '')}"
        machine = Machine(fingerprint(model, cpus, ()), model, cpus, (), 0, system)
        at = datetime.fromisoformat(document["datetime"]).replace(tzinfo=UTC)
    locks = [Lock(_TOOL, "python", tuple(pins))]
    return Contents(_TOOL, timings, locks, Plot(), machine=machine, started_at=at)
