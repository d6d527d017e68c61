"""The command line's grammar, and the settings that its flags stand for."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from abreast import __version__
from abreast.cli.sets import sets_from_flags
from abreast.errors import UsageError, suggest
from abreast.plan.config import COMMAND_LINE, Config, Layer, make_config, read_layers

# Flags that set the config key that is their `dest`.
_SETTINGS = (
    *("suites", "enable", "disable", "tags", "filter", "preset", "devices", "threads"),
    *("threshold", "budget", "results", "run"),
)
_COMMANDS = {
    "run": "compare sets, and print the answer",
    "list": "show the cases that a run would measure",
    "setup": "only build the sets' environments",
}
_DESCRIPTION = (
    "Did a change of dependencies make my array code slower, where, and how sure is that?"
)
_EPILOG = (
    "A SET is a name in the config, a package list such as python@3.13,torch@2.10.0, or the path "
    "of an environment or its interpreter. Other flags, such as --cores and --profile, go to "
    "Snakemake. Exit status: 0 done, 1 --fail-on was met, 2 bad usage or config, 3 something "
    "failed or nothing was measured."
)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def parse(words: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
    """Abreast's own flags, and the words that are left for Snakemake."""
    parser = _Parser(prog="abreast", allow_abbrev=False, description=_DESCRIPTION)
    parser.add_argument("--version", action="version", version=f"abreast {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    flags = {}
    for name, summary in _COMMANDS.items():
        epilog = None if name == "list" else _EPILOG
        command = commands.add_parser(
            name, help=summary, description=summary, epilog=epilog, allow_abbrev=False
        )
        flags[name] = _add_flags(command)
    summary = "show what this machine can detect, by planting slowdowns"
    selftest = commands.add_parser(
        "selftest", help=summary, description=summary, allow_abbrev=False
    )
    selftest.add_argument("--threshold", metavar="FRACTION", default="3%", help="default: 3%%")
    selftest.add_argument("--budget", metavar="TIME", default="1m", help="default: 1m")
    flags["selftest"] = ["--threshold", "--budget"]
    options, others = parser.parse_known_args(words)
    options.flags = flags[options.command]
    if others and options.command in ("list", "selftest"):
        raise UsageError(unknown_flag(others[0], options.flags))
    return options, others


def unknown_flag(word: str, flags: Sequence[str]) -> str:
    return f'"{word}" is no flag. {suggest(word.partition("=")[0], flags)}'


def _add_flags(parser: argparse.ArgumentParser) -> list[str]:
    flags = []

    def add(flag: str, metavar: str | None, text: str, **more: Any) -> None:
        flags.append(flag)
        parser.add_argument(flag, help=text, **(more | {"metavar": metavar} if metavar else more))

    listed: dict[str, Any] = {"action": "extend", "type": _commas}
    add(
        "--configfile",
        "FILE",
        "settings in YAML; default: config/config.yaml",
        type=Path,
        action="extend",
        nargs="+",
    )
    add("--baseline", "SET", "the set to compare with")
    add("--target", "SET", "a set to judge; may be repeated", action="append")
    add("--deps-list", "SETS", 'sets, as "A,B;C,D"; the first is the baseline')
    add(
        "--suite",
        "SUITE",
        "a built-in suite or a path; default: all built-in",
        dest="suites",
        action="extend",
        type=_suites,
    )
    add("--enable", "NAMES", 'only these, as "training(mm,optim);models"', action="append")
    add("--disable", "NAMES", "not these; wins over --enable", action="append")
    add("--tag", "TAG", "only benchmarks with one of these tags", dest="tags", **listed)
    add("--filter", "REGEX", "only cases whose name matches")
    add("--preset", "PRESET", "quick (default) or full")
    add("--device", "DEVICE", "cpu, cuda, xpu, mps or auto (default)", dest="devices", **listed)
    add("--threads", "N", "one count or several; default: 1", **listed)
    add("--threshold", "FRACTION", "the least change that matters; default: 3%%")
    add("--budget", "TIME", "for the paired stage, as 3m; default: a few seconds a case")
    add("--shard", "I/N", "only the Ith of N parts of the cases", type=_shard)
    add("--results", "DIR", "where runs are kept; default: results")
    add("--run", "NAME", "name this run, or resume the one of that name")
    add(
        "--fail-on",
        None,
        "exit 1 on slower; or on inconclusive and slower",
        choices=("slower", "inconclusive"),
    )
    add("--verbose", None, "show Snakemake's log", action="store_true")
    return flags


def _commas(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


def _suites(text: str) -> list[str]:
    return [text] if Path(text).exists() else _commas(text)


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f'"{text}" is not I/N with I from 1 to N')
    return int(match[1]), int(match[2])


def layers_of(options: argparse.Namespace) -> list[Layer]:
    """The config's files, and then the flags that are not about sets."""
    given = {key: value for key in _SETTINGS if (value := getattr(options, key)) is not None}
    return [*read_layers(options.configfile or ()), Layer.of(given, COMMAND_LINE)]


def asks_only_to_resume(options: argparse.Namespace) -> bool:
    shaping = {*_SETTINGS, "configfile", "baseline", "target", "deps_list", "shard"}
    return all(getattr(options, key) is None for key in shaping - {"run", "results"})


def config_of(options: argparse.Namespace) -> Config:
    layers = layers_of(options)
    if sets := sets_from_flags(options, layers):
        layers.append(Layer.of(sets, COMMAND_LINE))
    return make_config(layers)
