"""The results folder keeps its users' files safe, however it has been copied."""

import shutil
from datetime import UTC, datetime

import pytest

from abreast.cli.main import main
from abreast.store.results import Results
from abreast.workflow.finishing import finish
from helpers import rows, write
from made_up import made_up_run, write_suite


@pytest.fixture
def new_run(here):
    suite = write_suite(here / "mine", {"a": None})
    return lambda name: made_up_run(here / "results", ["old", "new"], [suite], {}, run=name)


@pytest.mark.parametrize("copied", ["as a folder", "as a text", "not at all"])
def test_a_latest_that_is_no_link_misleads_no_command_and_is_not_lost(
    here, new_run, capsys, copied
):
    first, latest = new_run("a"), here / "results/latest"
    latest.unlink()
    if copied == "as a folder":
        write(shutil.copytree(first.folder, latest) / "notes", "mine")
    elif copied == "as a text":
        write(latest, "mine")
    assert Results(here / "results").named("latest").folder == first.folder

    second = new_run("b")
    assert finish(second) == 0
    assert latest.resolve() == second.folder
    assert {row["run"] for row in rows(here / "results/history", "history")} == {
        first.name,
        second.name,
    }
    assert main(["export"]) == 0
    assert second.name in capsys.readouterr().out
    kept = [
        file
        for file in here.glob("results/latest-*")
        for file in [file / "notes" if file.is_dir() else file]
    ]
    assert [file.read_text() for file in kept] == ([] if copied == "not at all" else ["mine"])


def test_a_users_folder_in_a_runs_place_is_refused_and_left_alone(here, python, capsys):
    notes = write(here / "results" / f"{datetime.now(UTC):%F}" / "mine/notes", "mine")
    assert main(["run", "--deps-list", str(python), "--run", "mine", "--dry-run"]) == 2
    assert f"{notes.parent} exists already" in capsys.readouterr().err
    assert [file for file in here.rglob("*") if file.is_file()] == [notes]


def test_only_abreasts_own_scraps_are_swept_up(here, new_run):
    run = new_run("a")
    own, scrap = (
        write(here / f"results/history/.{name}.partial", "") for name in ("notes", "0" * 32)
    )
    finish(run)
    assert (own.exists(), scrap.exists()) == (True, False)
