"""The commands `list`, `setup` and `check`, which try a config and keep no run."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from abreast.commands.output import between_timings, tell
from abreast.commands.run import raise_refusal, show_log_or_refuse
from abreast.config.flags import Flags
from abreast.environments.cache import Cache
from abreast.environments.upkeep import discard_trees
from abreast.model.enums import Status
from abreast.model.locks import Environment
from abreast.model.statuses import DONE, FAILED
from abreast.model.suites import Suite
from abreast.store.run import Run
from abreast.suites.functions import functions_in
from abreast.suites.loading import files_of, suites_of
from abreast.suites.selection import select, shard_of
from abreast.system.errors import UsageError
from abreast.system.files import load
from abreast.system.formatting import count
from abreast.system.text import printable
from abreast.workflow import snakemake
from abreast.workflow.planning import plan_run, start
from abreast.workflow.snakemake import Ending, SnakemakeOptions


def list_cases(flags: Flags) -> int:
    config = flags.config()
    loaded = suites_of(config)
    if not (config.suites or config.enable):  # then nobody has asked for an environment
        for suite in (each for each in loaded if each.built_in and each.dynamic):
            tell(f"The sets' own libraries give more cases: abreast list --suite {suite.name}")
        loaded = [replace(s, dynamic=False) if s.built_in else s for s in loaded]
    suites = select(config, loaded, final=False)
    dynamic = [own for own, chosen in zip(loaded, suites, strict=True) if chosen.dynamic]
    names = " and ".join(suite.name for suite in dynamic)
    unread = [suite for suite in dynamic if not suite.cases or _syntax_errors(suite)]
    has_sets = config.sets and (flags.name_sets or any(each.built_in for each in dynamic))
    if dynamic and has_sets and (unread or all(each.interpreter for each in config.sets)):
        tell(f"Listing {names} needs an environment, so it is imported in each set.")
        with _passing_run(flags, SnakemakeOptions(), "discover") as (run, ending):
            if not run.discovered.exists():
                return _lost(ending)
            errors = (f"{name}: {e.error}" for name, e in _environments(run).items() if e.error)
            troubles = [*errors, *run.result.remarks]
            _print_cases(run.catalog.suites)
            for trouble in troubles:
                tell(trouble)
            return FAILED if troubles else DONE
    for suite in unread:
        raise UsageError(
            "".join(f"{error}. If that is newer syntax: " for error in _syntax_errors(suite)[:1])
            + f"listing {suite.name} needs an environment. Name one with --deps-list."
        )
    _print_cases(shard_of(suites, *flags.shard or (1, 1)))
    if dynamic:
        tell(f"{names} may have more cases, which only an environment shows. See `abreast check`.")
    return DONE


def _syntax_errors(suite: Suite) -> list[str]:
    files = files_of(suite.source) if suite.traits.per_runtime else ()
    return [error for file in files if (error := functions_in(file).error)]


def _print_cases(suites: Sequence[Suite]) -> None:
    width = max(len(suite.name) for suite in suites if suite.cases)
    for suite in suites:
        for case in suite.cases:
            print(printable(f"{suite.name:{width}}  {case.name}"), flush=True)


def setup(flags: Flags, options: SnakemakeOptions) -> int:
    whole = replace(flags, shard=None)
    with _passing_run(whole, options, "setup") as (run, ending):
        if ending.signal or not ending.worked:
            return _lost(ending)
        built = _environments(run, ending)
        for name, each in built.items():
            missing = f"failed: {each.error}" if each.error else "not needed on these devices"
            print(printable(f"{name}: {each.interpreter or missing}"))
        return FAILED if any(each.error for each in built.values()) else DONE


def check(flags: Flags, options: SnakemakeOptions) -> int:
    from abreast.workflow.checking import call_each_case

    with _passing_run(flags, options, "discover") as (run, ending):
        if not run.discovered.exists():
            return _lost(ending)
        for remark in run.result.remarks:
            tell(remark)
        with between_timings():
            statuses = Counter(call_each_case(run, lambda text: print(printable(text), flush=True)))
    others = (
        f", {statuses[each]:,} {each}" for each in (Status.SKIPPED, Status.FAILED) if statuses[each]
    )
    print(f"{count(statuses[Status.OK], 'call')} worked{''.join(others)}.")
    return FAILED if statuses[Status.FAILED] or not statuses[Status.OK] else DONE


@contextmanager
def _passing_run(
    flags: Flags, options: SnakemakeOptions, target: str
) -> Iterator[tuple[Run, Ending]]:
    """Take a run as far as one rule, in a folder that goes again. Only the cache is to change."""
    with tempfile.TemporaryDirectory(prefix="abreast-") as scratch, ExitStack() as ending_with:
        config = replace(flags.config(), results=Path(scratch), run=target)
        start(run := plan_run(config, shard=flags.shard or (1, 1)))
        ending_with.callback(discard_trees, Cache(config.cache, run.claim))
        ending = snakemake.launch(run, options, {}, targets=[target])
        for fault in ending.faults:
            tell(fault)
        raise_refusal(run)
        if not ending.worked and not ending.signal:
            show_log_or_refuse(ending, options)
        yield Run.open(run.folder), ending


def _environments(run: Run, ending: Ending | None = None) -> dict[str, Environment]:
    lost = Environment(error=f"its job was lost\n{ending.log[-2000:] if ending else ''}")
    files = {each.name: run.environment(name) for name, each in run.sets.items()}
    return {name: load(f, Environment) if f.exists() else lost for name, f in files.items()}


def _lost(ending: Ending) -> int:
    """Return the status of a call whose Snakemake did not get to the end."""
    if ending.status and not (ending.signal or ending.faults):
        tell(f"{ending.log[-2000:]}\nabreast: Snakemake failed.")
    return 128 + ending.signal if ending.signal else FAILED if ending.status else DONE
