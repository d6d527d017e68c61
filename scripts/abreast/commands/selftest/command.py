"""The command `selftest`."""

import io
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

from rich.console import Console
from rich.live import Live

from abreast.commands.output import between_timings, tell, tell_of_waiting
from abreast.commands.selftest.trial import ARRAY_RUNTIMES, findings, run_trial
from abreast.config.flag_sets import SetFlags
from abreast.config.flags import Flags
from abreast.config.sets import Set
from abreast.config.settings import Config
from abreast.config.sources import COMMAND_LINE, Source
from abreast.engine.card import CardWatch
from abreast.engine.lanes import choose_lanes
from abreast.engine.settings import EngineSettings, Progress
from abreast.engine.worker import Launch
from abreast.environments.activation import variables_for
from abreast.environments.build import build
from abreast.environments.cache import Cache
from abreast.environments.mamba import Mamba
from abreast.environments.resolve import resolve
from abreast.model.locks import SetError
from abreast.model.statuses import DONE, FAILED
from abreast.system import timing_lock
from abreast.system.capacity import find_capacity
from abreast.system.errors import UsageError
from abreast.system.machine import present_devices
from abreast.system.text import printable

_FOR_A_GPU = "python@3.13,torch"


def selftest(flags: Flags, device: str, wanted: str | None) -> int:
    """`wanted` is the set to test in. On the CPU, the default is Abreast's own interpreter."""
    usual = {"budget": "1m" if device == "cpu" else "3m"}  # since a card's workers start slowly
    given = Source.of(usual | dict(flags.settings), COMMAND_LINE).settings
    python = Path(sys.executable)
    if device not in present_devices() and not wanted:
        raise UsageError(f"--device: this machine has no {device} device")
    launch, sets = Launch("", python, variables_for(python, {}), "python", Path()), list[Set]()
    if wanted or device != "cpu":
        config = replace(flags, sets=SetFlags(deps_list=wanted or _FOR_A_GPU)).config()
        try:
            launch, sets = _launch_in(config, device), [config.sets[0]]
        except SetError as error:
            tell(f"abreast: {config.baseline} has no environment: {error}")
            return FAILED
    what = "plain Python" if launch.runtime == "python" else f"{launch.runtime} on {device}"
    tell(f"Timing {what} against itself, with more work planted, for up to {given['budget']:g} s")
    with (
        timing_lock.hold(timing=True, on_wait=tell_of_waiting),
        Live(console=Console(stderr=True), auto_refresh=False, transient=True) as live,
    ):

        def on_round(now: Progress) -> None:
            said = f"round {now.round}, {now.decided} of {now.cases} cases decided"
            live.update(said, refresh=True)

        watch = CardWatch(device, sets)
        lanes = choose_lanes(find_capacity(), 1, 0, None if launch.runtime == "python" else 1)
        settings = EngineSettings(
            "plain", 0, given["budget"], lanes, on_round, one_at_a_time=watch.exclusive
        )
        launch = replace(launch, is_throttled=watch.is_throttled)
        results, failures = run_trial(launch, given["threshold"], settings)
    print(*findings(results, given["threshold"]), *watch.warnings("this"), sep="\n")
    for cause in dict.fromkeys(failure.error for failure in failures):
        cases = ", ".join(failure.case for failure in failures if failure.error == cause)
        print(printable(f"Failed: {cases}  {cause}"))
    return FAILED if failures or not any(found.rounds for _, found in results) else DONE


def _launch_in(config: Config, device: str) -> Launch:
    tell(f"Preparing {config.baseline}")
    mamba, wanted, cuda = Mamba(Cache(config.cache, tell=tell)), config.sets[0], device == "cuda"
    with between_timings(), redirect_stdout(io.StringIO()):
        lock = resolve(config, {}, mamba, cuda=cuda)[0]
        built = build(wanted, lock, mamba, cuda=cuda)
    if not built.interpreter:
        raise SetError(built.error)
    if lock.runtime not in (*ARRAY_RUNTIMES, "python"):
        raise UsageError(f"--target: selftest has no work for the runtime {lock.runtime}")
    variables = variables_for(built.interpreter, built.variables | wanted.all_variables)
    return Launch("", built.interpreter, variables, str(lock.runtime), Path(), device)
