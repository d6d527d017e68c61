"""Seals a run, and adds it to the history."""

import shutil
from functools import partial

from abreast.environments.cache import Cache
from abreast.environments.upkeep import discard_trees
from abreast.history.update import update
from abreast.report.answer import read_answer
from abreast.store.records import now
from abreast.store.results import Results
from abreast.store.run import Run
from abreast.system.errors import UsageError, explain
from abreast.system.files import remove_scraps
from abreast.workflow.events import complain


def seal(run: Run) -> Run:
    """Mark the run as finished. Its `work` goes last, and so shows a kill that came between."""
    if not run.finished:
        remove_scraps(run.folder)
        (run := run.with_result(finished_at=now())).save()
    elif not run.work.exists():
        return run
    try:
        Results.holding(run).mark_latest(run, partial(complain, run.folder))
    except OSError as error:  # some file systems have no links
        complain(run.folder, f"`latest` does not lead to this run: {explain(error)}")
    discard_trees(Cache(run.config.cache, run.claim))
    shutil.rmtree(run.work, ignore_errors=True)
    return run


def finish(run: Run) -> int:
    """Do the last job of a run. The status says whether anything in it failed."""
    seal(run)
    try:
        update(Results.holding(run), run.config.history_threshold)
    except (UsageError, OSError) as error:
        complain(run.folder, f"the history was not updated: {explain(error)}")
    if read_answer(run).ruling.has_failed:
        print(f"The run is finished, but not all was measured: see {run.report('md')}")
        return 1
    run.passed.touch()
    return 0
