"""history/index.html, and what its script is given."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from abreast.history.changes import Change
from abreast.history.ledger import Ledger
from abreast.history.series import Series
from abreast.report.pages import render_page
from abreast.report.palette import colours_of
from abreast.stats.steps import LASTING
from abreast.system.text import printable

_TEMPLATE = Path(__file__).parent / "templates" / "history.html"
_SCRIPTS = ("series", "trend", "changes", "days", "history")
# A value takes two bytes: its logarithm against the series' first, in these parts of one.
_PARTS, _NO_VALUE = 2000, -32768


def render(ledger: Ledger, series: Sequence[Series], changes: Sequence[Change]) -> str:
    timelines: dict[bytes, int] = {}  # most series have their runs in common
    for each in series:
        timelines.setdefault(each.runs.astype("<i4").tobytes(), len(timelines))
    sets = dict.fromkeys(e.name.set for e in sorted(series, key=lambda each: each.paired))
    data = {
        "parts": _PARTS,
        "noValue": _NO_VALUE,
        "sets": [{"name": name, "colour": colour} for name, colour in colours_of(sets).items()],
        "runs": [
            {
                key: getattr(entry, key)
                for key in ("name", "day", "time", "state", "reported", "statistic")
            }
            | {"note": printable(entry.note), "machines": [m.name for m in entry.machines]}
            for entry in ledger.entries
        ],
        "timelines": [np.frombuffer(runs, "<i4").tolist() for runs in timelines],
        "series": [
            _series(each) | {"timeline": timelines[each.runs.astype("<i4").tobytes()]}
            for each in series
        ],
        "events": _events(series, changes),
    }
    return render_page(_TEMPLATE, _SCRIPTS, data=data, floor=ledger.floor, lasting=LASTING)


def _series(series: Series) -> dict[str, Any]:
    measured, values = series.measured, series.values
    first = float(values[measured[0]]) if len(measured) else 1.0
    parts = np.clip(np.log(values / first) * _PARTS, _NO_VALUE + 1, -_NO_VALUE - 1).round()
    packed = np.nan_to_num(parts, nan=_NO_VALUE).astype("<i2").tobytes()
    return series.name._asdict() | {
        "baseline": series.baseline,
        "group": printable(series.cell("group", -1)),
        "measure": series.name.measure.label,
        "padding": series.name.measure.padding(),
        "first": first,
        "packed": base64.b64encode(packed).decode(),
        "breaks": measured[1:][np.diff(series.codes[measured]) != 0].tolist(),
    }


def _events(series: Sequence[Series], changes: Sequence[Change]) -> list[dict[str, Any]]:
    """One upgrade may change hundreds of cases, and is still one piece of news."""
    numbers = {each.name: number for number, each in enumerate(series)}
    events: dict[tuple[object, ...], dict[str, Any]] = {}
    for change in changes:
        name = change.series.name
        event = {
            "run": int(change.series.runs[change.place]),
            "set": name.set,
            "machine": name.machine,
            "against": change.verdict and change.series.cell("against", change.place),
            "cause": change.cause,
            "mood": change.is_machine_drift,
            "detail": printable(change.detail),
        }
        case = {"series": numbers[name], "place": change.place, "ratio": round(change.ratio, 4)}
        cases = events.setdefault(tuple(event.values()), event | {"cases": []})["cases"]
        cases.append(case | {"verdict": change.verdict, "values": change.values})
    return list(events.values())
