"""FluxMLBenchmarks' JSON: one set's nested groups of trials, as JSON inside a string."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from abreast.exchange.records import Contents, Timing, name_of, reading, time_of
from abreast.model.enums import Clock
from abreast.model.locks import Lock, Pin
from abreast.model.suites import Case, Plot
from abreast.system.machine import Machine, fingerprint

_SET = "fluxml"


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and "benchmarkgroup" in document


def read(document: dict[str, Any], stem: str) -> Contents:
    """The file's name holds the device and a hash of the dependencies, which its text lacks."""
    device = "cuda" if stem.startswith("gpu-") else "cpu"
    with reading("benchmarkgroup"):
        versions, [group] = json.loads(document["benchmarkgroup"])
        trials = list(_trials(group, []))
        packages = {name.lower(): version for name, version in versions.items()}
    timings: list[Timing] = []
    for path, trial in trials:
        with reading(f"the trial {'/'.join(path)}"):
            timings += _timings(path, trial, device)
    with reading("date"):
        started_at = datetime.fromisoformat(document["date"])
    with reading("its description"):
        if hashed := re.search("[0-9a-f]{64}", stem):
            packages["dependencies"] = hashed[0][:10]
        pins = (Pin(name_of("a name", n), name_of(n, v), "imported") for n, v in packages.items())
        about = document.get("vinfo") or ""
        threads = re.search(r"Threads: (\d{1,6})", about)
        return Contents(
            "fluxml",
            timings,
            [Lock(_SET, "julia", tuple(pins))],
            Plot(),
            threads=int(threads[1]) if threads else 0,
            machine=_machine(about),
            started_at=started_at.replace(tzinfo=UTC),  # it names no zone
        )


def _trials(node: Any, path: list[str]) -> Iterator[tuple[list[str], Any]]:
    kind, content = node
    if kind != "BenchmarkGroup":
        yield path, content
        return
    for key in sorted(content["data"]):
        yield from _trials(content["data"][key], [*path, name_of("a group's name", key)])


def _timings(path: Sequence[str], trial: Any, device: str) -> Iterator[Timing]:
    suite, benchmark, *rest = path if path[1:] else [_SET, *path]
    case = Case(benchmark, {"key": "/".join(rest)} if rest else {})
    loops, peak, allocations = map(
        _count, (trial["params"][1]["evals"], trial["memory"], trial["allocs"])
    )
    for number, nanoseconds in enumerate(trial["times"] or [None]):
        seconds = None if nanoseconds is None else time_of(nanoseconds / 1e9)
        yield Timing(
            _SET, suite, case, device, seconds, Clock.WALL, loops, number == 0, peak, allocations
        )


def _count(value: Any) -> int:
    if not 0 <= value < 2**62:
        raise ValueError(value)
    return int(value)


def _machine(about: str) -> Machine | None:
    found = re.search(r"CPU: (?:\d+ × )?([ -~]+?):? *$(?s:.*) on (\d+) virtual", about, re.M)
    if not found:
        return None
    cpu, cpus = found[1], int(found[2])
    memory, system = re.search(r"Memory: (\d+\.?\d*)", about), re.search(r"OS: ([ -~]*)", about)
    size = round(float(memory[1]) * 2**30) if memory else 0
    return Machine(fingerprint(cpu, cpus, ()), cpu, cpus, (), size, system[1] if system else "")
