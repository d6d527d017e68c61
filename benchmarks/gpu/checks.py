"""The steps of the proof. Each runs real commands, and yields what it checked in their results."""

import re
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import pandas as pd
from trial import CLONE, Trial

from abreast.system.formatting import durations

_AGREE = 0.3  # two clocks that are read at different moments of a shared machine
_MEASURED = 0.03  # how near to its truth a planted slowdown must read
_CHANGES = ("slower", "faster", "worse", "better")


class Check(NamedTuple):
    name: str
    found: str
    passed: bool


def known_work(runtime: str, trial: Trial) -> Iterator[Check]:
    """Time work whose clocks and slowdowns are known, and ask `why` of torch's."""
    suite = shutil.copytree(CLONE / "benchmarks/gpu/known_work", trial.folder / "known_work")
    shutil.copy(CLONE / "scripts/abreast/commands/selftest/arrays.py", suite / "planted.py")
    own_seconds = trial.folder / "own-seconds.txt"
    variables = {"ABREAST_RUNTIME": runtime, "OWN_SECONDS": str(own_seconds)}
    sets = [trial.set(n, runtime, ABREAST_SET=n, **variables) for n in ("plain", "planted")]
    trial.call("abreast", "run", *trial.config(sets=sets, suites=[str(suite)], threshold=0.05))
    yield from _clocks(trial, float(own_seconds.read_text()))
    rows = trial.table("comparison").query("paired")
    for extra in (25, 10):
        planted = rows[rows.case.str.contains(f"extra={extra}")]
        sizes, slower = planted.ratio - 1, sum(planted.verdict == "slower")
        found = f"{sizes.min():+.1%} to {sizes.max():+.1%}; slower in {slower} of {len(planted)}"
        is_right = abs(sizes.median() - extra / 100) < _MEASURED and slower >= len(planted) - 1
        yield Check(f"A planted +{extra}% is found", found, is_right)
    yield _no_alarm(rows[~rows.case.str.contains("extra=[12]")])
    if runtime == "torch":
        trial.call("abreast", "why", "--filter", r"^products\[extra=25")
        operators = trial.table("profile").query("kind == 'operator'")
        growth = (operators.target_seconds - operators.baseline_seconds).groupby(operators.name)
        first = str(growth.sum().idxmax())
        yield Check("`why` names the product", first, first == "aten::mm")


def _clocks(trial: Trial, own: float) -> Iterator[Check]:
    rows = trial.table("summary").query("set == 'plain' and benchmark == 'clocks' and n > 0")
    rows = rows.set_index(["case", "clock"])
    once, four, aside = (
        f"clocks[aside={aside},count={count}]"
        for aside, count in (("false", 1), ("false", 4), ("true", 1))
    )
    least = rows["min"]  # as for the library's timer, since noise only adds

    def agree(name: str, one: float, other: float) -> Check:
        found = durations(one, other).replace("→", "and")
        return Check(name, found, abs(one / other - 1) <= _AGREE)

    yield agree("`wall` is what the library's own timer says", least[four, "wall"], own)
    yield agree("Four products take four times one", least[four, "wall"], 4 * least[once, "wall"])
    if (four, "device") in least:
        yield agree("`device` is what that timer says", least[four, "device"], own)
    if (aside, "wall") in least:
        yield agree("`wall` waits for another stream", least[aside, "wall"], least[once, "wall"])
    if trial.device != "cpu":
        share = least[four, "submit"] / least[four, "wall"]
        yield Check("`submit` does not wait", f"{share:.1%} of `wall`", share < 1 / 3)
        if pd.notna(peak := rows.peak_bytes[four, "wall"]):
            yield Check("The peak holds four results", f"{peak / 1e6:.0f} MB", peak >= 16 * 4096**2)


def suites(trial: Trial) -> Iterator[Check]:
    """Time the built-in suites against themselves, with plain Snakemake."""
    names = ["training", "nn", "arrays", "queues", "models"]
    config = trial.config(sets=[trial.set("one"), trial.set("other")], suites=names, threshold=0.1)
    plain = ("--snakefile", CLONE / "Snakefile", "--cores", "all", "--resources", "gpu=1")
    trial.call("snakemake", *plain, *config)
    yield _no_alarm(trial.table("comparison"))
    yield _no_alarm(trial.table("measures"), "No other measure raises one")


def operators(trial: Trial) -> Iterator[Check]:
    """Time each of torch's functions against itself."""
    sides = ("--baseline", trial.python, "--target", trial.python)
    trial.call("abreast", "run", "--suite", "operators", "--device", trial.device, *sides)
    yield _no_alarm(trial.table("comparison"))


def libraries(trial: Trial) -> Iterator[Check]:
    """Compare the libraries with each other, for their outputs."""
    sets = [trial.set(runtime, runtime) for runtime in trial.runtimes]
    trial.call("abreast", "run", *trial.config(sets=sets, suites=["arrays"], budget="20s"))
    rows = trial.table("comparison").query("verdict != 'skipped'")
    differing = rows.case[rows.note.str.contains("outputs differ", na=False)]
    found = ", ".join(differing) or f"{len(rows)} comparisons"
    yield Check("Their outputs agree", found, differing.empty and not rows.empty)


def selftest(trial: Trial) -> Iterator[Check]:
    said = trial.call("abreast", "selftest", "--device", trial.device, "--target", trial.python)
    [(found, planted, alarms)] = re.findall(r"Found (\d+) of (\d+) .* Raised (\d+)", said)
    is_right = int(found) >= int(planted) - 2 and alarms == "0"
    yield Check("It finds its slowdowns", f"{found} of {planted}; {alarms} false alarms", is_right)


def _no_alarm(rows: pd.DataFrame, name: str = "Unchanged work raises no alarm") -> Check:
    """Check that most of the rows are `same`, and that none has changed."""
    counts = rows.verdict[rows.verdict != "skipped"].value_counts()
    found = ", ".join(f"{count} {verdict}" for verdict, count in counts.items() if count)
    is_right = not rows.verdict.isin(_CHANGES).any() and 2 * counts.get("same", 0) > counts.sum()
    return Check(name, found, bool(is_right))


RUNTIMES = ("torch", "cupy", "jax")
STEPS: dict[str, Callable[[Trial], Iterator[Check]]] = {
    **{runtime: partial(known_work, runtime) for runtime in RUNTIMES},
    **{step.__name__: step for step in (suites, libraries, operators, selftest)},
}
