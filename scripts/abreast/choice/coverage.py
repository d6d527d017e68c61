"""Words how much of a change the picked tests time, and what was left out."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from abreast.choice.change import Change
from abreast.choice.picking import INSIDE_THRESHOLD, Aim, Picked, is_timed
from abreast.choice.trials import Trial, Trouble
from abreast.model.suites import Case
from abreast.system.formatting import count, listed
from abreast.system.text import one_line
from abreast.worker.inside import INSIDE

_MOST_NAMED = 8
_WHY = {
    Trouble.SKIPPED: "skipped in a set",
    Trouble.FAILS: "failing in the baseline",
    Trouble.UNREPEATABLE: "failing when repeated",
    Trouble.WAITS: "mostly sleeping or waiting",
    Trouble.RANDOM: "doing other work each time",
    Trouble.LONG: "too long",
}
NO_CODE = "No code or package has changed outside docs and tests, so no test was timed."


def sentence(aims: Sequence[Aim], picked: Picked) -> str:
    functions = [aim for aim in aims if aim.is_function]
    timed = sum(is_timed(aim, picked) for aim in functions)
    if functions:
        return f"Tests timed {timed:,} of {count(len(functions), 'changed function')}."
    return "No function has changed, so tests from across the suite were timed."


def thresholds(cases: Sequence[Case]) -> Iterator[str]:
    """Yield a sentence on the cases' own thresholds, if they have any."""
    whole = sorted(each.threshold for each in cases if each.threshold and INSIDE not in each.params)
    if whole:
        span = " to ".join(dict.fromkeys(f"{whole[end]:.0%}" for end in (0, -1)))
        part = f", and {INSIDE_THRESHOLD:.0%} for the time in one function"
        yield f"The tests' threshold is {span}{part * any(INSIDE in c.params for c in cases)}."


def remarks(
    change: Change, aims: Sequence[Aim], picked: Picked, trials: Sequence[Trial], untraced: str
) -> Iterator[str]:
    """Yield the details. `untraced` words the tests of which nothing is known, if there are any."""
    reached = {key for trial in trials for key in trial.shares}
    timed = [aim for aim in aims if is_timed(aim, picked)]
    others = [aim.name for aim in aims if aim.is_function and aim not in timed]
    groups = {
        "Timed": [f"{aim.name} through {_tests(aim, picked)}" for aim in timed],
        "Not timed, since no test reaches them": [n for n in others if n not in reached],
        "Not timed, since no usable test spends enough of its time in them": [
            name for name in others if name in reached
        ],
    }
    yield from (f"{what}: {listed(own, _MOST_NAMED)}." for what, own in groups.items() if own)
    if picked.spread:
        causes = listed([*change.files, *change.modules, *change.packages, *others], _MOST_NAMED)
        yield f"Timed for the changes in {causes}: {count(len(picked.spread), 'other test')}."
    if untraced:
        yield f"There was no time to trace {untraced}, which may reach more."


def left_out(trials: Sequence[Trial], modules: Mapping[str, str]) -> Iterator[str]:
    """Count the tests that are of no use, and the modules that could not be collected."""
    found = Counter(trial.trouble for trial in trials)
    if parts := [f"{found[each]:,} as {why}" for each, why in _WHY.items() if found[each]]:
        yield f"Tests left out: {', '.join(parts)}."
    for name, error in list(modules.items())[:1]:
        cause = one_line(error, 200).rstrip(".")
        yield f"{count(len(modules), 'module')} of tests cannot run here, such as {name}: {cause}."


def _tests(aim: Aim, picked: Picked) -> str:
    trials = [picked.inside[aim]] if aim in picked.inside else picked.by_aim[aim]
    return trials[0].case.name + (f" and {len(trials) - 1} more" if trials[1:] else "")
