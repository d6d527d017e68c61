"""A suite in real workers, as a run would copy and start it, but without Snakemake."""

import sys
from contextlib import contextmanager
from pathlib import Path

from abreast.engine.pool import WorkerPool
from abreast.engine.worker import Launch, Worker
from abreast.environments.activation import variables_for
from abreast.suites.discovery import Discovery, with_cases
from abreast.suites.keeping import copy_files, with_files
from abreast.suites.loading import load_suites
from abreast.system.files import slug, validated
from helpers import measure_alone


class Served:
    """Its workers are in the tests' own interpreter, which has pytest."""

    def __init__(self, named, folder, python=Path(sys.executable), **variables):
        self.suite, files = with_files(load_suites([str(named)], "quick")[0], None)
        copy_files(files, folder / ".copy")
        suite = self.suite
        kept = folder / ".copy" / (slug(suite.name) if suite.entry else suite.source.name)
        self.launch = Launch(
            *("set", python, variables_for(python, variables), "python", kept / suite.entry),
            cwd=folder,
            format=suite.format,
            root=kept if kept.is_dir() else None,
            cache=folder / ".cache",
        )

    @contextmanager
    def worker(self):
        with WorkerPool(lambda _: Worker(self.launch)) as pool:
            yield pool.workers(["set"])[0]

    def cases(self):
        with self.worker() as worker:
            found = {self.launch.code: [validated(worker.discover(), Discovery)]}
        return {c.name: c for c in with_cases(self.suite, self.launch.code, "quick", found).cases}

    def outcomes(self, *names):
        """Those of the named cases, in that order in one process, or of all."""
        cases = self.cases()
        chosen = [cases[name] for name in names or cases]
        return {
            o.case: o for o in measure_alone(lambda _: Worker(self.launch), "set", chosen, 1)[0]
        }


def results_of(outcomes):
    return {name: f"{o.status}: {o.error}" if o.error else "ok" for name, o in outcomes.items()}
