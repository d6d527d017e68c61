"""asv's format. asv_runner finds the benchmarks and runs their set-ups, as it does for asv."""

from __future__ import annotations

import fcntl
import hashlib
import importlib
import os
import pickle
import pkgutil
import re
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

from ..case import Context, Hold, Launched, Prepared, Skipped, Suite, import_as
from .names import asv_axes, index_in

_ABSENT = "the suite has no such case in this set"


def load(code: Path, context: Context, serve: Callable[[Suite], None]) -> None:
    os.environ.update(ASV="true", ASV_ENV_DIR=sys.prefix)
    os.chdir(tempfile.mkdtemp())  # as under asv, so that no file lands in the project
    serve(Asv(code, context))


class Asv:
    def __init__(self, folder: Path, context: Context) -> None:
        # The conductor's copy, so that both sides have one release and no set has to.
        import_as("asv_runner", Path(context.tools["asv_runner"], "__init__.py"))
        discovery: Any = importlib.import_module("asv_runner.discovery")
        # One module at a time, so that a round imports only what it needs and an error stays local.
        discovery.disc_modules = lambda name, **_: [importlib.import_module(name)]
        # Without pympler, asv_runner would pass over these in silence.
        base = importlib.import_module("asv_runner.benchmarks._base").Benchmark
        sizes = type("Mem", (base,), {"name_regex": re.compile("Mem[A-Z_].|mem_.")})
        discovery.benchmark_types.append(sizes)
        self._discovery = discovery
        self._context, self._package = context, folder.name.replace(".", "_")
        import_as(self._package, folder / "__init__.py")
        self._modules = ["", *_modules_in(folder, "")]
        self._benchmarks_of = cache(self._import)

    def _import(self, module: str) -> dict[str, Any]:
        name = f"{self._package}.{module}".rstrip(".")
        found: dict[str, Any] = {}
        for each in self._discovery.disc_benchmarks(name):
            # Those that a factory makes may share a name, and asv would keep only one.
            names = (f"{each.name} ({n})" if n > 1 else each.name for n in count(1))
            found[next(n for n in names if _is_same(found.get(n, each), each))] = each
        self._context.state.keep()
        return found

    def discover(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        broken = {}
        for module in self._modules:
            try:
                benchmarks = self._benchmarks_of(module)
            except BaseException as error:
                traceback.print_exc()
                broken[module] = f"{type(error).__name__}: {error}"
                continue
            for name, each in benchmarks.items():
                is_taken = not _is_same(found.get(name, each), each)  # as a `benchmark_name`
                found[f"{module}.{name}" if is_taken else name] = each
        described = [
            {
                "name": name,
                "params": [asv_axes(each.param_names, each.params)],
                "timeout": each.timeout,
                "setup_timeout": each.setup_cache_timeout,
                "memory_only": each.type == "peakmemory",
                "shares": self._cache_name(each),
            }
            for name, each in found.items()
        ]
        return {"benchmarks": described, "broken": broken}

    def _find(self, name: str) -> Any:
        for module in reversed(self._modules):
            if f"{name}.".startswith(f"{module}.") and name in self._benchmarks_of(module):
                return self._benchmarks_of(module)[name]
        for module in self._modules:  # it may have a `benchmark_name` of its own
            for own in (name, name.removeprefix(f"{module}.")):
                with suppress(Exception):
                    return self._benchmarks_of(module)[own]
        raise Skipped(_ABSENT)

    def run(self, benchmark: str, params: dict[str, Any], hold: Hold) -> None:
        found = self._find(benchmark)
        if found.type not in ("time", "peakmemory"):
            raise Skipped(
                "it reports a number of its own, and Abreast compares only time and peak memory"
            )
        found.set_param_idx(_index(asv_axes(found.param_names, found.params), params))
        with self._afresh(found):
            if found.do_setup():
                raise Skipped("the benchmark skips these parameters")
            try:
                hold(_prepared(found))
            except sys.modules["asv_runner.benchmarks.mark"].SkipNotImplemented as skip:
                raise Skipped(str(skip) or "the benchmark skips itself") from None
            finally:
                found.do_teardown()

    @contextmanager
    def _afresh(self, benchmark: Any) -> Iterator[None]:
        """Give a case what a process of its own would: a new instance, and its own cache."""
        attributes = getattr(getattr(benchmark.func, "__self__", None), "__dict__", {})
        at_first, benchmark._redo_setup_next = dict(attributes), False
        try:
            if name := self._cache_name(benchmark):
                benchmark.set_cache(_cached(benchmark, self._context.cache / name))
            yield
        finally:
            benchmark.set_cache(None)
            attributes.clear()
            attributes.update(at_first)

    def _cache_name(self, benchmark: Any) -> str | None:
        """Return the name of the folder of its `setup_cache`, if it has one."""
        if benchmark.setup_cache_key is None:
            return None
        key = f"{self._context.root.name} {benchmark.setup_cache_key}"
        return f"asv-{hashlib.sha256(os.fsencode(key)).hexdigest()[:16]}"


def _cached(benchmark: Any, folder: Path) -> Any:
    """Enter the folder of its `setup_cache`, which runs once in a set, and return the value."""
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    if not (file := folder / "cache.pickle").exists():
        with (folder / "cache.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not file.exists():  # whoever held the lock may have filled it
                file.with_suffix(".part").write_bytes(pickle.dumps(benchmark.do_setup_cache()))
                file.with_suffix(".part").replace(file)
    return pickle.loads(file.read_bytes())


def _is_same(one: Any, other: Any) -> bool:
    """Say whether two benchmarks are one function of one class, found twice."""
    first, second = (
        (getattr(each.func, "__func__", each.func), type(getattr(each.func, "__self__", None)))
        for each in (one, other)
    )
    return first == second


def _modules_in(folder: Path, prefix: str) -> Iterator[str]:
    for module in pkgutil.iter_modules([str(folder)]):
        yield prefix + module.name
        if module.ispkg:
            yield from _modules_in(folder / module.name, f"{prefix}{module.name}.")


def _index(axes: dict[str, list[Any]], params: dict[str, Any]) -> int:
    """Return the place of these parameters among all crossings of the axes."""
    index = 0
    for name, values in axes.items():
        texts = list(map(repr, values))
        if name not in params:
            raise Skipped(_ABSENT)
        text = repr(params[name])
        own = texts.index(text) if text in texts else index_in(params[name], len(texts))
        if own is None:
            raise Skipped(_ABSENT)
        index = index * len(texts) + own
    if params.keys() - axes.keys():
        raise Skipped(_ABSENT)
    return index


def _prepared(benchmark: Any) -> Prepared:
    arguments = benchmark._build_params()
    if hasattr(benchmark, "_timeraw_env"):
        number = max(1, benchmark.number)
        timer = benchmark._get_timer(*arguments)
        return Prepared(lambda: Launched(timer.timeit(number) / number, None), launches=True)
    call = partial(benchmark.func, *arguments) if arguments else benchmark.func
    # asv_runner repeats a set-up before every call, and collects no garbage while it times.
    repeats = benchmark._setups or (benchmark._teardowns and getattr(benchmark, "number", 0) == 1)
    return Prepared(call, benchmark.redo_setup if repeats else None, collects=False)
