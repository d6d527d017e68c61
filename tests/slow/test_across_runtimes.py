"""Runs that pair different runtimes, each on a few cases, and JAX's way of returning early."""

import pytest
import yaml

from abreast.model.suites import Case
from direct import abreast
from helpers import ROOT, rows, write
from sets import PACKAGES, environment, measure

pytestmark = pytest.mark.slow


def compare(config, cases, folder):
    """The run. A wide threshold ends it in the fewest rounds."""
    if isinstance(config, dict):
        config = write(folder / "c.yaml", yaml.safe_dump(config))
    words = ("--configfile", config, "--filter", cases, "--threshold", "50%")
    done = abreast("run", *words, cwd=folder, timeout=1200)
    assert done.returncode == 0, done.said
    run = folder / "results/latest"
    assert list(run.glob("plots/*.png"))
    return run


@pytest.mark.lengthy
def test_r_takes_turns_with_python(tmp_path):
    prefix = str(environment("reticulate").interpreter.parents[1])
    sets = [{"name": "Python", "prefix": prefix}, {"name": "R", "prefix": f"{prefix}/bin/Rscript"}]
    run = compare({"sets": sets, "suites": "training"}, r"^mm\[batch=32,", tmp_path)
    assert [row["runtime"] for row in rows(run, "summary")] == ["torch", "reticulate"]
    [found] = rows(run, "comparison")
    assert found["paired"]
    assert "outputs differ" not in (found["note"] or "")


def test_array_libraries_are_paired_where_both_have_the_case(tmp_path):
    runtimes = {"NumPy": "numpy", "torch": "torch", "JAX": "jax"}
    sets = [{"name": n, "prefix": str(environment(r).interpreter)} for n, r in runtimes.items()]
    sets.append({"name": "CuPy", "packages": PACKAGES["cupy"]})
    run = compare({"sets": sets, "suites": "arrays"}, "quantile", tmp_path)
    found = {row["target"]: row for row in rows(run, "comparison") if row["device"] == "cpu"}
    assert [found[name]["paired"] for name in ("torch", "JAX", "CuPy")] == [True, True, False]
    assert found["CuPy"]["verdict"] == "skipped"
    assert "cupy cannot use cpu, only cuda" in found["CuPy"]["note"]
    assert {row["clock"] for row in rows(run, "summary") if row["set"] == "JAX"} == {
        "wall",
        "submit",
    }


@pytest.mark.lengthy
def test_opencl_takes_turns_with_sycl(tmp_path):
    run = compare(ROOT / "config/queues.yaml", "small", tmp_path)
    found = rows(run, "comparison")
    assert [row["paired"] for row in found] == [True] * 4
    assert {row["clock"] for row in found} == {"wall", "submit"}


def test_a_jax_product_reads_its_full_time_on_wall_and_far_less_on_submit(tmp_path):
    source = """
    import jax

    a = jax.random.normal(jax.random.key(0), (1024, 1024), "float32")
    kept = {}

    def bench_waited():
        return lambda: (a @ a).block_until_ready()

    def bench_returned():
        return lambda: {"product": a @ a}

    def bench_kept():
        return lambda: kept.update(product=a @ a)
    """
    cases = [Case(name, {}) for name in ("waited", "returned", "kept")]
    _, samples = measure("jax", write(tmp_path / "s.py", source), cases, brief=False)

    def seconds(case, clock):
        """The least of a few turns, since a busy machine only adds."""
        return min(sample.turn.seconds[clock] for sample in samples if sample.case == case)

    full = seconds("waited", "submit")
    for case in ("returned", "kept"):
        assert seconds(case, "wall") > full / 3
        assert seconds(case, "submit") < seconds(case, "wall") / 10
