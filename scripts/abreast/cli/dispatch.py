"""Calls the command that was named, with typed arguments. Nothing else sees the raw options."""

import argparse
from collections.abc import Sequence
from dataclasses import replace

from abreast.commands import run, share, trying
from abreast.config.flag_sets import SetFlags
from abreast.config.flags import Flags, Inquiry
from abreast.config.settings import DEFAULT_FLOOR
from abreast.config.sources import COMMAND_LINE, Source, default_daily_file, default_file
from abreast.sharing.remote import RemoteOptions
from abreast.store.results import Results
from abreast.system.credentials import PASSWORD_VARIABLE
from abreast.system.errors import UsageError
from abreast.workflow.snakemake import SnakemakeOptions

# Flags that set the config key that is their `dest`.
_SETTINGS = (
    *("suites", "enable", "disable", "tags", "filter", "preset", "devices", "threads"),
    *("threshold", "budget", "lanes", "results", "run", "extras", "commands", "imports"),
    *("pytest_args", "share", "python", "grow", "steps", "tolerance"),
)


def dispatch(options: argparse.Namespace, others: Sequence[str]) -> int:
    """Return the command's exit status. Only its own module is imported: some take a second."""
    get = vars(options).get
    flags, fail_on = flags_of(options), get("fail_on")
    snakemake = SnakemakeOptions(others, bool(get("verbose")), options.flags)
    login = map(get, ("push_username", "push_useremail", "push_password"))
    remote = RemoteOptions(get("remote", ""), get("branch", ""), *login)
    push_to = remote if get("push_result") else None

    inquiry = Inquiry(why=bool(get("why")), bisect=bool(get("bisect")))

    match options.command:
        case "run":
            return run.compare(flags, snakemake, fail_on, remote, inquiry, push=bool(push_to))
        case "why" | "bisect" as name:
            from abreast.commands.causes import find_causes

            inquiry = Inquiry(
                name == "why", name == "bisect", options.filter, flags.own_settings.get("budget")
            )
            return find_causes(Results(flags.results).named(options.name), flags, inquiry)
        case "reproduce":
            from abreast.commands.reproduce import reproduce

            stored = Results(flags.results).named(options.name)
            return reproduce(stored, flags, options.filter, options.output)
        case "list":
            return trying.list_cases(flags)
        case "setup":
            return trying.setup(flags, snakemake)
        case "check":
            return trying.check(flags, snakemake)
        case "merge":
            return share.merge_shards(flags, options.paths, fail_on, push_to)
        case "push":
            return share.push(Results(flags.results), options.runs, remote, flags.cache)
        case "fetch":
            return share.fetch(Results(flags.results), remote, flags.cache)
        case "daily":
            from abreast.commands.daily.steps import daily, print_crontab

            flags = replace(flags, files=flags.files or [default_daily_file()])
            if options.crontab:
                return print_crontab(flags, options.crontab, _for_cron(options), push_to)
            return daily(flags, snakemake, fail_on, push_to, inquiry)
        case "continue":
            from abreast.commands.continuing import continue_run

            return continue_run(flags, options.name, snakemake, fail_on)
        case "rerun":
            from abreast.commands.rerun import rerun

            return rerun(flags, options.name, snakemake, fail_on)
        case "report":
            from abreast.commands.report import report

            return report(Results(flags.results).named(options.name))
        case "history":
            from abreast.commands.history import show_history

            flags = replace(flags, files=flags.files or [default_daily_file(), default_file()])
            given = Source.of({"threshold": options.floor} if options.floor else {}, COMMAND_LINE)
            floor = (flags.history | given.settings).get("threshold", DEFAULT_FLOOR)
            return show_history(Results(flags.results), floor)
        case "import":
            from abreast.commands.exchange import import_files

            return import_files(flags, options.paths, options.date, options.machine)
        case "export":
            from abreast.commands.exchange import export

            stored = Results(flags.results).named(options.name)
            return export(stored, options.format, options.table, options.output)
        case "cache":
            from abreast.commands.cache import list_cache

            return list_cache(flags.cache, options.prune)
        case _:
            from abreast.commands.selftest.command import selftest

            return selftest(flags, options.device, options.tested)


def flags_of(options: argparse.Namespace) -> Flags:
    get = vars(options).get
    return Flags(
        files=get("configfile") or (),
        settings={key: get(key) for key in _SETTINGS if get(key) is not None},
        sets=SetFlags(get("baseline"), get("target") or (), get("deps_list"), get("against")),
        shard=get("shard"),
        refresh=bool(get("refresh")),
        locks=get("locks"),
        fetch_result=bool(get("fetch_result")),
        variables=get("env") or (),
        build_variables=get("build_env") or (),
        packages=get("packages") or (),
        accepted=get("accept") or (),
        vary=get("vary") or (),
        expect_faster=get("expect_faster") or (),
    )


def _for_cron(options: argparse.Namespace) -> list[str]:
    """Return the command's words without `--crontab` and its time."""
    if options.push_password:
        raise UsageError(f"a password has no place in a crontab line. Set {PASSWORD_VARIABLE}.")
    own = [
        word
        for before, word in zip(["", *options.words], options.words, strict=False)
        if not word.startswith("--crontab") and (before != "--crontab" or word.startswith("-"))
    ]
    return [*own, *options.last_words]
