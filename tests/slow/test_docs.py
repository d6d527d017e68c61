import ast
import re

import pytest

from direct import abreast
from helpers import BIN, ROOT, call, commit, library, readme_commands, write, write_config
from made_up import made_up_run

pytestmark = pytest.mark.slow


def test_the_manuals_plot_recovers_the_ratios_from_the_samples(here):
    fates = {("R", "linear[batch=32]"): 4, ("R", "linear[batch=128]"): 1.5}
    made_up_run(here / "results", ["Python", "R"], ["training"], fates)
    [code] = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/results.md").read_text())
    exec(code, names := {})
    [line, *_] = names["plot"].axes_dict["linear"].lines
    assert line.get_xydata().ravel().tolist() == pytest.approx([32, 4, 128, 1.5], rel=0.02)
    assert (here / "relative.png").exists()


def test_every_link_of_the_manual_leads_to_a_file_and_a_heading():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("[cr]*/README.md")]
    for page in pages:
        for path, heading in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            titles = re.findall("(?m)^#+ (.*)", target.read_text()) if heading else [""]
            anchors = [re.sub(r"[^\w-]", "", t.lower().replace(" ", "-")) for t in titles]
            assert heading in anchors, (page.name, path, heading)


def test_every_message_that_the_manual_lists_is_one_of_abreasts():
    messages = re.findall(r"(?m)^(?:\| )?`([^`]+)`", (ROOT / "docs/faults.md").read_text())
    files = ROOT.glob("scripts/**/*.py")
    nodes = (node for file in files for node in ast.walk(ast.parse(file.read_text())))
    texts = "\n".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
    assert messages
    assert [message for message in messages if message not in texts] == []


def test_the_readmes_commands_work_in_a_project_with_only_tests(here, own_cache):
    """test_install.py runs its `uvx`, and `make` is what runs these tests."""
    files = {"test_lib.py": "import lib\ndef test_work():\n    assert lib.work()\n"}
    files |= {"train.py": "import lib\nfor _ in range(100):\n    lib.work()\n"}
    commit(here, library(1) | files | {".gitignore": "results", ".python-version": "3.13"})
    write(here / "lib.py", library(1)["lib.py"].replace("20_000", "80_000"))
    by_program = {}
    for command in readme_commands():
        by_program.setdefault(command[0], []).append(command[1:])
    assert by_program.keys() == {"abreast", "make", "uvx", ".", "snakemake", "(crontab"}
    for words in by_program["make"]:
        assert call("make", "--dry-run", *words, cwd=ROOT).returncode == 0
    expected = ((1, "That covers 1 of 1"), (0, "work (lib.py:3)"), (0, "commit "), (1, "train.py"))
    for words, (status, said) in zip(by_program["abreast"], expected, strict=True):
        done = abreast(*words, cwd=here, env=own_cache)
        assert (done.returncode, said in done.stdout) == (status, True), done.said


def test_the_readmes_pipeline_plans_its_jobs_and_adds_a_line_to_the_crontab(here, python):
    for name in ("Snakefile", "rules", "profiles"):
        (here / name).symlink_to(ROOT / name)
    write_config(here, python).rename("my.yaml")
    [on_cluster] = (words for words in readme_commands() if "--profile" in words)
    done = call(BIN / "snakemake", "--dry-run", *on_cluster[1:], cwd=here)
    assert (done.returncode, "rule pair" in done.said) == (0, True), done.said
    [line] = re.findall(r"(?m)^\(crontab.*", (ROOT / "README.md").read_text())
    crontab = 'crontab() { if [ "$1" = -l ]; then echo "@daily old"; else cat; fi; }'
    done = call("sh", "-c", f"{crontab}; PATH={BIN}:$PATH; {line}", cwd=here)
    assert re.fullmatch(r"@daily old\n30 3 \* \* \* .*abreast daily.*\n", done.stdout), done.said
