"""Sets as the command line names them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from abreast.config.accepting import accepted_since
from abreast.config.against import OWN_SUITES, against, project_here
from abreast.config.packages import parse_package, split_packages
from abreast.config.sets import find_interpreter, repositories_of
from abreast.config.sources import BUNDLED_DEFAULT, WHAT_TO_TIME, Source, merged
from abreast.system.credentials import refuse_credentials
from abreast.system.errors import UsageError, located


@dataclass(frozen=True)
class SetFlags:
    baseline: str | None = None
    targets: Sequence[str] = ()
    deps_list: str | None = None
    against: str | None = None


def sets_from_flags(flags: SetFlags, sources: Sequence[Source]) -> dict[str, Any]:
    """Return the `sets` and related settings that the flags put in place of the config's."""
    settings = merged(sources)
    known: dict[str, dict[str, Any]] = {entry["name"]: entry for entry in settings.get("sets", ())}

    def entry_of(text: str, name: str, flag: str) -> dict[str, Any]:
        if text in known:
            return known[text]
        if text.strip() and find_interpreter(text):
            return {"name": name, "prefix": text}
        packages = split_packages(text)
        with located(flag):
            refuse_credentials(text)  # before a comma in one can split it
            repositories_of(packages or [text], settings)
        return {"name": name, "packages": packages}

    if flags.against is not None:
        if flags != SetFlags(against=flags.against):
            raise UsageError("--against names both sets. Add to them with --with.")
        entries, shared = against(flags.against, settings["packages"])
        own = (
            {} if settings.keys() & WHAT_TO_TIME else {"suites": [f"{OWN_SUITES}{project_here()}"]}
        )
        base = parse_package(entries[0]["packages"][0]).revision
        accept = [*settings["accept"], *accepted_since(str(base))]
        return own | {"sets": entries, "baseline": "baseline", "packages": shared, "accept": accept}
    if flags.deps_list is not None:
        if flags.baseline is not None or flags.targets:
            raise UsageError("give --deps-list, or --baseline and --target, but not both")
        texts = [text.strip() for text in flags.deps_list.split(";") if text.strip()]
        if not texts:
            raise UsageError("--deps-list names no set")
        entries = [entry_of(text, text, "--deps-list") for text in texts]
    elif flags.targets:
        # The bundled config's baseline is an example, and no default for the user's own target.
        baseline = flags.baseline
        examples = (BUNDLED_DEFAULT, BUNDLED_DEFAULT.with_name("daily.yaml"))
        example = Path(sources[0].name) in examples and flags.targets[0] not in known
        if baseline is None and not example:
            baseline = settings.get("baseline", next(iter(known), None))
        if baseline is None:
            raise UsageError("--target needs a --baseline to be compared with")
        alone = len(flags.targets) == 1
        entries = [entry_of(baseline, "baseline", "--baseline")]
        entries += [entry_of(t, "target" if alone else t, "--target") for t in flags.targets]
    elif flags.baseline in known:
        return {"baseline": flags.baseline}
    elif flags.baseline is not None:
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
