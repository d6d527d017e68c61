"""Takes the parameter that `--vary` names out of the cases, since each set has its own value."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from abreast.config.settings import Config
from abreast.model.enums import Format
from abreast.model.suites import Case, Plot, Suite, spell
from abreast.suites.functions import functions_in
from abreast.suites.loading import files_of

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def with_variants(config: Config, suites: Sequence[Suite]) -> list[Suite]:
    """Return the suites with only the cases that take the parameter, or as they are if none does.

    Commands stay in any case, since they can read the variable.
    """
    if not (name := config.varied):
        return list(suites)
    texts = [each.variables[name] for each in config.sets]
    varied = [{case.name: case for case in _cases(suite, name, texts)} for suite in suites]
    if not any(varied):
        return list(suites)
    return [
        suite if suite.traits.launched else _holding(suite, name, tuple(cases.values()))
        for suite, cases in zip(suites, varied, strict=True)
    ]


def _cases(suite: Suite, name: str, texts: Sequence[str]) -> Iterator[Case]:
    known = {spell(c.params[name]): c.params[name] for c in suite.cases if name in c.params}
    values = {text: known[text] if text in known else _value(text) for text in texts}
    files = files_of(suite.source) if suite.format is Format.NATIVE else ()
    taking = {b for file in files for b, own in functions_in(file).optional.items() if name in own}
    for case in suite.cases:
        # The arguments that a case's name leaves out are made for its parameters as they are.
        if not case.unnamed and (case.varied or name in case.params or case.benchmark in taking):
            params = {key: value for key, value in case.params.items() if key != name}
            yield replace(case, params=params, varied=case.varied or {name: values})


def _value(text: str) -> Any:
    """Read a value that the suite does not list. As text, `False` would be true."""
    with suppress(ValueError):
        number = json.loads(text, parse_constant=str)
        if isinstance(number, int | float):
            return number
    return _WORDS.get(text.lower(), text)


def _holding(suite: Suite, name: str, cases: tuple[Case, ...]) -> Suite:
    benchmarks = {
        key: replace(each, plot=Plot(memory=each.plot.memory)) if each.plot.x == name else each
        for key, each in suite.benchmarks.items()
    }
    return replace(suite, benchmarks=benchmarks, cases=cases)
