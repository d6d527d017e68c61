"""Tries the ways out of a slow release: holding its package back, and taking its newest one."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from abreast.causes.applying import command_for
from abreast.causes.candidates import Builder, Candidate
from abreast.causes.installed import name_of
from abreast.causes.lines import Cause, Lead, sizes_of
from abreast.causes.mixing import moved_along
from abreast.causes.releases import newest, with_release
from abreast.causes.subjects import Subject
from abreast.causes.trials import Trials
from abreast.model.causes import RemedyRow
from abreast.model.enums import CauseStatus, Level, Verdict
from abreast.model.findings import Judgement
from abreast.model.locks import SetError
from abreast.stats.search import size_of
from abreast.store.causes import replace_of_measure
from abreast.system.text import one_line

_LEFT = 1 / 4  # of a slowdown's log ratio, that an undecided trial must rule out


def try_remedies(
    trials: Trials,
    subjects: Sequence[Subject],
    causes: Sequence[Cause],
    old: Candidate,
    new: Candidate,
) -> None:
    """Time each remedy against the baseline, in the cases that have these causes, and store it."""
    rows: dict[Subject, list[RemedyRow]] = {each: [] for each in subjects}
    for kind, lead, version in _remedies(trials, causes, new):
        name, least = lead.new.name, {each: math.log1p(each.threshold) for each in subjects}
        try:
            with trials.hold(False):
                made = replace(
                    _target_with(trials.builder, lead, version),
                    label=f"the target with {name} {version}",
                )
            found, detail = (
                trials.run(Level.RELEASE, old, made, least),
                moved_along(name_of(name), new, made),
            )
        except SetError as error:
            found, detail = {}, one_line(error, 300)
        for each, own in rows.items():
            judged = found.get(each, Judgement(Verdict.FAILED, 0))
            works = _works(each, judged)
            failure = judged.note if judged.verdict is Verdict.FAILED else None
            own.append(
                RemedyRow(
                    **each.columns,
                    kind=kind,
                    package=name,
                    version=version,
                    works=works,
                    command=command_for(trials.builder.run, each.row.target, lead.new, version)
                    if works
                    else None,
                    **sizes_of(each, judged, detail or failure),
                )
            )
    for each, own in rows.items():
        if own:
            replace_of_measure(trials.builder.run.folder, each.pair, each.measure, RemedyRow, own)


def _remedies(
    trials: Trials, causes: Sequence[Cause], new: Candidate
) -> Iterator[tuple[str, Lead, str]]:
    """Yield each remedy's kind and version, with a lead that starts at the target."""
    found = (
        each for each in causes if (each.level, each.status) == (Level.PACKAGE, CauseStatus.FOUND)
    )
    for lead in (lead for cause in found for lead in cause.leads):
        pins = lead.old, lead.new
        if any(
            pin.commit or pin.registry != lead.new.registry for pin in pins
        ) or lead.new.registry not in ("conda", "pip"):
            continue
        moves = (m for each in causes if each.level is Level.RELEASE for m in each.moves)
        last_good = next((m.before for m in moves if m.name == lead.new.name), None)
        yield "hold", (lead := replace(lead, before=new, after=new)), last_good or lead.old.version
        with trials.hold(False):
            version = newest(trials.builder, lead)
        if version:
            yield "upgrade", lead, version


def _target_with(builder: Builder, lead: Lead, version: str) -> Candidate:
    """Return the target with that release. SetError if another of its packages rules it out."""
    name, pin = name_of(lead.new.name), replace(lead.old, version=version)
    needs = (need for need in builder.installed(lead.after).needs() if need.name == name)
    if owners := sorted({need.owner for need in needs if not need.accepts(pin)}):
        raise SetError(f"the target's {' and '.join(owners)} rules this version out")
    return with_release(builder, lead, version)


def _works(subject: Subject, found: Judgement) -> bool:
    if found.verdict is Verdict.INCONCLUSIVE and found.high:
        return math.log(found.high) < _LEFT * size_of(subject.judgement)
    return found.verdict in (Verdict.SAME, Verdict.FASTER)
