"""The answer for programs, which `--json` prints. docs/answer.schema.json describes it."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from abreast.judging.finding import Kind
from abreast.judging.outputs import largest_error
from abreast.model.enums import Verdict
from abreast.model.rows import ComparisonRow
from abreast.model.statuses import GATES
from abreast.report.answer import Answer
from abreast.store.run import Run
from abreast.store.survey import read_coverage

Document = dict[str, Any]
_CASE = "suite case device threads baseline target verdict baseline_seconds target_seconds"
_CHANGE = "ratio low high"
_MEASURE = f"measure verdict baseline_value target_value {_CHANGE}"
_CAUSE = f"measure level status package before after {_CHANGE} detail"
_OUTPUTS = "agree largest_error dtypes_differ new_nans"
_LEAD = "measure kind name location share note"
_REMEDY = "measure kind package version works command"


def without_answer(status: int, message: str) -> str:
    """Return the document of a call that was refused, was stopped or had nothing to time."""
    return _text(_empty(status, message))


def render(status: int, run: Run, answer: Answer) -> str:
    ruling, gate = answer.ruling, answer.ruling.gate
    notes = [each.whole() for each in answer.sentences if each.kind is not Kind.DETAIL]
    more = [answer.opening.more] if answer.opening and answer.opening.more else []
    found = {
        "run": run.name,
        "report": str(run.report("html")),
        "gates": {each: ruling.status(each) for each in GATES} if run.config.targets else {},
        "counts": answer.counts,
        "outputs": {
            "compared": len(gate.outputs),
            "differ": len(gate.wrong_outputs),
            "largest_error": _finite(largest_error(gate.outputs)) if gate.outputs else None,
            "tolerance": run.config.tolerance,
        },
        "cases": list(_cases(answer)),
        "failures": [
            {"sets": each.sets, "cases": each.cases, "error": each.cause}
            for each in answer.failures
        ],
        "coverage": [{"name": row.label, "status": row.status} for row in read_coverage(run)],
        "notes": [*more, *notes],
        "next": ruling.advice and asdict(ruling.advice),
    }
    return _text(_empty(status, answer.first_line) | found)


def _empty(status: int, headline: str) -> Document:
    lists = dict.fromkeys(("cases", "failures", "coverage", "notes"), ())
    head = {"status": status, "headline": headline, "run": None, "report": None}
    return head | {"gates": {}, "counts": {}, "outputs": None, **lists, "next": None}


def _cases(answer: Answer) -> Iterator[Document]:
    """Yield each case that has any news, the slowest first."""
    ruling, gate = answer.ruling, answer.ruling.gate
    shown = {each.timed.pair for own in ruling.measures.values() for each in own}
    news = {*shown, *gate.doubts, *answer.causes}
    for row in sorted(answer.comparison, key=lambda row: -(row.ratio or 1)):
        if row.verdict is not Verdict.SAME or row.pair in news:
            yield _case(answer, row)


def _case(answer: Answer, row: ComparisonRow) -> Document:
    gate, explained = answer.ruling.gate, answer.ruling.explained
    return _columns(row, f"{_CASE} {_CHANGE} threshold rounds note") | {
        "accepted": row.pair in gate.accepted,
        "doubts": gate.doubts.get(row.pair, []),
        "outputs": _columns(gate.outputs[row.pair], _OUTPUTS) if row.pair in gate.outputs else None,
        "measures": _table(gate.measures.get(row.pair, ()), _MEASURE),
        "leads": _table(explained.leads.get(row.pair, ()), _LEAD),
        "causes": _table(explained.causes.get(row.pair, ()), _CAUSE),
        "remedies": _table(explained.remedies.get(row.pair, ()), _REMEDY),
    }


def _table(rows: Sequence[object], names: str) -> list[Document]:
    return [_columns(row, names) for row in rows]


def _columns(row: object, names: str) -> Document:
    return {name: _finite(getattr(row, name)) for name in names.split()}


def _finite(value: object) -> object:
    """Return None for infinity and NaN, which JSON lacks."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _text(document: Document) -> str:
    return json.dumps(document, indent=2, allow_nan=False)
