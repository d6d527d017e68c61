"""A side of a run in the working directory, with its real tree, but with nothing built."""

from pathlib import Path

from abreast.config.settings import make_config
from abreast.config.sources import Source
from abreast.engine.pool import WorkerPool
from abreast.engine.worker import Worker
from abreast.environments.cache import Cache
from abreast.model.locks import Environment, Lock
from abreast.model.suites import Case
from abreast.store.results import new_id
from abreast.workflow.launching import launch_in
from abreast.workflow.planning import plan_run, start


class Side:
    def __init__(self, python, pins, cache, variables=None, **settings):
        """Without `suites` among the settings, it is a side for commands."""
        sets = [{"name": "a", "packages": [f"{pins[0].source}#HEAD" if pins else "six"]}]
        what = {} if settings.keys() & {"suites", "commands"} else {"commands": ["true"]}
        usual = {"cache": str(cache), "results": str(cache / "results"), "run": new_id()}
        given = {"sets": sets, "devices": ["cpu"], **usual, **what, **settings}
        start(run := plan_run(make_config([Source.of(given, "test")])))
        lock, built = Lock("a", "python", tuple(pins)), Environment(python, None, variables or {})
        places = cache / "compiled", Cache(cache, run.claim)
        self.launch = launch_in(
            run, run.catalog.suites[0], "cpu", run.config.sets[0], lock, built, *places
        )

    def launches(self, *words, times=1):
        """Launch a command in one real worker. What it prints goes to standard output."""
        with WorkerPool(lambda _: Worker(self.launch)) as pool:
            [worker] = pool.workers(["a"])
            worker.setup(Case("it", {}, command=tuple(map(str, words))))
            worker.turn(times, warm=False)


def contents(folder):
    """Each entry below a folder, with its mode and its bytes or the target of its link."""

    def held(path):
        return path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()

    return {path: (path.lstat().st_mode, held(path)) for path in Path(folder).rglob("*")}
