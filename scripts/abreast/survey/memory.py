"""Keeps which files each module of tests runs, so that a long suite need not be surveyed whole."""

import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from abreast.survey.change import Change
from abreast.survey.sides import Pass
from abreast.system.errors import Damaged
from abreast.system.files import digest, load, to_json, write_text

_SUFFIX, _KEPT_SECONDS = ".abreast-survey", 30 * 86_400
_WORTH_SKIPPING = 10  # seconds of tests. Any less are run anyway, which also sees indirect effects.


@dataclass(frozen=True)
class _Known:
    """One module of tests."""

    files: list[str]  # whose code its tests ran
    state: str  # a hash of those
    seconds: float


class SurveyMemory:
    def __init__(self, file: Path, change: Change) -> None:
        self._file, self._change = file.with_suffix(_SUFFIX), change
        self._known: dict[str, _Known] = {}
        with suppress(OSError, Damaged):
            self._known = load(self._file, dict[str, _Known])

    def due(self, modules: Mapping[str, Path]) -> list[str]:
        """List the modules to survey, first those that are likely to run the change."""
        change, paths = self._change, self._change.paths
        known = {name: self._known[name] for name in modules if name in self._known}
        apart = {
            name: each.seconds
            for name, each in known.items()
            if paths.isdisjoint(each.files) and each.state == self._state_of(each.files)
        }
        if change.is_beyond_functions or sum(apart.values()) < _WORTH_SKIPPING:
            apart = {}
        stems = {Path(path).stem.strip("_") for path in paths}
        words = {w.encode() for key in change.functions for w in key.partition(":")[2].split(".")}

        def likeness(name: str) -> int:
            text = modules[name].read_bytes() if modules[name].is_file() else b""
            is_named = any(stem in modules[name].stem for stem in stems)
            runs = name in known and not paths.isdisjoint(known[name].files)
            return 2 * is_named + 2 * runs + any(word in text for word in words)

        return sorted((name for name in modules if name not in apart), key=lambda n: -likeness(n))

    def _state_of(self, files: list[str]) -> str:
        """Hash files as both sides have them. A file that differs between the sides has no hash."""
        return digest([self._change.hashes.get(name) for name in files])

    def keep(self, done: Pass) -> None:
        seconds = defaultdict[str, float](float)
        for test in done.tests:
            seconds[test.module] += test.baseline.whole.seconds
        for module in done.files.keys() - done.missed:
            files = sorted(done.files[module])
            is_shared = files and all(name in self._change.hashes for name in files)
            self._known[module] = _Known(
                files, self._state_of(files) * bool(is_shared), seconds[module]
            )
        with suppress(OSError):  # someone else's cache can still be read
            for old in self._file.parent.glob("*.abreast-*"):
                if time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                    old.unlink()
            write_text(self._file, to_json(self._known, indent=None))
