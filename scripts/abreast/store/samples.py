"""Reads a run's samples into arrays, a part at a time, so that no row becomes a Python object."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from abreast.store.run import Run
from abreast.system.parquet import read_parts

Array = NDArray[Any]


class Key(NamedTuple):
    suite: str
    case: str
    device: str
    threads: int
    set: str
    stage: str
    clock: str


def grouped_samples(run: Run, columns: Sequence[str]) -> dict[Key, list[Array]]:
    """Each of those columns in the file's order. Nothing, if the run's samples were pruned."""
    pieces: dict[Key, list[list[Array]]] = {}
    file, names = run.table("samples"), list(Key._fields)
    for part in read_parts(file, [*names, *columns], names) if file.exists() else ():
        # One thread keeps the rows in order.
        groups = part.group_by(names, use_threads=False).aggregate([(c, "list") for c in columns])
        lists = [split(groups[f"{column}_list"]) for column in columns]
        keys = zip(*(groups[name].to_pylist() for name in names), strict=True)
        for key, *arrays in zip(keys, *lists, strict=True):
            pieces.setdefault(Key(*key), []).append(arrays)
    return {
        key: [np.concatenate(column) for column in zip(*pieces.pop(key), strict=True)]
        for key in list(pieces)
    }


def split(column: pa.ChunkedArray) -> list[Array]:
    """An array for each of its lists."""
    lists = column.combine_chunks()
    values = lists.flatten().to_numpy(zero_copy_only=False)
    return [each.copy() for each in np.split(values, lists.offsets.to_numpy()[1:-1])]
