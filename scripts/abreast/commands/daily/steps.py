"""The command `daily`."""

import argparse
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from abreast.cli.settings import config_of, history_settings, naming_words
from abreast.commands.daily import news, retention
from abreast.commands.daily.crontab import crontab_line
from abreast.commands.daily.resuming import PREFIX, interrupted_run, is_todays, sole_call
from abreast.commands.history import rebuild
from abreast.commands.output import DONE, FAILED, between_timings, show_answer, status_of, tell
from abreast.commands.run import drive
from abreast.commands.share import push_runs, remote_of
from abreast.config.settings import DEFAULT_FLOOR
from abreast.config.sources import default_daily_file
from abreast.history.text import describe
from abreast.report.answer import read_answer
from abreast.store.run import Run, stored_runs
from abreast.system.credentials import PASSWORD_VARIABLE
from abreast.system.errors import UsageError, explain
from abreast.workflow.lifecycle import seal
from abreast.workflow.planning import new_id, plan_run

_KEEP_ENVIRONMENTS = 30  # days


class _Stop(Exception):
    """Nothing more is to be done, after an interrupt or a dry run."""


def daily(options: argparse.Namespace, others: Sequence[str]) -> int:
    options.configfile = options.configfile or [default_daily_file()]
    call = _Call(options, others)
    if options.crontab:
        return _print_crontab(options, call.plan())
    with sole_call(call.plan().plan) as folder:
        try:
            # Each goes ahead whatever became of the others: pruning may be what a full disk needs.
            steps = (call.measure, call.tell_news, call.push, call.prune)
            return max(_attempt(step, folder) for step in steps)
        except _Stop as stop:
            return int(stop.args[0])


def _attempt(step: Callable[[Path], int], folder: Path) -> int:
    try:
        return step(folder)
    except (UsageError, OSError) as error:
        tell(f"abreast: {explain(error)}")
        return FAILED


def _print_crontab(options: argparse.Namespace, run: Run) -> int:
    if options.push_password:
        raise UsageError(f"a password has no place in a crontab line. Set {PASSWORD_VARIABLE}.")
    words = [
        word
        for before, word in zip(["", *options.words], options.words, strict=False)
        if not word.startswith("--crontab") and (before != "--crontab" or word.startswith("-"))
    ]
    print(crontab_line(options.crontab, words))
    config = run.plan.config
    if config.targets and not config.steady_baseline:
        tell(f"{config.baseline} is not pinned, so the history will follow times and not ratios.")
    return DONE


class _Call:
    def __init__(self, options: argparse.Namespace, others: Sequence[str]) -> None:
        self._options, self._others = options, others
        self._config, self._settings = config_of(options), history_settings(options)
        self._remote = remote_of(options) if options.push_result else None
        self._began = datetime.now(UTC)
        self._finished: list[Run] = []

    def plan(self) -> Run:
        config = replace(self._config, run=PREFIX + new_id())
        shard, numbered = self._options.shard or (1, 1), self._options.deps_list is not None
        return plan_run(config, shard=shard, numbered=numbered, words=naming_words(self._options))

    def measure(self, folder: Path) -> int:
        if not (earlier := interrupted_run(self.plan().plan)):
            return self._carry_out(self.plan(), folder)
        enough = is_todays(earlier)
        status = _attempt(lambda _: self._carry_out(earlier, folder), folder)
        return status if enough else max(status, self._carry_out(self.plan(), folder))

    def _carry_out(self, run: Run, folder: Path) -> int:
        ending = drive(run, self._options, self._others, family=str(folder))
        if ending is None or ending.signal:
            raise _Stop(128 + ending.signal if ending and ending.signal else DONE)
        run = Run.open(run.folder)
        if not run.report("html").exists():
            tell(f"abreast: run {run.plan.name} is unfinished. The next call takes it up.")
            return FAILED
        if not run.finished:  # a job was lost, and nobody is there to resume it
            run = seal(run)
            shutil.rmtree(run.folder / ".snakemake", ignore_errors=True)
        self._finished.append(run)
        if status_of(read_answer(run), self._options.fail_on) == DONE:
            return DONE
        return show_answer(run, self._options.fail_on)

    def tell_news(self, folder: Path) -> int:
        history = rebuild(
            self._config.results, self._settings.get("threshold", DEFAULT_FLOOR), quiet=True
        )
        found = news.News(folder / "told.json", history, [run.plan.name for run in self._finished])
        for cause in found.unreadable:
            tell(f"abreast: left out of the history: {cause}")
        if found.changes:
            text = f"{describe(found.changes)}History: {history.page}\n"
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
        return FAILED if found.unreadable else DONE

    def push(self, _folder: Path) -> int:
        """With any that an earlier call could not push."""
        if not self._remote:
            return DONE
        runs = [r for r in stored_runs(self._config.results) if r.folder.name.startswith(PREFIX)]
        return push_runs(runs, self._remote, self._config.cache, quiet=True) if runs else DONE

    def prune(self, _folder: Path) -> int:
        environments = self._settings.get("keep_environments", _KEEP_ENVIRONMENTS)
        with between_timings(quiet=True):
            # A resumed run does not touch the environments that it has already built.
            starts = (datetime.fromisoformat(run.plan.started_at) for run in self._finished)
            if environments is not None:
                since = min([self._began, *starts])
                retention.prune_environments(self._config.cache, environments, since)
            if (samples := self._settings.get("keep_samples")) is not None:
                retention.prune_samples(self._config.results, samples)
        return DONE
