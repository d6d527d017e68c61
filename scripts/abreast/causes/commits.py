"""Finds the commit that made a package slower."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from packaging.version import InvalidVersion, Version

from abreast.causes.candidates import Candidate
from abreast.causes.from_source import FromSource
from abreast.causes.installed import name_of
from abreast.causes.lines import Cause, Lead, Line, Move
from abreast.causes.mixing import by_name, moved_along
from abreast.causes.subjects import Subject
from abreast.causes.trials import OutOfTime, Stop, Trials
from abreast.config.addresses import known_repository
from abreast.environments.repositories import history_of
from abreast.model.enums import CauseStatus, Level, Verdict
from abreast.model.findings import Judgement
from abreast.stats.search import Step, size_of
from abreast.system import formatting
from abreast.system.git import ask, commit_of, git, subject_in
from abreast.system.machine import allowed_cores

# A rough rule for compiling, by the size of the libraries that come of it.
_CORE_SECONDS_A_BYTE = 40 / 1e6
_USUAL_BUILDS = 10
_COMPILING_UNASKED = 600  # seconds, where there is no budget


def commit_causes(
    trials: Trials, subject: Subject, lead: Lead, ends: Judgement, named: Mapping[str, str]
) -> Iterator[Cause]:
    """`named` are the config's repositories."""
    own = lead.old.build == lead.new.build == "git"
    with trials.hold(False):
        installed, name = trials.builder.installed(lead.after), name_of(lead.new.name)
        if not (own or installed.is_python_package(name)):
            raise Stop("only a Python package can be built from its commits")
        pins = by_name(lead.after.lock.packages)
        kin = [n for n in lead.group if n in pins and pins[n].version == lead.new.version]
        seconds = installed.compiled_bytes(kin) * _CORE_SECONDS_A_BYTE / len(allowed_cores())
    if own:
        source = FromSource.of_a_set(trials.builder, lead)
    else:
        _afford(trials, seconds, _USUAL_BUILDS)  # before a clone that may take gigabytes
        address = known_repository(lead.new.name, named) or installed.repository(name)
        if not address:
            raise Stop("its metadata names no repository. Add one to the config's `repositories`")
        source = FromSource.at(trials.builder, lead, address)
    with history_of(source.address, trials.builder.mamba.cache.folder) as history:
        old, new = (
            pin.commit if own else _tagged(history, pin.name, pin.version)
            for pin in (lead.old, lead.new)
        )
        search = _Search(trials, subject, source, history, seconds)
        given = {str(old): lead.before, str(new): lead.after} if own else {}
        yield from search.between(str(old), str(new), ends, given)


def _afford(trials: Trials, build_seconds: float, builds: int) -> None:
    """Stop unless there is time to compile the package that often."""
    left, cost = trials.seconds_left, build_seconds * builds
    if cost > max(0, _COMPILING_UNASKED if left is None else left):
        raise OutOfTime(
            f"its commits would need about {builds} builds, of perhaps "
            f"{formatting.rough_time(build_seconds)} each. "
            f"Give --budget {math.ceil(1.5 * cost / 3600)}h to go on"
        )


def _tagged(history: Path, name: str, version: str) -> str:
    """Return the commit of a release, whose tag may be such as `v2.8` or `networkx-2.8`."""
    found = []
    for tag in git(history, "tag", "--list").split():
        with suppress(InvalidVersion):
            parts = re.fullmatch(r"(.*?)v?(\d[\w.+]*)", tag)
            if parts and Version(parts[2]) == Version(version):
                # In a repository of several packages, the tag starts with its own one's name.
                found.append(
                    (name_of(parts[1].strip("-_/@") or "-") != name_of(name), len(tag), tag)
                )
    if not found:
        raise Stop(f"its repository has no tag for {version}")
    return commit_of(history, f"refs/tags/{min(found)[2]}")


class _Search:
    def __init__(
        self, trials: Trials, subject: Subject, source: FromSource, history: Path, seconds: float
    ) -> None:
        """`seconds` is what one build may take."""
        self._trials, self._subject, self._source = trials, subject, source
        self._history, self._seconds = history, seconds

    def between(
        self, old: str, new: str, ends: Judgement, given: Mapping[str, Candidate]
    ) -> Iterator[Cause]:
        """Search the first parents. `given` has the two ends, if `ends` is their comparison."""
        if not (later := self._first_parents(old, new)):
            raise Stop(
                "the target's code is older than the baseline's, so no commit added the slowdown"
            )
        # Where the old one lies on a side branch, the new one's line starts before it.
        commits = list(dict.fromkeys([old, *self._parents(later[0])[:1], *later]))
        line = self._line(commits, given)
        if not given:
            ends = line.compare_ends(size_of(ends))
            if ends.verdict is Verdict.FAILED:
                raise Stop(f"its tags could not be built and run: {ends.note}")
            if ends.verdict is not Verdict.SLOWER:
                raise Stop("built from their tags, the two releases do not show the slowdown")
        if not (steps := line.search(ends)):
            raise Stop("no single commit explains enough of the slowdown")
        for step in steps:
            yield from self._causes(commits, line, step)

    def _causes(self, commits: Sequence[str], line: Line, step: Step) -> Iterator[Cause]:
        before, after = commits[step.before], commits[step.after]
        move, sides = Move(self._source.name, before, after), (line[step.before], line[step.after])
        subject = subject_in(self._history, after)
        said = "; ".join(filter(None, (subject, moved_along(name_of(move.name), *sides))))
        cause = Cause(Level.COMMIT, CauseStatus.FOUND, [move], *sides, step.found, said)
        parents = self._parents(after)
        if skipped := step.after - step.before - 1:
            detail = (
                f"{formatting.count(skipped, 'commit')} between them could not be built and run"
            )
            yield replace(cause, status=CauseStatus.RANGE, detail=detail)
        elif before not in parents[:1]:
            detail = "the baseline is on a side branch, and is faster than where that branch began"
            yield replace(cause, status=CauseStatus.RANGE, detail=detail)
        else:
            inside = [c for tip in parents[1:] for c in self._merged(before, tip, step.found)]
            yield from inside or [cause]

    def _merged(self, before: str, tip: str, found: Judgement) -> Iterator[Cause]:
        """Search a branch that was merged. It may be slow only together with the other."""
        later = self._first_parents(before, tip)
        if commits := later and [*self._parents(later[0])[:1], *later]:
            line = self._line(commits, {})
            if (ends := line.compare_ends(size_of(found))).verdict is Verdict.SLOWER:
                for step in line.search(ends):
                    yield from self._causes(commits, line, step)

    def _line(self, commits: Sequence[str], given: Mapping[str, Candidate]) -> Line:
        builds = math.ceil(math.log2(max(1, len(commits) - 1))) + 2 - len(given)
        _afford(self._trials, self._seconds, builds)
        self._trials.tell(f"Commits: {len(commits) - 1} of {self._source.name}")

        def make(place: int) -> Candidate:
            return given.get(commits[place]) or self._source.candidate(commits[place])

        labels = [commit[:10] for commit in commits]
        return Line(self._trials, self._subject, Level.COMMIT, labels, make)

    def _first_parents(self, old: str, new: str) -> list[str]:
        if not (commit_of(self._history, old) and commit_of(self._history, new)):
            raise Stop("one repository must hold the commits of both sets")
        return git(
            self._history, "rev-list", "--first-parent", "--reverse", f"{old}..{new}"
        ).split()

    def _parents(self, commit: str) -> list[str]:
        return ask(self._history, "rev-parse", f"{commit}^@").split()
