"""What a command line says about the config."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from abreast.config.accepting import checked_patterns
from abreast.config.addresses import absolute
from abreast.config.flag_sets import SetFlags, sets_from_flags
from abreast.config.own_environment import with_environments
from abreast.config.packages import split_packages
from abreast.config.settings import Config, cache_of, make_config
from abreast.config.sources import (
    BUNDLED_DEFAULT,
    COMMAND_LINE,
    WHAT_TO_TIME,
    Source,
    merged,
    read_sources,
)
from abreast.config.variants import Variants
from abreast.system.credentials import refuse_credentials
from abreast.system.errors import UsageError, located


@dataclass(frozen=True)
class Inquiry:
    """Which causes are to be looked for in a finished run."""

    why: bool = False
    bisect: bool = False
    filter: str | None = None  # None for the slower cases
    budget: float | None = None

    @property
    def words(self) -> list[str]:
        """The flags of `run` that ask for it."""
        return ["--why"] * self.why + ["--bisect"] * self.bisect


@dataclass(frozen=True)
class Flags:
    files: Sequence[Path] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)  # by the config's keys, as typed
    sets: SetFlags = field(default_factory=SetFlags)
    shard: tuple[int, int] | None = None
    refresh: bool = False
    locks: str | None = None
    fetch_result: bool = False
    variables: Sequence[str] = ()  # each NAME or NAME=VALUE
    build_variables: Sequence[str] = ()
    packages: Sequence[str] = ()
    accepted: Sequence[str] = ()
    expect_faster: Sequence[str] = ()
    vary: Sequence[str] = ()

    @cached_property
    def _sources(self) -> list[Source]:
        files, settings = read_sources(self.files), dict(self.settings)
        if settings.keys() & WHAT_TO_TIME:
            files = [each.without(WHAT_TO_TIME) for each in files]
        # These add to the config's, where other flags replace them.
        if self.variables:
            given = dict(_variable("--env", text) for text in self.variables)
            settings["variables"] = merged(files)["variables"] | given
        if self.build_variables:
            pairs = (_variable("--build-env", text) for text in self.build_variables)
            given = {name: os.environ[name] if value is None else value for name, value in pairs}
            settings["build_variables"] = merged(files)["build_variables"] | given
        if self.packages:
            with located("--with"):
                refuse_credentials(",".join(self.packages))  # before a comma in one can split it
            more = (each for text in self.packages for each in split_packages(text))
            settings["packages"] = [*merged(files)["packages"], *more]
        if self.accepted:
            with located("--accept"):
                settings["accept"] = [*merged(files)["accept"], *checked_patterns(self.accepted)]
        return [*files, Source.of(settings, COMMAND_LINE)]

    @property
    def name_sets(self) -> bool:
        """Whether the sets are the user's own, and not those of the bundled example."""
        return self.sets != SetFlags() or Path(self._sources[0].name) != BUNDLED_DEFAULT

    @property
    def results(self) -> Path:
        return absolute(merged(self._sources)["results"])

    @property
    def cache(self) -> Path:
        return cache_of(merged(self._sources))

    @property
    def own_settings(self) -> dict[str, Any]:
        """Those of the command line alone, for a command that takes the rest from a stored run."""
        return self._sources[-1].settings

    @property
    def accept(self) -> tuple[str, ...]:
        with located("accept"):
            return checked_patterns(merged(self._sources)["accept"])

    @property
    def repositories(self) -> dict[str, str]:
        return dict(merged(self._sources)["repositories"])

    @property
    def history(self) -> dict[str, Any]:
        """The history's settings. They stay out of a stored run: a command may hold a token."""
        return dict(merged(self._sources)["history"])

    @property
    def only_name_a_run(self) -> bool:
        shaping = self.settings.keys() - {"run", "results"}
        adding = self.variables or self.build_variables or self.packages
        adding = adding or self.expect_faster or self.vary
        return not (shaping or self.files or self.shard or adding or self.sets != SetFlags())

    @property
    def naming_words(self) -> list[str]:
        """The flags that say which config, sets and suites are meant."""
        given = {
            "--configfile": self.files,
            "--baseline": [self.sets.baseline],
            "--target": self.sets.targets,
            "--deps-list": [self.sets.deps_list],
            "--locks": [self.locks],
            "--against": [self.sets.against],
            "--vary": self.vary,
            "--python": [self.settings.get("python")],
            "--with": self.packages,
            "--extra": self.settings.get("extras", ()),
            "--env": self.variables,
            "--build-env": self.build_variables,
            "--share": self.settings.get("share", ()),
            "--suite": self.settings.get("suites", ()),
            "--command": [
                each if isinstance(each, str) else shlex.join(each)
                for each in self.settings.get("commands", ())
            ],
            "--import": self.settings.get("imports", ()),
            "--pytest-args": [self.settings.get("pytest_args")],
            "--tag": self.settings.get("tags", ()),
            "--disable": self.settings.get("disable", ()),
        }
        words = [f"{flag}={value}" for flag, values in given.items() for value in values if value]
        return words + ["--steps"] * bool(self.settings.get("steps"))

    def config(self) -> Config:
        locks = absolute(self.locks) if self.locks else None
        if locks and locks.is_file():
            raise UsageError(f'--locks: "{self.locks}" is a file, and locks lie in a folder')
        if self.vary[1:]:
            raise UsageError("--vary: give it once. --env gives all sets a further variable.")
        variants = Variants.parse(self.vary[0]) if self.vary else None
        if variants:
            sets = variants.sets(self.sets, self._sources, named=self.name_sets)
        else:
            sets = sets_from_flags(self.sets, self._sources)
        config = make_config([*self._sources, Source.of(sets, COMMAND_LINE)])
        if variants:
            config = replace(config, varied=variants.name)
        elif self.sets.against is not None:
            config = with_environments(config, merged(self._sources))
        elif "python" in self.settings:
            raise UsageError(
                "--python gives the packages of both sets of --against. To compare environments "
                "as they are, name them with --baseline and --target."
            )
        self._refuse_what_is_ignored(config)
        with located("--expect-faster"):
            config = replace(config, expect_faster=checked_patterns(self.expect_faster))
        return replace(config, refresh=self.refresh, locks=locks, fetch_result=self.fetch_result)

    def _refuse_what_is_ignored(self, config: Config) -> None:
        for existing in (each for each in config.sets if each.interpreter and self.packages):
            raise UsageError(
                f"--with: {existing.name} is an existing environment, which Abreast never changes, "
                f"so it would be timed without {', '.join(self.packages)}. Install that there "
                "yourself, and name it among the packages of any set that is built."
            )
        if self.build_variables and not any(each.repositories for each in config.sets):
            raise UsageError(
                "--build-env: no set holds a repository, so nothing would be built with it. "
                "To give the benchmarks a variable, use --env."
            )


def _variable(flag: str, text: str) -> tuple[str, str | None]:
    name, has_value, value = text.partition("=")
    if not has_value and name not in os.environ:
        raise UsageError(f'{flag}: the shell has no variable "{name}". Export it, or give a value.')
    return name, value if has_value else None
