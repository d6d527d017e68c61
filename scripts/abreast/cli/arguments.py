"""The command line's grammar."""

import argparse
import re
from collections.abc import Sequence
from datetime import UTC, datetime, time
from itertools import takewhile
from pathlib import Path
from typing import Any, NoReturn

from abreast import __version__
from abreast.cli.aliases import respelt
from abreast.model.statuses import GATES
from abreast.sharing.remote import DEFAULT_BRANCH, DEFAULT_REMOTE
from abreast.system.credentials import PASSWORD_VARIABLE, redact
from abreast.system.errors import UsageError, unknown_flag

_DESCRIPTION = """\
Abreast says whether a change made your code slower or take more memory, and what caused that.
Most people need these three commands, in their project's checkout:

  abreast run --against main --fail-on worse   compare your work with main, and fail if it is worse
  abreast why                                  name the function that got slower
  abreast bisect                               find the package, release and commit that did it
"""
_EPILOG = (
    "A SET is a name in the config, a package list such as python@3.13,torch@2.10.0 or "
    ".,uv.lock, or "
    "the path of an environment or its interpreter. Other flags, such as --cores and --profile, go "
    "to Snakemake. Exit status: 0 done, 1 --fail-on was met or a gain was not, 2 bad usage or "
    "config, 3 something failed, or under --fail-on was not tested."
)
FOR_SNAKEMAKE = ("run", "setup", "check", "daily", "rerun", "continue")
_TAKE_CASES = ("run", "list", "setup", "check", "daily")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{redact(message)}. See `{self.prog} --help`.")

    def add(self, flag: str, metavar: str | None, text: str, **more: Any) -> None:
        self.add_argument(flag, help=text, **(more | {"metavar": metavar} if metavar else more))
        self.set_defaults(flags=[*(self.get_default("flags") or ()), flag])

    def switch(self, flag: str, text: str) -> None:
        self.add(flag, None, text, action="store_true")


def parse(words: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
    """Return Abreast's own flags, and the words that are left for Snakemake."""
    parser = _Parser(prog="abreast", allow_abbrev=False, description=_DESCRIPTION)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("--version", action="version", version=f"abreast {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    usual = (_places, _sets, _cases, _judging, _verbose, _gate, _pushing, _remote)
    planning, inquiring = (*usual, _run), (_stored, _places, _inquiry, _json)
    running = (*planning, _gain, _explaining, _json)
    continuing = (_stored, _places, _more, _gate, _json)
    for name, summary, groups in (
        ("run", "compare two versions of your code or its dependencies", running),
        ("why", "name the code that made cases slower or worse", inquiring),
        ("bisect", "find the package, release and commit that made cases slower", inquiring),
        ("continue", "time a run's undecided cases for longer", continuing),
        (
            "reproduce",
            "write a script and a report for the maintainers of what got slower",
            (_stored, _places, _reproduce),
        ),
        ("list", "show the cases that a run would measure", planning),
        ("setup", "only build the sets' environments", planning),
        ("check", "build the sets, and call each case once in each", planning),
        ("report", "redraw a stored run's plots and reports", (_stored, _places, _json)),
        (
            "daily",
            "measure, update the history and tell of changes; for cron",
            (_daily, *usual, _explaining),
        ),
        ("rerun", "repeat a run from its locks and its code", (_stored, _places, _verbose, _gate)),
        ("history", "bring the history up to date with the runs", (_history, _places)),
        ("import", "make runs of other tools' result files", (_import, _places)),
        ("export", "write a run as CSV or as benchtorch's JSON", (_stored, _export, _places)),
        ("merge", "join shards into one run", (_merge, _places, _gate, _pushing, _remote)),
        ("push", "keep finished runs on a branch of a git remote", (_push, _places, _remote)),
        ("fetch", "get the runs that such a branch keeps", (_places, _remote)),
        ("cache", "list the cache of environments, or prune it", (_config, _cache)),
        ("selftest", "show what this machine can detect, by planting slowdowns", (_selftest,)),
    ):
        epilog = _EPILOG if name in FOR_SNAKEMAKE else None
        command = commands.add_parser(
            name, help=summary, description=summary, epilog=epilog, allow_abbrev=False
        )
        for add_flags in groups:
            add_flags(command)
    own, launched = _without_command(words)
    namespace = argparse.Namespace(words=own, last_words=words[len(own) :])
    options, others = parser.parse_known_args(respelt(own), namespace)
    if launched:
        options.commands = [*(options.commands or ()), launched]
    if others and options.command not in FOR_SNAKEMAKE:
        raise UsageError(unknown_flag(others[0], options.flags))
    return options, others


def _without_command(words: Sequence[str]) -> tuple[Sequence[str], list[str]]:
    """Split off what follows `--`, in which no flag is Abreast's."""
    own = list(takewhile(lambda word: word != "--", words))
    if own == list(words) or next(iter(respelt(own)), None) not in _TAKE_CASES:
        return words, []
    if not (launched := list(words[len(own) + 1 :])):
        raise UsageError("-- is to be followed by a command, as in `-- python train.py`")
    return own, launched


def _config(parser: _Parser) -> None:
    text = "settings in YAML; default: config/config.yaml"
    parser.add("--configfile", "FILE", text, type=Path, action="extend", nargs="+")


def _places(parser: _Parser) -> None:
    _config(parser)
    parser.add("--results", "DIR", "where runs are kept; default: results")


def _sets(parser: _Parser) -> None:
    text = "compare your working tree with where it left this branch, each with its own locks"
    parser.add("--against", "REV", text)
    text = "the environment for --against or --vary; default: one that fits, as .venv"
    parser.add("--python", "PATH", text)
    parser.add("--baseline", "SET", "the set to compare with")
    parser.add("--target", "SET", "a set to judge; may be repeated", action="append")
    parser.add("--deps-list", "SETS", 'sets, as "A,B;C,D"; the first is the baseline')
    text = "compare values of a benchmark's parameter, or else of a variable, in one set"
    parser.add("--vary", "NAME=A,B", text, action="append")
    text = "a package or project file for every set that is built; may be repeated"
    parser.add("--with", "PACKAGE", text, dest="packages", action="append")
    text = "a dependency group or extra of the project files; default: bench, benchmark(s)"
    parser.add("--extra", "NAME", text, dest="extras", action="extend", type=_commas)
    text = "a variable for building repositories, such as CFLAGS; may be repeated"
    parser.add("--build-env", "NAME[=VALUE]", text, action="append")
    text = "a variable for every set; without a value, the shell's; may be repeated"
    parser.add("--env", "NAME[=VALUE]", text, action="append")
    text = "a file or folder that all sets use itself, and may write to; may be repeated"
    parser.add("--share", "PATH", text, action="append")
    parser.switch("--refresh", "solve pinned sets anew, in place of the locks that they keep")
    parser.add("--locks", "DIR", "use the locks in this folder, and add those that it lacks")


def _cases(parser: _Parser) -> None:
    add = parser.add
    listed: dict[str, Any] = {"action": "extend", "type": _commas}
    text = "a built-in suite, or the path of yours, be it for asv or pytest; default: all built-in"
    add("--suite", "SUITE", text, dest="suites", action="extend", type=_suites)
    text = "time a launch of this shell command; may be repeated. Or end with -- WORDS"
    add("--command", "TEXT", text, dest="commands", action="append")
    text = "time each command by its steps of training or inference, and then stop it"
    parser.add("--steps", None, text, action="store_const", const=True)
    add("--import", "MODULE", "time this import in a fresh interpreter", dest="imports", **listed)
    add("--pytest-args", "TEXT", "more options for pytest, as --pytest-args=\"-m 'not slow'\"")
    add("--grow", "TIME", "how long --against tries larger inputs, or 0; default: 15s")
    add("--enable", "NAMES", 'only these, as "training(mm,optim);models"', action="append")
    add("--disable", "NAMES", "not these; wins over --enable", action="append")
    add("--tag", "TAG", "only benchmarks with one of these tags", dest="tags", **listed)
    add("--filter", "REGEX", "only cases whose name matches")
    add("--preset", "PRESET", "quick (default), sweep or full")
    add("--device", "DEVICE", "cpu, cuda, xpu or auto (default)", dest="devices", **listed)
    add("--threads", "N", "auto or counts; default: auto for commands and tests, or 1", **listed)
    add("--shard", "I/N", "only the Ith of N parts of the cases", type=_shard)


def _judging(parser: _Parser) -> None:
    parser.add("--threshold", "FRACTION", "the least change that matters; default: 3%%")
    parser.add("--budget", "TIME", "the time for comparing, as 3m; default: a few seconds a case")
    parser.add("--tolerance", "X", "outputs must agree within this relative error, as 1e-4")
    parser.add("--lanes", "N", "how many groups of workers time at once; default: auto")


def _run(parser: _Parser) -> None:
    parser.add("--run", "NAME", "name this run, or resume the one of that name")
    parser.switch(
        "--fetch-result", "first get the branch's runs, and show the baseline's earlier times"
    )


def _more(parser: _Parser) -> None:
    parser.add("--filter", "REGEX", "only cases whose name matches")
    parser.add("--threshold", "FRACTION", "the least change that matters; default: the run's")
    parser.add("--budget", "TIME", "for the new rounds, as 3m; default: a few seconds a case")
    _verbose(parser)


def _explaining(parser: _Parser) -> None:
    parser.switch("--why", "then profile the slower cases")
    parser.switch("--bisect", "then find the package, release and commit that made them slower")


def _inquiry(parser: _Parser) -> None:
    parser.add("--filter", "REGEX", "the cases whose name matches, in place of the slower ones")
    parser.add("--budget", "TIME", "for all of them, as 10m; default: no limit but on compiling")


def _reproduce(parser: _Parser) -> None:
    parser.add("--filter", "REGEX", "the cases whose name matches, in place of the slower ones")
    parser.add("--output", "DIR", "gets a folder for each case", type=Path, required=True)


def _verbose(parser: _Parser) -> None:
    parser.switch("--verbose", "show Snakemake's log, and where the time went")


def _gate(parser: _Parser) -> None:
    text = (
        "exit 1 on a case that is worse in time or memory; or only in time; or also on an "
        "undecided one that may be slower; or on any undecided"
    )
    parser.add("--fail-on", None, text, choices=GATES)
    text = "cases whose name matches are shown, but meet no --fail-on; may be repeated"
    parser.add("--accept", "REGEX", text, action="append")


def _gain(parser: _Parser) -> None:
    text = "exit 1 unless each case whose name matches is faster; may be repeated"
    parser.add("--expect-faster", "REGEX", text, action="append")


def _json(parser: _Parser) -> None:
    parser.switch("--json", "print the answer as one JSON document")


def _pushing(parser: _Parser) -> None:
    parser.switch("--push-result", "push the run when it is finished")


def _remote(parser: _Parser) -> None:
    text = "the git remote, URL or path that keeps runs; default: %(default)s"
    parser.add("--remote", "REMOTE", text, default=DEFAULT_REMOTE)
    parser.add("--branch", "NAME", "its branch; default: %(default)s", default=DEFAULT_BRANCH)
    parser.add("--push-username", "NAME", "the author of the commit, and the name to log in with")
    parser.add("--push-useremail", "EMAIL", "the author's address")
    parser.add("--push-password", "TOKEN", f"{PASSWORD_VARIABLE} in the environment is safer")


def _stored(parser: _Parser) -> None:
    text = "its folder or name; default: latest"
    parser.add_argument("name", metavar="RUN", nargs="?", default="latest", help=text)


def _daily(parser: _Parser) -> None:
    text = "only print the crontab line for this command, at that local time; default: 03:00"
    parser.add("--crontab", "HH:MM", text, nargs="?", const=time(3), type=_time)


def _history(parser: _Parser) -> None:
    text = "the least step that counts; default: 5%%"
    parser.add("--threshold", "FRACTION", text, dest="floor")


def _import(parser: _Parser) -> None:
    text = "results of asv, pytest-benchmark, benchtorch, cupy-performance or FluxMLBenchmarks"
    parser.add_argument("paths", metavar="PATH", nargs="+", type=Path, help=text)
    text = "when they were measured; default: as the file or its path says, or its last change"
    parser.add("--date", "YYYY-MM-DD", text, type=_date)
    parser.add("--machine", "NAME", "where they were measured; default: the tool's name")


def _export(parser: _Parser) -> None:
    text = "default: csv, or benchtorch for a FILE that ends in .json"
    parser.add("--format", None, text, choices=("csv", "benchtorch"))
    text = "for CSV; default: summary"
    parser.add("--table", None, text, choices=("summary", "comparison", "measures", "samples"))
    parser.add("--output", "FILE", "default: the standard output", type=Path)


def _merge(parser: _Parser) -> None:
    text = "shards, or folders that hold them; default: the results"
    parser.add_argument("paths", metavar="PATH", nargs="*", type=Path, help=text)
    parser.add("--run", "NAME", "name the merged run")
    for flag in ("--baseline", "--target", "--deps-list"):  # FluxMLBenchmarks repeats them
        parser.add_argument(flag, dest="ignored", help=argparse.SUPPRESS)


def _push(parser: _Parser) -> None:
    text = "a run's folder or name, or `latest`; default: all finished runs"
    parser.add_argument("runs", metavar="RUN", nargs="*", help=text)


def _cache(parser: _Parser) -> None:
    text = "remove what has not been used for that many days; default: 30"
    parser.add("--prune", "DAYS", text, nargs="?", const=30, type=_days)


def _selftest(parser: _Parser) -> None:
    parser.add("--device", None, "default: cpu", choices=("cpu", "cuda", "xpu"), default="cpu")
    text = "the set to test in; default: plain Python on the CPU, and the newest torch on a GPU"
    parser.add("--target", "SET", text, dest="tested")
    parser.add("--threshold", "FRACTION", "default: 3%%", default="3%")
    parser.add("--budget", "TIME", "default: 1m, and 3m on a GPU")


def _commas(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


def _suites(text: str) -> list[str]:
    return [text] if Path(text).exists() else _commas(text)


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f'"{text}" is not I/N with I from 1 to N')
    return int(match[1]), int(match[2])


def _time(text: str) -> time:
    try:
        return datetime.strptime(text, "%H:%M").time()
    except ValueError:
        raise argparse.ArgumentTypeError(f'"{text}" is no time of day, such as 03:30') from None


def _date(text: str) -> datetime:
    try:
        return datetime.strptime(text, "%Y-%m-%d").replace(tzinfo=UTC)
    except ValueError:
        raise argparse.ArgumentTypeError(f'"{text}" is no date, such as 2022-10-21') from None


def _days(text: str) -> float:
    if not re.fullmatch(r"\d+(\.\d+)?d?", text):
        raise argparse.ArgumentTypeError(f'"{text}" is not a number of days')
    return float(text.removesuffix("d"))
