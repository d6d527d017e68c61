"""Compiled code lasts from round to round, and on a GPU autotuning's choices do not."""

from pathlib import Path

from abreast.engine.compile_caches import open_caches
from helpers import write


def test_a_gpu_worker_gets_the_kernels_but_not_the_choices_among_them(tmp_path):
    on_cpu = open_caches(tmp_path, "cpu")
    inductor = Path(on_cpu["TORCHINDUCTOR_CACHE_DIR"])
    kernel, choice = (write(inductor / "ab" / name, "") for name in ("c.py", "c.best_config"))
    on_gpu = open_caches(tmp_path, "cuda")
    assert (kernel.exists(), choice.exists()) == (True, False)
    assert on_cpu.keys() - on_gpu.keys() == {"JAX_COMPILATION_CACHE_DIR"}
