"""The stored form of run.json and of locks, and the migrations from older forms.

Every stored key is spelt out here, so that a field can be renamed or added without changing a file.
To change a file, raise FORMAT_VERSION, add a migration, and add a run to tests/stored/.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from abreast.model.enums import FailureKind
from abreast.model.locks import Lock
from abreast.store.records import Catalog, Request, Result
from abreast.system.errors import Damaged, UsageError
from abreast.system.files import load, save, validated

FORMAT_VERSION = 4
Document = dict[str, Any]
T = TypeVar("T")


class _Layout:
    """A record's keys in the file. `key=field` is for a field that has another name."""

    def __init__(self, keys: str, **inner: "_Layout") -> None:
        self._fields = {key.split("=")[0]: key.split("=")[-1] for key in [*keys.split(), *inner]}
        self._inner = inner

    def dump(self, record: Any) -> Any:
        """Return the document of a record, of a tuple of them or of a dict of them."""
        if isinstance(record, tuple):
            return list(map(self.dump, record))
        if isinstance(record, dict):
            return {name: self.dump(each) for name, each in record.items()}
        found = {key: getattr(record, name) for key, name in self._fields.items()}
        return found | {
            key: found[key] and own.dump(found[key]) for key, own in self._inner.items()
        }

    def load(self, document: Document, kind: type[T]) -> T:
        """Return the record. Only the outermost record's fields can have other names."""
        return validated(
            {
                self._fields.get(key): value
                for key, value in document.items()
                if key in self._fields
            },
            kind,
        )


_MACHINE = _Layout("name cpu cpus gpus memory_bytes system driver")
_SUITE = _Layout(
    "name title source aliases built_in format dynamic entry by_change coverage threshold unasked "
    "version edited kept_as",
    benchmarks=_Layout(
        "title group tags devices threshold clock unstable check memory_only shares lacked_by",
        plot=_Layout("kind x memory"),
    ),
    cases=_Layout(
        "benchmark params timeout command threshold floor chosen_for has_moved unnamed "
        "setup_timeout to_keep steps varied"
    ),
)
_BASIS = _Layout("python as_of without_lock for_tests")
_CONFIG = _Layout(
    "baseline suites enable disable tags filter preset devices threads threshold budget timeout "
    "results cache run machine data history_threshold refresh locks fetch_result lanes accept "
    "expect_faster varied "
    "commands imports pytest_args threshold_is_given share auto_threads grow steps tolerance",
    sets=_Layout(
        "name packages interpreter variables runtime pip_index repositories passed needs "
        "extras build_variables test_extras inferred environments",
        basis=_BASIS,
    ),
)
_REQUEST = _Layout(
    "devices workdir fingerprint numbered shard words=flags shards=joins repeats continues shell",
    config=_CONFIG,
    machine=_MACHINE,
    imported=_Layout("tool file records statistic"),
    repeated_on=_MACHINE,
)
_CATALOG = _Layout("comparisons code=code_hashes", suites=_SUITE, all_suites=_SUITE)
_RESULT = _Layout(
    "abreast_version started_at finished_at cards warnings remarks",
    timed_on=_MACHINE,
    failures=_Layout("kind message detail"),
)
_LOCK = _Layout(
    "set runtime note error requested remarks inputs extras variables",
    packages=_Layout("name version build sha256 commit source subject"),
    basis=_BASIS,
)


def write_record(file: Path, name: str, request: Request, catalog: Catalog, result: Result) -> None:
    head = {"format_version": FORMAT_VERSION, "name": name}
    save(file, head | _RESULT.dump(result) | _REQUEST.dump(request) | _CATALOG.dump(catalog))


def read_record(file: Path) -> tuple[str, Request, Catalog, Result]:
    """Read a run.json of any released format. The file itself stays as it is."""
    document = load(file, Document)
    if type(version := document.get("format_version")) is not int or version < 1:
        raise Damaged(file, "it has no format_version")
    if version > FORMAT_VERSION:
        raise UsageError(f"{file}: format {version} needs a newer Abreast")
    for older in range(version, FORMAT_VERSION):
        document = _MIGRATIONS[older](document, file.parent)
    try:
        name, request = validated(document.get("name"), str), _REQUEST.load(document, Request)
        return name, request, _CATALOG.load(document, Catalog), _RESULT.load(document, Result)
    except ValueError as error:
        raise Damaged(file, error) from None


def write_lock(file: Path, lock: Lock) -> None:
    save(file, _LOCK.dump(lock))


def read_lock(file: Path) -> Lock:
    document = load(file, Document)
    try:
        return _LOCK.load(document, Lock)
    except ValueError as error:
        raise Damaged(file, error) from None


def _add_failures(document: Document, folder: Path) -> Document:
    """Migrate from format 1, in which only its wording told what kind of failure an error was."""
    from abreast.system.parquet import read_table

    wordings = {
        FailureKind.ENVIRONMENT: "the set has no environment: (.*)",
        FailureKind.LOST_JOB: "(?:its|the pair) job was killed, crashed or never started;.*()",
        FailureKind.MISSING_SHARD: r"shard \d+/\d+ (?:is missing|ended before it had results)()",
    }
    messages = []
    for table, column in (("summary", "error"), ("comparison", "note")):
        with suppress(OSError, KeyError, Damaged):  # whoever needs the table will say so
            messages += (
                read_table(folder / f"{table}.parquet", [column])[column].unique().to_pylist()
            )
    failures = [
        {"kind": kind, "message": message, "detail": match[1]}
        for message in dict.fromkeys(messages)
        for kind, wording in wordings.items()
        if (match := re.fullmatch(wording, str(message), re.DOTALL))
    ]
    return document | {"failures": failures}


# By the format that each one reads. It returns the next format.
_MIGRATIONS: dict[int, Callable[[Document, Path], Document]] = {
    1: _add_failures,
    2: lambda document, _: document,  # the new keys have defaults; store/doubts.py adds the rest
    3: lambda document, _: document,  # likewise; store/archive.py reads its loose `suites`
}
