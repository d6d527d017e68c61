"""How a run's sets become workers."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from abreast.environments.activation import variables_for
from abreast.environments.records import Environment, Lock, SetError
from abreast.files import load, slug
from abreast.measure.records import CaseError
from abreast.measure.worker import Launch, Worker
from abreast.plan.run import Run
from abreast.plan.suites import Suite


def spawner(run: Run, suite: Suite, device: str) -> Callable[[int, str], Worker]:
    launch = cache(partial(_launch, run, suite, device))
    return lambda threads, name: Worker(launch(threads, name))


def _launch(run: Run, suite: Suite, device: str, threads: int, name: str) -> Launch:
    config = run.plan.config
    lock = load(run.lock(slug(name)), Lock)
    environment = load(run.environment(slug(name)), Environment)
    if environment.interpreter is None or lock.runtime is None:
        raise CaseError(name, "failed", f"the set has no environment: {environment.error}")
    try:
        variables = variables_for(environment.interpreter, run.sets[slug(name)].variables)
    except SetError as error:
        raise CaseError(name, "failed", str(error)) from None
    code = _implementation(run.code(suite), lock.runtime)
    if code is None:
        raise CaseError(name, "skipped", f"the suite has no on_{lock.runtime}.py")
    return Launch(
        set=name,
        interpreter=environment.interpreter,
        variables=variables,
        runtime=lock.runtime,
        code=code,
        device=device,
        threads=threads,
        timeout=config.timeout,
        cwd=run.plan.workdir if run.plan.workdir.is_dir() else run.folder,
        data=config.data,
        if_absent="failed" if device in config.devices else "skipped",
        why_absent=lock.note,
    )


def _implementation(code: Path, runtime: str) -> Path | None:
    candidates = (code, code / f"on_{runtime}.py", code / "on_python.py")
    return next((file for file in candidates if file.is_file()), None)
