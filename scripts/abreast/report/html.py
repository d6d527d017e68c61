"""report.html: one file that needs no network."""

import base64
import struct
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from abreast.model.enums import Verdict
from abreast.report.answer import Answer, heading_of, remedies_of
from abreast.report.case_commands import NextSteps
from abreast.report.cases import CaseViews
from abreast.report.cause_views import cause_views, workarounds
from abreast.report.logs import LogFinder
from abreast.report.pages import render_page
from abreast.report.palette import palette_of
from abreast.report.traces import noise_of, read_traces
from abreast.store.run import Run
from abreast.system import formatting

_TEMPLATE = Path(__file__).parent / "templates" / "report.html"
_SCRIPTS = ("run", "charts", "table", "overview", "map", "causes", "case", "clicks", "page")
_MOST_CHARTS = 5000  # comparisons whose samples the page holds
_MOST_LOGS = 20
_MOST_MOMENTS = 1500


def render(run: Run, answer: Answer, plots: Sequence[tuple[str, bytes]]) -> str:
    """Return the page. `plots` are captions, each with its PNG image."""
    baseline = run.config.baseline
    first = sorted(answer.comparison, key=lambda row: row.verdict == Verdict.SAME)[:_MOST_CHARTS]
    charted = {(row.key, row.target) for row in first}
    traces = read_traces(run, lambda each: each.set == baseline or (each.key, each.set) in charted)
    logs, steps = LogFinder(run), NextSteps(run, answer.ruling)
    data = CaseViews(run, answer, traces, logs, steps).data()
    data["run"] = run.name
    causes = cause_views(run, answer)
    data["causes"] = {name: list(map(asdict, views)) for name, views in causes.items()}
    tried = [row for rows in answer.ruling.explained.remedies.values() for row in rows]
    noise = noise_of(traces, baseline)
    moments = noise.moments[:: len(noise.moments) // _MOST_MOMENTS + 1] if noise else []
    data["moments"] = [(round(at, 1), round(slowness, 3)) for at, slowness in moments]
    return render_page(
        _TEMPLATE,
        _SCRIPTS,
        run=run,
        answer=answer,
        data=data,
        causes=causes,
        workarounds=workarounds(tried),
        steps=steps.for_the_run(),
        noise=noise,
        logs=[logs.log_of(each.example) for each in answer.failures[:_MOST_LOGS]],
        palette=palette_of(run.config),
        plots=[(caption, base64.b64encode(png).decode(), *_size_of(png)) for caption, png in plots],
        count=formatting.count,
        heading_of=heading_of,
        remedies=remedies_of(answer),
    )


def _size_of(png: bytes) -> tuple[int, ...]:
    """Read an image's width and height. Without them, the page would shift as it loads."""
    return struct.unpack(">II", png[16:24])
