"""A real environment for each runtime, built into the user's cache, and workers in it."""

import os
from functools import cache

from abreast.config.runtimes import runtimes
from abreast.config.settings import make_config
from abreast.config.sources import Source
from abreast.engine.worker import Launch, Worker
from abreast.environments.activation import variables_for
from abreast.environments.build import build
from abreast.environments.cache import Cache
from abreast.environments.mamba import Mamba
from abreast.environments.resolve import resolve
from abreast.model.formats import BUILT_IN
from abreast.model.suites import Case
from abreast.suites.loading import load_suites
from helpers import measure_alone

# One for each, so that all tests share their environments.
PACKAGES = {
    "python": ["python@3.13"],
    "torch": ["python@3.13", "torch@2.14.1"],
    "numpy": ["python@3.13", "numpy@2.5"],
    "cupy": ["python@3.12", "cupy@14.0.1"],
    "jax": ["python@3.12", "jax"],
    "opencl": ["python@3.12", "pyopencl"],
    "sycl": ["python@3.11", "pip:dpctl@0.22.1"],
    "r": ["r-base@4.5"],
    "reticulate": ["r-base@4.5", "r-reticulate", "python@3.12", "torch@2.13.0"],
    "rtorch": ["r-torch@0.13.0"],
    "julia": ["julia@1.12.5"],
}
SMALL = {
    "activations": {"side": 20},
    "softmax": {"shape": [2, 3, 5]},
    "conv": {"side": 5, "channels": 3},
    "pooling": {"side": 9},
    "dropout": {"side": 32},
    "upsample": {"side": 4},
    "gemm": {"m": 3, "n": 4, "k": 5},
    "attention": {"q": [2, 3, 8], "k": [2, 5, 8], "v": [2, 5, 12]},
}


@cache
def environment(runtime):
    """`flux` stands for Julia with Flux."""
    entry = {
        "name": runtime,
        "packages": PACKAGES.get(runtime) or [*PACKAGES["julia"], "julia:Flux"],
    }
    registries = {name: None for name in os.environ if name == "ABREAST_JULIA_REGISTRIES"}
    # R torch is tested without its libraries, whether or not they could be downloaded.
    settings = {"sets": [entry | {"variables": {"TORCH_INSTALL": "0"} | registries}]}
    config = make_config([Source.of(settings, "test")])
    mamba = Mamba(Cache(config.cache))
    [lock] = resolve(config, {}, mamba, cuda=False)
    built = build(config.sets[0], lock, mamba)
    assert (built.error, lock.runtime) == (None, runtime.replace("flux", "julia"))
    return built


def launch(runtime, code, variables=None, **more):
    """`code` is a suite's file or folder."""
    built, known = environment(runtime), runtimes()[runtime.replace("flux", "julia")]
    file = known.implementation(code, BUILT_IN)
    own = _activated(runtime) | (variables or {})
    return Launch(runtime, built.interpreter, own, known.name, file, **more)


@cache
def _activated(runtime):
    built = environment(runtime)
    return variables_for(built.interpreter, built.variables)


def measure(runtime, code, cases, *, brief=True, **more):
    """The outcomes and the samples, of which a `brief` case has only one."""
    how = launch(runtime, code, **more)
    return measure_alone(lambda _: Worker(how), runtime, cases, how.threads, brief=brief)


def built_in(name, preset="quick"):
    [suite] = load_suites([name], preset)
    return suite


def small_nn_cases():
    """Each float32 case of the preset `full`, shrunk."""
    cases = {}
    for case in built_in("nn", "full").cases:
        if case.params.get("dtype", "float32") == "float32":
            bias = {"bias": [3, 5]} if case.params.get("bias") else {}
            small = Case(case.benchmark, case.params | SMALL[case.benchmark] | bias)
            cases[small.name] = small
    return list(cases.values())
