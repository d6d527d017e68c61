"""Picks the few tests that would show best whether a change is slower. docs/tests.md says how."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from typing import TypeVar

from abreast.choice.change import Change
from abreast.choice.trials import Trial, Trouble
from abreast.system.files import digest
from abreast.worker.reach import PACKAGE

THRESHOLD, LEAST_THRESHOLD = 0.1, 0.03
# A function with a share between these is timed by itself. Below them, it matters to no test.
_TIMED_INSIDE, INSIDE_THRESHOLD = (0.005, 0.2), 0.5
_EACH, _SPREAD = 3, 8  # tests: for an aim, and across the suite
_ENOUGH, _MOST = 12, 40  # tests in all, past which an aim gets no second one, and no first one
_COMPARED, _MOST_TRIED = 6, 15  # candidates of an aim that are vetted, usually and at most
_MOST_SUSPECTS = 30
_QUICK_SECONDS, _NEARLY = 0.03, 0.7
T = TypeVar("T")
Vet = Callable[[Trial], tuple[Trial, Trial]]  # tries a test in the baseline and the target


@dataclass(frozen=True)
class Aim:
    """A part of the change, in which tests are to spend their time."""

    name: str
    keys: frozenset[str]  # of the trials' shares
    is_function: bool = False

    def share_in(self, trial: Trial) -> float:
        return max((trial.shares[key] for key in self.keys & trial.shares.keys()), default=0)

    def worth(self, trial: Trial) -> float:
        """A long test takes more time to the same verdict, so it must have a larger share."""
        brevity: float = (_QUICK_SECONDS / max(trial.seconds, _QUICK_SECONDS)) ** 0.3
        return self.share_in(trial) * brevity

    def candidates(self, trials: Iterable[Trial]) -> list[Trial]:
        """List the best case of each test that runs it, the best first."""
        reaching = (t for t in trials if not t.shares.keys().isdisjoint(self.keys))
        best: dict[str, Trial] = {}
        for trial in sorted(reaching, key=self.worth, reverse=True):
            best.setdefault(trial.benchmark, trial)
        return list(best.values())[:_MOST_TRIED]


@dataclass
class Picked:
    by_aim: dict[Aim, list[Trial]] = field(default_factory=dict)  # as the target has shown them
    inside: dict[Aim, Trial] = field(default_factory=dict)  # in which the aim alone is timed
    spread: list[Trial] = field(default_factory=list)
    broken: list[Trial] = field(default_factory=list)  # they pass in the baseline alone
    left_out: list[Trial] = field(default_factory=list)


def aims_of(change: Change, trials: Sequence[Trial]) -> list[Aim]:
    keys = {key for trial in trials for key in trial.shares}
    aims = [Aim(key, frozenset([key]), is_function=True) for key in change.functions]
    aims += [Aim(p, frozenset(k for k in keys if k.startswith(f"{p}:"))) for p in change.modules]
    # Most packages are imported by their own name, or without a prefix such as `py`.
    modules = {k: k[len(PACKAGE) :].strip("_").lower() for k in keys if k.startswith(PACKAGE)}
    for name in change.packages:
        plain = name.replace("-", "_")
        spellings = (plain, plain.removeprefix("py"), plain.removeprefix("python_"))
        aims.append(Aim(name, frozenset(key for key in modules if modules[key] in spellings)))
    return aims


def suspects(trials: Sequence[Trial], aims: Sequence[Aim]) -> list[Trial]:
    """List the tests that failed in the target, first those that run the change."""
    failed = (each for each in trials if each.trouble is Trouble.FAILS)
    return sorted(failed, key=lambda t: not any(a.share_in(t) for a in aims))[:_MOST_SUSPECTS]


def across(trials: Sequence[Trial]) -> list[Trial]:
    """List candidates from all modules and classes in turn, first those with most work."""
    places: dict[str, dict[str, Trial]] = {}
    usable = (trial for trial in trials if not trial.trouble)
    for trial in sorted(usable, key=lambda t: (t.seconds > _QUICK_SECONDS, -len(t.shares))):
        places.setdefault(trial.benchmark.rpartition(".")[0], {}).setdefault(trial.benchmark, trial)
    columns = ([*places[name].values()] for name in sorted(places, key=digest))
    return list(islice(_in_turn(columns), 3 * _SPREAD))


def pick(trials: Sequence[Trial], aims: Sequence[Aim], vet: Vet, *, spreads: bool) -> Picked:
    """Pick tests for the aims, and across the suite if it `spreads` or an aim is not served."""
    picked, verdicts, earlier = Picked(), dict[str, Trial | None](), dict[str, Trial]()

    def usable(trial: Trial) -> Trial | None:
        if (name := trial.case.name) not in verdicts:
            earlier[name], target = vet(trial)
            verdicts[name] = _sorted_into(picked, earlier[name], target)
        return verdicts[name]

    for trial in suspects(trials, aims):
        usable(trial)
    best: list[list[tuple[Aim, Trial]]] = []
    for aim in aims:
        # A large change cannot have all vetted, and its parts are then served by each other's.
        known = [t for t in verdicts.values() if t and aim.share_in(t) >= 2 * THRESHOLD]
        candidates = [] if known and len(verdicts) > 2 * _MOST else aim.candidates(trials)
        found = (t for t in map(usable, candidates) if t and aim.share_in(t))
        compared = [*islice(found, max(1, min(_COMPARED, 2 * _MOST // len(aims)))), *known]
        own = aim.candidates(compared)
        if len(picked.inside) < _ENOUGH and (inside := _to_look_inside(aim, own, aims, earlier)):
            picked.inside[aim] = inside
        best.append([(aim, trial) for trial in own[: 1 if aim in picked.inside else _EACH]])
    taken: dict[str, Trial] = {}
    for aim, trial in _in_turn(best):
        if aim not in picked.by_aim:  # one that is taken may serve it nearly as well
            near = (t for t in taken.values() if aim.share_in(t) >= _NEARLY * aim.share_in(trial))
            trial = next(near, trial)
        has_room = len(taken) < (_ENOUGH if aim in picked.by_aim else _MOST)
        if (has_room or trial.case.name in taken) and trial not in picked.by_aim.get(aim, ()):
            taken[trial.case.name] = trial
            picked.by_aim.setdefault(aim, []).append(trial)
    if spreads or not all(aim.is_function and is_timed(aim, picked) for aim in aims):
        others = map(usable, (t for t in across(trials) if t.case.name not in taken))
        picked.spread = list(islice(filter(None, others), _SPREAD))
    return picked


def _to_look_inside(
    aim: Aim, tests: Sequence[Trial], aims: Sequence[Aim], earlier: Mapping[str, Trial]
) -> Trial | None:
    """Return the test in which to time a function that is too small a part of any.

    In the baseline it must run no other changed function, since work may have moved between them.
    """
    least, most = _TIMED_INSIDE
    if not aim.is_function or any(aim.share_in(trial) >= most for trial in tests):
        return None
    changed = {key for each in aims if each.is_function for key in each.keys}
    alone = (t for t in tests if changed & earlier[t.case.name].shares.keys() == aim.keys)
    return next((trial for trial in alone if aim.share_in(trial) >= least), None)


def is_timed(aim: Aim, picked: Picked) -> bool:
    """Say whether a picked case would be past its threshold, if the aim took twice the time."""
    shares = map(aim.share_in, picked.by_aim.get(aim, ()))
    return aim in picked.inside or any(share > LEAST_THRESHOLD for share in shares)


def threshold_for(share: float) -> float:
    """Return that of the tests of a function whose best one has this share in the target.

    Twice the time gives a function nearly twice its share, and so moves the test by half of that.
    """
    return round(max(LEAST_THRESHOLD, min(THRESHOLD, share / 4)), 2)


def _sorted_into(picked: Picked, baseline: Trial, target: Trial) -> Trial | None:
    """Return the target's trial if the test is to be timed.

    A wait or varying work that only the target has may be the very slowdown.
    """
    runs = target.trouble in (None, Trouble.WAITS, Trouble.LONG, Trouble.RANDOM)
    if runs and not baseline.trouble:
        return target
    has_passed = baseline.trouble not in (Trouble.FAILS, Trouble.SKIPPED, Trouble.LONG)
    if has_passed and target.trouble is Trouble.FAILS:
        picked.broken.append(target)
    else:
        picked.left_out.append(baseline if baseline.trouble else target)
    return None


def _in_turn(columns: Iterable[Sequence[T]]) -> Iterator[T]:
    return (each for row in zip_longest(*columns) for each in row if each is not None)
