"""report.html: one file that needs no network."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from abreast.plan.run import Run
from abreast.report import figures
from abreast.report.answer import Answer, read_rows
from abreast.report.cases import Cases
from abreast.report.excerpts import log_of
from abreast.report.palette import palette_of
from abreast.report.traces import noise_of, read_traces
from abreast.tables.unpaired import MARGIN

_FOLDER = Path(__file__).parent / "templates"
_TEMPLATES = Environment(
    loader=FileSystemLoader(_FOLDER),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_SCRIPTS = ("dom", "charts", "table", "overview", "case", "page")
_MOST_LOGS = 20
_MOST_MOMENTS = 1500


def render(run: Run, answer: Answer, plots: Sequence[tuple[str, bytes]]) -> str:
    """`plots` are captions, each with its PNG image."""
    traces = read_traces(run)
    data = Cases(run, read_rows(run, "summary"), traces).data(read_rows(run, "comparison"))
    noise = noise_of(traces, run.plan.config.baseline)
    moments = noise.moments[:: len(noise.moments) // _MOST_MOMENTS + 1] if noise else []
    data["moments"] = [(round(at, 1), round(slowness, 3)) for at, slowness in moments]
    script = "".join((_FOLDER / f"{name}.js").read_text(encoding="utf-8") for name in _SCRIPTS)
    return _TEMPLATES.get_template("report.html").render(
        plan=run.plan,
        answer=answer,
        data=data,
        noise=noise,
        logs=[log_of(run, failure.example) for failure in answer.failures[:_MOST_LOGS]],
        palette=palette_of(run.plan.config),
        plots=[(caption, base64.b64encode(image).decode()) for caption, image in plots],
        script=script,
        # The page may run this script, and no other that users' text might bring.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        count=figures.count,
        margin=MARGIN,
    )
