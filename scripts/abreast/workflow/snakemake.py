"""Runs Snakemake on a run, and shows the jobs' progress in place of its log."""

import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NoReturn

from rich.console import Console
from rich.live import Live
from rich.text import Text

from abreast.store.run import Run
from abreast.system.bundle import ROOT
from abreast.system.credentials import redact, without_password
from abreast.system.errors import UsageError, unknown_flag
from abreast.system.processes import die_with_parent
from abreast.system.text import printable
from abreast.workflow.driver import RUN_VARIABLE
from abreast.workflow.events import WAITING, Event, Follower, Kind, faults, unwritable
from abreast.workflow.server import serving

# Seldom, and with no spinner: this process is awake while others are being timed.
_POLL_SECONDS = 0.5
_LONGEST_SILENCE = 9  # seconds, outside a terminal
_LAST_LINES = 6
# Collecting garbage as often as Python does by default is a quarter of Snakemake's start.
_SNAKEMAKE = "import gc; gc.set_threshold(100_000); from snakemake.cli import main; main()"


@dataclass(frozen=True)
class SnakemakeOptions:
    words: Sequence[str] = ()  # the user's own flags for Snakemake
    verbose: bool = False
    own_flags: Sequence[str] = ()  # Abreast's, of which a word may be a misspelling


@dataclass(frozen=True)
class Ending:
    status: int
    log: str
    worked: bool  # whether any job started
    signal: int | None  # that interrupted it
    faults: list[str]  # that no row tells of


def refuse(options: SnakemakeOptions, log: str) -> NoReturn:
    """Say why Snakemake did not start. Its own parser tells whether the flags are at fault."""
    from snakemake.cli import get_argument_parser

    def error(message: str) -> NoReturn:
        raise UsageError(f"Snakemake did not start: {redact(message)}")

    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    if not os.access(
        next(filter(Path.exists, (cache / "snakemake", cache, *cache.parents))), os.W_OK
    ):
        error(f"it may not write to {str(cache)!r}. Set XDG_CACHE_HOME to a folder of your own.")
    parser = get_argument_parser()
    parser.error = error
    for word in parser.parse_known_args(_passed_on(options.words))[1]:
        raise UsageError(unknown_flag(word, options.own_flags))
    error("\n".join(log.strip().splitlines()[-_LAST_LINES:]))


def _passed_on(words: Sequence[str]) -> list[str]:
    """Spell out the bundled profiles' names, and a bare or missing `--cores`."""
    passed: list[str] = []
    words = [
        part for w in words for part in (w.split("=", 1) if w.startswith("--profile=") else [w])
    ]
    for before, word, after in zip(["", *words], words, [*words[1:], "-"], strict=False):
        bundled = ROOT / "profiles" / word
        if (
            before == "--profile"
            and not Path(word).exists()
            and "/" not in word
            and bundled.is_dir()
        ):
            word = str(bundled)
        passed += [word, "all"] if word in ("--cores", "-c") and after.startswith("-") else [word]
    # On a cluster, the login node's cores are no limit to set.
    if not any(re.match(r"--(cores|jobs|profile|executor)|-[cje]", word) for word in passed):
        passed += ["--cores", "all"]
    return passed


def _command(run: Run, words: Sequence[str], targets: Sequence[str]) -> list[str]:
    # Targets come first, where no flag can swallow them.
    return [
        *(sys.executable, "-P", "-c", _SNAKEMAKE, *targets),
        *("--snakefile", str(ROOT / "Snakefile"), "--directory", str(run.folder)),
        *("--workflow-profile", str(ROOT / "profiles" / "default" / "config.yaml")),
        *_passed_on(words),
    ]


def launch(
    run: Run,
    options: SnakemakeOptions,
    variables: Mapping[str, str],
    *,
    targets: Sequence[str] = (),
    on_tables: Callable[[], None] | None = None,
    quiet: bool = False,
) -> Ending:
    """Run Snakemake to its end. `quiet` shows progress only on a terminal.

    `on_tables` is called once the tables are written, while the plots are still to be drawn.
    """
    log, events = run.log("snakemake"), Follower(run.folder)
    console = Console(stderr=True)
    # Jobs run the code of the sets, which may be a stranger's.
    inherited = without_password()
    inherited.setdefault("USER", str(os.getuid()))  # a container's user may have no name
    began, said = time.monotonic(), list[Event]()
    spoke_at = began
    with (
        log.open("a+", encoding="utf-8", errors="replace") as writing,
        log.open(encoding="utf-8", errors="replace") as reading,
        Live(console=console, auto_refresh=False, transient=True) as live,
        serving(run.folder) as server,
    ):
        log_start = reading.seek(0, os.SEEK_END)
        # A shell's background job ignores SIGINT, and Snakemake and its jobs would inherit that.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        child = subprocess.Popen(
            _command(run, options.words, targets),
            env={**inherited, **variables, **server, RUN_VARIABLE: str(run.folder)},
            stdin=subprocess.DEVNULL,
            stdout=writing,
            stderr=writing,
            preexec_fn=partial(die_with_parent, signal.SIGINT),
        )
        with _passing_signals_to(child) as received:
            while child.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    child.wait(_POLL_SECONDS)
                elapsed = "{}:{:02}".format(*divmod(int(time.monotonic() - began), 60))
                if options.verbose:
                    console.out(reading.read(), end="", highlight=False)
                for event in events.news():
                    said.append(event)
                    if event.kind is Kind.TABLES and on_tables:
                        live.stop()
                        on_tables()
                        on_tables, quiet = None, True
                    if _is_lasting(event, said, console) and not quiet:
                        console.out(printable(f"{elapsed}  {event}"), highlight=False)
                        spoke_at = time.monotonic()
                doings = (
                    each for each in reversed(said) if each.kind in (Kind.PROGRESS, Kind.TABLES)
                )
                latest = printable(str(next(doings, "starting Snakemake")))
                is_silent = time.monotonic() - spoke_at > _LONGEST_SILENCE
                if is_silent and not (quiet or console.is_interactive):
                    console.out(f"{elapsed}  {latest}", highlight=False)
                    spoke_at = time.monotonic()
                if console.is_interactive and live.is_started:
                    status = Text(f"{elapsed}  {latest}", no_wrap=True, overflow="ellipsis")
                    live.update(status, refresh=True)
        if options.verbose:
            times = (printable(str(each)) for each in said if each.kind is Kind.TIME)
            console.out("Where the time went:", *times, sep="\n", highlight=False)
        reading.seek(log_start)
        logged, found = reading.read(), faults(said)
        if child.returncode:
            found += unwritable(run.folder)
        if received:  # every job then says that it was ended
            return Ending(child.returncode, logged, bool(said), received[0], [])
        return Ending(child.returncode, logged, bool(said), None, found)


def _is_lasting(event: Event, said: Sequence[Event], console: Console) -> bool:
    """Say whether an event gets a line at once. Other progress gets one only after a silence."""
    begins_to_wait = event.text == WAITING and said.count(event) == 1
    return event.kind in (Kind.FOUND, Kind.NOTE) or (begins_to_wait and not console.is_interactive)


@contextmanager
def _passing_signals_to(child: "subprocess.Popen[bytes]") -> Iterator[list[int]]:
    received: list[int] = []

    def interrupt(number: int, _frame: object) -> None:
        received.append(number)
        child.send_signal(signal.SIGINT)

    before = {
        number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
