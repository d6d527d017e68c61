import pytest

from abreast.cli.main import main
from abreast.suites.loading import load_suites
from abreast.suites.own import kinds_at
from abreast.system.errors import UsageError
from helpers import write

QUEUES = {"pattern", "dependent", "single", "event"}
FUNCTIONS = """
raise SystemExit("listing must not run a suite")

def bench_matmul(device, size, dtype="float32"): ...
def bench_plain(): ...
"""


@pytest.fixture
def listed(here, capsys):
    def listed(*flags):
        assert main(["list", *flags]) == 0
        return [line.split(maxsplit=1)[1] for line in capsys.readouterr().out.splitlines()]

    return listed


def folder_suite(here, description):
    write(here / "mine/on_python.py", FUNCTIONS)
    write(here / "mine/suite.yaml", description)


def test_one_file_is_a_suite(here, listed):
    write(here / "mine.py", "import absent\ndef bench_a(device): ...\ndef helper(): ...")
    assert listed("--suite", "mine.py") == ["a"]


def test_parameters_are_crossed_and_sorted_by_name(here, listed):
    folder_suite(here, "benchmarks: {matmul: {params: {size: [8, [64, 64]], dtype: [a, b]}}}")
    assert listed("--suite", "mine") == [
        "matmul[dtype=a,size=8]",
        "matmul[dtype=b,size=8]",
        "matmul[dtype=a,size=64x64]",
        "matmul[dtype=b,size=64x64]",
        "plain",
    ]


def test_a_suite_as_people_write_it_means_the_same_as_a_clean_one(here):
    code = "def bench_größe(n):\n    return int\n"
    clean = (
        "{tags: [é], benchmarks: {größe: {devices: [cpu], threshold: 0.05, params: [{n: [1]}]}}}"
    )
    typed = (
        "tags: é\nbenchmarks:\n  größe:\n    devices: CPU\n    threshold: 5%\n    params: {n: 1}\n"
    )
    write(here / "mine/on_python.py", code)
    write(here / "mine/suite.yaml", clean)
    expected = load_suites(["mine"], "quick")
    for name, text in (("on_python.py", code), ("suite.yaml", typed)):
        (here / "mine" / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_suites(["mine"], "quick") == expected


def with_values(here, typed):
    write(here / "mine/on_python.py", "def bench_a(on):\n    return int")
    write(here / "mine/suite.yaml", f"benchmarks:\n  a: {{check: no, params: {{on: {typed}}}}}")
    return load_suites(["mine"], "quick")[0]


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("[en, no, de, NO, y, n]", ["en", "no", "de", "NO", "y", "n"]),
        ("[on, off, auto]", ["on", "off", "auto"]),
        ("['yes', 'no']", ["yes", "no"]),
        ("[true, False, null]", [True, False, None]),
        ("[07, 010, 12:30, 1:30.5, 2024_01, =]", ["07", "010", "12:30", "1:30.5", "2024_01", "="]),
        ("[0, -3, 1_000, 0x10, 1e-3, 2., .5]", [0, -3, 1000, 16, 0.001, 2.0, 0.5]),
        ("[0.05, 0.10, 1.0, '1.20']", [0.05, 0.1, 1.0, "1.20"]),
    ],
)
def test_parameters_mean_what_was_typed(here, typed, values):
    suite = with_values(here, typed)
    assert repr([case.params["on"] for case in suite.cases]) == repr(values)
    assert suite.benchmarks["a"].check is False


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("[3.9, 3.10]", 'line 2: 3.10 could mean 3.1 or the text "3.10"'),
        ("[0.9, 0.10]", "0.10 could mean 0.1 or"),
        ("[yes, no]", 'yes could mean true or the text "yes"'),
        ("off", "off could mean false or"),
    ],
)
def test_a_parameter_with_two_meanings_is_refused_with_its_line(here, typed, said):
    with pytest.raises(UsageError, match=said):
        with_values(here, typed)


KINDS = {
    "benchmarks/__init__.py": "",
    "benchmarks/sums.py": "class Sums:\n    def time_it(self): ...",
    "benchmarks/test_sums.py": "def test_it(benchmark): ...",
    "perf/deep/awaited.py": "async def bench_it(): ...",
    "perf/for_pyperf.py": "def bench_it(loops): ...",
    "perf/grid/suite.yaml": "",
    "perf/grid/on_python.py": "def bench_it(): ...",
    "perf/solve.R": "bench_it <- function() sum",
    "DESCRIPTION": "",
    "tests/test_speed.py": "def test_it(benchmark): ...",
    "tests/test_parser.py": "def test_it(benchmark): ...",
}


@pytest.mark.parametrize(
    ("named", "others"),
    [
        ("benchmarks", {}),
        (
            "project:{}",
            {"awaited": "native", "grid": "native", "solve": "native", "tests": "pytest"}
            | {"other-tests": "tests"},
        ),
    ],
)
def test_every_kind_of_benchmark_in_a_folder_or_a_project_is_taken(here, named, others):
    for name, text in KINDS.items():
        write(here / name, text)
    found = {suite.name: suite.format for suite in load_suites([named.format(here)], "quick")}
    assert found == {"benchmarks": "asv", "benchmarks-pytest": "pytest", **others}


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("mine.R", "bench_a <- function() sum\nbench_a.b <- function() sum"),
        ("mine.jl", "bench_a() = sum\nbench_a!() = sum"),
    ],
)
def test_a_name_that_only_r_or_julia_allows_is_left_to_discovery(here, file, text):
    assert load_suites([str(write(here / file, text))], "quick")[0].dynamic


def test_a_list_of_grids_is_their_union(here, listed):
    folder_suite(here, "benchmarks: {matmul: {params: [{size: [1, 2]}, {size: [2, 3]}]}}")
    assert listed("--suite", "mine")[:-1] == [f"matmul[size={size}]" for size in (1, 2, 3)]


def test_quick_narrows_the_parameters_that_it_names(here, listed):
    grids = "params: {size: [1, 2], dtype: [a]}, quick: {size: [2]}"
    folder_suite(here, f"benchmarks: {{matmul: {{{grids}}}}}")
    assert listed("--suite", "mine") == ["matmul[dtype=a,size=2]", "plain"]
    assert len(listed("--suite", "mine", "--preset", "full")) == 3


def test_sweep_narrows_the_parameters_that_it_names(here, listed):
    grids = "params: {size: [1, 2], dtype: [a, b]}, quick: {dtype: [a]}, sweep: {size: [5]}"
    folder_suite(here, f"benchmarks: {{matmul: {{{grids}}}}}")
    assert listed("--suite", "mine", "--preset", "sweep") == [
        "matmul[dtype=a,size=5]",
        "matmul[dtype=b,size=5]",
        "plain",
    ]


@pytest.mark.parametrize(
    ("plot", "params", "sizes"),
    [
        ("{kind: lines, x: size}", "{size: [64, 0, 8], dtype: [a, b]}", [8, 8]),
        ("{kind: lines, x: size}", "{size: [[0], [100], [4, 4]]}", [[4, 4]]),
        ("{kind: lines, x: size}", "[{size: [2, 1]}, {size: [4, 3], dtype: b}]", [1, 3]),
        ("{kind: lines, x: size}", "{size: [0]}", [0]),
        ("{kind: bars, x: size}", "{size: [small, 2]}", ["small", 2]),
        ("{kind: bars, x: size}", "{size: [false, true]}", [False, True]),
        ("{kind: lines, x: other}", "{size: [1, 2]}", [1, 2]),
        ("{kind: bars}", "{size: [1, 2]}", [1, 2]),
    ],
)
def test_without_a_sweep_the_plots_x_is_cut_to_its_smallest_size(here, plot, params, sizes):
    folder_suite(here, f"plot: {plot}\nbenchmarks: {{matmul: {{params: {params}}}}}")
    [suite] = load_suites(["mine"], "sweep")
    assert [case.params["size"] for case in suite.cases if case.params] == sizes


def variants(preset):
    """The built-in cases, each without the parameters that give its size."""
    sizes = {"size", "side", "shape", "batch", "variant", "m", "n", "k", "q", "v"}
    found = []
    for suite in load_suites([], preset):
        for case in suite.cases:
            params = {name: value for name, value in case.params.items() if name not in sizes}
            if "bias" in params:
                params["bias"] = params["bias"] is not None
            if params.get("channels") == 1:  # dense and depthwise are then the same call
                del params["kind"]
            found.append((suite.name, case.benchmark, repr(sorted(params.items()))))
    return found


def test_the_built_in_sweeps_have_every_variant_of_full_in_a_few_hundred_cases():
    assert set(variants("sweep")) == set(variants("full"))
    assert 300 <= len(variants("sweep")) <= 450


@pytest.mark.parametrize(
    ("file", "text", "said"),
    [
        ("suite.yaml", "benchmarks: {matmul: {param: {}}}", 'Did you mean "params"?'),
        ("suite.yaml", "title: x", 'bench_matmul takes "size", which has no value'),
        ("suite.yaml", "benchmarks: {matmul: {params: {size: [1, '1']}}}", "both named"),
        (
            "suite.yaml",
            "benchmarks: {matmul: {params: {size: 1}}, plan: {params: {n: 2}}}",
            'no file defines bench_plan, so nothing would time it. Did you mean "plain"?',
        ),
        ("suite.yaml", "plot: {kind: lines}", 'plot: "x" is missing'),
        (
            "suite.yaml",
            "benchmarks: {a: {params: {b: &n [1, 2, 3, 4, 5, 6, 7, 8, 9, 10], "
            "c: *n, d: *n, e: *n, f: *n, g: *n, h: *n, i: *n, j: *n}}}",
            "more cases than the limit of 50,000",
        ),
        ("suite.yaml", "tags: [a]\ntitle: 1.10", "1.10 is not text. Put it in quotes. (line 2)"),
        pytest.param("on_python.py", "#" * 5_000_001, "larger than the limit of 5 MB", id="size"),
        ("on_python.py", "def bench_a(:", "on_python.py: line 1:"),
        ("on_python.py", "def a(): ...", "defines no function named bench_"),
    ],
)
def test_a_wrong_suite_is_refused_by_name(here, capsys, file, text, said):
    folder_suite(here, "")
    write(here / "mine" / file, text)
    assert main(["list", "--suite", "mine"]) == 2
    assert said in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "benchmarks"),
    [
        (["--enable", "training(mm,optim);queues"], {"mm", "optim", *QUEUES}),
        (["--enable", " Training ( MM ) , FLUX(mlp)"], {"mm", "mlp"}),
        (["--enable", "queues", "--disable", "queues(single)"], QUEUES - {"single"}),
        (["--enable", "NNlib(gemm, Conv)"], {"gemm", "conv"}),
        (["--tag", "sycl"], QUEUES),
        (["--tag", "data"], {"dataloader", "images", "mnist"}),
        (["--filter", "quantile|bfloat16"], {"order", "random"}),
        (["--suite", "flux"], {"mlp", "predict", "loss", "gradient"}),
    ],
)
def test_a_selection_leaves_what_it_names(listed, flags, benchmarks):
    assert {case.partition("[")[0] for case in listed(*flags)} == benchmarks


def test_shards_hold_every_case_once(listed):
    shards = [case for index in (1, 2, 3) for case in listed("--shard", f"{index}/3")]
    assert sorted(shards) == sorted(listed())


def test_a_shard_beyond_the_cases_has_nothing_to_do(here, capsys):
    assert main(["run", "--enable", "models(mlp)", "--shard", "2/2"]) == 0
    assert "too few cases" in capsys.readouterr().err
    assert not list(here.iterdir())


def test_the_limit_on_cases_holds_for_a_suite_of_one_file(tmp_path, monkeypatch):
    monkeypatch.setattr("abreast.suites.loading.MOST_CASES", 2)
    file = write(tmp_path / "many.py", "".join(f"def bench_{n}(): ...\n" for n in "abc"))
    with pytest.raises(UsageError, match="more cases than the limit of 2"):
        load_suites([str(file)], "quick")


def test_a_project_whose_pytest_functions_start_with_bench_is_taken_for_pytest(here):
    write(here / "perf/sums.py", "def bench_it(benchmark): ...")
    assert [suite.format for suite in load_suites([f"project:{here}"], "quick")] == ["pytest"]


@pytest.mark.parametrize(("rest", "mixed"), [("KINDS = [time_it]", False), ("time_it.a = 1", True)])
def test_a_helper_of_pytest_benchmarks_is_not_taken_for_one_of_asv(tmp_path, rest, mixed):
    write(tmp_path / "__init__.py", "")
    write(tmp_path / "test_it.py", "def test_it(benchmark): ...")
    write(tmp_path / "data.py", f"def time_it(): ...\n{rest}")
    assert kinds_at(tmp_path) == [f"asv:{tmp_path}", f"pytest:{tmp_path}"] * mixed
