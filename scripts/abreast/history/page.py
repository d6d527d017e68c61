"""history/index.html, and what its script is given."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from abreast.history.changes import Change
from abreast.history.failures import Failure
from abreast.history.ledger import Ledger
from abreast.history.series import Series, SeriesKey
from abreast.report.pages import render_page
from abreast.report.palette import colours_of
from abreast.stats.steps import LASTING
from abreast.system.text import printable

_TEMPLATE = Path(__file__).parent / "templates" / "history.html"
_SCRIPTS = ("series", "trend", "changes", "failures", "days", "history")
# A value takes two bytes: its logarithm against the series' first, in these parts of one.
_PARTS, _NO_VALUE = 2000, -32768


def render(
    ledger: Ledger, series: Sequence[Series], changes: Sequence[Change], failures: Sequence[Failure]
) -> str:
    timelines: dict[bytes, int] = {}  # most series have their runs in common
    for each in series:
        timelines.setdefault(each.runs.astype("<i4").tobytes(), len(timelines))
    sets = dict.fromkeys(e.name.set for e in sorted(series, key=lambda each: each.paired))
    numbers = {each.name: number for number, each in enumerate(series)}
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
        "events": _events(numbers, changes),
        "failures": [
            {
                "series": numbers[each.series.name],
                "place": each.place,
                "error": printable(each.error),
            }
            for each in failures
        ],
    }
    return render_page(_TEMPLATE, _SCRIPTS, data=data, floor=ledger.floor, lasting=LASTING)


def _series(series: Series) -> dict[str, Any]:
    measured, values = series.measured, series.values
    first = float(values[measured[0]]) if len(measured) else 1.0
    parts = np.clip(np.log(values / first) * _PARTS, _NO_VALUE + 1, -_NO_VALUE - 1).round()
    packed = np.nan_to_num(parts, nan=_NO_VALUE).astype("<i2").tobytes()
    return series.name._asdict() | {
        "id": "/".join(str(part) for part in series.name if part is not None),
        "baseline": series.baseline,
        "group": printable(series.cell("group", -1)),
        "measure": series.name.measure.label,
        "padding": series.name.measure.padding(),
        "first": first,
        "packed": base64.b64encode(packed).decode(),
        "breaks": measured[1:][np.diff(series.codes[measured]) != 0].tolist(),
    }


def _events(numbers: Mapping[SeriesKey, int], changes: Sequence[Change]) -> list[dict[str, Any]]:
    """Group the changes, since one upgrade may move hundreds of cases and is one piece of news."""
    events: dict[tuple[object, ...], dict[str, Any]] = {}
    for change in changes:
        name = change.series.name
        event = {
            "run": int(change.series.runs[change.place]),
            "set": name.set,
            "machine": name.machine,
            "against": change.verdict and change.series.cell("against", change.place),
            "cause": change.cause.kind,
            "drift": change.is_machine_drift,
            "detail": printable(change.cause.detail),
        }
        case: dict[str, Any] = {
            "series": numbers[name],
            "place": change.place,
            "ratio": round(change.ratio, 4),
        }
        if bisected := change.cause.bisected:
            case |= {"bisected": {"words": printable(bisected.words), "run": bisected.run}}
        cases = events.setdefault(tuple(event.values()), event | {"cases": []})["cases"]
        cases.append(
            case | {"verdict": change.verdict, "values": change.values, "previous": change.previous}
        )
    return list(events.values())
