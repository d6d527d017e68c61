"""The command `rerun`."""

import argparse
from collections.abc import Sequence
from functools import partial

from abreast.cli.settings import cache_folder, results_folder
from abreast.commands.output import tell
from abreast.commands.rerun import plan_rerun, start_rerun
from abreast.commands.run import measure
from abreast.workflow.planning import named_run


def rerun(options: argparse.Namespace, others: Sequence[str]) -> int:
    results = results_folder(options)
    original = named_run(options.name, results)
    run = plan_rerun(original, results, cache_folder(options))
    for remark in run.plan.remarks:
        tell(remark)
    return measure(run, options, others, partial(start_rerun, original=original))
