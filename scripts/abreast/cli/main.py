"""The entry point, and the commands that only print."""

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module

from rich.console import Console
from rich.live import Live

from abreast.cli import arguments
from abreast.cli.settings import config_of
from abreast.commands.output import BAD_USAGE, DONE, FAILED, tell
from abreast.config.sources import COMMAND_LINE, Source
from abreast.suites.selection import EmptyShard, selected_suites, shard_of
from abreast.system.credentials import PASSWORD_VARIABLE
from abreast.system.errors import UsageError, explain
from abreast.system.text import printable

# Each with its module and function. Only the one that is called is imported: some take a second.
_COMMANDS = {
    "run": ("run", "compare"),
    "list": ("main", "list_cases"),
    "setup": ("run", "setup"),
    "selftest": ("main", "selftest"),
    "import": ("exchange", "import_files"),
    "export": ("exchange", "export"),
    **{name: ("share", name) for name in ("merge", "push", "fetch")},
    **{name: (name, name) for name in ("report", "rerun", "history", "cache")},
    "daily": ("daily.steps", "daily"),
}


def main(words: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        options, others = arguments.parse(sys.argv[1:] if words is None else words)
        if vars(options).get("push_password"):
            tell(
                f"abreast: others can see --push-password with `ps`. {PASSWORD_VARIABLE} is safer."
            )
        module, name = _COMMANDS[options.command]
        command = getattr(
            import_module(
                f"abreast.{'cli' if module in ('main', 'rerun') else 'commands'}.{module}"
            ),
            name,
        )
        passes_on = options.command in arguments.FOR_SNAKEMAKE
        return int(command(options, others) if passes_on else command(options))
    except EmptyShard as news:
        tell(str(news))
        return DONE
    except UsageError as error:
        tell(f"abreast: {error}")
        return BAD_USAGE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as under `| head`; without this, Python complains once more on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        tell(f"abreast: {explain(error)}")
        return FAILED


def list_cases(options: argparse.Namespace) -> int:
    suites = shard_of(selected_suites(config_of(options)), *options.shard or (1, 1))
    width = max(len(suite.name) for suite in suites)
    for suite in suites:
        for case in suite.cases:
            print(printable(f"{suite.name:{width}}  {case.name}"), flush=True)
    return DONE


def selftest(options: argparse.Namespace) -> int:
    from abreast.commands.selftest.trial import findings, run_trial

    settings = Source.of({"threshold": options.threshold, "budget": options.budget}, COMMAND_LINE)
    threshold, budget = settings.settings.values()
    tell(f"Timing plain Python against itself, with more work planted, for up to {budget:g} s")
    with Live(console=Console(stderr=True), auto_refresh=False, transient=True) as live:
        results, failures = run_trial(threshold, budget, partial(live.update, refresh=True))
    print(*findings(results, threshold), sep="\n")
    for failure in failures:
        print(printable(f"Failed: {failure.case}  {failure.error}"))
    return FAILED if failures or not any(found.rounds for _, found in results) else DONE
