"""The command `run`."""

import shlex
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from abreast.commands.output import print_answer, show_answer, tell
from abreast.commands.share import fetch, push_runs
from abreast.config.flags import Flags, Inquiry
from abreast.config.settings import Config
from abreast.environments.cache import Cache
from abreast.environments.upkeep import discard_trees
from abreast.model.statuses import DONE, FAILED
from abreast.sharing.remote import DEFAULT_REMOTE, RemoteOptions, find_remote
from abreast.store.results import Results, new_id
from abreast.store.run import Run
from abreast.suites.selection import NothingToTime
from abreast.system.errors import Refused, UsageError
from abreast.system.files import load, missing_parents, remove_if_empty
from abreast.system.formatting import count
from abreast.system.processes import FAMILY_VARIABLE, killed_by
from abreast.system.text import printable
from abreast.workflow import snakemake
from abreast.workflow.events import Refusal, verdicts_so_far
from abreast.workflow.planning import plan_run, start
from abreast.workflow.resuming import claim, refuse_if_unlike, sole_launcher
from abreast.workflow.snakemake import Ending, SnakemakeOptions


def compare(
    flags: Flags,
    options: SnakemakeOptions,
    fail_on: str | None,
    remote: RemoteOptions,
    inquiry: Inquiry,
    *,
    push: bool,
) -> int:
    run = _new_or_named_run(flags)
    if run.finished and ((gate := _gate_flag(run, fail_on)) or not flags.only_name_a_run):
        _refuse_old_verdict(run, flags.cache, gate)
    destination = find_remote(remote) if push else None
    if flags.fetch_result and not run.started:
        try:
            fetch(Results.holding(run), remote, run.config.cache)
        except UsageError as error:
            if remote.name != DEFAULT_REMOTE:
                raise
            tell(f"Only local runs are searched for the baseline: {error}")
    try:
        status = measure(run, options, fail_on, then=inquiry.words)
    except NothingToTime as news:
        if not flags.expect_faster or flags.shard:
            raise
        raise UsageError(
            f"--expect-faster: nothing was timed, so nothing is faster. {news}"
        ) from None
    if not (run.started and (run := Run.open(run.folder)).finished):
        return status
    if inquiry.words and run.config.targets and status <= FAILED:
        from abreast.commands.causes import find_causes

        status = max(status, find_causes(run, flags, inquiry, fail_on))
    return max(status, push_runs([run], destination, run.config.cache)) if destination else status


def measure(
    run: Run,
    options: SnakemakeOptions,
    fail_on: str | None,
    prepare: Callable[[Run], None] = lambda _: None,
    then: Sequence[str] = (),
) -> int:
    """Start or resume the run, and show its answer.

    `prepare` adds files to a new run. `then` are further flags that resuming it must repeat.
    """
    refuse_idle_gate(run, fail_on)
    accept = run.config.accept  # with those of this call, which a run that it resumes lacks
    if run.finished:
        tell(f"Run {run.name} is finished, and was not measured again.")
        if accept != Run.open(run.folder).config.accept:
            tell("Its stored reports do not show what this call accepts.")
        if run.report("html").exists():
            return show_answer(run, fail_on, causes_follow=bool(then))
    else:
        cases = count(sum(len(suite.cases) for suite in run.catalog.suites), "case")
        cases = count(len(run.suites), "suite") if run.lacks_cases else cases
        what = f"{cases} in {count(len(run.sets), 'set')} on {', '.join(run.request.devices)}"
        tell(f"{'Resuming run' if run.started else 'Run'} {run.name}: {what}")
    printed = []
    ending = drive(
        run,
        options,
        prepare=prepare,
        on_tables=lambda: printed.append(
            print_answer(Run.open(run.folder).accepting(accept), fail_on)
        ),
    )
    if ending is None:
        return nothing_was_timed(run, fail_on)
    run = Run.open(run.folder).accepting(accept)
    if run.finished and run.report("html").exists():
        if ending.signal:
            return 128 + ending.signal
        return show_answer(run, fail_on, *printed, causes_follow=bool(then))
    if not ending.signal and run.report("html").exists():
        show_answer(run, fail_on, *printed)
    if ending.signal and not printed and (verdicts := verdicts_so_far(run.folder)):
        lines = ["The run was stopped. This is what it had decided:", *(f"  {v}" for v in verdicts)]
        print(printable("\n".join(lines)), flush=True)
    resume = ["abreast", "run", "--run", run.name, "--results", str(Results.holding(run).folder)]
    gate = ["--fail-on", fail_on, *then] if fail_on else then
    tell(f"The run is unfinished. To resume it: {shlex.join([*resume, *gate, *options.words])}")
    has_failed = ending.status or _gate_flag(run, fail_on)
    return 128 + ending.signal if ending.signal else FAILED if has_failed else DONE


def _gate_flag(run: Run, fail_on: str | None) -> str | None:
    """Name the flag, if any, by which the status 0 would be taken for a pass."""
    return "--fail-on" if fail_on else "--expect-faster" if run.config.expect_faster else None


def refuse_idle_gate(run: Run, fail_on: str | None) -> None:
    if (flag := _gate_flag(run, fail_on)) and not run.config.targets:
        raise UsageError(
            f"{flag}: there is only the set {run.config.baseline}, so nothing would be "
            "compared. Give a --target."
        )


def nothing_was_timed(run: Run, fail_on: str | None) -> int:
    """Return the status of a call that only asked Snakemake something, as a dry run does."""
    if flag := _gate_flag(run, fail_on):
        raise UsageError(f"{flag}: nothing was timed, so this is no pass. Leave the flag out.")
    return DONE


def _refuse_old_verdict(run: Run, cache: Path, gate: str | None) -> None:
    """Refuse to give a finished run's verdict for code that it may not have timed."""
    from abreast.workflow.staleness import changes_of_run

    if run.request.imported:
        return
    changes = list(changes_of_run(run, cache))
    inexact = (name for name, lock in run.read_locks().items() if not (lock.exact or lock.error))
    if gate and not changes:
        changes = [
            f"{name} holds unlisted code such as an editable install, and may have changed"
            for name in inexact
        ]
    if changes:
        raise UsageError(
            f"run {run.name} is finished, and did not test what is here now: {'; '.join(changes)}. "
            f"Choose another name. `abreast report {run.name}` shows the old answer."
        )


def drive(
    run: Run,
    options: SnakemakeOptions,
    *,
    family: Path | None = None,
    targets: Sequence[str] = (),
    prepare: Callable[[Run], None] = lambda _: None,
    on_tables: Callable[[], None] | None = None,
    quiet: bool = False,
) -> Ending | None:
    """Have Snakemake work on the run. Return None if it was only asked something."""
    new, made = not run.started, missing_parents(run.folder)
    if new:
        start(run, prepare)
    variables = {FAMILY_VARIABLE: str(family or run.folder)}
    with sole_launcher(run):
        if not (new or run.finished):
            claim(run).release()
            refuse_if_unlike(run)
        ending = snakemake.launch(
            run, options, variables, targets=targets, on_tables=on_tables, quiet=quiet
        )
        discard_trees(Cache(run.config.cache, run.claim))
    for fault in ending.faults:
        tell(fault)
    idle = not (ending.worked or ending.signal or ending.faults) and ending.status >= 0
    if idle or run.refusal.exists():
        try:
            raise_refusal(run)
            show_log_or_refuse(ending, options)
        finally:
            if new:
                shutil.rmtree(run.folder)
                remove_if_empty(made)
        return None
    if Run.open(run.folder).finished or run.report("html").exists():
        shutil.rmtree(run.folder / ".snakemake", ignore_errors=True)
    elif ending.status and not (ending.signal or ending.faults):
        how = f"was {killed_by(-ending.status)}" if ending.status < 0 else "failed"
        tell(f"{ending.log[-3000:]}\nabreast: Snakemake {how}. Its log: {run.log('snakemake')}")
    return ending


def plan_from(flags: Flags, config: Config, *more_flags: str) -> Run:
    numbered, naming = flags.sets.deps_list is not None, [*flags.naming_words, *more_flags]
    return plan_run(config, shard=flags.shard or (1, 1), numbered=numbered, flags=naming)


def _new_or_named_run(flags: Flags) -> Run:
    name = flags.settings.get("run")
    if name and flags.only_name_a_run and (found := Results(flags.results).to_resume(name)):
        return found.accepting(flags.accept)
    config = flags.config()
    # The config's name for a run is now taken, so a command that repeats a case needs another.
    more = [f"--run={new_id()}"] if config.run and not name else []
    run = plan_from(flags, replace(config, run=config.run or new_id()), *more)
    return run.accepting(config.accept)


def raise_refusal(run: Run) -> None:
    """Raise what a job has found wrong with the sets, the suites or the selection."""
    if run.refusal.exists():
        refusal = load(run.refusal, Refusal)
        raise (NothingToTime if refusal.is_no_error else Refused)(refusal.message)


def show_log_or_refuse(ending: Ending, options: SnakemakeOptions) -> None:
    """End a call in which no job ran: Snakemake was only asked something, or did not start."""
    if ending.status:
        snakemake.refuse(options, ending.log)
    print(ending.log, end="")
