"""How a run's sets become workers."""

import shlex
import sys
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

from abreast.config.runtimes import runtimes
from abreast.config.sets import Set
from abreast.engine.card import CardWatch
from abreast.engine.worker import Launch, Place, Worker
from abreast.environments.activation import variables_for
from abreast.environments.cache import Cache
from abreast.model.enums import FailureKind, Status
from abreast.model.findings import CaseError, Failure
from abreast.model.locks import Environment, Lock, SetError
from abreast.model.suites import Suite
from abreast.store.formats import read_lock
from abreast.store.run import Run
from abreast.suites.discovery import IMPORT
from abreast.suites.functions import takes_any_device
from abreast.system.errors import Refused
from abreast.system.files import load, slug
from abreast.system.machine import present_devices
from abreast.trees.making import needs_tree, tree_of
from abreast.trees.secrets import secrets_around
from abreast.workflow.workplace import Workplace, search_path


class Launcher:
    """Starts the workers of one job. Each may go on to serve the other suites of its group."""

    def __init__(self, run: Run, device: str, watch: CardWatch) -> None:
        self._launch = cache(
            lambda suite, name: launch_of(run, run.catalog.suite(suite), device, watch, name)
        )

    def code(self, suite: str, name: str) -> Path:
        return self._launch(suite, name).code

    def spawn(self, suite: str, threads: int, name: str, place: Place | None = None) -> Worker:
        return Worker(replace(self._launch(suite, name), threads=threads), place)


def launch_of(run: Run, suite: Suite, device: str | None, watch: CardWatch, name: str) -> Launch:
    """Return how a set's worker starts on a device. With None, it is only to list the cases."""
    lock = read_lock(run.lock(slug(name)))
    environment = load(run.environment(slug(name)), Environment)
    wanted, folder = run.sets[slug(name)], _plainly_named(run.cache_of(slug(name)))
    trees = Cache(run.config.cache, run.claim)
    launch = launch_in(run, suite, device, wanted, lock, environment, folder, trees)
    return replace(launch, is_throttled=watch.is_throttled)


def _plainly_named(folder: Path) -> Path:
    """Return a link to a folder whose path needs quotes, which Inductor's compile commands lack."""
    if shlex.quote(str(folder)) == str(folder):
        return folder
    folder.mkdir(parents=True, exist_ok=True)
    (link := Path(tempfile.mkdtemp(prefix="abreast-"), "cache")).symlink_to(folder)
    return link


def launch_in(
    run: Run,
    suite: Suite,
    device: str | None,
    wanted: Set,
    lock: Lock,
    environment: Environment,
    compiled: Path,
    trees: Cache,
) -> Launch:
    """Return how a worker starts in any environment, with the run's copy of the suite.

    `compiled` is the folder in which this set's workers keep what they compile, and `trees` the
    cache that holds its tree.
    """
    config, kept, name = run.config, run.kept(suite), wanted.name
    if lock.runtime is None or environment.error:
        message = f"the set has no environment: {environment.error}"
        failure = Failure(FailureKind.ENVIRONMENT, message, environment.error or "")
        raise CaseError(name, Status.FAILED, message, failure)
    runtime = runtimes()[lock.runtime]
    code = runtime.implementation(run.code(suite), suite.traits)
    if code is None:
        raise CaseError(
            name, Status.SKIPPED, f"the suite has no file for the runtime {runtime.name}"
        )
    if_absent = Status.FAILED if device in config.devices else Status.SKIPPED
    why_absent, unknown = lock.note, device not in runtime.devices
    if (launched := suite.traits.launched) and device not in (None, *present_devices()):
        raise CaseError(name, if_absent, f"this machine has no {device} device")
    if unknown or environment.interpreter is None:
        # As with NumPy beside CuPy, where each device was named for the sake of one set.
        others = (runtimes()[each.runtime] for each in run.read_locks().values() if each.runtime)
        if_absent = Status.SKIPPED if any(device in each.devices for each in others) else if_absent
        why_absent = "a case that gives its own `wait` could"
        if environment.interpreter is None or (
            device and not takes_any_device(run, suite, runtime)
        ):
            reason = f"{runtime.name} cannot use {device}, only {', '.join(runtime.devices)}"
            if environment.interpreter is None and "auto" in config.devices:
                reason += ", which this machine lacks"
            if wanted.interpreter and device == "cpu":
                reason += ". To time other code in this environment, give its set a `runtime`."
            raise CaseError(name, if_absent, reason)
    own = environment.variables | wanted.all_variables
    try:
        has_tree = needs_tree(run, suite, wanted, lock)
        tree = tree_of(run, wanted, lock, environment, trees) if has_tree else None
        variables = variables_for(environment.interpreter, own)
    except (SetError, Refused) as error:
        raise CaseError(name, Status.FAILED, str(error)) from None
    workplace = Workplace(run, suite, wanted, lock, tree, trees)
    if launched:
        variables["PATH"] = search_path(variables["PATH"], environment.interpreter)
    # Only pytest has to be told, since it would import every module at its start.
    needed = suite.cases if device and suite.traits.under_pytest else ()
    needed = () if IMPORT in suite.benchmarks else needed
    in_another = launched and runtime.language != "python"
    return Launch(
        set=name,
        # A launch needs a Python that waits for it, and none of the set's libraries in that.
        interpreter=Path(sys.executable) if in_another else environment.interpreter,
        variables=variables,
        runtime="python" if launched else lock.runtime,
        code=code,
        device=device or "cpu",
        timeout=config.timeout,
        cwd=workplace.workdir,
        data=config.data,
        if_absent=if_absent,
        why_absent=why_absent,
        any_device=unknown or launched,
        format=suite.format,
        root=kept if kept.is_dir() else None,
        cache=compiled,
        benchmarks=list(dict.fromkeys(case.benchmark for case in needed)),
        pytest_args=config.pytest_args,
        preset=config.preset,
        passed=wanted.passed,
        secrets=secrets_around(workplace.workdir),
        settle=workplace.settle,
    )
