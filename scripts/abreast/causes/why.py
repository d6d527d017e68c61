"""Profiles cases on both sides, in rounds of fresh processes, and stores what grew."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager

from abreast.causes.candidates import Builder
from abreast.causes.inquiry import Inquiry
from abreast.causes.leads import Lead
from abreast.causes.subjects import Subject
from abreast.config.runtimes import runtimes
from abreast.engine.card import CardWatch
from abreast.engine.pool import WorkerPool
from abreast.engine.worker import Launch, Place, Worker
from abreast.model.causes import LeadRow, ProfileRow, StackRow
from abreast.model.enums import ProfileKind
from abreast.model.findings import CaseError
from abreast.model.measures import Measure
from abreast.store.causes import replace_of_measure
from abreast.store.tables import read_rounds
from abreast.worker.formats.ways import INSIDE

_TOGETHER = 5  # cases that share processes, and so get their answers before the next ones start


class Profiler:
    def __init__(
        self,
        builder: Builder,
        hold: Callable[[bool], AbstractContextManager[None]],
        deadline: float,
    ) -> None:
        self._builder, self._hold, self._deadline = builder, hold, deadline
        self._rounds = read_rounds(builder.run)

    def explain(self, subjects: Sequence[Subject]) -> None:
        """Store what is found of one of `batches`. It may raise SetError or CaseError."""
        builder, row = self._builder, subjects[0].row
        sides = [builder.side(name) for name in (row.baseline, row.target)]
        with self._hold(False):
            launches = {s.label: builder.launch(s, subjects[0], s.label) for s in sides}
        inquiries = []
        for each in subjects:
            if known := _without_a_profile(each, launches):
                self._store_leads(each, [known])
                continue
            slowly = each.pair in self._rounds and bool(self._rounds[each.pair].starts_slowly)
            own_code = any(side.wanted.repositories for side in sides)
            inquiries.append(Inquiry(each, starts_slowly=slowly, own_code=own_code))
        apart = CardWatch(row.device, builder.run.config.sets).exclusive
        with self._hold(True):
            while inquiries:
                try:
                    (_round_apart if apart else _round)(inquiries, launches)
                except CaseError as error:
                    if apart:  # else the sets may work only one after the other
                        failed = Lead("unknown", "", note=f"it failed under the profiler: {error}")
                        self._store_leads(inquiries.pop(0).subject, [failed])
                    apart = True
                    continue
                for done in [
                    e for e in inquiries if e.found and (not e.is_open or self.is_out_of_time)
                ]:
                    self._store(done)
                    inquiries.remove(done)

    @property
    def is_out_of_time(self) -> bool:
        return time.monotonic() > self._deadline

    def _store(self, inquiry: Inquiry) -> None:
        assert inquiry.found
        subject, below = inquiry.subject, inquiry.below_python
        rows = list(inquiry.found.rows(subject.columns))
        rows += (
            [r for r in below.rows(subject.columns) if r.kind is ProfileKind.NATIVE]
            if below
            else []
        )
        rows.sort(key=lambda row: -row.growth)
        place = self._builder.run.folder, subject.pair, subject.measure
        replace_of_measure(*place, StackRow, (below or inquiry.found).stack_rows(subject.columns))
        replace_of_measure(*place, ProfileRow, rows)
        self._store_leads(subject, inquiry.leads())

    def _store_leads(self, subject: Subject, leads: Sequence[Lead]) -> None:
        rows = (
            LeadRow(
                **subject.columns,
                **{key: vars(each)[key] for key in ("kind", "name", "location", "share", "note")},
            )
            for each in leads
        )
        replace_of_measure(self._builder.run.folder, subject.pair, subject.measure, LeadRow, rows)


def batches(subjects: Sequence[Subject]) -> Iterator[list[Subject]]:
    """Group the cases that can share processes, with the gravest first."""
    groups: dict[object, list[list[Subject]]] = {}
    for each in subjects:
        row = each.row
        # Another case may have done a first call's work already.
        key = (
            each
            if each.measure is Measure.FIRST_CALL
            else (row.suite, row.device, row.threads, row.target)
        )
        own = groups.setdefault(key, [[]])
        own += [[]] * (len(own[-1]) == _TOGETHER)
        own[-1].append(each)
    yield from sorted(
        (b for own in groups.values() for b in own), key=lambda b: subjects.index(b[0])
    )


def _without_a_profile(subject: Subject, launches: Mapping[str, Launch]) -> Lead | None:
    """Return what there is to say of a case that cannot be profiled, or needs no profile."""
    if function := subject.case.params.get(INSIDE):
        return Lead(ProfileKind.FUNCTION, function, note="this case times that function alone")
    if subject.measure is Measure.QUERIES:
        return Lead("unknown", "", note="queries are counted, but not traced to their callers")
    for launch in launches.values():
        if runtimes()[launch.runtime].language != "python":
            return Lead("unknown", "", note=f"Abreast has no profiler for {launch.runtime}")
    if subject.is_memory and subject.suite.traits.launched and not subject.case.steps:
        return Lead("unknown", "", note="the memory of another process is not traced")
    return None


def _started(pool: WorkerPool, names: Sequence[str]) -> list[Worker]:
    workers = pool.workers(names)
    with ThreadPoolExecutor() as threads:  # side by side, while no case holds them to one core
        list(threads.map(Worker.watch_children, workers))
    return workers


def _round(inquiries: Sequence[Inquiry], launches: Mapping[str, Launch]) -> None:
    """Give each case one round, in which its sides take turns."""
    place = Place()
    with WorkerPool(lambda name: Worker(launches[name], place)) as pool:
        workers = _started(pool, list(launches))
        for each in inquiries:
            if (is_timed := each.subject.measure is Measure.TIME) and each.subject.case.steps:
                each.add_steps(workers)
                continue
            each.choose_how(workers)
            ratio = each.ratio_in_turns(workers) if is_timed else None
            each.add([each.profiles_in(worker) for worker in workers], ratio)
            if each.wants_native:
                each.sample_native(workers)


def _round_apart(inquiries: Sequence[Inquiry], launches: Mapping[str, Launch]) -> None:
    """Give the first case one round, with one worker at a time."""
    place, sides = Place(), []
    for name in reversed(list(launches)):  # the target is the likelier to need the sampler
        with WorkerPool(lambda name: Worker(launches[name], place)) as pool:
            inquiries[0].choose_how(workers := _started(pool, [name]))
            sides.append(inquiries[0].profiles_in(workers[0]))
    inquiries[0].add(sides[::-1], None)
