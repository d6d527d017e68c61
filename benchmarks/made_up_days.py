"""Made-up days for the history: copies of one run, each with its own times, locks and date."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from abreast.model.enums import Status
from abreast.model.locks import Lock, Pin
from abreast.store.results import Results
from abreast.store.run import Run
from abreast.store.tables import read_comparison, read_summary, write_rows
from abreast.system.files import write_text

FIRST_DAY = date(2025, 1, 1)
_INTERVAL = 1.01


def made_up_day(
    template: Run,
    day: int,
    slowness: Callable[[str, str], float | None] = lambda _set, _case: 1,
    pins: Mapping[str, Pin] | None = None,
    *,
    hour: int = 3,
    pinned: bool = True,
    **facts: Any,
) -> Run:
    """In `days` beside the template's results. `slowness` is by set and case, and None fails it."""
    config, at = template.config, f"{FIRST_DAY + timedelta(day)}T{hour:02}:00:00+00:00"
    first, *others = config.sets
    sets = (replace(first, packages=("numpy@2" if pinned else "numpy",)), *others)
    happened: dict[str, Any] = {"started_at": at, "finished_at": at}
    happened |= {key: facts.pop(key) for key in list(facts) if hasattr(template.result, key)}
    result = replace(template.result, **happened)
    request = replace(template.request, config=replace(config, sets=sets), **facts)
    days = Results(template.folder.parents[2] / "days")
    run = days.new_run(f"daily-{hour:02}", request, template.catalog, result)
    run.take_suites_of(template)
    for each in sets:
        libraries = (Pin(f"library{number}", "1", "a") for number in range(100))
        own = (pins or {}).get(each.name, Pin("numpy", "2", "a"))
        run.write_locks([Lock(each.name, "numpy", (*libraries, own))])
    summary, comparison = [], []
    common: dict[str, Any] = {"run": run.name, "machine": run.machines[0].name}
    factors = {}
    for row in read_summary(template):
        factors[row.set, row.case] = factor = slowness(row.set, row.case)
        median, status = (
            factor and row.median and row.median * factor,
            Status.OK if factor else Status.FAILED,
        )
        summary.append(replace(row, median=median, status=status, **common))
    for judged in read_comparison(template):
        sides = (factors[name, judged.case] for name in (judged.baseline, judged.target))
        comparison.append(replace(judged, **common, **_judged(*sides)))
    write_rows(run, summary, comparison)
    write_text(run.report("html"), f"<title>{run.name}</title><link rel=icon href=data:,>")
    run.save()
    return run


def _judged(baseline: float | None, target: float | None) -> dict[str, Any]:
    if not (baseline and target):
        return dict.fromkeys(("ratio", "low", "high")) | {"verdict": "failed", "paired": False}
    ratio = target / baseline
    verdict = "slower" if ratio > 1.03 else "faster" if ratio < 0.97 else "same"
    return {"ratio": ratio, "low": ratio / _INTERVAL, "high": ratio * _INTERVAL, "verdict": verdict}
