"""`--accept`, and the flags that a run would ignore."""

import pytest

from abreast.cli.arguments import parse
from abreast.cli.dispatch import flags_of
from abreast.cli.main import main
from abreast.system.errors import UsageError
from helpers import commit, git, library, write_config


def accepted(*words):
    return flags_of(parse(["run", *words])[0]).config().accept


def test_the_flag_adds_to_the_configs_patterns(here, python):
    write_config(here, python, accept="^mm")
    assert accepted("--configfile=config.yaml", "--accept=a,b", "--accept=c") == ("^mm", "a,b", "c")


def test_a_commit_accepts_only_until_its_branch_is_merged(here):
    def say(message):
        git(here, "commit", "--allow-empty", "--message", message)

    commit(here, library(1))
    say("Earlier\n\nAbreast-Accept: merged")
    git(here, "switch", "--create", "feature")
    say("Check more\r\n\r\nAbreast-Accept: parse.* \r\nAnd why.\r\nabreast-accept: dump")
    say("Mention that Abreast-Accept: quoted is a line")
    assert accepted("--against=main") == ("parse.*", "dump")
    say("Typo\n\nAbreast-Accept: load(")
    with pytest.raises(UsageError, match=r'commit \w+: Abreast-Accept: "load\(" is no regex'):
        accepted("--against=main")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--accept="], "--accept: the pattern is empty"),
        (["--accept=["], "is no regex"),
        (["--with=pip:six"], "old is an existing environment"),
        (["--build-env=CFLAGS=-O0"], "no set holds a repository"),
        (["--config", "threshold=5%"], "--config would be ignored"),
        (["-Cthreshold=5%"], "-C would be ignored"),
        (["--deps-list=old", "--fail-on=slower"], "nothing would be compared"),
    ],
)
def test_a_flag_that_would_do_nothing_or_too_much_is_refused(here, python, capsys, words, cause):
    write_config(here, python)
    assert main(["run", "--configfile=config.yaml", *words]) == 2
    assert cause in capsys.readouterr().err
    assert not (here / "results").exists()
