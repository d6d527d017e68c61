"""How a run's sets become workers."""

from collections.abc import Callable
from functools import cache, partial

from abreast.config.runtimes import runtimes
from abreast.engine.card import CardWatch
from abreast.engine.worker import Launch, Worker
from abreast.environments.activation import variables_for
from abreast.model.findings import NO_ENVIRONMENT, CaseError
from abreast.model.locks import Environment, Lock, SetError
from abreast.model.suites import Suite
from abreast.store.run import Run, locks_of
from abreast.system.files import load, slug


def spawner(run: Run, suite: Suite, device: str, watch: CardWatch) -> Callable[[int, str], Worker]:
    launch = cache(partial(_launch, run, suite, device, watch))
    return lambda threads, name: Worker(launch(threads, name))


def _launch(
    run: Run, suite: Suite, device: str, watch: CardWatch, threads: int, name: str
) -> Launch:
    config = run.plan.config
    lock = load(run.lock(slug(name)), Lock)
    environment = load(run.environment(slug(name)), Environment)
    if lock.runtime is None or environment.error:
        raise CaseError(name, "failed", f"{NO_ENVIRONMENT}: {environment.error}")
    runtime = runtimes()[lock.runtime]
    code = runtime.implementation(run.code(suite))
    if code is None:
        raise CaseError(name, "skipped", f"the suite has no file for the runtime {runtime.name}")
    if_absent = "failed" if device in config.devices else "skipped"
    if device not in runtime.devices or environment.interpreter is None:
        # As with NumPy beside CuPy, where each device was named for the sake of one set.
        others = (runtimes()[each.runtime] for each in locks_of(run).values() if each.runtime)
        status = "skipped" if any(device in each.devices for each in others) else if_absent
        reason = f"{runtime.name} cannot use {device}, only {', '.join(runtime.devices)}"
        if environment.interpreter is None and "auto" in config.devices:
            reason += ", which this machine lacks"
        if run.sets[slug(name)].interpreter and device == "cpu":
            reason += ". To time other code in this environment, give its set a `runtime`."
        raise CaseError(name, status, reason)
    own = environment.variables | run.sets[slug(name)].all_variables
    try:
        variables = variables_for(environment.interpreter, own)
    except SetError as error:
        raise CaseError(name, "failed", str(error)) from None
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
        if_absent=if_absent,
        why_absent=lock.note,
        after_turns=watch.look_at_clocks,
    )
