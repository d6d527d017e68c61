"""From the tools' answers to the table in docs/accuracy.md."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from planted import PLANTED
from tools import Answer

_HEAD = (
    *("Tool", "Load", "Time", "Identical runs with an alarm", "Their cases called same"),
    *("False alarms, all runs", "+10% found", "+5% found", "Spread"),
)


@dataclass(frozen=True)
class Trial:
    tool: str
    loaded: bool
    planted: bool
    seconds: float
    answer: Answer

    def having(self, extra: float) -> list[tuple[str, float]]:
        """The answers for the cases that did this much more work."""
        return [
            a for case, a in self.answer.items() if self.planted * PLANTED.get(case, 0) == extra
        ]


def table(trials: Sequence[Trial]) -> Iterator[str]:
    yield f"| {' | '.join(_HEAD)} |"
    yield "|---" * len(_HEAD) + "|"
    for tool in dict.fromkeys(trial.tool for trial in trials):
        for loaded in (False, True):
            if own := [t for t in trials if (t.tool, t.loaded) == (tool, loaded)]:
                yield f"| {tool} | {'bursty' if loaded else 'none'} | {' | '.join(_cells(own))} |"
    for tool in dict.fromkeys(trial.tool for trial in trials):
        if tool != "Abreast":
            yield f"\nAbreast took {_time_ratio(trials, tool):.2f} of the time of {tool}."


def lanes_against_one(trials: Sequence[Trial]) -> Iterator[str]:
    """Compare each case's mean ratio in the planted runs, with all lanes and with one."""
    yield "| Case | Planted | Lanes | One lane |"
    yield "|---|--:|--:|--:|"
    for case in trials[0].answer:
        means = (
            fmean(t.answer[case][1] for t in trials if t.planted and t.tool == tool)
            for tool in ("Abreast", "one lane")
        )
        cells = " | ".join(f"{mean - 1:+.1%}" for mean in means)
        yield f"| {case} | {PLANTED.get(case, 0):+.0%} | {cells} |"


def _cells(trials: Sequence[Trial]) -> Iterator[str]:
    seconds = [trial.seconds for trial in trials]
    yield f"{min(seconds):.0f}-{max(seconds):.0f} s"
    identical = [trial.having(0) for trial in trials if not trial.planted]
    yield _share([any(_alarm(verdict) for verdict, _ in run) for run in identical])
    yield _share([verdict == "same" for run in identical for verdict, _ in run])
    unchanged = [answer for trial in trials for answer in trial.having(0)]
    yield _share([_alarm(verdict) for verdict, _ in unchanged])
    for extra in (0.10, 0.05):
        yield _share([verdict == "slower" for t in trials for verdict, _ in t.having(extra)])
    yield f"{stdev(ratio for _, ratio in unchanged):.1%}"


def _time_ratio(trials: Sequence[Trial], peer: str) -> float:
    """Each of the peer's runs is set against Abreast's under the same conditions."""
    theirs = [trial for trial in trials if trial.tool == peer]
    ours = [
        fmean(t.seconds for t in trials if (t.tool, t.loaded, t.planted) == ("Abreast", *like))
        for like in ((trial.loaded, trial.planted) for trial in theirs)
    ]
    return sum(ours) / sum(trial.seconds for trial in theirs)


def _alarm(verdict: str) -> bool:
    return verdict in ("slower", "faster")


def _share(hits: Sequence[bool]) -> str:
    return f"{sum(hits)} of {len(hits)}"
