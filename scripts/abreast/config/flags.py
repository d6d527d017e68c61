"""What a command line says about the config."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from abreast.config.addresses import absolute
from abreast.config.flag_sets import SetFlags, sets_from_flags
from abreast.config.settings import Config, cache_of, make_config
from abreast.config.sources import BUNDLED_DEFAULT, COMMAND_LINE, Source, merged, read_sources
from abreast.system.errors import UsageError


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

    @cached_property
    def _sources(self) -> list[Source]:
        files, settings = read_sources(self.files), dict(self.settings)
        if self.variables:
            settings["variables"] = merged(files)["variables"] | dict(
                map(_variable, self.variables)
            )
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
    def history(self) -> dict[str, Any]:
        """The history's settings. They stay out of a stored run: a command may hold a token."""
        return dict(merged(self._sources)["history"])

    @property
    def only_name_a_run(self) -> bool:
        shaping = self.settings.keys() - {"run", "results"}
        return not (
            shaping or self.files or self.shard or self.variables or self.sets != SetFlags()
        )

    @property
    def naming_words(self) -> list[str]:
        """The flags that say which config, sets and suites are meant."""
        given = {
            "--configfile": self.files,
            "--baseline": [self.sets.baseline],
            "--target": self.sets.targets,
            "--deps-list": [self.sets.deps_list],
            "--locks": [self.locks],
            "--env": self.variables,
            "--suite": self.settings.get("suites", ()),
            "--tag": self.settings.get("tags", ()),
            "--disable": self.settings.get("disable", ()),
        }
        return [f"{flag}={value}" for flag, values in given.items() for value in values if value]

    def config(self) -> Config:
        locks = absolute(self.locks) if self.locks else None
        if locks and locks.is_file():
            raise UsageError(f'--locks: "{self.locks}" is a file, and locks lie in a folder')
        sets = Source.of(sets_from_flags(self.sets, self._sources), COMMAND_LINE)
        config = make_config([*self._sources, sets])
        return replace(config, refresh=self.refresh, locks=locks, fetch_result=self.fetch_result)


def _variable(text: str) -> tuple[str, str | None]:
    name, has_value, value = text.partition("=")
    if not has_value and name not in os.environ:
        raise UsageError(f'--env: the shell has no variable "{name}". Export it, or give a value.')
    return name, value if has_value else None
