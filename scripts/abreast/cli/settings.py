"""The settings that a command line's flags stand for."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from abreast.cli.sets import sets_from_flags
from abreast.config.addresses import absolute
from abreast.config.settings import Config, cache_of, make_config
from abreast.config.sources import COMMAND_LINE, Source, merged, read_sources
from abreast.system.errors import UsageError

# Flags that set the config key that is their `dest`.
_SETTINGS = (
    *("suites", "enable", "disable", "tags", "filter", "preset", "devices", "threads"),
    *("threshold", "budget", "results", "run"),
)


def _sources(options: argparse.Namespace) -> list[Source]:
    """The config's files, and then the flags that are not about sets."""
    given = {key: value for key in _SETTINGS if (value := vars(options).get(key)) is not None}
    return [*read_sources(options.configfile or ()), Source.of(given, COMMAND_LINE)]


def results_folder(options: argparse.Namespace) -> Path:
    return absolute(merged(_sources(options))["results"])


def cache_folder(options: argparse.Namespace) -> Path:
    return cache_of(merged(_sources(options)))


def history_settings(options: argparse.Namespace) -> dict[str, Any]:
    """They stay out of a run's config, which is stored and pushed: a command may hold a token."""
    settings: dict[str, Any] = merged(_sources(options))["history"]
    if floor := vars(options).get("floor"):
        settings |= Source.of({"threshold": floor}, COMMAND_LINE).settings
    return settings


def asks_only_to_resume(options: argparse.Namespace) -> bool:
    shaping = {*_SETTINGS, "configfile", "baseline", "target", "deps_list", "shard"}
    return all(getattr(options, key) is None for key in shaping - {"run", "results"})


def naming_words(options: argparse.Namespace) -> list[str]:
    """The flags that say which config, sets and suites are meant."""
    given = {
        "--configfile": options.configfile,
        "--baseline": options.baseline and [options.baseline],
        "--target": options.target,
        "--deps-list": options.deps_list and [options.deps_list],
        "--locks": options.locks and [options.locks],
        "--suite": options.suites,
        "--tag": options.tags,
        "--disable": options.disable,
    }
    return [f"{flag}={value}" for flag, values in given.items() for value in values or ()]


def config_of(options: argparse.Namespace) -> Config:
    if options.locks and absolute(options.locks).is_file():
        raise UsageError(f'--locks: "{options.locks}" is a file, and locks lie in a folder')
    sources = _sources(options)
    if sets := sets_from_flags(options, sources):
        sources.append(Source.of(sets, COMMAND_LINE))
    return replace(
        make_config(sources),
        refresh=options.refresh,
        locks=options.locks and absolute(options.locks),
        fetch_result=options.fetch_result,
    )
