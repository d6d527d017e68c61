"""What holds for any input. The examples are drawn from a fixed seed."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from abreast.config.packages import parse_package, split_packages
from abreast.config.settings import make_config
from abreast.exchange.importing import plan_import
from abreast.exchange.recognise import read_file
from abreast.exchange.tables import rows_of
from abreast.model.keys import CaseKey
from abreast.model.rows import Row
from abreast.model.suites import Benchmark, Case, Suite
from abreast.store.results import Results
from abreast.store.schemas import COMPARISON, SUMMARY
from abreast.store.tables import table_of
from abreast.suites import selection
from abreast.system.errors import UsageError
from abreast.system.files import slug
from foreign import cupy_csv, fluxml_json, record

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def soup(*pieces):
    """Text that is often nearly right."""
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=8).map("".join)


NAMES = st.from_regex(r"[a-s][a-z0-9]{0,5}(-[a-z0-9]{1,3})?", fullmatch=True)
VERSIONS = st.lists(st.integers(0, 30).map(str), min_size=1, max_size=3).map(".".join)
SPACES = st.sampled_from(["", " ", "  "])
PACKAGES = st.one_of(
    NAMES,
    st.builds("{}@{}".format, NAMES, VERSIONS),
    st.builds("{}>={},<{}".format, NAMES, VERSIONS, VERSIONS),
    st.builds("pip:{}[a,b]=={}".format, NAMES, VERSIONS),
    st.builds("git@host:{}.git#{}".format, NAMES, NAMES),
)


@given(NAMES, VERSIONS, SPACES, st.booleans())
def test_a_version_means_the_same_however_it_is_spaced_or_cased(name, version, space, upper):
    package = parse_package(f"{space}{name.upper() if upper else name}{space}@{space}{version}")
    assert (package.registry, package.spec, package.pinned) == ("conda", f"{name}={version}", True)


@given(st.lists(PACKAGES, max_size=6), SPACES)
def test_a_joined_list_of_packages_splits_into_the_same_ones(packages, space):
    assert split_packages(f",{space}".join(packages)) == packages
    assert all(parse_package(text).name for text in packages)


@settings(max_examples=400)
@example("torch")
@example("pip:torch@1.2")
@given(soup(*"@#/:,=<>~[]-. \n", "torch", "pip:", "cran:", "1.2", "https://", "git@h:", ".."))
def test_any_text_is_refused_or_is_a_package_that_no_program_takes_for_a_flag(text):
    plain = re.fullmatch(r" *(pip:|cran:)?[a-z][a-z0-9]*(@[0-9]+(\.[0-9]+)*)? *", text)
    with suppress(() if plain else UsageError):
        package = parse_package(text)
        assert package.source or re.fullmatch(r"\w\S*", package.spec)
        assert not (package.revision or "").startswith("-")
        assert ".." not in (package.revision or "")


GRID = [(suite, name) for suite in ("dense", "io") for name in ("mm", "mm2", "load")]
CHOICES = st.lists(st.sampled_from([*GRID, ("dense", None), ("io", None)]), max_size=4)


@pytest.fixture(scope="module")
def select():
    names = sorted({name for _, name in GRID})
    benchmarks, cases = dict.fromkeys(names, Benchmark("")), tuple(Case(n, {}) for n in names)
    suites = [Suite(name, "", Path(name), (), benchmarks, cases) for name in ("dense", "io")]
    defaults = make_config([])

    def select(**more):
        chosen = selection.select(replace(defaults, **more), suites)
        return {(suite.name, case.benchmark) for suite in chosen for case in suite.cases}

    return select


@given(CHOICES, CHOICES, st.sampled_from([";", ",", " ; "]), st.sampled_from([str, str.upper]))
def test_a_selection_is_what_is_enabled_less_what_is_disabled(select, on, off, between, case):
    def spelt(choices):
        return (case(between.join(f"{s}({b})" if b else s for s, b in choices)),) if choices else ()

    def named(choices):
        return {(s, b) for s, b in GRID if (s, b) in choices or (s, None) in choices}

    if expected := (named(on) if on else set(GRID)) - named(off):
        assert select(enable=spelt(on), disable=spelt(off)) == expected
    else:
        with pytest.raises(UsageError, match="no case matches"):
            select(enable=spelt(on), disable=spelt(off))


@settings(max_examples=300)
@example("dense(mm); io")
@given(soup(*"(),; ", "dense", "io", "mm"))
def test_any_selection_is_refused_or_chooses_only_suites_that_it_names(select, text):
    plain = re.fullmatch(r"( *(dense|io)(\(mm\))? *([,;]|\Z))+", text)
    with suppress(() if plain else UsageError):
        assert all(suite in "".join(text.lower().split()) for suite, _ in select(enable=(text,)))


SHAPES = st.integers() | st.booleans() | st.lists(st.integers(0, 99), min_size=2, max_size=3)
PARAMS = st.dictionaries(st.sampled_from(["n", "size", "a_b", "größe"]), SHAPES)


@given(PARAMS, PARAMS)
def test_a_cases_name_and_params_tell_it_from_others_in_any_order(one, other):
    case, turned = Case("mm", one), Case("mm", dict(reversed(one.items())))
    row, same = (Row.of("run", CaseKey("s", c.name, "cpu", 1), c) for c in (case, turned))
    assert row == same
    assert json.loads(row.params) == one
    alike = json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
    assert (case.name == Case("mm", other).name) == alike


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_name_has_a_safe_file_name_of_its_own(one, other):
    assert re.fullmatch(r"[a-z0-9_][a-z0-9_.-]{0,50}", slug(one))
    assert (slug(one) == slug(other)) == (one == other)


@pytest.fixture(scope="module")
def tables_of(tmp_path_factory):
    file = tmp_path_factory.mktemp("properties") / "file"

    def tables_of(text):
        file.write_bytes(text.encode(errors="surrogatepass"))
        contents = read_file(file)
        run = plan_import(file, contents, Results(file.parent), None, None)
        samples, summary, comparison = rows_of(run, contents)
        return samples, table_of(summary, SUMMARY), table_of(comparison, COMPARISON)

    return tables_of


TIMES = st.lists(st.floats(1e-7, 100), min_size=1, max_size=20)


@settings(max_examples=40)
@given(TIMES, TIMES, st.integers(1, 5000))
def test_each_of_benchtorchs_records_is_one_sample_per_call(tables_of, python, r, loops):
    records = [record("r", t, ITER=loops) for t in r] + [
        record("py", t, ITER=loops) for t in python
    ]
    samples, summary, comparison = tables_of(json.dumps(records))
    assert samples["seconds"].to_pylist() == [time / loops for time in r + python]
    assert summary["n"].to_pylist() == [len(r), len(python)]
    [ratio] = comparison["ratio"].to_pylist()
    if min(r + python) / loops > 1e-10:
        assert min(r) / max(python) * 0.999 <= ratio <= max(r) / min(python) * 1.001


@settings(max_examples=40)
@given(TIMES, st.booleans(), soup(*",;\"'{}", "size").filter(str.isprintable))
def test_cupys_samples_survive_cramming_and_any_key(tables_of, times, crammed, key):
    samples, summary, _ = tables_of(cupy_csv({"cupy-gpu": times}, crammed=crammed, key=f"k{key}k"))
    assert samples["seconds"].to_pylist() == pytest.approx(times, rel=1e-7, abs=1e-8)
    assert json.loads(summary["params"][0].as_py()) == {"key": f"k{key}k"}


@settings(max_examples=400)
@given(
    st.sampled_from(
        [
            json.dumps([record("py", 1), record("r", 2, VECTORIZED_DS="no")]),
            cupy_csv({"numpy-cpu": [1], "cupy-cpu": [1], "cupy-gpu": [1, 2]}, crammed=True),
            fluxml_json({"Float32": [2e9, 4000]}),
        ]
    ),
    st.integers(0, 999),
    st.sampled_from(
        ["null", "[]", "{}", "-1", "1e999", "9" * 30, "NaN", "true", "", '"', "\\ud800"]
    ),
)
def test_a_mangled_file_is_refused_or_gives_sound_tables(tables_of, text, place, piece):
    words = list(re.finditer(r'[\w.-]+|"[^"]*"|\[[^][]*\]', text))
    word = words[place % len(words)]
    assert tables_of(text)[0].num_rows  # or refusing every file would pass
    with suppress(UsageError):
        samples, *_ = tables_of(text[: word.start()] + piece + text[word.end() :])
        assert all(0 <= seconds <= 1e9 for seconds in samples["seconds"].to_pylist())
