"""Endless batches of data that has the shape and encoding of the real thing, or is it."""

from __future__ import annotations

import gzip
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import SkipTest

import torch
from torch.utils.data import DataLoader

_DIGITS = 8192
_JPEGS = 8


class _Endless:
    """Indices that go round the data, so that no call pays for starting an epoch."""

    def __init__(self, length: int) -> None:
        self._length = length

    def __iter__(self) -> Iterator[int]:
        while True:
            yield from range(self._length)


class _Digits:
    """Takes one index, or a list of them."""

    def __init__(self, images: Any, labels: Any) -> None:
        self._images, self._labels = images, labels

    def __getitem__(self, index: int | list[int]) -> tuple[Any, Any]:
        return self._images[index].float() / 255, self._labels[index]


def _load(dataset: object, **how: Any) -> Iterator[Any]:
    batches: Iterator[Any] = iter(DataLoader(dataset, **how))
    return batches


def digit_batches(folder: str | None, batch: int, vectorized: bool) -> Iterator[Any]:
    if folder:
        images = _read_idx(Path(folder), "train-images", header=16).reshape(-1, 1, 28, 28)
        labels = _read_idx(Path(folder), "train-labels", header=8).long()
    else:
        images = torch.randint(256, (_DIGITS, 1, 28, 28), dtype=torch.uint8)
        labels = torch.randint(10, (_DIGITS,))
    digits, indices = _Digits(images, labels), _Endless(len(labels))
    if vectorized:
        lists = torch.utils.data.BatchSampler(indices, batch, drop_last=True)
        return _load(digits, batch_size=None, sampler=lists)
    return _load(digits, batch_size=batch, sampler=indices)


def _read_idx(folder: Path, name: str, header: int) -> Any:
    files = sorted(file for file in folder.rglob(f"{name}*ubyte*") if file.is_file())
    if not files:
        raise FileNotFoundError(f"{folder} holds no MNIST file {name}-idx*-ubyte")
    raw = files[0].read_bytes()
    raw = gzip.decompress(raw) if files[0].suffix == ".gz" else raw
    return torch.frombuffer(bytearray(raw[header:]), dtype=torch.uint8)


def _pillow() -> Any:
    try:
        from PIL import Image
    except ImportError:
        raise SkipTest("needs the package pillow") from None
    return Image


def write_images(folder: Path) -> Path:
    """Two classes of smooth random pictures, which compress about as photographs do."""
    pillow = _pillow()
    for number in range(_JPEGS):
        coarse = bytes(torch.randint(256, (48 * 36 * 3,)).tolist())
        picture = pillow.frombytes("RGB", (48, 36), coarse).resize((500, 375), pillow.BICUBIC)
        path = folder / ("cats", "dogs")[number % 2] / f"{number}.jpg"
        path.parent.mkdir(exist_ok=True)
        picture.save(path, quality=85)
    return folder


class _Pictures:
    def __init__(self, files: list[Path]) -> None:
        classes = sorted({file.parent for file in files})
        self._entries = [(file, classes.index(file.parent)) for file in files]
        self._open = _pillow().open

    def __getitem__(self, index: int) -> tuple[Any, int]:
        file, label = self._entries[index]
        with self._open(file) as opened:
            picture = opened.convert("RGB")
        pixels = torch.frombuffer(bytearray(picture.tobytes()), dtype=torch.uint8)
        tensor = pixels.reshape(1, picture.height, picture.width, 3).permute(0, 3, 1, 2) / 255
        return torch.nn.functional.interpolate(tensor, (224, 224), mode="bilinear")[0], label


def image_batches(folder: Path, batch: int) -> Iterator[Any]:
    files = sorted(file for file in folder.glob("*/*") if file.suffix.lower() in (".jpg", ".jpeg"))
    if not files:
        raise FileNotFoundError(f"{folder} holds no <class>/<name>.jpg")
    return _load(_Pictures(files), batch_size=batch, sampler=_Endless(len(files)))
