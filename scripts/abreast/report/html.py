"""report.html: one file that needs no network."""

import base64
from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from abreast.plan.run import Plan
from abreast.report import figures
from abreast.report.answer import Answer

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(plan: Plan, answer: Answer, plots: Mapping[str, bytes]) -> str:
    """`plots` maps a caption to a PNG image."""
    return _TEMPLATES.get_template("report.html").render(
        plan=plan,
        answer=answer,
        plots={caption: base64.b64encode(image).decode() for caption, image in plots.items()},
        count=figures.count,
    )
