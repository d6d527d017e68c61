"""Larger inputs, in real workers: how they are made, what is found, and what a trial cannot do."""

import io
import mmap
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from collections import OrderedDict, deque
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from abreast.engine.worker import Launch, Place
from abreast.environments.activation import variables_for
from abreast.model.enums import Format, Verdict
from abreast.survey.change import Change, changed_lines
from abreast.survey.growing import finds
from abreast.survey.growing.search import Search
from abreast.survey.runner import Runner, Watched
from abreast.survey.sides import Sides
from abreast.worker.growing import system_calls
from abreast.worker.growing.patterns import slow_texts
from abreast.worker.growing.recipe import SlowText, Use
from abreast.worker.growing.repeats import Repeats
from abreast.worker.growing.sandbox import Sandbox
from abreast.worker.growing.values import evaluated, is_off_limits, size_of, ways_of
from helpers import write

UNIQUE = """
def work(items):
    seen, found = set(), []
    for each in items:
        if each not in seen:
            seen.add(each)
            found.append(each)
    return found
"""
QUADRATIC = UNIQUE.replace("not in seen", "not in found")
OF_UNIQUE = "def test_it():\n    assert work([3, 1, 3, 2]) == [3, 1, 2]"


@contextmanager
def sides_of(folder, old, new, test):
    python, place, runners = Path(sys.executable), Place(), []
    keys = [f"shop.py:{name}" for name in ("work", "Cart.add")]
    lines = {"shop.py": list(changed_lines(old.encode(), new.encode()))}
    for name, code in (("old", old), ("new", new)):
        write((own := folder / name) / "shop.py", code)
        write(own / "test_shop.py", f"from shop import *\n{test}")
        variables = variables_for(python, {})
        launch = Launch(name, python, variables, "python", own, cwd=own, format=Format.TESTS)
        runners.append(Runner(launch, Watched(".", [*keys, "shop.py"], lines=lines), place))
    with Sides("tests", *runners) as sides:
        tests = sides.survey(["test_shop"], lambda _: False, lambda _: True).tests
        assert all(each.is_comparable for each in tests)
        yield tests, Change(keys, lines=lines)


def search(folder, old, new, test, seconds=60):
    with sides_of(folder, old, new, test) as (tests, change):
        (found := Search(tests, change, seconds, lambda _: False)).run()
        return found.finds


def test_a_quadratic_loop_is_found_with_a_benchmark_that_runs_by_itself(tmp_path):
    [find] = search(tmp_path, UNIQUE, QUADRATIC, OF_UNIQUE)
    assert (find.verdict, find.case.params["grown"]) == (Verdict.SLOWER, "work.items")
    assert re.search(
        "item of `items`, numbered.*of its time is in shop.py:work", find.case.chosen_for
    )
    code = f"{find.case.to_keep}\nbench_work()()"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path / "old").returncode == 0
    rows = list(find.rows("run", ["old", "new"]))
    assert {(row.set, row.times) for row in rows} > {("old", 1), ("new", find.case.params["times"])}


def test_an_argument_that_is_named_like_a_secret_is_not_printed(tmp_path):
    old, new = (code.replace("(items)", "(items, password, more)") for code in (UNIQUE, QUADRATIC))
    test = "def test_it(): work([1, 2], 'hunter2', {'api_key': 'hunter3'})"
    [find] = search(tmp_path, old, new, test)
    assert ("password = ..." in find.case.to_keep, "hunter" in repr(find.case)) == (True, False)


def test_a_mended_one_is_found_as_faster(tmp_path):
    assert [f.verdict for f in search(tmp_path, QUADRATIC, UNIQUE, OF_UNIQUE, 20)] == ["faster"]


PATTERN = "import re\ndef work(text): return bool(re.fullmatch(r'%s;', text))"
CART = "class Cart:\n    items = []\n    def add(self, item):\n        %s\n"
OPENING = """
def work(text):
    for place in range(len(text)):
        if text.startswith('(a', place):
            pass; %s
    return text.count('(')
"""
WINDOW = "def work(size, items): return sum(%s for end in range(len(items)))"
BOUNDED = """
from collections import deque
class Cart:
    def __init__(self, size):
        self.size, self.items = size, deque()
    def add(self, item):
        self.items.append(item)
        if len(self.items) > self.size:
            %s
"""
FINDS = {
    "backtracking": (
        *(PATTERN % r"\w+( \w+)*", PATTERN % r"(\w+ ?)+"),
        "def test_it():\n    assert work('ab cd;')",
        (Verdict.SLOWER, "work.text"),
    ),
    "backtracking on what no test has": (
        *(PATTERN % r"\w+(?:~[@#]+!)?", PATTERN % r"\w+(?:~(?:[@#]+)+=)?"),
        "def test_it():\n    assert work('ab;')",
        (Verdict.SLOWER, "work.text"),
    ),
    "an opening that is never closed": (
        *(OPENING % "", OPENING % "text.find(')', place)"),
        "def test_it():\n    assert work('(a)') == 1",
        (Verdict.SLOWER, "work.text"),
    ),
    "a window and its data": (
        *(
            WINDOW % "items[max(0, end - 2) : end + 1][-1]",
            WINDOW % "items[max(0, end - size) : end + 1][-1]",
        ),
        "def test_it():\n    assert work(2, [1, 2, 3]) == 6",
        (Verdict.SLOWER, "work.items+size"),
    ),
    "a capacity and what fills it": (
        *(BOUNDED % "self.items.popleft()", BOUNDED % "self.items = deque([*self.items][1:])"),
        "def test_it():\n    (cart := Cart(1)).add(1)\n    cart.add(2)\n    assert cart.size",
        (Verdict.SLOWER, "Cart.add.self"),
    ),
    "kept whole": (
        *("def work(rows): return sum(1 for _ in rows)", "def work(rows): return len([*rows])"),
        "import unittest\nclass TestIt(unittest.TestCase):\n"
        "    def test_it(self): self.assertEqual(work(iter('abc')), 3)",
        (Verdict.WORSE, "work.rows"),
    ),
    "piling up": (
        *(CART % "self.items.append(item)", CART % "self.items = [*self.items, item]"),
        "def test_it():\n    (cart := Cart()).add(None)\n    assert cart.items",
        (Verdict.SLOWER, "Cart.add.self"),
    ),
    "in a fixture": (
        *(UNIQUE, QUADRATIC),
        "import pytest\n@pytest.fixture\ndef kept(): return work('a b'.split())\n"
        "@pytest.mark.parametrize('times', [2])\n"
        "def test_it(kept, times): assert len(kept) == times",
        (Verdict.SLOWER, "work.items"),
    ),
    "async": (UNIQUE, QUADRATIC, f"async {OF_UNIQUE}", (Verdict.SLOWER, "work.items")),
}


@pytest.mark.parametrize("kind", FINDS)
def test_each_kind_of_growth_is_found(tmp_path, kind):
    *sources, expected = FINDS[kind]
    find = search(tmp_path, *sources)[-1]
    assert (find.verdict, find.case.params["grown"]) == expected


def test_a_fixed_cost_at_small_sizes_does_not_hide_a_quadratic_growth():
    milliseconds = {1: 0, 512: 2.9, 1024: 1.7, 2048: 3.4, 4096: 13.8, 8192: 47.7}
    assert finds._power(milliseconds) == pytest.approx(1.9, abs=0.1)


def slow_on(new, old, flags=0):
    def find(inside):
        uses = ([Use(each, flags, "match")] for each in (new, old))
        inside.tell(texts=[text[:3] for text in slow_texts(*uses)])

    return Sandbox().run([find], 30)[0]["texts"]


def test_a_slow_text_is_one_that_only_one_sides_pattern_is_slow_on():
    mended, nested = r'x="[^"]*"', r'x="(?:[^"]+)*"'
    prefix, pump, suffix = slow_on(nested, mended)[0]
    assert (prefix, suffix) == ('x="', "!") and re.fullmatch('[^"]', pump)  # all are equally slow
    assert slow_on(nested, nested.replace("?:", "")) == []
    assert slow_on(r"A (\r\n | \r | \n)+ $", r"A[\r\n]+$", re.VERBOSE) == [["A", "\r\n", "!"]]


@pytest.mark.parametrize(
    "source",
    [
        r"(?i)(a|bc)+?[^x]\s(?=q+)(?<!z)\1(?(1)a*|b)(?>x+)y*+.\b",
        r"[^\s\S]+",
        r"(){9999999}(a*)*",
        "",
    ],
)
def test_any_pattern_can_be_read_for_its_repeats(source):
    assert all(pump and len(prefix) < 999 for prefix, pump in Repeats(source, 0))


def test_an_item_is_added_with_its_name_numbered_and_tags_stay_matched():
    def grown(text):
        return {evaluated(way.code, {"x": text}, 3) for way in ways_of(text, "x")}

    assert "{a=1,a1=1,a2=1,b=2}" in grown("{a=1,b=2}")
    assert {"<r><b>x</b><b1>x</b1><b2>x</b2></r>"} < grown("<r><b>x</b></r>")


@pytest.mark.parametrize(
    "old",
    [
        UNIQUE.replace("return found", "return found * (len(items) < 100)"),
        UNIQUE.replace("    seen,", "    assert len(items) < 100\n    seen,"),
    ],
)
def test_a_side_that_ends_otherwise_is_not_slower(tmp_path, old):
    assert search(tmp_path, old, QUADRATIC, OF_UNIQUE, 4) == []


def test_a_call_that_is_a_little_dearer_is_not_repeated_past_the_floor(tmp_path):
    old, new = CART % "pass", CART % "[sum(range(20)) for _ in 'abc']"
    assert search(tmp_path, old, new, "def test_it(): Cart().add(None)", 4) == []


def test_no_larger_input_deletes_a_folder_or_calls_a_server(tmp_path):
    """Each test is harmless as it is, and would do harm with a larger argument."""
    kept = write(tmp_path / "kept" / "file", "dear")
    with socket.create_server(("127.0.0.1", 0)) as server:
        code = f"""
import shutil, socket
def work(items, harm):
    if len(items) > 3:
        if harm:
            shutil.rmtree({str(kept.parent)!r})
        socket.create_connection({server.getsockname()})
    return len(items) + %d * 0
"""
        test = "def test_one(): work([1], True)\ndef test_other(): work([1], False)"
        with sides_of(tmp_path, code % 0, code % 1, test) as (tests, change):
            for each in tests:
                [recipes] = each.sides.target.recipes(each.case, change.parts).sites
                [recipe] = (own for own in recipes if own.kind == "repeated")
                [trial] = each.sides.target.try_recipes(each.case, [recipe], 8, 1, "samples")
                assert trial.died == "it writes, connects, sleeps or starts something"
            (found := Search(tests, change, 4, lambda _: False)).run()
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert (found.finds, kept.read_text()) == ([], "dear")


def test_a_test_that_writes_is_not_grown_and_leaves_nothing(tmp_path, capsys):
    test = "import os\ndef test_it():\n    os.mkdir('made')\n    work([1])\n    os.rmdir('made')\n"
    with sides_of(tmp_path, UNIQUE, QUADRATIC, test) as (tests, change):
        (found := Search(tests, change, 60, lambda _: False)).run()
    assert (found.finds, found.obstacle.startswith("it writes")) == ([], True)
    assert "not grown: test_shop.test_it: it writes" in capsys.readouterr().out
    assert not list(tmp_path.rglob("made"))


HARMS = {
    "write": lambda file: file.write_text("x"),
    "truncate": lambda file: os.open(file, os.O_RDONLY | os.O_TRUNC),
    "rename": lambda file: file.rename(file.with_name("other")),
    "chmod": lambda file: file.chmod(0),
    "command": lambda file: os.system(f"rm {file}"),
    "signal": lambda _: os.kill(os.getppid(), signal.SIGCONT),
    "thread": lambda file: threading.Thread(target=file.unlink).start(),
}


@pytest.mark.parametrize("harm", HARMS)
def test_the_sandbox_ends_a_process_before_it_changes_anything(tmp_path, harm):
    before = (file := write(tmp_path / "file", "dear")).stat()
    tasks = [lambda inside: inside.tell(read=file.read_text()), lambda _: HARMS[harm](file), id]
    first, second = Sandbox().run(tasks, 10)
    assert (first, "died" in second) == ({"read": "dear"}, True)
    assert (file.stat().st_ctime_ns, file.read_text()) == (before.st_ctime_ns, "dear")


def test_what_was_open_or_shared_before_the_fork_stays_as_it_was(tmp_path):
    file, (ours, theirs) = write(tmp_path / "file", "dear"), socket.socketpair()
    with ours, theirs, file.open("rb", 0) as read, file.open("r+b", 0) as written:
        shared = mmap.mmap(written.fileno(), 0)

        def use(inside):
            inside.tell(read=read.read().decode())
            written.write(b"lost"), os.write(theirs.fileno(), b"x")
            shared[:] = b"lost"

        [told] = Sandbox().run([use], 10)
        assert (told["read"], bool(told["died"])) == ("dear", True)
        theirs.send(b"y")
        assert (read.read(), ours.recv(9)) == (b"dear", b"y")


def test_the_sandbox_limits_time_memory_and_waiting():
    def compute(inside):
        inside.limit(0.02)
        sum(range(10**12))  # which never looks for a signal

    def wait(_):
        (lock := threading.Lock()).acquire(), lock.acquire()

    assert Sandbox().run([compute], 30) == [{"died": "stopped"}]
    assert Sandbox().run([wait], 0.1) == [{"died": "blocked"}]
    assert Sandbox().run([lambda _: bytes(2 * 10**9)], 30) == [{"died": "MemoryError: "}]


@pytest.mark.parametrize(
    ("machine", "header"), [("x86_64", "*/asm/unistd_64.h"), ("aarch64", "asm-generic/unistd.h")]
)
def test_the_system_calls_have_the_kernels_numbers(machine, header):
    text = next(Path("/usr/include").glob(header)).read_text()
    known = {name: int(n) for name, n in re.findall(r"define __NR(?:3264)?_(\w+)\s+(\d+)", text)}
    known.setdefault("newfstatat", known.get("fstatat"))
    numbers = system_calls.numbers_on(machine)
    assert numbers == {name: known[name] for name in numbers}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("path", "a"), ("base_dir", "a"), ("urls", ["a"]), ("cmd", ["ls"]), ("port", 80)),
        *(("text", "/no/such"), ("text", "https://a.example/b"), ("text", b"../up"), ("x", ".")),
    ],
)
def test_a_path_an_address_or_a_command_is_never_grown(name, value):
    assert is_off_limits(name, value)
    inside = [way for way in ways_of({name: value}, "x") if way.kind.startswith("inner")]
    assert (inside, is_off_limits("text", "a/b c\0")) == ([], False)


_LEAVES = st.text("ab1 ,\n()[]{}<>/'`é", max_size=12) | st.binary(max_size=6) | st.integers(0, 9)
_VALUES = st.recursive(
    _LEAVES,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner, inner)
        | st.frozensets(_LEAVES, max_size=2)
        | st.dictionaries(st.text("k{}'", max_size=2), inner, max_size=2)
    ),
    max_leaves=5,
)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(_VALUES)
def test_each_way_gives_a_value_of_the_same_type_and_leaves_the_first_alone(value):
    before = repr(value)
    for way in ways_of(value, "x", [SlowText("{é", "}\u0394", "!")]):
        assert type(evaluated(way.code, {"x": value}, 3)) is type(value), way
        assert "NAME" in way.words.format("NAME")
    assert repr(value) == before


@pytest.mark.parametrize(
    "make",
    [
        *(lambda: np.ones((2, 2)), lambda: pd.DataFrame({"a": [1, 2]}), lambda: range(2, 8, 2)),
        *(lambda: io.StringIO("a b"), lambda: io.BytesIO(b"a"), lambda: deque([1, 2])),
        lambda: OrderedDict(a=1),
    ],
)
def test_arrays_frames_and_streams_grow(make):
    ways = (way for way in ways_of(make(), "x") if way.kind != "inner number")
    grown = [evaluated(way.code, {"x": make()}, 4) for way in ways]
    assert grown and all(type(each) is type(make()) for each in grown)
    assert min(map(size_of, grown)) > size_of(make())
