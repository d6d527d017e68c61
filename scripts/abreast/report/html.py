"""report.html: one file that needs no network."""

import base64
from collections.abc import Sequence
from pathlib import Path

from abreast.report.answer import Answer, read_comparison, read_rows
from abreast.report.cases import Cases
from abreast.report.excerpts import log_of
from abreast.report.pages import render_page
from abreast.report.palette import palette_of
from abreast.report.traces import noise_of, read_traces
from abreast.stats.unpaired import MARGIN
from abreast.store.run import Run
from abreast.system import formatting

_TEMPLATE = Path(__file__).parent / "templates" / "report.html"
_SCRIPTS = ("run", "charts", "table", "overview", "case", "page")
_MOST_CHARTS = 5000  # comparisons whose samples the page holds
_MOST_LOGS = 20
_MOST_MOMENTS = 1500


def render(run: Run, answer: Answer, plots: Sequence[tuple[str, bytes]]) -> str:
    """`plots` are captions, each with its PNG image."""
    baseline, comparison = run.plan.config.baseline, read_comparison(run)[1]
    first = sorted(comparison, key=lambda row: row["verdict"] == "same")[:_MOST_CHARTS]
    charted = {(r["suite"], r["case"], r["device"], r["threads"], r["target"]) for r in first}
    traces = read_traces(run, lambda key: key.set == baseline or key[:5] in charted)
    data = Cases(run, read_rows(run, "summary"), traces).data(comparison)
    noise = noise_of(traces, baseline)
    moments = noise.moments[:: len(noise.moments) // _MOST_MOMENTS + 1] if noise else []
    data["moments"] = [(round(at, 1), round(slowness, 3)) for at, slowness in moments]
    return render_page(
        _TEMPLATE,
        _SCRIPTS,
        plan=run.plan,
        answer=answer,
        data=data,
        noise=noise,
        logs=[log_of(run, failure.example) for failure in answer.failures[:_MOST_LOGS]],
        palette=palette_of(run.plan.config),
        plots=[(caption, base64.b64encode(image).decode()) for caption, image in plots],
        count=formatting.count,
        margin=MARGIN,
    )
