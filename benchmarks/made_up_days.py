"""Made-up days for the history: copies of one run, each with its own times, locks and date."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

from abreast.model.locks import Lock, Pin
from abreast.report.answer import read_rows
from abreast.store.run import Run
from abreast.system.files import save, slug, write_text
from abreast.tables.aggregate import write_rows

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
    **plan: Any,
) -> Run:
    """In `days` beside the template's results. `slowness` is by set and case, and None fails it."""
    config, at = template.plan.config, f"{FIRST_DAY + timedelta(day)}T{hour:02}:00:00+00:00"
    first, *others = config.sets
    sets = (replace(first, packages=("numpy@2" if pinned else "numpy",)), *others)
    plan = {"name": f"{at[:10]}/daily-{hour:02}", "started_at": at, "finished_at": at} | plan
    run = Run(
        template.folder.parents[2] / "days" / plan["name"],
        replace(template.plan, config=replace(config, sets=sets), **plan),
    )
    shutil.copytree(template.folder / "suites", run.folder / "suites")
    for each in sets:
        common = (Pin(f"library{number}", "1", "a") for number in range(100))
        own = (pins or {}).get(each.name, Pin("numpy", "2", "a"))
        save(run.lock(slug(each.name)), Lock(each.name, "numpy", (*common, own)))
    summary, comparison = (read_rows(template, name) for name in ("summary", "comparison"))
    factors = {(row["set"], row["case"]): slowness(row["set"], row["case"]) for row in summary}
    for row in summary:
        factor = factors[row["set"], row["case"]]
        row |= {"median": factor and row["median"] * factor, "status": "ok" if factor else "failed"}
    for row in comparison:
        row |= _judged(factors[row["baseline"], row["case"]], factors[row["target"], row["case"]])
    machine = run.plan.timed_on[0].name
    for row in (*summary, *comparison):
        row |= {"run": run.plan.name, "machine": machine}
    write_rows(run, summary, comparison)
    write_text(run.report("html"), f"<title>{run.plan.name}</title><link rel=icon href=data:,>")
    run.save()
    return run


def _judged(baseline: float | None, target: float | None) -> dict[str, Any]:
    if not (baseline and target):
        return dict.fromkeys(("ratio", "low", "high")) | {"verdict": "failed", "paired": False}
    ratio = target / baseline
    verdict = "slower" if ratio > 1.03 else "faster" if ratio < 0.97 else "same"
    return {"ratio": ratio, "low": ratio / _INTERVAL, "high": ratio * _INTERVAL, "verdict": verdict}
