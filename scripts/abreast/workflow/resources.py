"""What the timing rules ask of Snakemake: cards, cores, and on a cluster time and memory."""

import json
from collections.abc import Callable
from typing import Any

from abreast.store.run import Run
from abreast.system.capacity import physical_cores
from abreast.system.machine import CARD_VARIABLES, visible_cards
from abreast.workflow.limits import Limits
from abreast.workflow.seats import Seat, seats_of


class Resources:
    def __init__(self, workflow: Any, run: Run) -> None:
        self._workflow, self._run = workflow, run
        self._threads = max(run.config.threads)
        self._seats = {device: self._seats_of(device) for device in run.request.devices}

    def seats(self, wildcards: Any) -> str:
        """Return the cards and cores from which a job on this machine takes its own, as JSON."""
        return json.dumps(self._seats[wildcards.device] or self._seats_to_try(wildcards))

    def _seats_to_try(self, wildcards: Any) -> list[Seat]:
        """Let two jobs try built-in cases at once where rounds follow, whose times will count.

        Other suites may use a file or a port, and the largest cases need the memory.
        """
        suite, config = self._run.suites.get(getattr(wildcards, "suite", "")), self._run.config
        is_light = suite and suite.traits.stateless and config.preset != "full"
        is_wanted = is_light and config.targets and config.lanes != 1 and not _gpus(wildcards)
        is_local = is_wanted and self.all_cores(wildcards)
        return seats_of([{}, {}], physical_cores(), self._threads) if is_local else []

    def all_cores(self, _wildcards: Any) -> int:
        """Return Snakemake's `--cores`, or 0 on a cluster, where the scheduler limits a job."""
        workflow = self._workflow
        is_local = workflow.is_main_process and not workflow.non_local_exec
        return (workflow.resource_settings.cores or 0) if is_local else 0

    def cores(self, wildcards: Any) -> int:
        """A GPU needs one more core, for the thread that submits its work."""
        if (seats := self._seats[wildcards.device]) and not self._workflow.non_local_exec:
            return len(seats[0][1])
        lanes = (
            self._run.config.lanes if hasattr(wildcards, "group") and not _gpus(wildcards) else 1
        )
        return self._threads * (lanes or 1) + _gpus(wildcards)

    def of(self, rule: str) -> dict[str, object]:
        limits = Limits(self._run)
        minutes, megabytes = {
            "measure": (limits.measure_minutes, limits.measure_megabytes),
            "pair": (limits.pair_minutes, limits.pair_megabytes),
        }[rule]
        # A site's own defaults win, but not Snakemake's, which have no `raw` text.
        defaults = self._workflow.resource_settings._parsed_default_resources
        given = {name for name, value in defaults.items() if value.raw is not None}
        wanted = {
            "runtime": self._on_cluster(minutes),
            "mem_mb": self._on_cluster(megabytes),
            # Not in the profile, whose defaults any --default-resources would replace.
            # To SLURM a CPU is a hyperthread, where a node has them.
            "slurm_extra": "--exclusive --threads-per-core=1",
        }
        return {name: value for name, value in wanted.items() if name not in given} | {"gpu": _gpus}

    def _on_cluster(self, limit: Callable[[Any, int], int]) -> Callable[..., int]:
        """Which executor it is, Snakemake knows only after it has read the Snakefile."""
        return lambda wildcards, attempt: (
            limit(wildcards, attempt) if self._workflow.non_local_exec else 0
        )

    def _seats_of(self, device: str) -> list[Seat]:
        """None unless several jobs are to time at once. A job then has the machine alone."""
        workflow, variable = self._workflow, CARD_VARIABLES.get(device)
        count = workflow.global_resources.get("gpu").value or 0
        # A cluster's job has a Snakemake of its own, and the scheduler gives it its card.
        if not variable or count < 2 or not workflow.is_main_process:
            return []
        if any(variable in each.variables for each in self._run.config.sets):
            return []  # that set takes its card whatever it is given
        cards = visible_cards(device)
        cards = list(map(str, range(count))) if cards is None else cards[:count]
        return seats_of([{variable: card} for card in cards], physical_cores(), self._threads)


def _gpus(wildcards: Any) -> int:
    return int(wildcards.device != "cpu")
