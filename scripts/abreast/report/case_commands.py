"""The commands that the page offers for one case: its next step, and a run of it alone."""

import math
import re
import shlex

from abreast.judging.advice import Advice, what_it_lacks
from abreast.judging.judge import Ruling
from abreast.judging.measures import POSSIBLY_WORSE, Shown
from abreast.model.causes import TrialRow
from abreast.model.doubts import Doubt
from abreast.model.enums import Format, Verdict
from abreast.model.rows import ComparisonRow, Row
from abreast.store.causes import read_by_pair
from abreast.store.run import Run
from abreast.worker.formats.ways import GROWN

_NAME_SETS = ("--baseline", "--target", "--deps-list", "--against")
_LEAST_MINUTES = 5  # for a case that is timed again because it was undecided


class NextSteps:
    """Chooses the one command for each case that is undecided, or whose cause is not known."""

    def __init__(self, run: Run, ruling: Ruling) -> None:
        self._run, self._ruling = run, ruling
        self._can_continue = not what_it_lacks(run)
        self._trials = read_by_pair(run.folder, TrialRow)

    def of(self, row: ComparisonRow) -> Advice | None:
        if self._run.request.imported:
            return None
        shown = [Shown(row, each) for each in self._ruling.gate.measures.get(row.pair, ())]
        sections = {each.section for each in shown}
        is_worse = row.verdict is Verdict.SLOWER or Verdict.WORSE in sections
        if is_worse and (step := self._to_explain(row)):
            return step
        # `continue` takes up a measure only if it was cut short, which its note says.
        is_open = row.verdict is Verdict.INCONCLUSIVE or any(each.row.note for each in shown)
        if is_open and self._can_continue:
            return self._about(row, "To settle this case", "continue")
        if is_open or POSSIBLY_WORSE in sections or row.doubt is Doubt.UNBOUNDED:
            minutes = max(_LEAST_MINUTES, math.ceil(2 * (self._run.config.budget or 0) / 60))
            command = rerun_command(self._run, row, f"{minutes}m")
            return Advice("To time this case alone, for longer", command) if command else None
        return None

    def for_the_run(self) -> list[Advice]:
        """Return the run's next step, and the one that settles its cases if that is another."""
        steps = [self._ruling.advice] if self._ruling.advice else []
        is_open = any(row.verdict is Verdict.INCONCLUSIVE for row in self._ruling.comparison)
        is_advised = any(each.command.startswith("abreast continue") for each in steps)
        if is_open and self._can_continue and not is_advised:
            steps.append(Advice("To settle the undecided cases", self._command("continue")))
        return steps

    def _to_explain(self, row: ComparisonRow) -> Advice | None:
        explained = self._ruling.explained
        if Doubt.NOT_REPRODUCED in self._ruling.gate.doubts.get(row.pair, ()):
            return Advice("To see whether it comes again", self._command("rerun"))
        in_python = all(each.language == "python" for each in self._run.config.sets)
        if in_python and row.pair not in explained.leads:
            return self._about(row, "To see which functions grew", "why")
        if row.pair not in explained.causes and not self._run.config.varied:
            return self._about(row, "To find the package, release and commit", "bisect")
        if any(each.resumable for each in self._trials.get(row.pair, ())):
            return self._about(row, "To go on with the search", "bisect")
        return None

    def _about(self, row: ComparisonRow, purpose: str, command: str) -> Advice:
        return Advice(purpose, self._command(command, f"--filter=^{re.escape(row.case)}$"))

    def _command(self, command: str, *flags: str) -> str:
        run, fail_on = self._run, self._ruling.fail_on
        gate = [f"--fail-on={fail_on}"] if fail_on and command == "continue" else []
        return shlex.join(["abreast", command, run.name, *flags, *run.request.results_flag, *gate])


def rerun_command(run: Run, row: Row, budget: str = "") -> str | None:
    """Return the command that measures one case again, if the run recorded its flags."""
    if run.request.flags is None:
        return None
    suite = run.catalog.suite(row.suite)
    # Another search may end at another size.
    is_grown = run.catalog.case(row).is_grown
    name = f"{re.escape(row.benchmark)}\\[.*{GROWN}=.*" if is_grown else re.escape(row.case)
    flags = {
        "--filter": f"^{name}$",
        "--preset": run.config.preset,
        "--device": row.device,
        "--threads": "auto" if suite.format in run.config.auto_threads else row.threads,
    }
    if run.config.threshold_is_given or not run.catalog.case(row).threshold:
        flags["--threshold"] = f"{suite.threshold or run.config.threshold:g}"
    if suite.format is Format.IMPORTS and suite.unasked:  # which a survey may have added
        flags["--import"] = row.case
    elif not re.search("[(),;]", row.suite + row.benchmark):  # which `--enable` would misread
        flags["--enable"] = f"{suite.base_name}({row.benchmark})"
    config, words = run.config, list(run.request.flags)
    if budget or config.budget:
        flags["--budget"] = budget or f"{config.budget:g}s"
    if config.targets and not any(word.startswith(_NAME_SETS) for word in words):
        words += [f"--baseline={config.baseline}", *(f"--target={n}" for n in config.targets)]
    words += [*(f"{flag}={value}" for flag, value in flags.items()), *run.request.results_flag]
    command = shlex.join(["abreast", "run", *words])
    return f"cd {shlex.quote(str(run.request.workdir))} && {command}"
