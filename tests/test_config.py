import re
import sys

import pytest

from abreast.cli import arguments
from abreast.cli.dispatch import flags_of
from abreast.cli.main import main
from abreast.config.settings import make_config
from abreast.config.sources import COMMAND_LINE, Source
from helpers import ROOT, call, write

SETS = "sets: [{name: a, packages: [python]}, {name: b, packages: [python]}]\n"
LAUGHS = "a0: &a0 [ha]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 20}]\n" for n in range(20))


def config_of(*flags):
    return flags_of(arguments.parse(["run", *map(str, flags)])[0]).config()


def refusal(capsys, *words):
    """The one line with which `abreast` refuses these words."""
    assert main(words) == 2
    out, err = capsys.readouterr()
    assert out == ""
    [line] = err.splitlines()
    return line


def test_defaults_are_the_documented_ones(here):
    config = config_of("--configfile", write(here / "c.yaml", SETS))
    assert (config.baseline, config.targets) == ("a", ["b"])
    assert (config.preset, config.devices, config.threads) == ("quick", ("auto",), (1,))
    assert (config.threshold, config.budget, config.timeout) == (0.03, None, 300)
    assert config.results == here / "results"
    assert config.lanes is None


def test_without_a_config_two_torch_releases_are_compared(here):
    assert [each.name for each in config_of().sets] == ["torch 2.10.0", "torch 2.14.1"]


def test_the_default_file_is_read_only_when_no_other_is_given(here):
    write(here / "config/config.yaml", SETS + "threshold: 0.1")
    assert config_of().threshold == 0.1
    assert config_of("--configfile", write(here / "other.yaml", SETS)).threshold == 0.03


def test_another_programs_config_is_left_alone(here):
    write(here / "config/config.yaml", "learning_rate: 0.1")
    assert config_of().baseline == "torch 2.10.0"


def test_flags_win_over_files_and_later_files_replace_sets(here):
    first = write(here / "1.yaml", SETS + "threshold: 0.1\npreset: full")
    second = write(here / "2.yaml", "sets: [{name: c, packages: [python]}]")
    config = config_of("--configfile", first, second, "--threshold", "5%", "--budget", "2m")
    assert [each.name for each in config.sets] == ["c"]
    assert (config.threshold, config.budget, config.preset) == (0.05, 120, "full")


def test_a_file_as_people_write_it_means_the_same_as_a_clean_one(here):
    text = 'devices: [cpu]\nthreshold: 0.05\ntimeout: 90\nmachine: "\\u00e9"\nrun: "010"'
    clean = write(here / "a.yaml", SETS + text)
    typed = here / "b.yaml"
    text = SETS + "devices: CPU\nthreshold: 5 %\ntimeout: 1.5m\nmachine: é\nrun: 010\n"
    typed.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert config_of("--configfile", typed) == config_of("--configfile", clean)


@pytest.mark.parametrize(("given", "lanes"), [(1, 1), ("4", 4), ("auto", None), (" Auto", None)])
def test_lanes_are_a_count_or_auto_also_as_text(given, lanes):
    sources = [Source.of({"lanes": 2}, "c.yaml"), Source.of({"lanes": given}, COMMAND_LINE)]
    assert make_config(sources).lanes == lanes


@pytest.mark.parametrize(
    ("text", "flags", "threshold"),
    [
        ("preset: sweep", [], 0.25),
        ("", ["--preset", "sweep"], 0.25),
        ("threshold: 0.03", ["--preset", "sweep"], 0.03),
        ("preset: sweep", ["--threshold", "10%"], 0.1),
        ("preset: sweep", ["--preset", "quick"], 0.03),
    ],
)
def test_a_sweep_has_a_wider_threshold_unless_one_is_given(here, text, flags, threshold):
    file = write(here / "c.yaml", SETS + text)
    assert config_of("--configfile", file, *flags).threshold == threshold


def test_yaml_keeps_merge_keys_and_reads_times_and_dates_as_text(here):
    sets = "sets: [&a {name: 12:30, packages: [python]}, {<<: *a, name: 2026-01-31}]\n"
    config = config_of("--configfile", write(here / "c.yaml", sets + "threshold: 1e-2"))
    assert [(each.name, each.packages) for each in config.sets] == [
        ("12:30", ("python",)),
        ("2026-01-31", ("python",)),
    ]
    assert config.threshold == 0.01


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (SETS + "treshold: 0.1", 'unknown key "treshold". Did you mean "threshold"?'),
        (SETS + "threshold: 3", "threshold: 3 is not a fraction between 0 and 1"),
        (SETS + "threshold: .nan", 'threshold: "nan" is not a fraction'),
        (SETS + "budget: soon", 'budget: "soon" is not a length of time'),
        (SETS + "devices: [cdua]", 'devices[0]: "cdua" is unknown. Did you mean "cuda"?'),
        (SETS + "threads: 0", "threads[0]: 0 is not auto, or a whole number from 1 up"),
        (SETS + "budget:\xa090\nrun: a", "has a no-break space after a colon"),
        (SETS + "lanes: 0", "lanes: 0 is not auto, or a whole number from 1 up (line 2)"),
        (SETS + "lanes: '0'", "lanes: 0 is not auto, or a whole number from 1 up (line 2)"),
        (SETS + "lanes: 1.5", "lanes: 1.5 is not auto, or a whole number from 1 up (line 2)"),
        (SETS + "lanes: yes", 'lanes: "yes" is not auto, or a whole number from 1 up (line 2)'),
        (SETS + "lanes: all", 'lanes: "all" is not auto, or a whole number from 1 up (line 2)'),
        (SETS + "threads: yes", 'threads[0]: "yes" is not auto, or a whole number from 1 up'),
        (SETS + "threads: [auto, 2]", "give either auto or counts"),
        (SETS + "machine: false", "machine: false is not text on one line. Put it in quotes."),
        (SETS + "baseline: c", 'baseline: no set is "c"'),
        (SETS + "filter: '('", 'filter: "(" is no regex'),
        (SETS + "run: ../up", 'run: "../up" is not a run\'s name'),
        (SETS + "data: {mnist: nowhere}", 'data.mnist: "nowhere" is not a folder'),
        (SETS + "preset: full\npreset: quick", 'line 3: "preset" is given twice'),
        ("sets:\n\t- name: a", "line 2: found character '\\t' that cannot start any token. Indent"),
        (SETS + "\nbaseline: 1.10", "1.10 is not text on one line. Put it in quotes. (line 3)"),
        ("sets:\n- name: a\n  prefx: b", 'Did you mean "prefix"? (line 3)'),
        (SETS + "history: {keep_samples: soon}", '"soon" is not a number of days'),
        (SETS + "threads: !!int x", "line 2: this value cannot be read"),
        pytest.param("#" * 1_000_001, "larger than the limit of 1 MB", id="size"),
        pytest.param("[" * 100_000, "line 1: nested deeper than the limit of 30", id="depth"),
        ("sets: &own [*own]", "line 1: nested deeper than the limit of 30"),
        pytest.param(LAUGHS, "line 6: with its aliases written out, larger than", id="aliases"),
        pytest.param(f"sets: {[{'name': 'a'}] * 101}", "101, and the limit is 100", id="sets"),
        ("- a", "is not a map of settings"),
        ("sets: [{name: 1.10, packages: [a]}]", "sets[0].name: 1.10 is not text on one line. Put"),
        ("sets: [{name: a, packages: [torch@]}]", 'sets[0].packages: "torch@" has no version'),
        ("sets: [{name: a}]", "sets[0]: needs packages or a prefix"),
        ("sets: [{packages: [a]}]", 'sets[0]: "name" is missing'),
        ("sets: [{name: a, prefix: nowhere}]", 'sets[0].prefix: "nowhere" is no interpreter'),
        ("sets: [{name: a, prefix: ., packages: [b]}]", "has both packages and a prefix"),
        ("sets: [{name: a, packages: b}, {name: a, packages: c}]", 'two sets are named "a"'),
    ],
)
def test_a_wrong_config_gets_one_message_and_nothing_is_written(here, capsys, text, said):
    write(here / "c.yaml", text)
    line = refusal(capsys, "run", "--configfile", "c.yaml")
    assert line.startswith("abreast: c.yaml:")
    assert said in line
    assert [path.name for path in here.iterdir()] == ["c.yaml"]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["run", "--configfile", "absent.yaml"], "absent.yaml: No such file"),
        (["run", "--suite", "trainig"], '"trainig" is unknown. Did you mean "training"?'),
        (["run", "--suite", "absent.py"], 'there is no file or folder "absent.py"'),
        (
            ["run", "--suite=nn", "--filter", "nothing at all"],
            'no case matches filter "nothing at all"',
        ),
        (["run", "--enable", "training(mmm)"], 'no benchmark "mmm". Did you mean "mm"?'),
        (["run", "--enable", "optim"], 'Did you mean "training(optim)"?'),
        (["run", "--enable", "training(mm"], "cannot read"),
        (["run", "--tag", "kernal"], 'Did you mean "kernel"?'),
        (["run", "--target", "torch@2.8.0"], "--target needs a --baseline"),
        (["run", "--baseline", "./absent", "--target", "x"], "is no interpreter"),
        (["run", "--deps-list", "a", "--target", "b"], "but not both"),
        (["run", "--shard", "3/2"], "is not I/N"),
        (["run", "--run", "2020-01-01/x"], "there is no run 2020-01-01/x"),
        (["list", "--presets", "full"], 'Did you mean "--preset"?'),
        (["rn"], "invalid choice"),
    ],
)
def test_wrong_usage_gets_one_message_and_nothing_is_written(here, capsys, words, said):
    assert said in refusal(capsys, *words)
    assert not list(here.iterdir())


def test_a_set_on_the_command_line_is_a_name_a_path_or_packages(here, python):
    file = write(here / "c.yaml", SETS + "packages: [scipy]")
    sets = config_of("--configfile", file, "--deps-list", f"b;{python.parents[1]};x@1,y").sets
    assert [(each.name, each.packages, each.interpreter) for each in sets] == [
        ("b", ("python", "scipy"), None),
        (str(python.parents[1]), (), python),
        ("x@1,y", ("x@1", "y", "scipy"), None),
    ]


def test_one_set_may_stand_on_both_sides(here):
    file = write(here / "c.yaml", SETS)
    config = config_of("--configfile", file, "--baseline", "b", "--target", "b")
    assert (config.baseline, config.targets) == ("b", ["b (2)"])


@pytest.mark.parametrize(
    ("words", "command"),
    [
        (["--pr", "--baseline", "a", "--target", "b", "--fetch-result", "--push-result"], "run"),
        (["run", "--cli", "--deps-list", "a;b"], "run"),
        (["--cache-setup", "--target=b", "--baseline=a"], "setup"),
        (["run", "--merge-reports", "--target=b", "--push-result", "--push-username=me"], "merge"),
    ],
)
def test_fluxmlbenchmarks_spellings_name_the_commands(words, command):
    options, others = arguments.parse(words)
    assert (options.command, others) == (command, [])


@pytest.mark.parametrize("file", sorted(ROOT.glob("config/*.yaml")), ids=lambda file: file.stem)
def test_each_example_config_names_sets_and_cases(here, capsys, file):
    assert main(["list", "--configfile", str(file)]) == 0
    assert capsys.readouterr().out
    assert config_of("--configfile", file).targets


def test_the_help_leads_with_the_three_commands_that_most_people_need(capsys):
    with pytest.raises(SystemExit):
        main(["--help"])
    assert re.findall(r"(?m)^  abreast (\w+)", capsys.readouterr().out) == ["run", "why", "bisect"]


def test_another_system_gets_one_sentence(tmp_path):
    code = "import sys; sys.platform = 'darwin'; import abreast.cli.main"
    done = call(sys.executable, "-c", code, cwd=tmp_path)
    assert (done.returncode, done.said.count("\n"), "only on Linux" in done.said) == (2, 1, True)
