"""What differs between two versions of a project."""

import textwrap

import pytest

from abreast.survey.change import changed_in, may_be_run


@pytest.mark.parametrize(
    "path",
    [
        *("README.md", "src/lib/README.md", "logo.png", "docs/conf.py", "news/12.bugfix.rst"),
        *("LICENSE-MIT", "CHANGES.txt", "src/lib/api.pyi", "requirements/dev.txt", "uv.lock"),
    ],
)
def test_docs_and_locks_need_no_test(path):
    assert not may_be_run(path, "lib")


@pytest.mark.parametrize(
    "path",
    [
        *("src/lib/prompt.md", "static/map.svg", "lib/data/requirements.txt", "history.csv"),
        *("news/views.py", "newspaper/parse.py", "changes.c", "license.py", "examples/core.py"),
    ],
)
def test_data_and_code_are_not_taken_for_docs(path):
    assert may_be_run(path, "examples")


OLD = '''
from math import pi
LIMIT = 3

class Shape:
    def area(self):
        """Old words."""
        return pi

    def __hash__(self):
        return 0

def outer():
    def inner():
        return 1
    return inner
'''


@pytest.mark.parametrize(
    ("old", "new", "functions", "more"),
    [
        ('"""Old words."""', '"""New."""  # more', [], None),
        ("return pi", "return (\n pi)", [], None),
        ("return pi", "return 2 * pi", ["Shape.area"], None),
        ("return 1", "return 2", ["outer.inner"], None),
        ("def outer", "@cache\ndef outer", ["outer"], None),
        ("pi\nLIMIT = 3", "pi, e\nLIMIT = 3\ndef new(): return e", ["new"], None),
        ("from math", "from cmath", [], "beside"),
        ("area(self)", "area(self) -> float", [], "beside"),
        ("LIMIT = 3", "LIMIT = 3\nMORE = 4", [], "beside"),
        ("def __hash__(self):\n        return 0", "", [], "beside"),
        ("LIMIT = 3", "LIMIT = 4", [], "altered"),
        ("class Shape", "class Shape[", [], "altered"),
    ],
)
def test_a_change_is_traced_to_its_functions(old, new, functions, more):
    edited = textwrap.dedent(OLD).replace(old, new, 1)
    is_new = {"new"} & set(functions)
    expected = functions, is_new, bool(more), more == "altered"
    assert changed_in(OLD.encode(), edited.encode())[:4] == expected
