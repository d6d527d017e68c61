"""The commands, and their exit statuses."""

import argparse
import io
import os
import re
import secrets
import shlex
import shutil
import signal
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.live import Live

from abreast.cli import arguments, snakemake
from abreast.environments.records import Environment
from abreast.errors import UsageError
from abreast.files import load
from abreast.plan.config import COMMAND_LINE, Layer, absolute, merged
from abreast.plan.planner import find_run, plan_run, start
from abreast.plan.run import Run
from abreast.plan.selection import selected_suites, shard_of
from abreast.report.figures import count
from abreast.report.text import printable
from abreast.workflow.driver import SETUP_VARIABLE
from abreast.workflow.lifecycle import claim

DONE, GATE_MET, BAD_USAGE, FAILED = range(4)
_GATES = {None: set(), "slower": {"slower"}, "inconclusive": {"slower", "inconclusive"}}


def main(words: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        options, others = arguments.parse(sys.argv[1:] if words is None else words)
        if options.command == "list":
            return _list(options)
        if options.command == "selftest":
            return _selftest(options)
        return _run(options, others) if options.command == "run" else _setup(options, others)
    except UsageError as error:
        _tell(f"abreast: {error}")
        return BAD_USAGE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as under `| head`; without this, Python complains once more on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE


def _list(options: argparse.Namespace) -> int:
    suites = shard_of(selected_suites(arguments.config_of(options)), *options.shard or (1, 1))
    width = max(len(suite.name) for suite in suites)
    for suite in suites:
        for case in suite.cases:
            print(printable(f"{suite.name:{width}}  {case.name}"), flush=True)
    return DONE


def _selftest(options: argparse.Namespace) -> int:
    from abreast.selftest.trial import findings, run_trial

    settings = Layer.of({"threshold": options.threshold, "budget": options.budget}, COMMAND_LINE)
    threshold, budget = settings.settings.values()
    _tell(f"Timing plain Python against itself, with more work planted, for up to {budget:g} s")
    with Live(console=Console(stderr=True), auto_refresh=False, transient=True) as live:
        results, failures = run_trial(threshold, budget, partial(live.update, refresh=True))
    print(*findings(results, threshold), sep="\n")
    for failure in failures:
        print(printable(f"Failed: {failure.case}  {failure.error}"))
    return FAILED if failures or not any(found.rounds for _, found in results) else DONE


def _setup(options: argparse.Namespace, others: Sequence[str]) -> int:
    config = arguments.config_of(options)
    # Only the cache is to change, so the run that Snakemake needs is a passing one.
    with tempfile.TemporaryDirectory(prefix="abreast-") as scratch:
        run = plan_run(replace(config, results=Path(scratch), run="setup"))
        start(run)
        words = snakemake.command(run, others, ["setup"])
        ending = snakemake.launch(run, words, {SETUP_VARIABLE: "1"}, verbose=options.verbose)
        if ending.signal:
            return 128 + ending.signal
        if not ending.worked:
            return _without_jobs(ending, options)
        status = DONE
        for slug, each in run.sets.items():
            built = Environment(error=f"its job was lost\n{ending.log[-2000:]}")
            if run.environment(slug).exists():
                built = load(run.environment(slug), Environment)
            print(printable(f"{each.name}: {built.interpreter or f'failed: {built.error}'}"))
            status = FAILED if built.error else status
        return status


def _run(options: argparse.Namespace, others: Sequence[str]) -> int:
    run = _new_or_named_run(options)
    plan, new = run.plan, not run.started
    if run.finished:
        _tell(f"Run {plan.name} is finished, and was not measured again.")
        if run.report("html").exists():
            return _answer(run, options)
    elif new:
        start(run)
    else:
        claim(run).release()
    if not run.finished:
        cases = sum(len(suite.cases) for suite in plan.suites)
        what = (
            f"{count(cases, 'case')} in {count(len(run.sets), 'set')} on {', '.join(plan.devices)}"
        )
        _tell(f"{'Run' if new else 'Resuming run'} {plan.name}: {what}")

    ending = snakemake.launch(run, snakemake.command(run, others), {}, verbose=options.verbose)
    if not ending.worked and not ending.signal:
        if new:
            shutil.rmtree(run.folder)
            with suppress(OSError):
                os.removedirs(run.folder.parent)
        return _without_jobs(ending, options)
    run = Run.open(run.folder)
    if run.finished:
        shutil.rmtree(run.folder / ".snakemake", ignore_errors=True)
        return _answer(run, options)
    resume = [
        "abreast",
        "run",
        "--run",
        plan.name,
        "--results",
        str(run.folder.parents[1]),
        *others,
    ]
    if not ending.signal and run.report("html").exists():
        _answer(run, options)
    elif not ending.signal and ending.status:
        _tell(f"{ending.log[-3000:]}\nabreast: Snakemake failed. Its log: {run.log('snakemake')}")
    _tell(f"The run is unfinished. To resume it: {shlex.join(resume)}")
    return 128 + ending.signal if ending.signal else FAILED if ending.status else DONE


def _new_or_named_run(options: argparse.Namespace) -> Run:
    if options.run and arguments.asks_only_to_resume(options):
        results = absolute(merged(arguments.layers_of(options))["results"])
        if run := find_run(results, options.run):
            return run
    config = arguments.config_of(options)
    name = config.run or f"{datetime.now(UTC):%H%M%S}-{secrets.token_hex(2)}"
    numbered = options.deps_list is not None
    return plan_run(replace(config, run=name), shard=options.shard or (1, 1), numbered=numbered)


def _without_jobs(ending: snakemake.Ending, options: argparse.Namespace) -> int:
    """Snakemake was only asked something, as by --dry-run, or it refused its flags."""
    if ending.status == 0:
        print(ending.log, end="")
        return DONE
    if unknown := re.search(r"error: unrecognized arguments: (\S+)", ending.log):
        raise UsageError(arguments.unknown_flag(unknown[1], options.flags))
    refusal = re.search(r"^snakemake: error: (.*)", ending.log, re.MULTILINE | re.DOTALL)
    lines = (refusal[1] if refusal else ending.log).strip().splitlines()
    raise UsageError("Snakemake did not start: " + "\n".join(lines[-6:]))


def _answer(run: Run, options: argparse.Namespace) -> int:
    from abreast.report.answer import read_answer
    from abreast.report.screen import show

    answer = read_answer(run)
    _tell("")
    show(answer, run.report("html"), Console())
    if answer.went_wrong:
        return FAILED
    return GATE_MET if answer.gating & _GATES[options.fail_on] else DONE


def _tell(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)
