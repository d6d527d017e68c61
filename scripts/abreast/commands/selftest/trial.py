"""Runs the real engine on work with planted slowdowns, and says how it did."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from abreast.engine.compare import compare
from abreast.engine.settings import EngineSettings
from abreast.engine.task import Task
from abreast.engine.worker import Launch, Place, Worker
from abreast.model.findings import Judgement, Outcome
from abreast.model.keys import CaseKey
from abreast.model.suites import Case
from abreast.stats.verdict import MIN_ROUNDS
from abreast.system import formatting

_PLAIN = ("arithmetic", "parsing", "hashing", "sorting", "copying")
_ON_ARRAYS = ("launches", "products", "elementwise", "reductions", "scans")
ARRAY_RUNTIMES = ("torch", "cupy", "jax", "numpy")
# In percent. With none, the sides are identical; those come twice, to give false alarms a chance.
_EXTRAS = (0, 0, 5, 10, 25)
_VERDICTS = ("slower", "faster", "same", "inconclusive")

Judged = tuple[Case, Judgement]


def run_trial(
    launch: Launch, threshold: float, settings: EngineSettings, extras: Sequence[int] = _EXTRAS
) -> tuple[list[Judged], list[Outcome]]:
    """Return each case that was judged, and each failure. The baseline may have any name."""
    on_arrays = launch.runtime in ARRAY_RUNTIMES
    suite = Path(__file__).with_name("arrays.py" if on_arrays else "suite.py")

    def spawn(_threads: int, name: str, place: Place) -> Worker:
        variables = launch.variables | {"ABREAST_SET": name, "ABREAST_RUNTIME": launch.runtime}
        return Worker(replace(launch, set=name, variables=variables, code=suite), place)

    kinds = _ON_ARRAYS if on_arrays else _PLAIN
    cases = [Case(kind, {"extra": extra}) for extra in extras for kind in kinds]
    tasks = [
        Task(CaseKey("", c.name, launch.device, 1), c, ["planted"], threshold, stateless=True)
        for c in cases
    ]
    compared = compare(tasks, spawn, settings)
    judged = [
        (c.task.case, found.judgement) for c in compared.evidence for found in c.comparisons()
    ]
    return judged, [outcome for _, outcome in compared.failures]


def findings(results: Sequence[Judged], threshold: float) -> Iterator[str]:
    def having(extra: int) -> list[Judged]:
        return [(case, found) for case, found in results if case.params["extra"] == extra]

    yield f"Planted  {'  '.join(word.capitalize() for word in _VERDICTS)}  Measured"
    for extra in dict.fromkeys(_EXTRAS):
        judgements = [judgement for _, judgement in having(extra)]
        counts = (f"{sum(j.verdict == w for j in judgements):{len(w)}}" for w in _VERDICTS)
        ratios = [j.ratio - 1 for j in judgements if j.ratio and j.rounds >= MIN_ROUNDS]
        span = f"{min(ratios):+z.1%} to {max(ratios):+z.1%}" if ratios else "too few rounds"
        yield f"{f'+{extra}%' if extra else 'nothing':7}  {'  '.join(counts)}  {span}"

    planted = [result for result in results if result[0].params["extra"] > 100 * threshold]
    missed = [result for result in planted if result[1].verdict != "slower"]
    alarms = [result for result in having(0) if result[1].verdict in ("slower", "faster")]
    yield (
        f"\nFound {len(planted) - len(missed)} of {len(planted)} slowdowns past the threshold of "
        f"{100 * threshold:g}%. Raised {formatting.count(len(alarms), 'false alarm')} in "
        f"{len(having(0))} unchanged cases."
    )
    for word, listed in (("Missed", missed), ("False alarm", alarms)):
        for case, j in listed:
            change = formatting.change(j.ratio, j.low, j.high) if j.ratio else ""
            parts = (f"{word}: {case.name}", j.verdict, change, j.note)
            yield "  ".join(part for part in parts if part)
