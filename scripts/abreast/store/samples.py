"""Reads a run's samples into arrays, a part at a time, so that no row becomes a Python object."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from abreast.model.keys import CaseKey, SampleKey
from abreast.store.run import Run
from abreast.store.schemas import SAMPLES
from abreast.store.tables import read_table_parts

Array = NDArray[Any]


def grouped_samples(run: Run, columns: Sequence[str]) -> dict[SampleKey, list[Array]]:
    """Return those columns in the file's order, or nothing if the run's samples were pruned."""
    pieces: dict[SampleKey, list[list[Array]]] = {}
    file, names = run.table("samples"), [*CaseKey._fields, *SampleKey._fields[1:]]
    for part in read_table_parts(file, SAMPLES, [*names, *columns], names) if file.exists() else ():
        # One thread keeps the rows in order.
        groups = part.group_by(names, use_threads=False).aggregate([(c, "list") for c in columns])
        lists = [split(groups[f"{column}_list"]) for column in columns]
        keys = zip(*(groups[name].to_pylist() for name in names), strict=True)
        for key, *arrays in zip(keys, *lists, strict=True):
            pieces.setdefault(SampleKey(CaseKey(*key[:4]), *key[4:]), []).append(arrays)
    return {
        key: [np.concatenate(column) for column in zip(*pieces.pop(key), strict=True)]
        for key in list(pieces)
    }


def split(column: pa.ChunkedArray) -> list[Array]:
    """Return an array for each list in the column."""
    lists = column.combine_chunks()
    values = lists.flatten().to_numpy(zero_copy_only=False)
    return [each.copy() for each in np.split(values, lists.offsets.to_numpy()[1:-1])]
