"""Trains a model without end. $EXTRA is the part by which each step is made longer."""

import os
import sys
import time
from collections.abc import Iterable
from itertools import count
from typing import Any

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset


class Residual(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int) -> None:
        super().__init__()
        self.block = nn.Sequential(
            *(nn.Conv2d(width, width, 3, padding=1), nn.BatchNorm2d(width), nn.ReLU()),
            *(nn.Conv2d(width, width, 3, padding=1), nn.BatchNorm2d(width)),
        )

    def forward(self, x: Any) -> Any:
        return (x + self.block(x)).relu()


class Sinh(nn.Module):  # type: ignore[misc]
    def forward(self, x: Any) -> Any:
        return torch.sinh(x.tanh())


class Images(Dataset[Any]):  # type: ignore[misc]
    def __len__(self) -> int:
        return 1_000_000

    def __getitem__(self, index: int) -> Any:
        return torch.rand(3, 16, 16).flip(2)


def transformer(*more: Any) -> tuple[Any, Iterable[Any]]:
    layers = (nn.TransformerEncoderLayer(64, 4, 256, 0, batch_first=True) for _ in range(2))
    model = nn.Sequential(nn.Embedding(1000, 64), *layers, *more, nn.Linear(64, 10))
    return model, (torch.randint(1000, (8, 64)) for _ in count())


def resnet() -> tuple[Any, Iterable[Any]]:
    blocks = (Residual(16) for _ in range(3))
    model = nn.Sequential(nn.Conv2d(3, 16, 3), *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten())
    return model, (torch.randn(8, 3, 32, 32) for _ in count())


def loader() -> tuple[Any, Iterable[Any]]:
    model = nn.Sequential(nn.Flatten(), nn.Linear(768, 1024), nn.ReLU(), nn.Linear(1024, 10))
    return model, DataLoader(Images(), 64, num_workers=1)


def sinh() -> tuple[Any, Iterable[Any]]:
    return transformer(nn.Linear(64, 512), Sinh(), nn.Linear(512, 64))


def main() -> None:
    model, batches = globals()[sys.argv[1]]()
    optimiser, extra = torch.optim.AdamW(model.parameters()), float(os.environ.get("EXTRA", 0))
    began = time.thread_time()  # a clock that stands still while the other set has its turn
    for batch in batches:
        optimiser.zero_grad()
        model(batch).square().mean().backward()
        end = (now := time.thread_time()) + extra * (now - began)
        while (began := time.thread_time()) < end:
            pass
        optimiser.step()


if __name__ == "__main__":
    main()
