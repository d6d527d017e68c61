"""Keeps a job's rounds as they come, so that the job can go on after it was killed."""

import pickle
import struct
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

T = TypeVar("T")
_HEAD = struct.Struct("<II")  # an entry's length and its checksum


class Journal(Generic[T]):
    def __init__(self, file: Path, stamp: str) -> None:
        """Take up the entries that were written under this `stamp`, as far as they are whole."""
        self._file, self._seed, self.entries = file, zlib.crc32(stamp.encode()), list[T]()
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("a+b") as stream, suppress(struct.error):
            whole = stream.seek(0)
            try:
                while head := stream.read(_HEAD.size):
                    size, checksum = _HEAD.unpack(head)
                    if not size or zlib.crc32(data := stream.read(size), self._seed) != checksum:
                        break
                    self.entries.append(pickle.loads(data))
                    whole = stream.tell()
            finally:
                stream.truncate(whole)

    def add(self, entry: T) -> None:
        data = pickle.dumps(entry)
        with self._file.open("ab") as stream:
            stream.write(_HEAD.pack(len(data), zlib.crc32(data, self._seed)) + data)

    def remove(self) -> None:
        self._file.unlink(missing_ok=True)
