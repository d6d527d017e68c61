"""Fills in a page's template: one file that needs no network."""

import base64
import hashlib
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from abreast.config.packages import in_words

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


def _breakable(name: str) -> Markup:
    """Let a long name break after its punctuation, and so not within a word. So does dom.js."""
    return Markup("<wbr>").join(re.split(r"(?<=[,\[/=])|(?<=[._:])(?=[A-Za-z])", name))


@cache
def _templates(folder: Path) -> Environment:
    templates = Environment(
        loader=FileSystemLoader([folder, _SHARED]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"breakable": _breakable, "in_words": in_words}
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates
