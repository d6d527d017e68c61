"""The command `daily`: it measures, tells what is new, pushes and prunes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime, time
from functools import partial
from pathlib import Path

from abreast.commands.daily import news, retention
from abreast.commands.daily.crontab import crontab_line
from abreast.commands.daily.resuming import PREFIX, interrupted_run, is_todays, sole_call
from abreast.commands.history import rebuild, tell_unreadable
from abreast.commands.output import between_timings, show_answer, tell
from abreast.commands.run import drive, nothing_was_timed, plan_from, refuse_idle_gate
from abreast.commands.share import push_runs
from abreast.config.flags import Flags, Inquiry
from abreast.config.settings import DEFAULT_FLOOR
from abreast.history.points import none_decided
from abreast.history.text import describe
from abreast.model.statuses import DONE, FAILED
from abreast.report.answer import read_answer
from abreast.sharing.remote import Remote, RemoteOptions, find_remote
from abreast.store.results import Results, new_id
from abreast.store.run import Run
from abreast.system.errors import UsageError, explain
from abreast.workflow.finishing import seal
from abreast.workflow.snakemake import SnakemakeOptions

_KEEP_ENVIRONMENTS = 30  # days


class _Stop(Exception):
    """Nothing more is to be done, after an interrupt or a dry run."""


def daily(
    flags: Flags,
    options: SnakemakeOptions,
    fail_on: str | None,
    push_to: RemoteOptions | None,
    inquiry: Inquiry,
) -> int:
    planned, remote = _plan(flags), push_to and find_remote(push_to)
    refuse_idle_gate(planned, fail_on)
    with sole_call(planned) as folder:
        call = _Call(flags, options, fail_on, folder)
        steps: Sequence[Callable[[], int]] = (
            partial(call.measure, planned),
            partial(call.find_causes, inquiry),
            call.tell_news,
            partial(call.push, remote),
            call.prune,
        )
        try:
            # Each goes ahead whatever became of the others: pruning may be what a full disk needs.
            return max(map(_attempt, steps))
        except _Stop as stop:
            return int(stop.args[0])


def print_crontab(
    flags: Flags, at: time, words: Sequence[str], push_to: RemoteOptions | None
) -> int:
    """Print the line that runs these words, after checking that they would work."""
    config = _plan(flags).config
    if push_to:
        find_remote(push_to)
    print(crontab_line(at, words))
    if config.targets and not config.steady_baseline:
        tell(f"{config.baseline} is not pinned, so the history will follow times and not ratios.")
    return DONE


def _plan(flags: Flags) -> Run:
    return plan_from(flags, replace(flags.config(), run=PREFIX + new_id()))


def _attempt(step: Callable[[], int]) -> int:
    try:
        return step()
    except (UsageError, OSError) as error:
        tell(f"abreast: {explain(error)}")
        return FAILED


class _Call:
    def __init__(
        self, flags: Flags, options: SnakemakeOptions, fail_on: str | None, folder: Path
    ) -> None:
        self._flags, self._options, self._fail_on, self._folder = flags, options, fail_on, folder
        self._results, self._settings = Results(flags.results), flags.history
        self._began = datetime.now(UTC)
        self._finished: list[Run] = []
        self._undecided = ""  # names the runs that have decided no case

    def measure(self, planned: Run) -> int:
        if not (earlier := interrupted_run(planned)):
            return self._carry_out(planned)
        enough = is_todays(earlier)
        status = _attempt(partial(self._carry_out, earlier))
        # It is planned again, since hours may have passed.
        return status if enough else max(status, self._carry_out(_plan(self._flags)))

    def _carry_out(self, run: Run) -> int:
        # Only as far as the report, since this call seals the run and updates the history itself.
        ending = drive(run, self._options, family=self._folder, targets=["report"], quiet=True)
        if ending is None:
            raise _Stop(_attempt(partial(nothing_was_timed, run, self._fail_on)))
        if ending.signal:
            raise _Stop(128 + ending.signal)
        run = Run.open(run.folder)
        if not run.report("html").exists():
            tell(f"abreast: run {run.name} is unfinished. The next call takes it up.")
            return FAILED
        run = seal(run)  # even if a job was lost, since nobody is there to resume it
        self._finished.append(run)
        if said := none_decided((answer := read_answer(run)).comparison):
            self._undecided += f"{run.name}: {said}.\n\n"
        if answer.ruling.status(self._fail_on) == DONE:
            return DONE
        return show_answer(run, self._fail_on)

    def find_causes(self, inquiry: Inquiry) -> int:
        if not inquiry.words:
            return DONE
        from abreast.commands.causes import find_causes

        runs = (run for run in self._finished if run.config.targets)
        return max(
            (find_causes(run, self._flags, inquiry, quiet=True) for run in runs), default=DONE
        )

    def tell_news(self) -> int:
        history = rebuild(self._results, self._settings.get("threshold", DEFAULT_FLOOR), quiet=True)
        found = news.News(self._folder / "told.json", history, [run.name for run in self._finished])
        status = tell_unreadable(found.unreadable)
        if found.changes or self._undecided:
            text = f"{self._undecided}{describe(found.changes)}History: {history.page}\n"
            report = self._finished[-1].report("html")
            places = {"ABREAST_HISTORY": str(history.page), "ABREAST_REPORT": str(report)}
            command, told = self._settings.get("on_change"), False
            try:
                if command:
                    news.call(command, text, places)
                    told = True
            finally:
                print("" if told else text, end="")
        found.remember()
        return status

    def push(self, remote: Remote | None) -> int:
        """Push the daily runs, with any that an earlier call could not push."""
        if not (remote and (runs := self._results.finished(PREFIX))):
            return DONE
        return push_runs(runs, remote, self._flags.cache, quiet=True)

    def prune(self) -> int:
        environments = self._settings.get("keep_environments", _KEEP_ENVIRONMENTS)
        with between_timings(quiet=True):
            # A resumed run does not touch the environments that it has already built.
            starts = (datetime.fromisoformat(run.result.started_at) for run in self._finished)
            if environments is not None:
                since = min([self._began, *starts])
                retention.prune_environments(self._flags.cache, environments, since)
            if (samples := self._settings.get("keep_samples")) is not None:
                retention.prune_samples(self._results, samples)
        return DONE
