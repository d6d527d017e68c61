"""Fills in a page's template: one file that needs no network."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

_SHARED = Path(__file__).parent / "templates"
_SHARED_SCRIPTS = ("dom", "chart", "filters")


def render_page(template: Path, scripts: Sequence[str], **context: object) -> str:
    """`scripts` lie beside the template."""
    files = [_SHARED / name for name in _SHARED_SCRIPTS] + [template.parent / s for s in scripts]
    script = "".join(file.with_suffix(".js").read_text(encoding="utf-8") for file in files)
    return (
        _templates(template.parent)
        .get_template(template.name)
        .render(
            script=script,
            # The page may run this script, and no other that users' text might bring.
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            **context,
        )
    )


@cache
def _templates(folder: Path) -> Environment:
    templates = Environment(
        loader=FileSystemLoader([folder, _SHARED]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates
