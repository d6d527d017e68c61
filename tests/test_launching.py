"""Commands and imports: how they are named, launched, and kept to their own set."""

import os
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from abreast.cli.main import main
from abreast.engine.pool import WorkerPool
from abreast.engine.worker import Launch, Worker
from abreast.environments.activation import variables_for
from abreast.model.findings import CaseError
from abreast.model.locks import SetError
from abreast.model.measures import Measure
from abreast.model.suites import Case
from abreast.trees.commands import in_own_copy, own_search_path
from abreast.worker import formats
from helpers import call, commit, write, write_config

CONFIG = ("--configfile", "config.yaml")


@pytest.fixture
def launch(python, here):
    """The seconds and the peak of one launch in a real worker."""

    def launch(*words, module=None, **more):
        form = "imports" if module else "commands"
        code = Path(formats.__file__).with_name(f"{form}.py")
        how = Launch(
            "set", python, variables_for(python, {}), "python", code, cwd=here, format=form
        )
        with WorkerPool(lambda _: Worker(replace(how, **more))) as pool:
            [worker] = pool.workers(["set"])
            assert worker.setup(Case(module or "it", {}, command=words)) is None
            seconds = worker.turn(1, warm=False).seconds["wall"]
            return seconds, worker.weigh(retained=True)

    return launch


def test_a_commands_time_includes_its_waiting_and_its_output_goes_to_the_log(launch, capsys):
    seconds, values = launch("sh", "-c", "echo out; echo err >&2; cat; sleep 0.1")
    assert seconds >= 0.1
    assert list(values) == [Measure.PEAK_MEMORY]
    assert "out\nerr\n" in capsys.readouterr().out


def test_a_commands_peak_is_that_of_its_processes_together(launch):
    one = shlex.join(["python", "-c", "import time; a = b'x' * 50_000_000; time.sleep(0.3)"])
    alone, both = (launch("sh", "-c", text)[1] for text in (one, f"{one} & {one}; wait"))
    assert 50e6 < alone[Measure.PEAK_MEMORY] < 75e6
    assert both[Measure.PEAK_MEMORY] > 100e6


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["sh", "-c", "seq 100; exit 4"], "exited with status 4\n96\n97\n98\n99\n100"),
        (["sh", "-c", "kill -9 $$"], "got signal 9"),
        (["no-such-program"], "no-such-program cannot be started in this set: No such file"),
        (["sleep", "600"], "timed out after 1 s"),
    ],
)
def test_a_failure_names_its_cause_with_the_last_lines(launch, words, cause):
    with pytest.raises(CaseError, match=cause):
        launch(*words, timeout=1)


def test_an_import_is_timed_without_the_interpreters_start_and_end(launch, here):
    write(
        here / "slow.py", "import atexit, time; time.sleep(0.05); atexit.register(time.sleep, 60)"
    )
    write(here / "quits.py", "raise SystemExit")
    assert launch(module="slow", timeout=20)[0] >= 0.05
    with pytest.raises(CaseError, match="No module named 'absent'"):
        launch(module="absent")
    with pytest.raises(CaseError, match="importing quits ends the interpreter"):
        launch(module="quits")


def test_flags_replace_all_that_the_config_times_and_no_word_after_the_dashes_is_a_flag(
    here, python, capsys
):
    def listed(*words):
        assert main(["list", *CONFIG, *words]) == 0
        return [line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines()]

    write_config(here, python, commands=["a\nb\n", ["c", "d e"]], imports="json")
    assert listed() == [
        ["mine", "work"],
        ["commands", r"a\nb"],
        ["commands", "c 'd e'"],
        ["imports", "json"],
    ]
    assert listed("--import", "re, os.path") == [["imports", "re"], ["imports", "os.path"]]
    words = ["tool", "--config", "x", "--pr", "--", "--help"]
    assert listed("--command=a, b", "--", *words) == [
        ["commands", "a, b"],
        ["commands", " ".join(words)],
    ]
    assert main(["daily", *CONFIG, "--crontab", "--", "tool", "--crontab", "5"]) == 0
    assert capsys.readouterr().out.endswith("config.yaml -- tool --crontab 5\n")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--"], "is to be followed by a command"),
        (["--command", " "], "is not a command"),
        (["--import", "my-tool"], '"my-tool" is not the name of a module'),
        (["--command", "curl https://me:hunter2@example.invalid/"], "holds a credential"),
        (["--", "tool", "--key=sesame-sesame"], "--env MY_TOKEN"),
    ],
)
def test_bad_input_is_refused_by_name(here, capsys, monkeypatch, words, cause):
    monkeypatch.setenv("MY_TOKEN", "sesame-sesame")
    assert main(["list", *words]) == 2
    said = capsys.readouterr().err
    assert cause in said
    assert not any(secret in said for secret in ("hunter2", "sesame"))


def test_another_environments_programs_are_out_of_reach_and_python_is_the_sets(here, python):
    (bare := here / "bare/bin/python3.99").parent.mkdir(parents=True)
    bare.symlink_to(sys.executable)
    given = os.pathsep.join([str(bare.parent), str(python.parent), "/bin"])
    path = own_search_path(given, bare, here / "shims")
    assert path.split(os.pathsep)[1:] == [str(bare.parent), "/bin"]
    found = call("sh", "-c", "readlink $(command -v python)", cwd=here, env={"PATH": path})
    assert found.stdout.strip() == str(bare)


def test_a_command_runs_the_copys_files_and_no_program_that_both_sets_share(here):
    checkout, copy = here / "project", here / "copy"
    commit(checkout, {"old.py": "edited", ".gitignore": "build"})
    write(checkout / "build/tool", "")

    def own(*words):
        return in_own_copy(words, checkout, copy, checkout)

    assert own("cat", f"{checkout}/old.py", f"{checkout}-2") == [
        *("cat", f"{copy}/old.py", f"{checkout}-2")
    ]
    assert own("sh", "-c", "python old.py build/tool")[2] == "python old.py build/tool"
    for words in (["build/tool"], ["sh", "-c", f"true && A=1 {checkout}/build/tool -v"]):
        with pytest.raises(SetError, match="git ignores build/tool"):
            own(*words)
