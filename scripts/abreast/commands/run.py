"""The commands `run` and `setup`, which plan a run and start Snakemake on it."""

import argparse
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from abreast.cli import arguments
from abreast.cli.settings import asks_only_to_resume, config_of, naming_words, results_folder
from abreast.commands.output import DONE, FAILED, show_answer, tell
from abreast.commands.share import fetch_runs, push_runs, remote_of
from abreast.config.settings import Config
from abreast.model.locks import Environment
from abreast.sharing.remote import DEFAULT_REMOTE
from abreast.store.run import Run
from abreast.system.errors import UsageError
from abreast.system.files import load
from abreast.system.formatting import count
from abreast.system.processes import FAMILY_VARIABLE, killed_by
from abreast.system.text import printable
from abreast.workflow import snakemake
from abreast.workflow.driver import SETUP_VARIABLE
from abreast.workflow.lifecycle import claim
from abreast.workflow.planning import find_run, new_id, plan_run, start

Start = Callable[[Run], None]


def setup(options: argparse.Namespace, others: Sequence[str]) -> int:
    config = config_of(options)
    # Only the cache is to change, so the run that Snakemake needs is a passing one.
    with tempfile.TemporaryDirectory(prefix="abreast-") as scratch:
        run = plan_run(replace(config, results=Path(scratch), run="setup"))
        start(run)
        words = snakemake.command(run, others, ["setup"])
        ending = snakemake.launch(run, words, {SETUP_VARIABLE: "1"}, verbose=options.verbose)
        for fault in ending.faults:
            tell(fault)
        if ending.signal:
            return 128 + ending.signal
        if not ending.worked:
            return _without_jobs(ending, options)
        status = DONE
        for slug, each in run.sets.items():
            built = Environment(error=f"its job was lost\n{ending.log[-2000:]}")
            if run.environment(slug).exists():
                built = load(run.environment(slug), Environment)
            missing = f"failed: {built.error}" if built.error else "not needed on these devices"
            print(printable(f"{each.name}: {built.interpreter or missing}"))
            status = FAILED if built.error else status
        return status


def compare(options: argparse.Namespace, others: Sequence[str]) -> int:
    run = _new_or_named_run(options)
    remote = remote_of(options) if options.push_result else None
    if options.fetch_result and not run.started:
        _fetch_if_possible(options, run.plan.config)
    status = measure(run, options, others)
    if remote and run.started and (run := Run.open(run.folder)).finished:
        return max(status, push_runs([run], remote, run.plan.config.cache))
    return status


def _fetch_if_possible(options: argparse.Namespace, config: Config) -> None:
    """Without the remote, the baseline is found in the runs that are here, or measured."""
    try:
        fetch_runs(remote_of(options), config.results, config.cache)
    except UsageError as error:
        if options.remote != DEFAULT_REMOTE:
            raise
        tell(f"Only local runs are searched for the baseline: {error}")


def measure(
    run: Run, options: argparse.Namespace, others: Sequence[str], start: Start = start
) -> int:
    """Start or resume the run, and show its answer."""
    plan = run.plan
    if run.finished:
        tell(f"Run {plan.name} is finished, and was not measured again.")
        if run.report("html").exists():
            return show_answer(run, options.fail_on)
    else:
        cases = sum(len(suite.cases) for suite in plan.suites)
        what = (
            f"{count(cases, 'case')} in {count(len(run.sets), 'set')} on {', '.join(plan.devices)}"
        )
        tell(f"{'Resuming run' if run.started else 'Run'} {plan.name}: {what}")
    if (ending := drive(run, options, others, start)) is None:
        return DONE
    run = Run.open(run.folder)
    if run.finished and run.report("html").exists():
        return 128 + ending.signal if ending.signal else show_answer(run, options.fail_on)
    if not ending.signal and run.report("html").exists():
        show_answer(run, options.fail_on)
    resume = ["abreast", "run", "--run", plan.name, "--results", str(run.folder.parents[1])]
    tell(f"The run is unfinished. To resume it: {shlex.join([*resume, *others])}")
    return 128 + ending.signal if ending.signal else FAILED if ending.status else DONE


def drive(
    run: Run,
    options: argparse.Namespace,
    others: Sequence[str],
    start: Start = start,
    family: str | None = None,
) -> snakemake.Ending | None:
    """None if Snakemake was only asked something. A `family` is given where nobody is watching."""
    new = not run.started
    if new:
        start(run)
    elif not run.finished:
        claim(run).release()
    words, variables = snakemake.command(run, others), {FAMILY_VARIABLE: family or str(run.folder)}
    ending = snakemake.launch(run, words, variables, verbose=options.verbose, quiet=bool(family))
    for fault in ending.faults:
        tell(fault)
    if not ending.worked and not ending.signal and not ending.faults and ending.status >= 0:
        if new:
            shutil.rmtree(run.folder)
            with suppress(OSError):
                os.removedirs(run.folder.parent)
        _without_jobs(ending, options)
        return None
    if Run.open(run.folder).finished:
        shutil.rmtree(run.folder / ".snakemake", ignore_errors=True)
    elif ending.status and not (ending.signal or ending.faults or run.report("html").exists()):
        how = f"was {killed_by(-ending.status)}" if ending.status < 0 else "failed"
        tell(f"{ending.log[-3000:]}\nabreast: Snakemake {how}. Its log: {run.log('snakemake')}")
    return ending


def _new_or_named_run(options: argparse.Namespace) -> Run:
    resuming = options.run and asks_only_to_resume(options)
    if resuming and (found := find_run(results_folder(options), options.run)):
        return found
    config = config_of(options)
    name = config.run or new_id()
    words = naming_words(options)
    if config.run and not options.run:  # the config's name for a run is now taken
        words.append(f"--run={new_id()}")
    numbered = options.deps_list is not None
    return plan_run(
        replace(config, run=name),
        shard=options.shard or (1, 1),
        numbered=numbered,
        words=words,
    )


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
