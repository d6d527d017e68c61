"""Plain `snakemake`, without the launcher."""

import pytest

from helpers import snakemake, verdicts, write, write_config

pytestmark = pytest.mark.slow
PLAIN = ("--cores", "all", "--resources", "gpu=1")


def stamps(run):
    return {path: path.stat().st_mtime_ns for path in run.rglob("*")}


def test_a_second_call_does_nothing_and_a_forced_one_only_redraws(python, tmp_path):
    write(tmp_path / "config/config.yaml", write_config(tmp_path, python).read_text())
    done = snakemake(*PLAIN, cwd=tmp_path)
    assert done.returncode == 0, done.said
    assert "1 slower" in done.stdout
    run = (tmp_path / "results/latest").resolve()
    assert verdicts(run) == {"work": "slower"}
    before = stamps(run)

    done = snakemake(*PLAIN, cwd=tmp_path)
    assert done.returncode == 0
    assert "Nothing to be done" in done.said
    assert "`--config run=NAME` starts another" in done.said
    assert stamps(run) == before

    done = snakemake(*PLAIN, "--report", "snakemake.html", cwd=tmp_path)
    assert done.returncode == 0, done.said
    page = (tmp_path / "snakemake.html").read_text()
    for text in ('"Answer"', '"Plots"', "mine.cpu.1.png", "It works offline", "same colour"):
        assert text in page

    assert snakemake(*PLAIN, "--forceall", cwd=tmp_path).returncode == 0
    changed = {path.name for path, stamp in stamps(run).items() if before.get(path) != stamp}
    assert "report.html" in changed
    assert not [name for name in changed if name.endswith(".parquet")]


def test_a_failure_is_reported_and_then_exits_1(python, tmp_path):
    write_config(tmp_path, python, "def bench_a():\n    raise ValueError('no good')", [1])
    words = (*PLAIN, "--configfile", "config.yaml", "--config", "run=1.10")
    assert snakemake(*words, cwd=tmp_path).returncode == 1
    [report] = tmp_path.glob("results/*/1.10/report.md")
    assert "ValueError: no good" in report.read_text()
    assert snakemake(*words, cwd=tmp_path).returncode == 1


def test_a_wrong_config_gets_one_message(tmp_path):
    write(tmp_path / "c.yaml", "presets: full")
    done = snakemake(*PLAIN, "--configfile", "c.yaml", cwd=tmp_path)
    assert done.returncode == 1
    assert 'c.yaml: unknown key "presets". Did you mean "preset"?' in done.said
    assert "Traceback" not in done.said
