"""Sets as the command line names them."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from abreast.errors import UsageError
from abreast.plan.config import BUNDLED_DEFAULT, Layer, find_interpreter, merged
from abreast.plan.packages import parse_package, split_packages


def sets_from_flags(options: argparse.Namespace, layers: Sequence[Layer]) -> dict[str, Any]:
    """The `sets` and `baseline` that the flags put in place of the config's."""
    settings = merged(layers)
    known = {entry["name"]: entry for entry in settings.get("sets", ())}
    if options.deps_list is not None:
        if options.baseline is not None or options.target:
            raise UsageError("give --deps-list, or --baseline and --target, but not both")
        texts = [text.strip() for text in options.deps_list.split(";") if text.strip()]
        if not texts:
            raise UsageError("--deps-list names no set")
        entries = [_set(text, text, "--deps-list", known) for text in texts]
    elif options.target:
        # The bundled config's baseline is an example, and no default for the user's own target.
        baseline = options.baseline
        example = Path(layers[0].source) == BUNDLED_DEFAULT and options.target[0] not in known
        if baseline is None and not example:
            baseline = settings.get("baseline", next(iter(known), None))
        if baseline is None:
            raise UsageError("--target needs a --baseline to be compared with")
        alone = len(options.target) == 1
        entries = [_set(baseline, "baseline", "--baseline", known)]
        entries += [_set(t, "target" if alone else t, "--target", known) for t in options.target]
    elif options.baseline in known:
        return {"baseline": options.baseline}
    elif options.baseline is not None:
        raise UsageError("--baseline needs a --target, unless it names a set of the config")
    else:
        return {}
    names = [entry["name"] for entry in entries]
    # One set on both sides is a fair question: it shows what noise alone looks like.
    numbered = [
        entry | {"name": f"{name} ({times + 1})"} if (times := names[:i].count(name)) else entry
        for i, (name, entry) in enumerate(zip(names, entries, strict=True))
    ]
    return {"sets": numbered, "baseline": names[0]}


def _set(text: str, name: str, flag: str, known: dict[str, dict[str, Any]]) -> dict[str, Any]:
    if text in known:
        return known[text]
    if text.strip() and find_interpreter(text):
        return {"name": name, "prefix": text}
    if text.startswith(("/", ".", "~")) and "#" not in text:
        raise UsageError(f'{flag}: "{text}" is no interpreter and holds no bin/python')
    packages = split_packages(text)
    try:
        for package in packages or [text]:
            parse_package(package)
    except UsageError as error:
        raise UsageError(f"{flag}: {error}") from None
    return {"name": name, "packages": packages}
