"""Serves an ordinary test with a larger input: to the search for one, and as a case."""

from __future__ import annotations

import json
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from ..case import Failed, Hold, Launched, Prepared, Skipped
from ..growing.keeping import try_benchmark
from ..growing.lenient import lenient
from ..growing.patterns import Uses, slow_texts
from ..growing.recipe import Recipe, SlowText, Use
from ..growing.sandbox import Inside, Sandbox, Task, Unavailable
from ..growing.sites import Sites, at_the_call
from ..growing.trial import UNTIMED_SECONDS, Body, Lender, Trial, ending_of
from ..growing.watching import Lines, Samples
from ..runtimes.python import Calls
from ..survey import Survey, Work
from . import ways
from .layout_of_tests import is_named_for_tests
from .pytest_versions import path_of
from .repeating import Repeated

T = TypeVar("T")
_UNDER_LOAD = 5  # times its CPU time, after which a trial is taken to wait for ever
_LONGEST_PROFILE = 60  # seconds
_TRACED_PART = 16  # of a large input, since tracing memory slows each allocation a hundredfold


def watch(test: Repeated, survey: Survey, lines: dict[str, list[int]]) -> dict[str, Any]:
    """Run the plain test, as the survey has, for its patterns and whether it runs those lines."""
    counter, uses = _counter_of(lines, survey), Uses()

    def start() -> None:
        counter.start()
        sys.setprofile(uses.profile)

    try:
        test.run_with_fixtures(start)
    finally:
        sys.setprofile(None)
        sys.settrace(None)
    return {"runs_lines": bool(counter.count), "uses": list(uses)}


def find_slow_texts(
    _test: Repeated, _survey: Survey, uses: list[Any], others: list[Any]
) -> dict[str, Any]:
    def work(inside: Inside) -> None:
        inside.limit(2 * UNTIMED_SECONDS)
        inside.tell(texts=slow_texts(*([Use(*each) for each in own] for own in (uses, others))))

    with suppress(Unavailable):  # which the listing will say
        return Sandbox().run([work], _UNDER_LOAD * UNTIMED_SECONDS)[0]
    return {}


def list_recipes(
    test: Repeated, survey: Survey, parts: list[str], slow: list[Any], seed: str
) -> dict[str, Any]:
    """List the ways to grow each call, if the plain test works in the sandbox."""
    own = survey.reach.path_of(str(path_of(test.item)))

    def is_test(path: str) -> bool:
        return path == own or is_named_for_tests(Path("/", path), Path("/"))

    sites = Sites(survey.reach, parts, is_test, [SlowText(*each) for each in slow], seed)
    survey.reach.read_changed_files()

    def listed(lend: Lender) -> dict[str, Any]:
        def use(body: Body, inside: Inside) -> None:
            sys.settrace(None if sites.is_in_fixtures else sites.trace)
            if not sites.is_in_fixtures and (error := ending_of(body)):
                raise error
            sys.settrace(None)
            inside.tell(sites=[list(map(asdict, own)) for own in sites.recipes()])

        def work(inside: Inside) -> None:
            inside.limit(UNTIMED_SECONDS)
            sys.settrace(sites.trace if sites.is_in_fixtures else None)
            lend(partial(use, inside=inside))

        return Sandbox().run([work], _UNDER_LOAD * UNTIMED_SECONDS)[0]

    try:
        found = _lending(test, listed, with_fixtures=False)
    except Unavailable as error:
        return {"sites": [], "unavailable": f"a process cannot be confined here: {error}"}
    if "died" not in found:
        sites.is_in_fixtures = True
        found["sites"] += _lending(test, listed, with_fixtures=True).get("sites", [])
    return {"sites": found.get("sites", []), "cause": found.get("died", "")}


def _counter_of(lines: dict[str, list[int]], survey: Survey) -> Lines:
    return Lines(lambda file: lines.get(survey.reach.path_of(file), ()))


def try_recipes(
    test: Repeated,
    survey: Survey,
    recipes: list[dict[str, Any]],
    times: int,
    limit: float,
    goal: str,
    lines: dict[str, list[int]],
) -> dict[str, Any]:
    """Make a trial of each, for a goal: `lines`, `samples`, `digests` or `benchmark`.

    Several share a fork for as long as it lives, which is quicker but lets one disturb the next.
    """
    waiting, trials = deque(Recipe(**each) for each in recipes), []
    files, with_fixtures = _files_of(waiting[0]), waiting[0].with_fixtures

    def make_one(recipe: Recipe, lend: Lender, inside: Inside) -> None:
        trial = Trial(recipe, times, limit, inside)
        if goal == "lines":
            counter = _counter_of(lines, survey)
            trial.run(lend, counter.start, int)
            inside.tell(lines=counter.count, steps=counter.steps)
        elif goal == "samples":
            trial.run(lend, (samples := Samples()).start, samples.stop)
            inside.tell(entries=samples.entries())
        elif goal == "digests":
            trial.run(lend, int, int)
            trial.tell_digests(files)
        else:
            at_the_call(recipe, partial(try_benchmark, recipe, times, limit, inside))
            lend(ending_of)

    def tried(lend: Lender) -> None:
        sandbox = Sandbox()
        with lenient(files):
            while waiting:
                for facts in _run(sandbox, [partial(make_one, r, lend) for r in waiting], limit):
                    waiting.popleft()
                    trials.append(facts)
                if trials[-1].get("died") == "blocked":
                    trials.extend(dict(trials[-1]) for _ in waiting)
                    waiting.clear()

    _lending(test, tried, with_fixtures=with_fixtures)
    for facts in trials:
        spent = Work()
        spent.seconds, spent.entries = facts.get("seconds", 0), facts.pop("entries", [])
        facts["shares"] = survey.summary(spent)["shares"]
    return {"trials": trials}


def hold_grown(params: dict[str, Any], hold: Hold, test: Repeated) -> None:
    recipe, limit = Recipe(**json.loads(params[ways.RECIPE])), float(params[ways.LIMIT])
    times = params[ways.TIMES]

    def held(lend: Lender) -> None:
        def timed(inside: Inside) -> None:
            Trial(recipe, times, limit, inside).run(lend, int, int)

        def call() -> Launched:
            [facts] = _run(sandbox, [timed], limit)
            if cause := facts.get("died"):
                raise Failed(f"it does not run on the larger input: {cause}")
            return Launched(facts["seconds"], facts.get("peak_bytes"))

        def apart(profile: Callable[[Calls], dict[str, Any]]) -> dict[str, Any]:
            def work(inside: Inside) -> None:
                part = max(times // _TRACED_PART, min(times, 1000))
                trial = Trial(recipe, part, _LONGEST_PROFILE, inside)
                inside.tell(profile=profile(lambda _, start, stop: trial.run(lend, start, stop)))

            if not (found := next(_run(sandbox, [work], _LONGEST_PROFILE)).get("profile")):
                raise Failed("it does not end under the profiler")
            return dict(found)

        with lenient(_files_of(recipe)):
            sandbox = Sandbox()
            hold(Prepared(call, launches=True, apart=apart))

    try:
        _lending(test, held, with_fixtures=recipe.with_fixtures)
    except Unavailable as error:
        raise Skipped(str(error)) from None


def _run(sandbox: Sandbox, trials: Sequence[Task], limit: float) -> Iterator[dict[str, Any]]:
    """Run them in one fork. One that is stopped in the part that counts has taken its `limit`."""
    for facts in sandbox.run(trials, _UNDER_LOAD * limit + UNTIMED_SECONDS):
        if facts.get("died") == "stopped" and "input_bytes" in facts:
            facts = {"seconds": limit, "is_stopped": "seconds" not in facts, **facts, "died": ""}
        yield facts


def _lending(test: Repeated, use: Callable[[Lender], T], *, with_fixtures: bool) -> T:
    """Give `use` what lends the test's body in a fork, where it is set up anew if that is asked."""
    if not with_fixtures:
        return test.lend_body(lambda body: use(lambda take: take(body)))
    test.lend_body(id)  # for its fixtures of a wider scope
    test.tear_down()
    return use(test.lend_body)


def _files_of(recipe: Recipe) -> list[str]:
    return [
        file for name in recipe.tests if (file := getattr(sys.modules.get(name), "__file__", ""))
    ]
