"""From runs to series, steps and causes, on made-up days."""

import json
import random
import shutil
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from abreast.cli.main import main
from abreast.commands.daily.news import News
from abreast.history.text import describe
from abreast.history.update import update
from abreast.model.locks import Pin
from abreast.stats.steps import find_steps
from abreast.store.results import Results
from abreast.store.tables import read_comparison, read_summary, write_rows
from helpers import rows
from made_up import made_up_run, write_suite
from made_up_days import made_up_day

KEY = "run suite benchmark case device threads clock set date machine baseline"


@pytest.fixture
def template(tmp_path):
    suite = write_suite(tmp_path / "mine", {"mm": None, "add": None})
    return made_up_run(tmp_path / "template", ["old", "new"], [suite], {})


@pytest.fixture
def results(tmp_path):
    return tmp_path / "days"


def slower(factor, sets=("new",), cases=("mm",)):
    return lambda name, case: factor if name in sets and case in cases else 1


def steps(results):
    update(Results(results))
    return [
        (row["set"], row["case"], row["date"].day, round(row["ratio"], 1), row["cause"])
        for row in rows(results / "history", "changes")
    ]


def verdicts(results):
    return [
        (c.series.name.case, c.verdict, c.cause.kind)
        for c in update(Results(results)).changes
        if c.verdict
    ]


def places(values, floor=0.05):
    return [step.after[0] for step in find_steps(np.array(values), np.arange(len(values)), floor)]


def noisy(levels, seed=0, spread=0.01):
    rng = random.Random(seed)
    return [level * rng.lognormvariate(0, spread) for level in levels]


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ([1] * 30 + [1.1] * 30, [30]),
        ([1] * 30 + [1.04] * 30, []),
        ([1] * 30 + [0.8] * 3, [30]),
        ([1] * 30 + [3] + [1] * 30, []),
        ([1] * 30 + [3, 3] + [1] * 30, []),
        ([1] * 30 + [3, 3], []),
        ([3] + [1] * 30, []),
        ([1] * 30 + [1.3] * 5 + [1] * 30, [30, 35]),
        ([1] * 10 + [5] + [1] * 4 + [1.1] * 10, [15]),
        ([1] * 50 + [1.1] * 50 + [2] * 50 + [1.8] * 50, [50, 100, 150]),
    ],
)
def test_a_step_is_a_level_that_lasts_and_is_past_the_floor(levels, expected):
    assert places(noisy(levels)) == expected


def test_a_step_is_dated_by_its_first_run_although_the_new_level_is_noisier_than_the_old():
    measured = [1.005, 1.003, 0.996, 1.002, 5.226, 5.045, 5.267, 5.290, 5.336]
    assert places(measured) == [4]


def test_noise_alone_makes_a_step_in_few_years():
    years = (noisy([1] * 365, seed, spread=0.03) for seed in range(200))
    assert sum(bool(places(year)) for year in years) <= 10


def test_a_step_in_the_ratio_has_its_date_size_and_packages_whatever_the_moods(template, results):
    for day, mood in enumerate(noisy([1] * 12, spread=0.3)):
        version, commit, factor = ("2.1", "b" * 40, 1.2) if day >= 7 else ("2.0", "a" * 40, 1)
        pin = Pin("numpy", version, "git", commit=commit)
        made_up_day(template, day, lambda *at: mood * slower(factor)(*at), {"new": pin})  # noqa: B023
    assert steps(results) == [("new", "mm", 8, 1.2, "packages")]
    [step] = rows(results / "history", "changes")
    assert list(step) == f"{KEY} ratio cause detail".split()
    assert (step["run"], step["baseline"]) == ("2025-01-08/daily-03", "old")
    assert step["detail"] == "numpy 2.0 aaaaaaaaaa → 2.1 bbbbbbbbbb"
    table = rows(results / "history", "history")
    assert list(table[0]) == f"{KEY} lock benchmark_hash seconds ratio".split()
    assert len({(row["run"], row["case"], row["set"]) for row in table}) == len(table) == 12 * 2 * 2
    assert {row["ratio"] for row in table if row["set"] == "old"} == {None}


def test_against_a_floating_baseline_times_are_followed(template, results):
    for day in range(10):
        pins = dict.fromkeys(("old", "new"), Pin("numpy", str(day // 5), "a"))
        made_up_day(template, day, slower(1 + day // 5, ("old", "new")), pins, pinned=False)
    assert sorted(steps(results)) == [(name, "mm", 6, 2, "packages") for name in ("new", "old")]


def test_a_step_that_an_unchanged_set_shares_is_the_machines(template, results):
    for day in range(10):
        pins = {"new": Pin("numpy", str(day), "a")}
        made_up_day(template, day, slower(1 + day // 5, ("old", "new")), pins, pinned=False)
    assert sorted(steps(results)) == [(name, "mm", 6, 2, "machine") for name in ("new", "old")]


def test_a_step_with_nothing_beside_it_has_an_unknown_cause(template, results):
    for day in range(10):
        made_up_day(template, day, slower(1 + day // 5))
    assert steps(results) == [("new", "mm", 6, 2, "unknown")]


def test_new_hardware_is_the_cause_under_one_name_and_a_new_series_under_two(template, results):
    [machine] = template.result.timed_on
    for day in range(10):
        own = replace(machine, driver=f"57{day // 5}")
        made_up_day(template, day, slower(1 + day // 5), timed_on=(own,))
    assert steps(results) == [("new", "mm", 6, 2, "machine")]
    assert rows(results / "history", "changes")[0]["detail"] == "driver 570 → 571"
    shutil.rmtree(results)
    for day in range(10):
        own = replace(machine, name=f"node {day // 5}")
        made_up_day(template, day, slower(1 + day // 5), timed_on=(own,))
    assert steps(results) == []


def test_changed_code_is_the_cause_only_in_its_own_benchmark(template, results):
    for day in range(10):
        pins = {"new": Pin("numpy", str(day // 5), "a")}
        run = made_up_day(template, day, slower(1 + day // 5, cases=("mm", "add")), pins)
        file = run.folder / "suites/mine/on_python.py"
        if day >= 5:
            file.write_text("# A remark.\n\n" + file.read_text().replace("mm_work", "other_work"))
    assert sorted(steps(results)) == [
        ("new", "add", 6, 2, "packages"),
        ("new", "mm", 6, 2, "benchmark"),
    ]


@pytest.mark.parametrize("odd", [0, 4, 8])
def test_three_runs_of_one_odd_day_are_no_step(template, results, odd):
    for day in range(9):
        for hour in (3, 4, 5) if day == odd else (3,):
            made_up_day(template, day, slower(2 if day == odd else 1), hour=hour)
    assert steps(results) == []


def test_each_change_is_told_once_whatever_other_runs_came_between(template, results):
    def told(run):
        news = News(results / "told.json", update(Results(results)), [run.name])
        news.remember()
        return [(c.series.name.set, c.run[:10], c.verdict) for c in news.changes]

    def day(number, own, both=1):
        pins = dict.fromkeys(("old", "new"), Pin("numpy", str(both), "a"))
        factors = {("new", "mm"): own * both, ("old", "mm"): both}
        return made_up_day(template, number, lambda *at: factors.get(at, 1), pins, pinned=False)

    made_up_day(template, 300, timed_on=(replace(template.request.machine, name="another"),))
    assert [told(day(number, 1)) for number in range(5)] == [[]] * 5
    day(5, 1.04)  # as if its call had been killed before it could tell
    assert told(day(6, 1.04)) == [("new", "2025-01-06", "slower")]
    assert told(day(7, 1.04, 2)) == told(day(8, 1.04, 2)) == []
    assert sorted(told(day(9, 1.04, 2))) == [(name, "2025-01-08", None) for name in ("new", "old")]
    assert told(day(10, 1.04, 2)) == []


def test_a_new_verdict_is_news_on_its_day_and_no_step(template, results):
    def day(number, factor):
        pins = {"new": Pin("numpy", str(factor), "a")}
        made_up_day(template, number, slower(factor), pins)
        return verdicts(results)

    assert day(0, 1) == day(1, 1.02) == []
    assert day(2, 1.04) == [("mm", "slower", "packages")]
    assert day(3, 1.04) == day(4, 1.02) == day(5, 1.04) == []  # it flickers at the threshold
    assert day(6, 2) == [("mm", "slower", "packages")]
    assert day(7, 1) == [("mm", "same", "packages")]
    assert steps(results) == []


def test_a_large_ratio_that_wavers_is_no_news_and_one_that_grows_says_what_it_was(
    template, results
):
    for day, factor in enumerate([1, 3, 3.3]):
        made_up_day(template, day, slower(factor))
    assert verdicts(results) == []
    made_up_day(template, 3, slower(6))
    said = describe(update(Results(results)).changes)
    assert "6.0× slower  mine  mm  (cpu)  was 3.3× slower" in said


def test_the_command_names_a_case_for_as_long_as_it_fails(template, results, capsys):
    for day in range(4):
        made_up_day(template, day, slower(None if day >= 2 else 1))
    assert main(["history", "--results", str(results)]) == 0
    said = capsys.readouterr().out
    assert "2025-01-03/daily-03, new: failing since then, in 2 runs\n  mine  mm  (cpu)\n" in said
    made_up_day(template, 4)
    assert update(Results(results)).failures == []


def test_failed_days_are_rows_without_a_time_and_do_not_hide_a_step(template, results):
    for day in range(12):
        made_up_day(template, day, slower(None, ("old",)) if day == 6 else slower(1 + day // 6))
    assert steps(results) == [("new", "mm", 8, 2, "unknown")]
    failed = [row for row in rows(results / "history", "history") if row["seconds"] is None]
    assert [(row["date"], row["set"]) for row in failed] == [(date(2025, 1, 7), "old")]


def test_adding_to_the_history_gives_what_building_it_anew_does(template, results):
    runs = [made_up_day(template, day, slower(1 + day // 5)) for day in (0, 1, 2, 3, 7, 8, 9)]
    update(Results(results))
    shutil.rmtree(runs[1].folder)
    shutil.rmtree(runs[2].folder)
    for day in (2, 4, 5):
        made_up_day(template, day, slower(1.01 + day // 5))

    def built():
        found = steps(results)
        table = sorted(rows(results / "history", "history"), key=str)
        return found, table, (results / "history/index.html").read_text()

    added = built()
    assert added[0] == [("new", "mm", 6, 2, "unknown")]
    (results / "history/.ledger.parquet").write_bytes(b"damaged")
    assert built() == added


def test_rows_count_once_and_unfinished_runs_and_reruns_not_at_all(template, results):
    shards = [made_up_day(template, 0, hour=n, shard=(n, 2)).name for n in (1, 2)]
    made_up_day(template, 0, hour=3, joins=(shards[0], None))
    whole = made_up_day(template, 0, hour=4, joins=tuple(shards))
    made_up_day(template, 1, finished_at=None)
    made_up_day(template, 2, repeats=whole.name)
    assert [entry.state for entry in update(Results(results)).entries] == ["ok", "unfinished", "ok"]
    assert {row["run"] for row in rows(results / "history", "history")} == {whole.name}


def test_damaged_and_newer_runs_are_named_and_cost_only_themselves(template, results, capsys):
    damaged, newer, whole = (made_up_day(template, day) for day in range(3))
    damaged.table("summary").write_bytes(b"PAR1")
    (newer.folder / "run.json").write_text(json.dumps({"format_version": 99}))
    assert main(["history", "--results", str(results)]) == 3
    said = capsys.readouterr().err
    assert f"{damaged.table('summary')} cannot be read, as it is damaged" in said
    assert f"{newer.folder}/run.json: format 99 needs a newer Abreast" in said
    assert {row["run"] for row in rows(results / "history", "history")} == {whole.name}


def test_the_floor_is_the_commands_and_a_later_run_keeps_it(template, results, capsys):
    for day in range(10):
        made_up_day(template, day, slower(1.1 if day >= 5 else 1))
    assert main(["history", "--results", str(results), "--threshold", "20%"]) == 0
    assert steps(results) == []
    assert main(["history", "--results", str(results)]) == 0
    assert " +10%  mine  mm  (cpu)" in capsys.readouterr().out


def test_a_day_that_decided_nothing_shows_and_the_first_verdict_after_it_has_its_cause(
    template, results
):
    first = made_up_day(template, 0)
    undecided = [replace(row, verdict="inconclusive") for row in read_comparison(first)]
    write_rows(first, read_summary(first), undecided)
    made_up_day(template, 1, slower(2), {"new": Pin("numpy", "3", "a")})
    assert verdicts(results) == [("mm", "slower", "packages")]
    assert [entry.state for entry in update(Results(results)).entries] == ["undecided", "ok"]


def test_a_line_in_a_string_is_no_comment_although_it_starts_like_one(template, results):
    edits = [("it's", 1), ('a "quote', 1), ("it's", 2)]
    for day, (remark, size) in enumerate(edits):
        file = made_up_day(template, day).folder / "suites/mine/on_python.py"
        file.write_text(
            f'# {remark}\nKERNEL = """\n#define SIZE {size}\n"""\n# {remark}\n{file.read_text()}'
        )
    update(Results(results))
    points = sorted(rows(results / "history", "history"), key=lambda row: row["date"])
    one, same, other = (
        p["benchmark_hash"] for p in points if (p["set"], p["case"]) == ("new", "mm")
    )
    assert one == same != other
