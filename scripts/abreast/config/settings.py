"""Makes a run's config from its files, flags and defaults, and checks that they fit together."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from abreast.config.accepting import checked_patterns
from abreast.config.addresses import absolute
from abreast.config.sets import Set, make_set, repositories_of
from abreast.config.sources import COMMAND_LINE, Source, merged
from abreast.model.enums import Format
from abreast.system.credentials import refuse_credentials, refuse_secret_values, refuse_secrets_in
from abreast.system.errors import UsageError, located, suggest

DEFAULT_FLOOR = 0.05  # the least step that the history shows


@dataclass(frozen=True)
class Config:
    sets: tuple[Set, ...]
    baseline: str
    suites: tuple[str, ...]  # without these, commands or imports: all built-in ones
    enable: tuple[str, ...]
    disable: tuple[str, ...]
    tags: tuple[str, ...]
    filter: str | None
    preset: str
    devices: tuple[str, ...]
    threads: tuple[int, ...]
    threshold: float
    budget: float | None
    timeout: float
    results: Path
    cache: Path
    run: str | None
    machine: str | None
    data: dict[str, Path]
    history_threshold: float | None = None
    # Only flags set the next five.
    refresh: bool = False
    locks: Path | None = None
    fetch_result: bool = False
    expect_faster: tuple[str, ...] = ()  # regexes of the cases that must be faster
    varied: str | None = None  # the parameter or variable in which `--vary` makes the sets differ
    lanes: int | None = None  # None is `auto`
    accept: tuple[str, ...] = ()  # regexes of the cases that meet no gate
    commands: tuple[str | tuple[str, ...], ...] = ()  # each for a shell, or as words
    imports: tuple[str, ...] = ()
    pytest_args: tuple[str, ...] = ()
    threshold_is_given: bool = False  # if not, a suite may have one that suits it better
    share: tuple[Path, ...] = ()  # the paths that all sides use themselves, and may write to
    auto_threads: tuple[Format, ...] = ()  # those whose cases get the cores that they use
    grow: float = 0  # the seconds for which larger inputs are searched
    steps: bool = False  # whether commands are timed by their steps
    tolerance: float | None = None  # the relative error within which outputs must agree

    @property
    def steady_baseline(self) -> bool:
        """Tell whether the baseline is fixed. One that floats hides what slows down both sides."""
        return any(s.pinned or s.interpreter for s in self.sets if s.name == self.baseline)

    @property
    def targets(self) -> list[str]:
        return [each.name for each in self.sets if each.name != self.baseline]


def make_config(sources: Sequence[Source]) -> Config:
    settings = merged(sources)
    origins = {key: source.name for source in sources for key in source.settings}

    def at(key: str) -> str:
        return f"{origins[key]}: {key}"

    for name, address in settings["repositories"].items():
        with located(f"{at('repositories')}.{name}"):
            refuse_credentials(address)
    if "packages" in origins:
        with located(at("packages")):
            repositories_of(settings["packages"], settings)
    if "variables" in origins:
        with located(at("variables")):
            refuse_secret_values(settings["variables"])
    sets = tuple(
        make_set(entry, settings, f"{at('sets')}[{index}]")
        for index, entry in enumerate(settings.get("sets", []))
    )
    if settings["extras"] and sets and not any(each.repositories for each in sets):
        raise UsageError(f"{at('extras')}: no set has a project or its file to take them from")
    names = [each.name for each in sets]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UsageError(f'{at("sets")}: two sets are named "{repeated[0]}"')
    baseline = settings.get("baseline", names[0] if names else "")
    if names and baseline not in names:
        raise UsageError(f'{at("baseline")}: no set is "{baseline}". {suggest(baseline, names)}')
    try:
        re.compile(settings.get("filter", ""))
    except re.error as error:
        raise UsageError(f'{at("filter")}: "{settings["filter"]}" is no regex: {error}') from None
    for name, folder in settings["data"].items():
        if not absolute(folder).is_dir():
            raise UsageError(f'{at("data")}.{name}: "{folder}" is not a folder')
    for path in (each for each in settings["share"] if not os.path.exists(absolute(each))):  # noqa: PTH110
        raise UsageError(f'{at("share")}: there is no file or folder "{path}". Make it first.')
    with located(at("accept") if "accept" in origins else "accept"):
        accept = checked_patterns(settings["accept"])
    commands = [c if isinstance(c, str) else tuple(c) for c in settings.get("commands", ())]
    for command in commands:
        with located(at("commands")):
            refuse_secrets_in(command if isinstance(command, str) else " ".join(command))
    if settings["steps"] and not commands and origins["steps"] == COMMAND_LINE:
        raise UsageError("--steps needs a script to time. End with `-- python train.py`.")
    try:
        pytest_args = shlex.split(settings.get("pytest_args", ""))
    except ValueError as error:
        raise UsageError(f"{at('pytest_args')}: a shell could not split it: {error}") from None
    if pytest_args:
        with located(at("pytest_args")):
            refuse_secrets_in(settings["pytest_args"])
    auto_threads: tuple[Format, ...] = (
        () if "threads" in origins else (Format.COMMANDS, Format.TESTS)
    )
    if "auto" in settings["threads"]:
        if set(settings["threads"]) != {"auto"}:
            raise UsageError(f"{at('threads')}: give either auto or counts, and not both")
        auto_threads = tuple(Format)
    return Config(
        sets=sets,
        baseline=baseline,
        suites=tuple(settings.get("suites", ())),
        enable=tuple(settings["enable"]),
        disable=tuple(settings["disable"]),
        tags=tuple(settings["tags"]),
        filter=settings.get("filter"),
        preset=settings["preset"],
        devices=tuple(dict.fromkeys(settings["devices"])),
        threads=tuple(dict.fromkeys(1 if n == "auto" else int(n) for n in settings["threads"])),
        auto_threads=auto_threads,
        threshold=settings["threshold"],
        budget=settings.get("budget"),
        timeout=settings["timeout"],
        results=absolute(settings["results"]),
        cache=cache_of(settings),
        run=settings.get("run"),
        machine=settings.get("machine"),
        history_threshold=settings["history"].get("threshold"),
        data={name: absolute(folder) for name, folder in settings["data"].items()},
        lanes=None if settings["lanes"] == "auto" else int(settings["lanes"]),
        accept=accept,
        commands=tuple(commands),
        imports=tuple(settings.get("imports", ())),
        pytest_args=tuple(pytest_args),
        threshold_is_given="threshold" in origins,
        share=tuple(map(absolute, settings["share"])),
        grow=settings["grow"],
        steps=settings["steps"],
        tolerance=settings.get("tolerance"),
    )


def cache_of(settings: Mapping[str, Any]) -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "abreast")
    if (folder := Path(os.path.expanduser(settings.get("cache", default)))).parts[:1] == ("~",):  # noqa: PTH111
        raise UsageError("this user has no home for the cache. Set XDG_CACHE_HOME, or `cache`.")
    return absolute(folder)
