"""Tests are run as their project runs them, with each pytest, its plugins, and Django."""

import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from abreast.config.settings import make_config
from abreast.environments.cache import Cache
from abreast.environments.uv import tool
from abreast.survey.runner import Runner
from helpers import write
from serving import Served, results_of
from test_ordinary_tests import TESTS, repeated
from trees import Side

pytestmark = pytest.mark.slow
SETTINGS = """
SECRET_KEY = "x"
INSTALLED_APPS = ["shop"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "real.db"}}
"""
OF_DJANGO = """
from django.test import TestCase
from shop.models import Item

class Items(TestCase):
    @classmethod
    def setUpTestData(cls):
        Item.objects.create()

    def test_each_call_is_rolled_back(self):
        Item.objects.create()
        self.assertEqual(Item.objects.count(), 2)
"""
MANAGE = """
import os, sys
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "own")
from django.core.management import execute_from_command_line
execute_from_command_line(sys.argv)
"""
RUNTESTS = """
import sys, django, own
from django.conf import settings
from django.test.utils import get_runner
settings.configure(**{name: value for name, value in vars(own).items() if name.isupper()})
django.setup()
sys.exit(get_runner(settings)().run_tests(["shop"]))
"""


@cache
def python_with(*requirements):
    return tool(Cache(make_config([]).cache), Path(sys.executable), *requirements) / "bin/python"


def troubles(launch):
    return {name: None if e.has_passed else e.status for name, e in repeated(launch).items()}


@pytest.mark.parametrize("version", ["6.2.5", "7.4.4", "8.0.2", "8.4.2"])
def test_each_pytest_serves_tests_and_benchmarks_as_the_newest_does(here, version):
    write(here / "tests/test_all.py", TESTS)
    write(here / "bench/test_it.py", "def test_it(benchmark): benchmark(int)")
    served = Served("tests:tests", here, python := python_with(f"pytest=={version}"))
    newest = replace(served.launch, interpreter=Path(sys.executable))
    assert troubles(served.launch) == troubles(newest)
    assert Runner(served.launch).modules() == {"test_all": "test_all.py"}
    names = ("test_all.test_fresh", "test_all.Old.test_set_up")
    assert set(results_of(served.outcomes(*names)).values()) == {"ok"}
    assert results_of(Served("bench", here, python).outcomes()) == {"test_it.test_it": "ok"}


def test_plugins_collect_their_tests_and_hypothesis_draws_the_same_examples(here):
    tests = """
    from hypothesis import given, strategies

    def describe_a_list():
        def it_is_empty():
            assert not []

    @given(strategies.integers(0, 500))
    def test_drawn(n):
        [abs(each) for each in range(n)]

    def test_parts(subtests):
        with subtests.test():
            assert False
    """
    write(here / "tests/list_spec.py", tests)
    write(here / "pytest.ini", "[pytest]\npython_files = *_spec.py")
    python = python_with("pytest==9.2.0", "pytest-describe", "hypothesis")
    launch = Served("tests:tests", here, python).launch
    assert troubles(launch) == {
        "list_spec.describe_a_list.it_is_empty": None,
        "list_spec.test_drawn": None,
        "list_spec.test_parts": "failed",
    }
    counts = {repeated(launch)["list_spec.test_drawn"].body.calls for _ in range(2)}
    assert max(counts) < 1.02 * min(counts)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("manage.py", MANAGE),
        ("runtests.py", RUNTESTS),
        ("tox.ini", "[testenv]\ncommands = python -m django test --settings=own"),
    ],
)
def test_djangos_tests_get_their_settings_and_a_database_of_their_own(
    here, tmp_path_factory, name, text
):
    models = "from django.db import models\nclass Item(models.Model): pass"
    files = {"own.py": SETTINGS, "shop/__init__.py": "", "shop/models.py": models}
    for path, code in (files | {name: text, "shop/tests.py": OF_DJANGO}).items():
        write(here / path, code)
    python, cache = python_with("pytest==9.2.0", "django>=5,<6"), tmp_path_factory.mktemp("cache")
    launch = Side(python, [], cache, suites=["tests:."]).launch
    [(name, seen)] = repeated(launch).items()
    assert (name, seen.status) == ("shop.tests.Items.test_each_call_is_rolled_back", "ok")
    assert seen.body.queries == 2
