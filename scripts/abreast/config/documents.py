"""Checks what people write against a schema in config/schemas."""

import math
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from abreast.config.reading import NUMBER, locate
from abreast.system.bundle import ROOT
from abreast.system.errors import UsageError, suggest

if TYPE_CHECKING:
    from jsonschema import ValidationError

BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}  # where a key takes nothing else
_UNITS: dict[str, dict[str, float]] = {
    "duration": {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600},
    "days": {"": 1, "d": 1, "day": 1, "days": 1, "w": 7},
    "fraction": {"": 1, "%": 0.01},
}


@cache
def schema(name: str) -> dict[str, Any]:
    loaded: dict[str, Any] = yaml.safe_load(
        (ROOT / "config" / "schemas" / f"{name}.schema.yaml").read_bytes()
    )
    return loaded


def checked(document: Any, schema_name: str, source: str | Path) -> dict[str, Any]:
    """Return the document in plain values, or raise an error that names key, value and line."""
    import jsonschema  # slow to import, and no job checks a document

    rules = schema(schema_name)
    tidy: dict[str, Any] = _tidy(document, rules)
    errors = jsonschema.Draft202012Validator(rules).iter_errors(tidy)
    # A misspelt key is often also a missing one, and the spelling is the better thing to say.
    error = min(errors, key=lambda e: e.validator != "additionalProperties", default=None)
    if error:
        path = error.absolute_path
        line, typed = (
            locate(source, path, _unknown(error)) if isinstance(source, Path) else (0, None)
        )
        said = f"{source}: {_location(path)}{_explain(error, typed)}"
        raise UsageError(f"{said} (line {line})" if line else said)
    return tidy


def _tidy(value: Any, rules: Any) -> Any:
    """Rewrite shorthand: `x` as `[x]`, `CPU` as `cpu`, `3m` as 180 and `5%` as 0.05."""
    if not isinstance(rules, dict):
        return value
    if rules.get("type") == "array" and value is not None:
        items = value if isinstance(value, list) else [value]
        return [_tidy(item, rules.get("items")) for item in items]
    if isinstance(value, dict):
        known, other = rules.get("properties", {}), rules.get("additionalProperties")
        return {key: _tidy(item, known.get(key, other)) for key, item in value.items()}
    if isinstance(value, float) and not math.isfinite(value) and "format" in rules:
        return str(value)
    if not isinstance(value, str):
        return value
    word = value.strip().lower()
    if word in rules.get("enum", ()) or word == rules.get("default") == "auto":
        return word
    if rules.get("type") == "boolean" and word in BOOLEANS:
        return BOOLEANS[word]
    if _is_count(rules) and word.isdecimal():
        return int(word)
    units = _UNITS.get(rules.get("format", ""), {})
    if (match := re.fullmatch(rf"({NUMBER}(?:[eE]-\d\d?)?)\s*(\D*)", word)) and match[3] in units:
        return round(float(match[1]) * units[match[3]], 12)
    return value


def _is_count(rules: dict[str, Any]) -> bool:
    return "integer" in rules.get("type", "") and "minimum" in rules


def _location(path: Iterable[str | int]) -> str:
    text = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return f"{text.lstrip('.')}: " if text else ""


def _unknown(error: Any) -> str | None:
    if error.validator != "additionalProperties":
        return None
    return next(str(key) for key in error.instance if key not in error.schema["properties"])


def _explain(error: "ValidationError", typed: str | None) -> str:
    rules: Any = error.schema
    value: Any = error.instance
    if (key := _unknown(error)) is not None:
        return f'unknown key "{key}". {suggest(key, rules["properties"])}'
    if error.validator == "required":
        return f'"{next(key for key in rules["required"] if key not in value)}" is missing'
    if value is None:
        return "the value is missing"
    if error.validator == "maxItems":
        return f"the number of entries is {len(value):,}, and the limit is {rules['maxItems']}"
    shown = f'"{value}"' if isinstance(value, str) else typed or str(value)
    if error.validator == "enum":
        return f"{shown} is unknown. {suggest(str(value), rules['enum'])}"
    wants_text = error.validator == "type" and "string" in rules["type"] and not _is_count(rules)
    hint = ". Put it in quotes." if wants_text and isinstance(value, int | float) else ""
    return f"{shown[:200]} is not {rules.get('description', 'allowed here')}{hint}"
