"""The checks of one library on one device. Each gives its name, what it found, and if it passed."""

import json
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

from abreast.commands.selftest.trial import run_trial
from abreast.engine.alone import measure_alone
from abreast.engine.compare import EngineSettings, compare
from abreast.engine.task import Task
from abreast.engine.worker import Launch, Worker
from abreast.environments.activation import variables_for
from abreast.model.findings import Outcome
from abreast.model.keys import CaseKey
from abreast.model.suites import Case
from abreast.system.formatting import durations
from abreast.tables.remarks import outputs_differ

HERE = Path(__file__).resolve().parent
SUITES = HERE.parents[1] / "suites"
Check = tuple[str, str, bool]
_AGREE = 0.3  # two clocks that are read at different moments of a shared machine


def of(runtime: str, device: str, budget: float) -> Iterator[Check]:
    python = Path(sys.executable)
    own = {"ABREAST_RUNTIME": runtime} | {
        n: v for n, v in os.environ.items() if n.startswith("CUDA_")
    }
    with tempfile.TemporaryDirectory() as scratch:
        launch = Launch(
            "", python, variables_for(python, own), runtime, HERE / "known_work.py", device
        )
        launch = replace(launch, cwd=Path(scratch), cache=Path(scratch), timeout=60)
        yield from clocks(launch)
        yield from planted(launch, 0.7 * budget)
        yield from quick_suites(launch, 0.3 * budget)


def clocks(launch: Launch) -> Iterator[Check]:
    on_gpu = launch.device != "cpu"
    side = 4096 if on_gpu else 256
    once, four = (Case("products", {"count": count, "side": side}) for count in (1, 4))
    aside = Case("products", once.params | {"aside": True})
    cases = [once, four, *([aside] if launch.device == "cuda" and launch.runtime != "jax" else [])]
    outcomes, samples = measure_alone(lambda _: Worker(launch), "", cases, 1, brief=False)
    if errors := [each.error for each in outcomes if each.error]:
        yield "Matrix products run", _cell(errors[0]), False
        return

    def seconds(case: Case, clock: str = "wall") -> float:
        """Return the least, since these are not paired, and noise only adds."""
        return min(each.turn.seconds[clock] for each in samples if each.case == case.name)

    def agree(name: str, one: float, other: float) -> Check:
        return name, durations(one, other).replace("→", "and"), abs(one / other - 1) <= _AGREE

    own = float((launch.cwd / "4.seconds").read_text())
    yield agree("`wall` is what the library's own timer says", seconds(four), own)
    yield agree("Four products take four times one's `wall`", seconds(four), 4 * seconds(once))
    if on_gpu:
        share = seconds(once, "submit") / seconds(once)
        yield "`submit` does not wait", f"{share:.1%} of `wall`", share < 1 / 3
    if "device" in samples[0].turn.seconds:
        yield agree("`device` is what the library's own timer says", seconds(four, "device"), own)
    if aside in cases:
        yield agree("`wall` waits for another stream", seconds(aside), seconds(once))
    if on_gpu and (peak := outcomes[1].peak_bytes) is not None:
        yield "Peak memory holds four results", f"{peak / 1e6:.0f} MB", peak >= 4 * 4 * side**2


def planted(launch: Launch, budget: float) -> Iterator[Check]:
    results, failures = run_trial(launch, 0.05, EngineSettings("plain", budget=budget), (0, 10, 25))
    for extra in (25, 10):
        own = [found for case, found in results if case.params["extra"] == extra and found.ratio]
        size = median(found.ratio or 1 for found in own) - 1 if own else 0
        count = sum(found.verdict == "slower" for found in own)
        said = _cell(failures[0].error) if failures else f"{size:+.1%}; slower in {count} of 5"
        yield (
            f"A planted +{extra}% is measured",
            said,
            not failures and abs(size - extra / 100) < 0.03,
        )
    same = [found.verdict for case, found in results if not case.params["extra"]]
    yield "Unchanged work raises no alarm", _tally(same), not any(each.is_change for each in same)


def quick_suites(launch: Launch, budget: float) -> Iterator[Check]:
    """Run each suite's quick cases against themselves, and CuPy's and JAX's beside NumPy's too."""
    tasks = [
        Task(
            CaseKey(suite, case.name, launch.device, 1),
            case,
            ["b"],
            0.25,
            code={"a": file, "b": file},
            may_start_slowly=False,
            stateless=True,
        )
        for suite, listed in json.loads((HERE / "quick_cases.json").read_bytes()).items()
        for case in (Case(*each) for each in listed)
        if (file := SUITES / suite / f"on_{launch.runtime}.py").exists()
    ]
    working, failed = [], list[Outcome]()
    for file in dict.fromkeys(task.code["a"] for task in tasks):
        own = [task for task in tasks if task.code["a"] == file]
        outcomes = _once(replace(launch, code=file), [task.case for task in own])
        working += [task for task, each in zip(own, outcomes, strict=True) if not each.error]
        failed += [each for each in outcomes if each.status == "failed"]
        if file.parent.name == "arrays":
            plain = replace(
                launch, runtime="numpy", device="cpu", code=file.with_name("on_numpy.py")
            )
            sides = zip(outcomes, _once(plain, [task.case for task in own]), strict=True)
            alike = [(a, b) for a, b in sides if a.output and b.output and "random" not in a.case]
            odd = [a.case for a, b in alike if outputs_differ(a.output, b.output)]
            yield (
                "`arrays` gives NumPy's outputs",
                ", ".join(odd) or f"{len(alike)} cases",
                bool(alike) and not odd,
            )
    first = replace(launch, code=tasks[0].code["a"])
    compared = compare(
        working,
        lambda _, name, place: Worker(replace(first, set=name), place),
        EngineSettings("a", budget=budget),
    )
    failed += [outcome for _, outcome in compared.failures]
    said = "; ".join(f"{each.case}: {_cell(each.error)}" for each in failed)
    yield (
        "The quick suites run",
        said or f"{len(working)} of {len(tasks)} cases; the rest skip",
        bool(working) and not failed,
    )
    verdicts = [each.judgement.verdict for case in compared.evidence for each in case.comparisons()]
    yield (
        "They raise no alarm at 25%",
        _tally(verdicts),
        not any(each.is_change for each in verdicts),
    )


def _once(launch: Launch, cases: Sequence[Case]) -> list[Outcome]:
    return measure_alone(lambda _: Worker(launch), "", cases, 1)[0]


def _tally(verdicts: Sequence[str]) -> str:
    return ", ".join(f"{number} {word}" for word, number in Counter(verdicts).most_common())


def _cell(text: str | None) -> str:
    return " ".join(str(text).replace("|", "/").split())[:200]
