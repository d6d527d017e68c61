"""The commands `run` and `setup`, which plan a run and start Snakemake on it."""

import argparse
import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from abreast.cli import arguments, snakemake
from abreast.cli.outcome import DONE, FAILED, show_answer, tell
from abreast.cli.settings import asks_only_to_resume, config_of, naming_words, results_folder
from abreast.cli.share import fetch_runs, push_runs, remote_of
from abreast.environments.records import Environment
from abreast.errors import UsageError
from abreast.files import load
from abreast.plan.config import Config
from abreast.plan.planner import find_run, new_id, plan_run, start
from abreast.plan.run import Run
from abreast.report.figures import count
from abreast.report.text import printable
from abreast.sharing.remote import DEFAULT_REMOTE
from abreast.workflow.driver import SETUP_VARIABLE
from abreast.workflow.lifecycle import claim


def setup(options: argparse.Namespace, others: Sequence[str]) -> int:
    config = config_of(options)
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
            missing = f"failed: {built.error}" if built.error else "not needed on these devices"
            print(printable(f"{each.name}: {built.interpreter or missing}"))
            status = FAILED if built.error else status
        return status


def compare(options: argparse.Namespace, others: Sequence[str]) -> int:
    run = _new_or_named_run(options)
    remote = remote_of(options) if options.push_result else None
    if options.fetch_result and not run.started:
        _fetch_if_possible(options, run.plan.config)
    status = _measure(run, options, others)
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


def _measure(run: Run, options: argparse.Namespace, others: Sequence[str]) -> int:
    plan, new = run.plan, not run.started
    if run.finished:
        tell(f"Run {plan.name} is finished, and was not measured again.")
        if run.report("html").exists():
            return show_answer(run, options.fail_on)
    elif new:
        start(run)
    else:
        claim(run).release()
    if not run.finished:
        cases = sum(len(suite.cases) for suite in plan.suites)
        what = (
            f"{count(cases, 'case')} in {count(len(run.sets), 'set')} on {', '.join(plan.devices)}"
        )
        tell(f"{'Run' if new else 'Resuming run'} {plan.name}: {what}")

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
        return show_answer(run, options.fail_on)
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
        show_answer(run, options.fail_on)
    elif not ending.signal and ending.status:
        tell(f"{ending.log[-3000:]}\nabreast: Snakemake failed. Its log: {run.log('snakemake')}")
    tell(f"The run is unfinished. To resume it: {shlex.join(resume)}")
    return 128 + ending.signal if ending.signal else FAILED if ending.status else DONE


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
