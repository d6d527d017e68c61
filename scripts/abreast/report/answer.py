"""What a run says, in the order and words that the screen and both reports share."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from abreast.config.accepting import is_accepted
from abreast.config.packages import in_words
from abreast.environments.differences import Difference, differences
from abreast.judging import finding
from abreast.judging.finding import Kind
from abreast.judging.gate import Gate
from abreast.judging.judge import Ruling, judge
from abreast.judging.measures import POSSIBLY_WORSE, Shown
from abreast.judging.timed import how_measured, worst_case
from abreast.model.doubts import FAILS_THE_GATE, Doubt
from abreast.model.enums import Clock, Status, Verdict, Version
from abreast.model.keys import Pair
from abreast.model.locks import Lock
from abreast.model.rows import ComparisonRow, Row, SummaryRow, leading
from abreast.report.causes import Finding, findings_of, of_leads, of_remedies
from abreast.report.grouping import grouped, others_in
from abreast.report.headline import LONGEST_HEADLINE, Sentence, headline_of
from abreast.report.reproduction import reproduction
from abreast.report.standing import NOT_SLOWER, POSSIBLY_SLOWER, leaning, standing
from abreast.store.causes import Explained
from abreast.store.run import Run
from abreast.store.tables import read_comparison, read_original, read_summary
from abreast.system import formatting
from abreast.system.text import cut, one_line, printable

# What differs between two failures of one cause: a process's id, an address or a scratch file.
_INCIDENTAL = re.compile(r"(?i)\b(?:pid(?:\(s\)|s)?|process)\W{0,3}\d[\d, ]*|0x[0-9a-f]+|/tmp/\S+")
IN_DOUBT, NEW, GONE = "in doubt", "new", "gone"  # sections beside those of verdicts and doubts
_ALWAYS_COUNTED = (Verdict.SLOWER, Verdict.FASTER, Verdict.SAME)
_WITHOUT_SECTION = (Kind.OTHER_OUTPUTS, Kind.NO_GAIN, Kind.UNTIMED, Kind.UNREACHED)
_FEW_CASES = 5
_LONGEST_SIDE = 60  # characters, in the title


@dataclass(frozen=True)
class Line:
    where: str  # the suite, and whichever of set, device, threads and clock is not obvious
    case: str
    times: str
    change: str = ""
    note: str = ""
    id: str = ""
    standing: str = ""  # the verdict, or how much slower an undecided case could be
    beside: str = ""  # the case's other measures that have moved
    floor: str = ""  # why a large change is `same`, which the note says too
    is_watched: bool = True  # whether it can fail a gate


@dataclass(frozen=True)
class Absence:
    """Cases that have no measurement, all for one cause."""

    sets: tuple[str, ...]
    cases: tuple[str, ...]
    cause: str
    example: SummaryRow


@dataclass(frozen=True)
class Explanation:
    line: Line
    findings: list[Finding]


@dataclass(frozen=True)
class Answer:
    ruling: Ruling
    opening: Sentence | None  # the first line, which one set alone lacks
    sentences: list[Sentence]  # the findings that the first line does not spell out
    title: str
    counts: dict[str, int]
    members: dict[str, set[Pair]]  # the comparisons of each verdict and of each section
    lines: dict[str, list[Line]]  # by section, with the largest changes first
    failures: list[Absence]
    skips: list[Absence]
    same_within: Counter[float]  # the cases that are `same`, by their thresholds
    paired: bool  # whether any sets took turns
    exact: bool  # whether the locks say all that the sets hold
    locked: list[str]  # the sets that have a lock, which are the columns of the differences
    differences: list[Difference]
    summary: Sequence[SummaryRow]
    comparison: Sequence[ComparisonRow]
    causes: dict[Pair, Explanation]  # the largest change first
    to_keep: list[str]  # for each larger input that is slower or worse, its benchmark
    has_few_cases: bool  # so that even those that are `same` are shown
    is_surveyed: bool  # whether Abreast chose all of its cases

    @property
    def cautions(self) -> list[str]:
        return [each.worded() for each in self.of_kind(Kind.CAUTION)]

    @property
    def details(self) -> list[str]:
        """All that was found beside the first line and the cautions, for the page."""
        told = (s.whole() for s in self.sentences if s.kind not in (Kind.CAUTION, Kind.SOURCE))
        return list(filter(None, (self.opening.more if self.opening else "", *told)))

    @property
    def without_section(self) -> list[Sentence]:
        """The other findings that can fail the run, and that no list of cases would show."""
        return [s for s in self.sentences if s.more or s.kind in _WITHOUT_SECTION]

    def of_kind(self, *kinds: Kind) -> list[Sentence]:
        return [each for each in self.sentences if each.kind in kinds]

    @property
    def headline(self) -> str:
        return self.opening.worded() if self.opening else ""

    @property
    def first_line(self) -> str:
        """The headline, or for one set its counts."""
        room = LONGEST_HEADLINE - len(f": {self.tally}")
        return self.headline or f"{one_line(self.title, room)}: {self.tally}"

    @property
    def tally(self) -> str:
        said = ", ".join(f"{n:,} {self.label_of(word)}" for word, n in self.counts.items())
        return f"{said}. Nothing was measured." if self.ruling.measured_nothing else said

    @property
    def outputs(self) -> str:
        """Whether outputs were compared and agree, to follow the tally."""
        return "".join(f". {each.worded().rstrip('.')}" for each in self.of_kind(Kind.OUTPUTS))

    def label_of(self, counted: str) -> str:
        """Word what is counted. `same` has its threshold, or +17% would read as no change."""
        found = {f"{100 * each:g}%": number for each, number in sorted(self.same_within.items())}
        if counted != Verdict.SAME or not found:
            return counted
        if len(found) == 1:
            return f"{counted} within {min(found)}"
        return f"{counted} ({', '.join(f'{n:,} within {each}' for each, n in found.items())})"


def read_answer(run: Run, fail_on: str | None = None) -> Answer:
    comparison = read_comparison(run)
    if repeats := run.request.repeats:
        said, comparison = reproduction(repeats, read_original(run), comparison)
        run = run.with_result(remarks=(said, *run.result.remarks))
    return make_answer(run, read_summary(run), comparison, run.read_locks().values(), fail_on)


def make_answer(
    run: Run,
    summary: Sequence[SummaryRow],
    comparison: Sequence[ComparisonRow],
    locks: Iterable[Lock] = (),
    fail_on: str | None = None,
) -> Answer:
    config, locks = run.config, [lock for lock in locks if not lock.error]
    ruling = judge(run, summary, comparison, locks, fail_on)
    summary, gate, shown = ruling.summary, ruling.gate, ruling.measures
    comparison = [_with_notes(run, row, gate) for row in ruling.comparison]
    by_status = {each: [row for row in leading(summary) if row.status == each] for each in Status}
    measured, failed = by_status[Status.OK], by_status[Status.FAILED]
    counts: dict[str, int]
    lines: dict[str, list[Line]]
    members: dict[str, set[Pair]] = {}
    if config.targets:
        title, sections = _title(run), _sections(comparison, gate)
        for word, rows in sections.items():
            members[word] = {row.pair for row in (*rows, *(s.timed for s in shown.get(word, ())))}
        for row in comparison:
            members.setdefault(row.verdict, set()).add(row.pair)
        counts = {
            w: len(members.get(w, ())) for w in Verdict if members.get(w) or w in _ALWAYS_COUNTED
        }
        lines = {word: list(_lines_of(run, word, rows, ruling)) for word, rows in sections.items()}
    else:
        title = config.baseline
        absent = {word: len(rows) for word, rows in by_status.items() if rows and word != Status.OK}
        counts = {"measured": len(measured), **{str(word): n for word, n in absent.items()}}
        lines = {"measured": [line_of(run, row) for row in measured]}
    first = ruling.leading if config.targets else []
    others = (f for f in ruling.findings if f not in first[:1] and (first or not f.kind.can_lead))
    same = (row for row in comparison if row.verdict is Verdict.SAME)
    return Answer(
        ruling=ruling,
        opening=headline_of([_sentence(run, each) for each in first]) if first else None,
        sentences=[_sentence(run, each) for each in others],
        title=title,
        counts=counts,
        members=members,
        lines={word: each for word, each in lines.items() if each},
        failures=_absences(run, [*failed, *_lost_pairs(failed, comparison)]),
        skips=_absences(run, _plain_skips(by_status[Status.SKIPPED], comparison, gate)),
        same_within=Counter(map(run.catalog.threshold_without_floor, same)),
        paired=any(row.paired for row in comparison),
        exact=all(lock.exact for lock in locks),
        locked=[lock.set for lock in locks],
        differences=differences(config, locks),
        summary=summary,
        comparison=comparison,
        causes=dict(_explanations(run, comparison, ruling.explained)),
        to_keep=[
            source
            for row in comparison
            if any(row.pair in members.get(each, ()) for each in (Verdict.SLOWER, Verdict.WORSE))
            if (source := run.catalog.case(row).to_keep)
        ],
        has_few_cases=sum(bool(row.ratio) for row in comparison) <= _FEW_CASES,
        is_surveyed=run.catalog.is_surveyed,
    )


def _with_notes(run: Run, row: ComparisonRow, gate: Gate) -> ComparisonRow:
    """Put what only the gate and the survey know beside the row's verdict."""
    is_own = run.catalog.suite(row.suite).version is Version.OWN
    notes = [
        Doubt.NOT_REPRODUCED in gate.doubts.get(row.pair, ()) and "not reproduced by `bisect`",
        row.pair in gate.accepted and row.verdict is not Verdict.SAME and "accepted",
        row.pair in gate.new and "new",
        below_floor(run, row),
        is_own and "each set ran its own version of the test",
        run.catalog.case(row).chosen_for,
    ]
    if not any(notes):
        return row
    return replace(row, note="; ".join(each for each in (*notes, row.note) if each))


def below_floor(run: Run, row: ComparisonRow) -> str:
    """Name the case's floor, if only that keeps its change from counting."""
    floor, plain = run.catalog.case(row).floor, run.catalog.threshold_without_floor(row)
    is_below = row.verdict is Verdict.SAME and floor and abs((row.ratio or 1) - 1) > plain
    return f"below the floor of {formatting.durations(floor)}" if is_below else ""


def _sections(comparison: Sequence[ComparisonRow], gate: Gate) -> dict[str, list[ComparisonRow]]:
    """Put each row that has something to show in one section, the gravest sections first."""
    bad = (*FAILS_THE_GATE, Verdict.SLOWER, Verdict.WORSE, POSSIBLY_SLOWER, POSSIBLY_WORSE)
    others = (IN_DOUBT, Verdict.FASTER, Verdict.BETTER, NOT_SLOWER, NEW, GONE, Verdict.SAME)
    sections: dict[str, list[ComparisonRow]] = {word: [] for word in (*bad, *others)}
    untested = {row.pair for row in gate.untested}
    for row in sorted(comparison, key=lambda row: -(row.ratio or 1)):
        if row.doubt and row.pair in untested:
            sections[row.doubt].append(row)
        elif row.verdict is Verdict.INCONCLUSIVE:
            sections[POSSIBLY_SLOWER if row.possibly_slower else NOT_SLOWER].append(row)
        elif row.pair in gate.doubts and not row.verdict.is_change:
            sections[IN_DOUBT].append(row)
        elif row.pair in gate.new:
            sections[NEW].append(row)
        elif row.pair in gate.gone:
            sections[GONE].append(row)
        elif row.ratio:
            sections[row.verdict].append(row)
    for word in (Doubt.UNBOUNDED, POSSIBLY_SLOWER):
        sections[word].sort(key=worst_case, reverse=True)
    for word in (Verdict.FASTER, NOT_SLOWER):
        sections[word].reverse()
    return sections


def _plain_skips(
    skipped: Sequence[SummaryRow], comparison: Sequence[ComparisonRow], gate: Gate
) -> list[SummaryRow]:
    """Leave out the skips of lost, gone and new cases, which have sections of their own."""
    shown = {row.pair for row in comparison if row.doubt} | gate.gone
    shown |= {(row.key, row.baseline) for row in comparison if row.pair in gate.new}
    return [row for row in skipped if (row.key, row.set) not in shown]


def _sentence(run: Run, found: finding.Finding) -> Sentence:
    if isinstance(row := found.subject or "", str):
        return Sentence(found.kind, found.text, row, "", found.brief, found.more)
    where = where_of(run, row).removeprefix(row.suite).removeprefix(", ")
    where = f" ({where})" if where else ""
    return Sentence(found.kind, found.text, row.case, where, found.brief, found.more)


def _explanations(
    run: Run, comparison: Sequence[ComparisonRow], explained: Explained
) -> Iterator[tuple[Pair, Explanation]]:
    pairs = {*explained.causes, *explained.leads, *explained.profiles}
    for row in sorted((r for r in comparison if r.pair in pairs), key=lambda r: -(r.ratio or 1)):
        found = (
            *findings_of(explained.causes.get(row.pair, ())),
            *of_leads(explained.leads.get(row.pair, ())),
            *of_remedies(explained.remedies.get(row.pair, ())),
        )
        yield row.pair, Explanation(line_of(run, row), list(found))


def _title(run: Run) -> str:
    """Say what was compared. `target` and `baseline` are only the flags' names for the sets."""
    config = run.config
    if run.request.against is not None:
        return f"Your working tree against {run.request.against}"
    if (config.baseline, *config.targets) != ("baseline", "target"):
        return f"{', '.join(config.targets)} against {config.baseline}"
    old, new = ([str(s.interpreter)] if s.interpreter else s.packages for s in config.sets)
    sides = ([each for each in own if each not in other] for own, other in ((new, old), (old, new)))
    named = (cut(", ".join(map(in_words, each)), _LONGEST_SIDE) for each in sides)
    return " against ".join(
        own or name for own, name in zip(named, ("target", "baseline"), strict=True)
    )


def heading_of(section: str) -> str:
    if section in FAILS_THE_GATE:
        return f"Not tested: {Doubt(section).sentence}"
    undecided = section in (POSSIBLY_SLOWER, POSSIBLY_WORSE, NOT_SLOWER)
    return f"Inconclusive: {section}" if undecided else section.capitalize()


def remedies_of(answer: Answer) -> list[str]:
    """Say what to do about each kind of doubt."""
    found = {doubt for own in answer.ruling.gate.doubts.values() for doubt in own}
    found -= {*FAILS_THE_GATE} - answer.lines.keys()  # which have been accepted
    return [f"Where a case {each.sentence}, {each.remedy}." for each in Doubt if each in found]


def where_of(run: Run, row: Row) -> str:
    parts = (
        row.suite,
        isinstance(row, ComparisonRow) and len(run.config.targets) > 1 and row.target,
        run.request.devices != ("cpu",) and row.device,
        len(run.config.threads) > 1 and formatting.count(row.threads, "thread"),
        row.clock != Clock.WALL and f"{row.clock} clock",
    )
    return ", ".join(part for part in parts if part)


def line_of(run: Run, row: SummaryRow | ComparisonRow) -> Line:
    """Word a row. Its id names it in the page's address."""
    where, address = where_of(run, row), "/".join(str(part) for part in row.key if part)
    if isinstance(row, SummaryRow):
        times = "" if row.median is None else formatting.durations(row.median)
        return Line(where, row.case, times, "", row.error or "", address)
    times = change = ""
    if row.ratio:
        times = formatting.durations(row.baseline_seconds or 0, row.target_seconds or 0)
        change = formatting.change(row.ratio, row.low, row.high)
        change += f" ({how})" if (how := how_measured(row)) else ""
    note = "; ".join(each for each in (leaning(row), row.note) if each)
    return Line(where, row.case, times, change, note, f"{address}/{row.target}", standing(row))


def _lines_of(
    run: Run, section: str, rows: Sequence[ComparisonRow], ruling: Ruling
) -> Iterator[Line]:
    watched, moved = {row.pair for row in ruling.gate.rows}, dict[Pair, list[str]]()
    for shown in (*ruling.measures[Verdict.WORSE], *ruling.measures[Verdict.BETTER]):
        moved.setdefault(shown.timed.pair, []).append(shown.what)
    for group in ([row] for row in rows) if section == Verdict.SAME else grouped(run, rows):
        line = line_of(run, group[0])
        yield replace(
            line,
            note="; ".join(filter(None, (others_in(group), line.note))),
            beside=", ".join(moved.get(group[0].pair, ())),
            floor=below_floor(run, group[0]),
            is_watched=any(row.pair in watched for row in group),
        )
    for shown in ruling.measures.get(section, ()):
        yield replace(_line(run, shown), is_watched=shown.timed.pair in watched)


def _line(run: Run, shown: Shown) -> Line:
    line, row = line_of(run, replace(shown.timed, clock=Clock.WALL)), shown.row
    case = run.catalog.case(shown.timed)
    grown = case.chosen_for * case.is_grown
    notes = ("accepted" * is_accepted(row.case, run.config.accept), grown, row.note)
    note = "; ".join(each for each in notes if each)
    return replace(line, times=shown.what, change=shown.change, note=note, standing=row.verdict)


def _lost_pairs(
    failed: Sequence[SummaryRow], comparison: Sequence[ComparisonRow]
) -> Iterator[SummaryRow]:
    """Blame the target for each comparison that failed although neither side did."""
    known = {(row.key, row.set) for row in failed}
    for row in comparison:
        if (
            row.verdict == Verdict.FAILED
            and not {(row.key, row.baseline), (row.key, row.target)} & known
        ):
            yield SummaryRow(
                **row.shared_columns(), set=row.target, status=Status.FAILED, error=row.note
            )


def _absences(run: Run, rows: Sequence[SummaryRow]) -> list[Absence]:
    """Make one entry for a cause and the cases that it cost, with every set in which it did."""
    lost: dict[tuple[str, str], list[SummaryRow]] = {}
    for row in rows:
        lost.setdefault((_INCIDENTAL.sub("", row.error or ""), row.set), []).append(row)
    alike: dict[tuple[str, tuple[str, ...]], list[SummaryRow]] = {}
    for (cause, _), own in lost.items():
        cases = tuple(f"{where_of(run, row)}: {row.case}" for row in own)
        alike.setdefault((cause, cases), []).append(own[0])
    return [
        Absence(
            tuple(row.set for row in firsts), cases, printable(firsts[0].error or ""), firsts[0]
        )
        for (_, cases), firsts in alike.items()
    ]
