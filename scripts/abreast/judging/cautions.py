"""What a reader should know before believing a run's verdicts."""

import re
from collections.abc import Iterator, Sequence

from abreast.config.sets import Set
from abreast.config.settings import Config
from abreast.environments.conda import CORE
from abreast.environments.differences import differences
from abreast.judging.finding import Finding, Kind
from abreast.model.locks import Lock
from abreast.store.run import Run
from abreast.suites.discovery import IMPORT
from abreast.system.machine import hardware_changes, system_changes

# The remarks of a lock that only say which file or environment it was made from.
_OF_THE_SOURCE = re.compile(r"(?:dependencies|packages) come from | gives (?:its|the group) ")


def cautions(run: Run, locks: Sequence[Lock]) -> Iterator[Finding]:
    yield from (Finding.quoting(Kind.CAUTION, words) for words in _cautions_on_run(run))
    for words in () if run.request.imported else cautions_on_sets(run.config, locks):
        yield Finding.quoting(Kind.DETAIL if _OF_THE_SOURCE.search(words) else Kind.CAUTION, words)
    if run.request.against is not None and locks:
        for remark in list(filter(_OF_THE_SOURCE.match, locks[-1].remarks))[:1]:
            yield Finding.quoting(Kind.SOURCE, f"The {remark}.")


def _cautions_on_run(run: Run) -> Iterator[str]:
    for number, name in enumerate(run.request.joins, 1):
        if name is None:
            yield f"Shard {number}/{len(run.request.joins)} is missing."
    yield from (*run.result.remarks, *run.result.warnings)
    suites, name = run.catalog.suites, run.config.varied
    may_read = (s.traits.launched or c.varied or c.name == IMPORT for s in suites for c in s.cases)
    if name and not name.isupper() and not any(may_read):
        yield f"No benchmark takes {name} as a parameter, so --vary has only set a variable."
    machines = (run.request.repeated_on, run.result.timed_on)
    if run.request.repeats and (moved := hardware_changes(*machines) + system_changes(*machines)):
        yield f"Not restored: the machine ({', '.join(moved)})."


def cautions_on_sets(config: Config, locks: Sequence[Lock]) -> Iterator[str]:
    sets = {each.name: each for each in config.sets}
    for remark in dict.fromkeys(each for lock in locks for each in lock.remarks):
        names = [lock.set for lock in locks if remark in lock.remarks]
        yield f"In {' and '.join(names)}, {remark}."
    for baseline in (lock for lock in locks if lock.set == config.baseline):
        for target in (lock for lock in locks if lock is not baseline):
            one, other = sets[baseline.set], sets[target.set]
            alike = baseline.runtime == target.runtime and one.variables == other.variables
            alike = alike and one.passed == other.passed and baseline.variables == target.variables
            known = baseline.exact or one.interpreter == other.interpreter
            if alike and known and baseline.key == target.key:
                yield (
                    f"{target.set} and {baseline.set} are the same: they hold the same builds of "
                    f"the same packages, so any change is noise.{_what_was_meant(other)}"
                )
            unasked = [
                f"{each.name} {' → '.join(each.shortest)}"
                for each in differences(config, [baseline, target])
                if each.name in CORE and not each.requested and not each.rebuilt
            ]
            if unasked and other.packages and one.packages and baseline.runtime == target.runtime:
                yield f"From {baseline.set} to {target.set}, also changed: {', '.join(unasked)}."


def _what_was_meant(target: Set) -> str:
    if any(package.is_worktree for package in target.parsed):
        return " The working tree is as that commit left it. Name an earlier one, such as HEAD~1."
    local = any(address.startswith("/") for address in target.repositories.values())
    return " To compare your edits with a branch, use --against BRANCH." if local else ""
