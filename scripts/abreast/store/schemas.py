"""The tables of runs and of the history. They are public: docs/results.md describes them."""

import pyarrow as pa

_TEXT, _COUNT, _REAL = pa.string(), pa.int64(), pa.float64()


def _table(**columns: pa.DataType) -> pa.Schema:
    key = dict.fromkeys(("run", "suite", "benchmark", "case", "device"), _TEXT)
    return pa.schema(key | {"threads": _COUNT, "clock": _TEXT} | columns)


SAMPLES = _table(
    set=_TEXT,
    stage=_TEXT,
    round=_COUNT,
    iteration=_COUNT,
    device_index=_COUNT,
    machine=_TEXT,
    params=_TEXT,
    pair=_COUNT,
    started_at=pa.timestamp("us", tz="UTC"),
    loops=_COUNT,
    seconds=_REAL,
    at_once=pa.bool_(),
)
SUMMARY = _table(
    set=_TEXT,
    machine=_TEXT,
    runtime=_TEXT,
    stage=_TEXT,
    params=_TEXT,
    status=_TEXT,
    error=_TEXT,
    n=_COUNT,
    median=_REAL,
    trimmed_mean=_REAL,
    min=_REAL,
    q1=_REAL,
    q3=_REAL,
    first_call_seconds=_REAL,
    peak_bytes=_COUNT,
    allocations=_COUNT,
)
COMPARISON = _table(
    baseline=_TEXT,
    target=_TEXT,
    machine=_TEXT,
    params=_TEXT,
    paired=pa.bool_(),
    baseline_seconds=_REAL,
    target_seconds=_REAL,
    ratio=_REAL,
    low=_REAL,
    high=_REAL,
    threshold=_REAL,
    verdict=_TEXT,
    rounds=_COUNT,
    note=_TEXT,
    doubt=_TEXT,
    cores=_COUNT,
)
# Not public: what a judgement is made of, from which a later run can go on.
ROUNDS = _table(
    target=_TEXT,
    round=_COUNT,
    typical=_REAL,
    total=_REAL,
    baseline_seconds=_REAL,
    baseline_total=_REAL,
    pairs=_COUNT,
    waited=pa.bool_(),
    starts_slowly=pa.bool_(),
)


def _of_a_pair(**columns: pa.DataType) -> pa.Schema:
    return _table(baseline=_TEXT, target=_TEXT, **columns, machine=_TEXT, params=_TEXT)


_INTERVAL = dict.fromkeys(("ratio", "low", "high"), _REAL)
_VALUES = {"measure": _TEXT, "baseline_value": _REAL, "target_value": _REAL}
MEASURES = _of_a_pair(**_VALUES, **_INTERVAL, verdict=_TEXT, note=_TEXT)
OUTPUTS = _of_a_pair(
    largest_error=_REAL, **dict.fromkeys(("dtypes_differ", "new_nans", "agree"), pa.bool_())
)
TABLES = {"samples": SAMPLES, "summary": SUMMARY, "comparison": COMPARISON, "measures": MEASURES}


def _found(**columns: pa.DataType) -> pa.Schema:
    return _of_a_pair(**columns).append(pa.field("measure", _TEXT))


PROFILE = _found(
    kind=_TEXT,
    name=_TEXT,
    location=_TEXT,
    baseline_seconds=_REAL,
    target_seconds=_REAL,
    baseline_calls=_REAL,
    target_calls=_REAL,
    low=_REAL,
    high=_REAL,
)
CAUSES = _found(
    level=_TEXT, package=_TEXT, before=_TEXT, after=_TEXT, **_INTERVAL, status=_TEXT, detail=_TEXT
)
REMEDIES = _found(
    kind=_TEXT,
    package=_TEXT,
    version=_TEXT,
    **_INTERVAL,
    works=pa.bool_(),
    command=_TEXT,
    detail=_TEXT,
)
# Not public: an undecided measure's value in each round, the doubts that meet no gate, what `why`
# says, the flame graph's stacks, and the steps of a search.
READINGS = _of_a_pair(**_VALUES)
DOUBTS = _of_a_pair(doubt=_TEXT)
LEADS = _found(kind=_TEXT, name=_TEXT, location=_TEXT, share=_REAL, note=_TEXT)
STACKS = _found(stack=_TEXT, baseline_seconds=_REAL, target_seconds=_REAL)
TRIALS = _found(
    level=_TEXT,
    before=_TEXT,
    after=_TEXT,
    sides=_TEXT,
    verdict=_TEXT,
    rounds=_COUNT,
    **_INTERVAL,
    note=_TEXT,
    resumable=pa.bool_(),
)

SURVEY = pa.schema(
    dict.fromkeys(("run", "suite", "benchmark", "case", "set"), _TEXT)
    | {"seconds": _REAL, "cpu_seconds": _REAL, "calls": _COUNT, "queries": _COUNT, "status": _TEXT}
)
COVERAGE = pa.schema(dict.fromkeys(("run", "path", "name", "status"), _TEXT) | {"tests": _COUNT})
GROWTH = _table(set=_TEXT, times=_COUNT, input_bytes=_COUNT, seconds=_REAL, peak_bytes=_COUNT)

HISTORY = _table(
    set=_TEXT,
    date=pa.date32(),
    machine=_TEXT,
    baseline=_TEXT,
    lock=_TEXT,
    benchmark_hash=_TEXT,
    seconds=_REAL,
    ratio=_REAL,
)
HISTORY_OF_MEASURES = _table(
    set=_TEXT,
    date=pa.date32(),
    machine=_TEXT,
    lock=_TEXT,
    benchmark_hash=_TEXT,
    measure=_TEXT,
    value=_REAL,
)
CHANGES = _table(
    set=_TEXT,
    date=pa.date32(),
    machine=_TEXT,
    baseline=_TEXT,
    ratio=_REAL,
    cause=_TEXT,
    detail=_TEXT,
)


def relabelled(table: pa.Table, **values: object) -> pa.Table:
    """Return the table with one value in all rows of each of these columns."""
    for column, value in values.items():
        field = table.field(column)
        filled = pa.repeat(pa.scalar(value, field.type), len(table))
        table = table.set_column(table.schema.get_field_index(column), field, filled)
    return table
