"""Real torch, in environments that mamba builds into the user's cache."""

import gzip
import json
import subprocess
from pathlib import Path

import pytest
import yaml

from abreast.config.sets import Set
from abreast.engine.worker import Launch, Worker
from abreast.environments.activation import variables_for
from abreast.environments.conda import runtime_of
from abreast.environments.existing import installed
from abreast.model.suites import Case
from helpers import ROOT, abreast, measure_alone, outputs_differ, rows, write


@pytest.fixture(scope="module")
def torch_python(tmp_path_factory):
    done = abreast("setup", "--device", "cpu", cwd=tmp_path_factory.mktemp("setup"), timeout=1200)
    assert done.returncode == 0, done.said
    return Path(done.stdout.splitlines()[-1].partition(": ")[2])


def measure(python, code, cases, runtime="torch", **more):
    launch = Launch("torch", python, variables_for(python, {}), runtime, code, **more)
    return measure_alone(lambda _: Worker(launch), "torch", cases, launch.threads)[0]


@pytest.mark.slow
def test_two_releases_are_compared_each_in_its_own_environment(torch_python, tmp_path):
    suite = """
    import torch

    def bench_version():
        assert torch.backends.mkl.is_available()
        raise NotImplementedError(torch.__version__)

    def bench_product():
        a = torch.randn(128, 128)
        repeats = range(1 if torch.__version__.startswith("2.10") else 4)
        return lambda: [a @ a for _ in repeats][0]
    """
    write(tmp_path / "mine.py", suite)
    done = abreast("run", "--suite", "mine.py", "--device", "cpu", cwd=tmp_path)
    assert done.returncode == 0, done.said
    run = tmp_path / "results/latest"
    found = {row["case"]: row for row in rows(run, "comparison")}
    assert found["version"]["note"] == "torch 2.10.0: 2.10.0; torch 2.14.1: 2.14.1"
    assert found["product"]["verdict"] == "slower"
    assert found["product"]["note"] is None
    for lock in run.glob("locks/*.json"):
        assert "://" not in lock.read_text()
        assert all(pin["sha256"] for pin in json.loads(lock.read_text())["packages"])
    assert "<b>pytorch</b>" in (run / "report.html").read_text()


@pytest.mark.slow
def test_every_quick_case_runs_and_is_plotted(torch_python, tmp_path):
    write(
        tmp_path / "c.yaml", yaml.safe_dump({"sets": [{"name": "t", "prefix": str(torch_python)}]})
    )
    done = abreast("run", "--configfile", "c.yaml", "--device", "cpu", cwd=tmp_path)
    assert done.returncode == 0, done.said
    run = tmp_path / "results/latest"
    on_cpu = {"training", "nn", "arrays", "models"}
    assert {(row["runtime"], row["suite"], row["status"]) for row in rows(run, "summary")} == {
        ("torch", "queues", "skipped"),
        *(("torch", suite, "ok") for suite in (*on_cpu, "operators")),
    }
    assert {plot.name.split(".")[0] for plot in run.glob("plots/*.png")} == on_cpu


def test_a_cpu_build_yields_no_rows_for_a_gpu(torch_python):
    [outcome] = measure(
        torch_python, ROOT / "suites/models/on_torch.py", [Case("mlp", {})], device="cuda"
    )
    assert (outcome.status, outcome.error) == ("failed", "torch 2.14.1 finds no cuda device")


@pytest.mark.parametrize(
    ("runtime", "threads", "statement", "error"),
    [
        ("torch", 2, "assert torch.get_num_threads() == 2", None),
        ("torch", 2, "torch.set_num_threads(1)", "the thread count in force is 1, not 2"),
        ("python", 1, "ctypes.CDLL('libomp.so').omp_set_num_threads(2)", "in force is 2, not 1"),
    ],
)
def test_the_thread_count_in_force_is_checked(
    torch_python, tmp_path, runtime, threads, statement, error
):
    source = f"import ctypes, torch\ndef bench_a():\n    {statement}\n    return int"
    code = write(tmp_path / "s.py", source)
    [outcome] = measure(torch_python, code, [Case("a", {})], runtime, threads=threads)
    assert error in outcome.error if error else outcome.status == "ok"


def test_outputs_are_compared_within_their_dtypes_tolerance(torch_python, tmp_path):
    outputs = {
        "x": "x",
        "rounded": "x * (1 + 1e-6)",
        "scaled": "x * 1.01",
        "reordered": "x.T.contiguous()",
        "one_wrong": "x.index_put((torch.tensor(3), torch.tensor(4)), torch.tensor(2.0))",
        "reshaped": "x.flatten()",
        "numpy": "x.numpy()",
        "sparse": "x.to_sparse()",
        "unreadable": "x.to('meta')",
        "long": "x.numpy().astype('longdouble')",
        "half": "x.bfloat16()",
        "half_rounded": "(x * 1.01).bfloat16()",
        "double": "x.double()",
        "double_scaled": "x.double() * (1 + 1e-6)",
    }
    source = "import torch\n" + "".join(
        f"def bench_{name}():\n    x = torch.randn(64, 64)\n    return lambda: {{'y': {code}}}\n"
        for name, code in outputs.items()
    )
    cases = [Case(name, {}) for name in outputs]
    found = {
        o.case: o.output for o in measure(torch_python, write(tmp_path / "s.py", source), cases)
    }

    def differing(name, *others):
        return [other for other in others if outputs_differ(found[name], found[other])]

    assert all(bool(parts) == (name != "unreadable") for name, parts in found.items())
    wrong = ["scaled", "reordered", "one_wrong", "reshaped"]
    assert differing("x", "rounded", "numpy", "sparse", *wrong) == wrong
    assert differing("half", "half_rounded") == []
    assert differing("double", "double_scaled") == ["double_scaled"]


def test_a_venv_that_sees_a_conda_environments_torch_has_that_runtime(torch_python, tmp_path):
    subprocess.run(
        [torch_python, "-m", "venv", "--system-site-packages", "--without-pip", tmp_path],
        check=True,
    )
    names = [pin.name for pin in installed(tmp_path / "bin/python", {})]
    assert runtime_of(Set("venv"), names).name == "torch"
    assert variables_for(tmp_path / "bin/python", {})["CONDA_PREFIX"] == str(
        torch_python.parents[1]
    )


def test_data_folders_are_read_in_place_of_made_up_data(torch_python, tmp_path):
    (tmp_path / "train-images-idx3-ubyte.gz").write_bytes(gzip.compress(bytes(16) + b"\x33" * 784))
    (tmp_path / "train-labels-idx1-ubyte").write_bytes(bytes(8) + b"\x07")
    (tmp_path / "only").mkdir()
    white = "from PIL import Image; Image.new('RGB', (9, 9), 'white').save('only/a.JPEG')"
    subprocess.run([torch_python, "-c", white], cwd=tmp_path, check=True)
    cases = [Case("dataloader", {"batch": 2, "vectorized": True}), Case("images", {"batch": 2})]
    data = {"mnist": tmp_path, "images": tmp_path}
    digits, images = measure(torch_python, ROOT / "suites/training/on_torch.py", cases, data=data)
    # The first of a part's numbers is its mean.
    assert [part.numbers[0] for part in digits.output] == pytest.approx([0x33 / 255, 7])
    assert [part.numbers[0] for part in images.output] == pytest.approx([1, 0])
    assert [part.shape for part in images.output] == [(2, 3, 224, 224), (2,)]
