"""Narrows suites to the cases that enable, disable, tags, filter and a shard leave."""

import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from abreast.config.settings import Config
from abreast.model.rows import ComparisonRow
from abreast.model.suites import Case, Suite
from abreast.suites.loading import unlisted_benchmark
from abreast.suites.varying import with_variants
from abreast.system.errors import UsageError, suggest

_TERM = re.compile(r"([^(),;]+)(?:\(([^()]+)\))?(?:[,;]+|$)")
_ALL = ""  # among a suite's benchmarks: those too that are not known yet


class NothingToTime(Exception):
    """No case is due, and that is no error: a shard has got none, or only docs have changed."""


def select(config: Config, suites: Sequence[Suite], *, final: bool = True) -> list[Suite]:
    """Return every suite, with only its selected cases.

    Unless this is `final`, the dynamic suites may yet turn out to have any benchmark.
    """
    suites = with_variants(config, suites)
    unknown = {suite.name for suite in suites if suite.dynamic and not final}
    enabled = _named("enable", config.enable, suites, unknown)
    disabled = _named("disable", config.disable, suites, unknown)
    # A suite that is sure to get no case is not worth asking the sets for its cases.
    unwanted = {
        suite.name
        for suite in suites
        if (suite.built_in or suite.by_change) and suite.name in unknown
        if (suite.base_name, _ALL) in disabled
        or (config.enable and suite.base_name not in dict(enabled))
        or (config.tags and not {*map(str.lower, config.tags)} & _tags_of(suite))
    }
    suites = [replace(s, dynamic=False, unasked=False) if s.name in unwanted else s for s in suites]
    unknown -= unwanted
    tags = {tag.lower() for tag in config.tags} if unknown else _tags(config.tags, suites)

    def wanted(suite: Suite, case: Case) -> bool:
        key = (suite.base_name, case.benchmark)
        own_tags = {tag.lower() for tag in suite.benchmarks[case.benchmark].tags}
        return (
            (not config.enable or key in enabled)
            and key not in disabled
            and (not tags or bool(tags & own_tags))
            and re.search(config.filter or "", case.name) is not None
        )

    chosen = [replace(s, cases=tuple(c for c in s.cases if wanted(s, c))) for s in suites]
    if not unknown and not any(suite.cases for suite in chosen):
        given = {
            "enable": ";".join(config.enable),
            "disable": ";".join(config.disable),
            "tags": ",".join(config.tags),
            "filter": config.filter,
            "preset": config.preset,
        }
        said = ", ".join(f'{key} "{value}"' for key, value in given.items() if value)
        raise UsageError(f"no case matches {said}. `abreast list --preset full` shows all cases.")
    return chosen


def shard_of(suites: Sequence[Suite], index: int, count: int) -> list[Suite]:
    dealt = dealt_to(suites, index, count)
    if any(suite.cases for suite in dealt):
        return dealt
    raise NothingToTime(f"There are too few cases to give shard {index}/{count} one.")


def dealt_to(suites: Sequence[Suite], index: int, count: int) -> list[Suite]:
    """Keep every `count`th case, starting at the `index`th. The first case has index 1."""
    turn = itertools.cycle(range(1, count + 1))
    return [replace(s, cases=tuple(c for c in s.cases if next(turn) == index)) for s in suites]


def _fold(name: str) -> str:
    return "".join(name.split()).lower()


def _named(
    key: str, texts: Sequence[str], suites: Sequence[Suite], unknown: Collection[str]
) -> set[tuple[str, str]]:
    """Return the (suite, benchmark) pairs that texts like "training(mm,optim);nn" name."""
    by_name = {_fold(name): suite for suite in suites for name in (*suite.aliases, suite.name)}
    named: set[tuple[str, str]] = set()
    for text in texts:
        rest = _fold(text).lstrip(",;")
        while rest:
            term = _TERM.match(rest)
            if not term:
                raise UsageError(f'{key}: cannot read "{text}". Write it like "a(x,y);b".')
            rest = rest[term.end() :]
            if term[1] not in by_name:
                owner = next((s for s in suites if term[1] in map(_fold, s.benchmarks)), None)
                hint = f'Did you mean "{owner.name}({term[1]})"?' if owner else None
                raise UsageError(
                    f'{key}: "{term[1]}" is not a suite of this run. '
                    f"{hint or suggest(term[1], by_name)}"
                )
            suite = by_name[term[1]]
            named |= set() if term[2] else {(suite.name, n) for n in (_ALL, *suite.benchmarks)}
            for word in re.findall("[^,;]+", term[2] or ""):
                # A module or a class stands for all of its benchmarks.
                names = (n for n in suite.benchmarks if f"{_fold(n)}.".startswith(f"{word}."))
                matches = {(suite.name, name) for name in names}
                if not matches and suite.benchmarks and suite.name not in unknown:
                    raise UsageError(
                        f'{key}: {suite.name} has no benchmark "{word}". '
                        f"{suggest(word, suite.benchmarks)}"
                    )
                named |= matches or {(suite.name, word)}
    return named


def _tags_of(suite: Suite) -> set[str]:
    tags = () if suite.by_change else unlisted_benchmark(suite.source).tags
    return {tag.lower() for tag in tags}


def _tags(tags: Sequence[str], suites: Sequence[Suite]) -> set[str]:
    known = sorted({t.lower() for s in suites for b in s.benchmarks.values() for t in b.tags})
    for tag in tags:
        if tag.lower() not in known:
            hint = suggest(tag, known) if known else "These suites have no tags."
            raise UsageError(f'tags: no benchmark has the tag "{tag}". {hint}')
    return {tag.lower() for tag in tags}


def matching(rows: Sequence[ComparisonRow], pattern: str) -> list[ComparisonRow]:
    """Return the rows of a finished run that `--filter` chooses."""
    try:
        found = [row for row in rows if re.search(pattern, row.case)]
    except re.error as error:
        raise UsageError(f'--filter: "{pattern}" is no regex: {error}') from None
    if not found:
        raise UsageError(f'--filter: "{pattern}" matches no case that the run compared')
    return found
