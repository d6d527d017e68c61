"""`--json`, and docs/agents.md followed from its first command to its last."""

import json
import re
import shlex
import shutil

import pytest
from jsonschema import validate

from abreast.cli.main import main
from direct import abreast
from helpers import ROOT, commit, write

SCHEMA = json.loads((ROOT / "docs/answer.schema.json").read_text())
LIBRARY = "def total(n):\n    return {}\n"


def parsed(text, status):
    validate(answer := json.loads(text), SCHEMA)
    assert (answer["status"], list(answer)) == (status, SCHEMA["required"])
    for case in answer["cases"]:
        assert case.keys() == {"ratio", "low", "high", *SCHEMA["$defs"]["case"]["required"]}
    return answer


def test_an_agent_finds_its_slowdown_and_proves_its_gain(here, python, tmp_path_factory):
    page = (ROOT / "docs/agents.md").read_text()
    check, explain, prove = re.findall("(?m)^abreast (.*)", page)
    files = {"benchmarks/bench_lib.py": re.search(r"(?s)```python\n(.*?)```", page)[1]}
    commit(here, files | {"lib.py": LIBRARY.format("sum(range(n))"), ".gitignore": "results"})
    shell = {"VIRTUAL_ENV": python.parents[1], "XDG_CACHE_HOME": tmp_path_factory.mktemp("cache")}

    def follow(words, status):
        done = abreast(*shlex.split(words), cwd=here, env=shell)
        assert done.returncode == status, done.said
        return parsed(done.stdout, status)

    write(here / "lib.py", LIBRARY.format("max(sum(range(n)) for _ in range(8))"))
    answer = follow(check, 1)
    assert answer["coverage"] == [{"name": "lib.py:total", "status": "compared"}]
    assert answer["next"]["command"] == f"abreast why {answer['run']}"
    answer = follow(explain, 0)
    assert answer["gates"]["worse"] == 1
    assert answer["cases"][0]["leads"][0]["location"].startswith("lib.py:")

    write(here / "lib.py", LIBRARY.format("n * (n - 1) // 2"))
    [case] = follow(prove, 0)["cases"]
    assert (case["verdict"], case["high"] < 0.5, case["outputs"]["agree"]) == ("faster", True, True)


@pytest.mark.parametrize("name", ["measured", "tests", "causes"])
def test_a_stored_run_gives_its_measures_and_causes(here, capsys, name):
    [stored] = ROOT.glob(f"tests/stored/format-3*/2*/{name}")
    shutil.copytree(stored, here / "results" / stored.parent.name / name)
    assert main(["report", name, "--json"]) == 0
    answer = parsed(capsys.readouterr().out, 0)
    assert answer["gates"]["worse"] in (1, 3)
    assert any(case["causes" if name == "causes" else "measures"] for case in answer["cases"])


@pytest.mark.parametrize("words", ["why --json", "run --json --fail-on=never", "list --json"])
def test_a_refusal_is_a_document_too(here, capsys, words):
    assert main(words.split()) == 2
    out, err = capsys.readouterr()
    assert parsed(out, 2)["headline"] == err.strip()
