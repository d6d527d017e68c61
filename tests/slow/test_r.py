"""The R worker, `training` in R, and R packages from a CRAN-like folder and from git."""

import gzip
import hashlib
import random
import shutil
import struct
import subprocess
import tarfile
from contextlib import closing
from dataclasses import replace
from functools import cache
from pathlib import Path

import psutil
import pytest

import sets
from abreast.config.runtimes import runtimes
from abreast.config.sets import Set
from abreast.config.settings import make_config
from abreast.config.sources import Source
from abreast.engine.worker import Launch, Worker
from abreast.environments.activation import variables_for
from abreast.environments.build import build
from abreast.environments.cache import Cache
from abreast.environments.cran import Description
from abreast.environments.cran_layer import CranLayer
from abreast.environments.mamba import Mamba
from abreast.environments.resolve import resolve
from abreast.environments.rtorch import library_variables
from abreast.model.findings import CaseError
from abreast.model.locks import Lock, Pin, SetError
from abreast.model.suites import Case
from helpers import commit, git, outputs_differ, write

pytestmark = pytest.mark.slow
TRAINING = sets.built_in("training")


@cache
def launch(runtime):
    """Made once, since activating R is slow."""
    return sets.launch(runtime, Path(__file__))


def started(how, code, variables=None, **more):
    worker = Worker(replace(how, code=code, variables=how.variables | (variables or {}), **more))
    try:
        worker.await_start()
    except CaseError:
        worker.close()
        raise
    return closing(worker)


def output_of(worker, benchmark, **params):
    """Of the second call."""
    worker.setup(Case(benchmark, params))
    output = worker.describe().output
    worker.teardown()
    return output


def values_of(worker, benchmark, **params):
    """For a call that returns single numbers."""
    return [part.numbers[0] for part in output_of(worker, benchmark, **params)]


def built_sets(*settings):
    config = make_config([Source.of({"sets": list(settings)}, "test")])
    mamba = Mamba(Cache(config.cache))
    locks = resolve(config, {}, mamba, cuda=False)
    return [(lock, build(each, lock, mamba)) for each, lock in zip(config.sets, locks, strict=True)]


def launch_in(built, runtime):
    assert built.error is None
    variables = variables_for(built.interpreter, built.variables)
    return Launch(runtime, built.interpreter, variables, runtime, Path())


def rscript(how, code, *arguments, **variables):
    command = [how.interpreter, "--vanilla", "-e", code, *arguments]
    done = subprocess.run(command, env=how.variables | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_folder_may_source_its_files_use_any_name_and_clean_up(tmp_path):
    folder = tmp_path / "my süite"
    write(folder / "common.R", "now <- to_json <- paste0 <- function(...) 7L")
    code = """
        source("common.R")
        bench_work <- function(shape, mark, text) list(
          call = function() list(now(), is.integer(shape), prod(shape), utf8ToInt(text)[[3]]),
          after = function() file.create(mark)
        )
    """
    write(folder / "on_r.R", code)
    with started(launch("r"), folder / "on_r.R") as worker:
        params = {"shape": [3, 5], "mark": str(tmp_path / "mark"), "text": '"\\😀'}
        assert values_of(worker, "work", **params) == [7, 1, 15, ord("😀")]
    assert (tmp_path / "mark").exists()


def test_a_built_set_sees_neither_the_users_library_nor_their_profile(tmp_path):
    how, home = launch("r"), {"HOME": str(tmp_path)}
    library = rscript(how, 'cat(path.expand(Sys.getenv("R_LIBS_USER")))', **home)
    assert Path(library).is_relative_to(tmp_path)
    Path(library).mkdir(parents=True)
    assert library in rscript(how, "cat(.libPaths())", **home)
    write(tmp_path / ".Rprofile", "intruder <- TRUE")
    code = 'bench_a <- function() \\() list(length(.libPaths()), exists("intruder"))'
    write(tmp_path / "s.R", code)
    with started(how, tmp_path / "s.R", home) as worker:
        assert values_of(worker, "a") == [1, 0]


@pytest.fixture(scope="module")
def real_data(tmp_path_factory):
    folder, generator = tmp_path_factory.mktemp("data"), random.Random(0)
    images = struct.pack(">4i", 2051, 5, 28, 28) + generator.randbytes(5 * 28 * 28)
    (folder / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(images))
    labels = struct.pack(">2i", 2049, 5) + bytes([3, 1, 4, 9, 0])
    (folder / "train-labels-idx1-ubyte").write_bytes(labels)
    return {"mnist": str(folder)}


def test_training_through_reticulate_computes_what_python_does(real_data):
    how = launch("reticulate")
    python = replace(how, runtime="torch", interpreter=how.interpreter.with_name("python"))
    # Every kind of case in `full`, at a small batch.
    full = sets.built_in("training", "full").cases
    cases = {(c := Case(each.benchmark, each.params | {"batch": 3})).name: c for each in full}
    assert {case.benchmark for case in cases.values()} == set(TRAINING.benchmarks)
    real = Case("dataloader", {"batch": 3, "vectorized": True, "data": real_data})
    with (
        started(python, TRAINING.source / "on_torch.py") as one,
        started(how, TRAINING.source / "on_reticulate.R") as other,
    ):
        for case in (*cases.values(), real):
            outputs = [output_of(each, case.benchmark, **case.params) for each in (one, other)]
            assert all(outputs), case.name
            assert outputs_differ(*outputs) is None, case.name
    assert outputs[1][1].numbers[:2] == (4, 9)  # the mean and the largest of the labels 9, 0, 3


def test_dead_tensors_do_not_pile_up_between_turns(tmp_path):
    code = """
        torch <- reticulate::import("torch")
        bench_pid <- function() Sys.getpid
        bench_large <- function() function() torch$ones(10000000L)
    """
    write(tmp_path / "s.R", code)
    with started(launch("reticulate"), tmp_path / "s.R") as worker:
        process = psutil.Process(int(*values_of(worker, "pid")))
        worker.setup(Case("large", {}))
        assert worker.describe().peak_bytes == pytest.approx(40e6, rel=0.2)
        before = process.memory_info().rss
        for _ in range(40):  # 1.6 GB in all
            worker.turn(1, warm=False)
            assert process.memory_info().rss - before < 500e6


def test_reticulate_runs_a_plain_suite_where_python_has_no_torch(tmp_path):
    how = launch("reticulate")
    base = how.interpreter.with_name("python")
    subprocess.run([base, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    code = 'bench_a <- function() \\() list(reticulate::py_module_available("torch"), 2)'
    write(tmp_path / "s.R", code)
    bare = {"RETICULATE_PYTHON": str(tmp_path / "bare/bin/python")}
    with started(how, tmp_path / "s.R", bare) as worker:
        assert values_of(worker, "a") == [0, 2]


# Two cards, whose work takes its time when it is waited for. Its peak needs more than 32 bits.
SIMULATED_TORCH = """
    import time
    from unittest.mock import Mock

    queue = []
    class Tensor: pass
    def work(): queue.append(0.05)
    def finish(*card):
        while queue: time.sleep(queue.pop())
    def __getattr__(name):
        if name.startswith("__"): raise AttributeError(name)
        return Mock()
    def get_num_threads(): return 1
    cuda = Mock(synchronize=finish, device_count=lambda: 2, max_memory_allocated=lambda: 2**34)
    cuda.memory_allocated = lambda *card: 2**33
    cuda.Event.return_value.elapsed_time.return_value = 40
"""


def test_reticulate_waits_for_a_card_and_reads_its_clocks(tmp_path):
    write(tmp_path / "torch.py", SIMULATED_TORCH)
    write(tmp_path / "s.R", 'bench_a <- function() reticulate::import("torch")$work')
    simulated = {"PYTHONPATH": str(tmp_path)}
    with started(launch("reticulate"), tmp_path / "s.R", simulated, device="cuda") as worker:
        worker.setup(Case("a", {}))
        seconds = worker.turn(3, warm=True).seconds
        assert worker.describe().peak_bytes == 2**33
        worker.teardown()
    assert seconds.pop("wall") >= 0.05 + seconds.pop("submit")
    assert seconds == pytest.approx({"device": 0.04, "device:1": 0.04})


@pytest.fixture(scope="module")
def rtorch():
    offline = {"TORCH_INSTALL": "0"}
    [(lock, built)] = built_sets(
        {"name": "rtorch", "packages": sets.PACKAGES["rtorch"], "variables": offline}
    )
    assert lock.runtime == "rtorch"
    how = launch_in(built, "rtorch")
    return replace(how, variables=how.variables | offline)


def test_r_torch_without_its_libraries_fails_and_says_what_to_do(rtorch, tmp_path):
    with pytest.raises(CaseError, match=r"lacks its libraries.*install_torch\(\)") as caught:
        started(rtorch, TRAINING.source / "on_rtorch.R", {"TORCH_HOME": str(tmp_path)})
    assert caught.value.status == "failed"


def test_r_torch_installs_nothing_when_told_not_to(rtorch, tmp_path):
    for name in ("libtorch.so", "liblantern.so"):
        write(tmp_path / "offer/lib" / name, "")
    offer = dict.fromkeys(("TORCH_URL", "LANTERN_URL"), str(tmp_path / "offer"))
    variables = rtorch.variables | offer | {"TORCH_HOME": str(tmp_path / "home")}
    subprocess.run([rtorch.interpreter, *runtimes()["rtorch"].prepare], env=variables, check=True)
    assert not (tmp_path / "home").exists()


# Prints each function, tensor method or argument that the files use and R torch lacks.
UNKNOWN_NAMES = """
    library(torch); files <- commandArgs(TRUE)
    calls <- function(e) if (is.recursive(e)) c(if (is.call(e)) e, unlist(lapply(e, calls)))
    all <- unlist(lapply(files, function(file) calls(parse(file))))
    defined <- unlist(lapply(all, function(e) {
      if (identical(e[[1]], quote(`function`))) names(e[[2]])
      else if (identical(e[[1]], quote(`<-`))) tail(all.names(e[[2]]), 1)
    }))
    others <- c(defined, "skip", "stop_as", "new_runtime", "places", "part", "step", "zero_grad",
      "threads_in_force", ".iter_batch")
    for (e in all) {
      head <- e[[1]]; name <- tail(all.names(head), 1)
      if (name %in% others) next
      method <- is.call(head) && identical(head[[1]], quote(`$`))
      f <- if (method) torch:::Tensor$methods[[name]] else try(eval(head), TRUE)
      if (is.primitive(f) || name %in% c("(", "digits")) next
      known <- if (is.function(f)) c("", names(formals(f)))
      if (is.null(known) || !("..." %in% known || all(names(e) %in% known))) print(e)
    }
"""


def test_the_r_torch_code_names_only_functions_and_arguments_that_exist(rtorch, tmp_path):
    adapter = Path(sets.__file__).parents[1] / "scripts/abreast/worker/r/runtimes/rtorch.R"
    write(tmp_path / "wrong.R", "torch_mm(a, other = b); nn_linar(1); x$clamp(low = 0); x$nought()")
    files = (adapter, TRAINING.source / "on_rtorch.R", TRAINING.source / "training_common.R")
    said = rscript(rtorch, UNKNOWN_NAMES, *files, tmp_path / "wrong.R")
    assert said.splitlines() == (tmp_path / "wrong.R").read_text().split("; ")


def test_r_torch_batches_go_round_the_data(rtorch):
    """Its dataloader runs without the libraries, as long as no item is a tensor."""
    code = """
        source(commandArgs(TRUE), chdir = TRUE)
        five <- dataset(initialize = \\() NULL, .getitem = \\(i) letters[i], .length = \\() 5)
        next_batch <- batches_of(five(), 3L)
        cat(next_batch(), next_batch(), next_batch(), sep = "")
    """
    assert rscript(rtorch, code, TRAINING.source / "on_rtorch.R") == "abcdeabcd"


def package(name, version, body, imports=""):
    return {
        "DESCRIPTION": f"Package: {name}\nVersion: {version}\nImports: stats,\n  {imports}\n",
        "NAMESPACE": "export(value)\n",
        "R/value.R": f"value <- function() {body}\n",
    }


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    """The variables that lead to it. Conda's R has microbenchmark, in a version below 99."""
    root = tmp_path_factory.mktemp("cran")
    for place, name, version, *rest in (
        ("", "Leaf", "1.0", "10"),
        ("", "top", "2.0", "Leaf::value() + 2", "Leaf (>= 1.0), microbenchmark"),
        ("Archive/top", "top", "1.0-1", "Leaf::value() + 1", "Leaf"),
        ("", "microbenchmark", "99.0", "0"),
        ("", "eager", "1.0", "0", "microbenchmark (>= 99)"),
        ("", "early", "1.0", "0", "R (>= 99.0)"),
        ("", "orphan", "1.0", "0", "leaf"),
        ("", "broken", "1.0", "}"),
    ):
        for file, text in package(name, version, *rest).items():
            write(root / name / file, text)
        (folder := root / "src/contrib" / place).mkdir(parents=True, exist_ok=True)
        with tarfile.open(folder / f"{name}_{version}.tar.gz", "w:gz") as archive:
            archive.add(root / name, name)
    rscript(launch("r"), "tools::write_PACKAGES(commandArgs(TRUE))", root / "src/contrib")
    return {"R_CRAN_SRC": root.as_uri()}


def test_sets_hold_cran_versions_and_git_revisions_beside_an_unchanged_base(mirror, tmp_path):
    repository = tmp_path / "my package"
    commits = [commit(repository, package("mine", "1.0", "top::value() * 2", "top"))]
    git(repository, "switch", "--create", "feature")
    commits.append(commit(repository, package("mine", "1.0", "top::value() * 3", "top")))
    write(tmp_path / "s.R", "bench_a <- function() mine::value")
    wanted = (["cran:top@1.0-1", f"{repository}#main"], ["cran:top", f"{repository}#feature"])
    made = built_sets(
        *(
            {"name": f"s{n}", "packages": [*sets.PACKAGES["r"], *more], "variables": mirror}
            for n, more in enumerate(wanted)
        )
    )
    leaf = Path(mirror["R_CRAN_SRC"].removeprefix("file://"), "src/contrib/Leaf_1.0.tar.gz")
    expected = zip(commits, ("1.0-1", "2.0"), (22, 36), strict=True)
    try:
        for (lock, built), (revision, version, value) in zip(made, expected, strict=True):
            assert built.error is None
            assert [(pin.name, pin.version, pin.build, pin.commit) for pin in lock.layered] == [
                ("Leaf", "1.0", "cran", None),
                ("mine", "1.0", "cran-git", revision),
                ("top", version, "cran", None),
            ]
            assert lock.layered[0].sha256 == hashlib.sha256(leaf.read_bytes()).hexdigest()
            assert str(leaf.parents[2]) not in repr(lock)
            assert not (built.interpreter.parents[1] / "lib/R/library/top").exists()
            with started(launch_in(built, "r"), tmp_path / "s.R") as worker:
                assert values_of(worker, "a") == [value]
    finally:  # these commits never come again
        for _, built in made:
            if built.variables:
                shutil.rmtree(Path(built.variables["R_LIBS"]).parent)


def layer(mirror, *packages):
    settings = {"name": "set", "packages": ["r-base", *packages], "variables": mirror}
    config = make_config([Source.of({"sets": [settings]}, "test")])
    return CranLayer(config.sets[0], launch("r").interpreter.parents[1], Cache(config.cache))


@pytest.mark.parametrize(
    ("packages", "cause"),
    [
        (["cran:top@0.5"], "cannot get top 0.5 from CRAN, whose current version is 2.0"),
        (["cran:orphan"], 'orphan 1.0 needs leaf, but CRAN has no package "leaf". Did'),
        (["cran:early"], r"early 1.0 needs R >= 99.0, and the set has 4\.5"),
        (["cran:eager", "r-microbenchmark"], "replace microbenchmark .* asks of conda-forge"),
    ],
)
def test_a_set_that_cannot_be_solved_says_why(mirror, packages, cause):
    with pytest.raises(SetError, match=cause):
        layer(mirror, *packages).solve()


def test_replacing_a_conda_package_that_nobody_asked_for_is_remarked_on(mirror):
    eager = layer(mirror, "cran:eager")
    [remark] = eager.remarks(eager.solve())
    assert "needs microbenchmark 99.0, in place of conda's" in remark


def test_a_changed_or_broken_tarball_is_an_error_with_its_cause(mirror, tmp_path):
    broken = layer(mirror, "cran:broken")
    [pin] = broken.solve()
    with pytest.raises(SetError, match="not the file that was locked"):
        broken.install(tmp_path, [replace(pin, sha256="0" * 64)])
    with pytest.raises(SetError, match=r"(?s)broken 1.0 does not build.*unexpected '}'"):
        broken.install(tmp_path, [pin])


def test_a_description_with_windows_line_ends_keeps_its_dependencies():
    text = b"Package: a\r\nVersion: 1\r\nImports: b,\r\n    c (>= 2)\r\n"
    assert [need.name for need in Description.of(text).needs] == ["b", "c"]


def test_r_torch_fetches_its_own_revisions_libraries_into_a_folder_for_each_choice(tmp_path):
    def chosen(commit, cuda=False, **variables):
        lock = Lock("a", packages=(Pin("torch", "1", "cran-git", commit=commit),))
        return library_variables(Set("a", variables=variables), lock, Cache(tmp_path), cuda=cuda)

    first = chosen("abc")
    assert (first["CUDA"], first["TORCH_COMMIT_SHA"], "CUDA" in chosen("abc", True)) == (
        "cpu",
        "abc",
        False,
    )
    others = (
        chosen("def"),
        chosen("abc", True),
        chosen("abc", CUDA="12.4"),
        chosen("abc", OTHER="1"),
    )
    assert [each["TORCH_HOME"] == first["TORCH_HOME"] for each in others] == [
        False,
        False,
        False,
        True,
    ]
