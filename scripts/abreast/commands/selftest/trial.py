"""Runs the real paired stage on this interpreter, and says how it did."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.live import Live

from abreast.commands.output import DONE, FAILED, tell
from abreast.config.sources import COMMAND_LINE, Source
from abreast.engine.compare import EngineSettings, Progress, compare
from abreast.engine.lanes import choose_lanes
from abreast.engine.task import Task
from abreast.engine.worker import Launch, Place, Worker
from abreast.environments.activation import variables_for
from abreast.model.findings import Judgement, Outcome
from abreast.model.keys import CaseKey
from abreast.model.suites import Case
from abreast.system import formatting, timing_lock
from abreast.system.capacity import find_capacity
from abreast.system.text import printable

_KINDS = ("arithmetic", "parsing", "hashing", "sorting", "copying")
# In percent. With none, the sides are identical; those come twice, to give false alarms a chance.
_EXTRAS = (0, 0, 5, 10, 25)
_VERDICTS = ("slower", "faster", "same", "inconclusive")

Judged = tuple[Case, Judgement]


def run_trial(
    threshold: float, budget: float, report: Callable[[str], None]
) -> tuple[list[Judged], list[Outcome]]:
    """Return each case that was judged, and each failure."""
    python, suite = Path(sys.executable), Path(__file__).with_name("suite.py")
    variables = variables_for(python, {})

    def spawn(_threads: int, name: str, place: Place) -> Worker:
        launch = Launch(name, python, variables | {"ABREAST_SET": name}, "python", suite)
        return Worker(launch, place)

    def on_round(now: Progress) -> None:
        report(f"round {now.round}, {now.decided} of {now.cases} cases decided")

    cases = [Case(kind, {"extra": extra}) for extra in _EXTRAS for kind in _KINDS]
    tasks = [Task(CaseKey("", case.name, "cpu", 1), case, ["planted"], threshold) for case in cases]
    lanes = choose_lanes(find_capacity(), 1, 0, None)
    with timing_lock.hold(timing=True, on_wait=lambda: report("waiting for another run")):
        compared = compare(
            tasks, spawn, EngineSettings("plain", budget=budget, lanes=lanes, on_round=on_round)
        )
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
        ratios = [j.ratio - 1 for j in judgements if j.ratio]
        span = f"{min(ratios):+z.1%} to {max(ratios):+z.1%}" if ratios else "nothing"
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


def selftest(settings: Mapping[str, str]) -> int:

    checked = Source.of(dict(settings), COMMAND_LINE).settings
    threshold, budget = checked["threshold"], checked["budget"]
    tell(f"Timing plain Python against itself, with more work planted, for up to {budget:g} s")
    with Live(console=Console(stderr=True), auto_refresh=False, transient=True) as live:
        results, failures = run_trial(threshold, budget, partial(live.update, refresh=True))
    print(*findings(results, threshold), sep="\n")
    for failure in failures:
        print(printable(f"Failed: {failure.case}  {failure.error}"))
    return FAILED if failures or not any(found.rounds for _, found in results) else DONE
