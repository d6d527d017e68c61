from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import nn
from training_data import digit_batches, image_batches, write_images

Call = Callable[[], Any]
FEATURES, HIDDEN = 784, 512
RATE = 0.01


def _operands(device: str, batch: int) -> tuple[Any, Any]:
    return torch.randn(batch, FEATURES, device=device), torch.randn(FEATURES, HIDDEN, device=device)


def bench_mm(device: str, batch: int, form: str) -> Call:
    x, w = _operands(device, batch)
    return (lambda: torch.mm(x, w)) if form == "function" else (lambda: x.mm(w))


def bench_linear(device: str, batch: int) -> Call:
    x = torch.randn(batch, FEATURES, device=device)
    layer = nn.Linear(FEATURES, HIDDEN, device=device)
    return lambda: layer(x)


def bench_backward(device: str, batch: int) -> Call:
    x, w = _operands(device, batch)
    w.requires_grad_()

    def step() -> Any:
        total = torch.mm(x, w).sum()
        total.backward()
        w.grad.zero_()
        return total

    return step


def bench_optim(device: str, batch: int) -> Call:
    x, w = _operands(device, batch)
    # The gradient never changes, so the weights grow only in step with the number of calls.
    optimiser = torch.optim.SGD([w.requires_grad_()], lr=RATE)

    def step() -> Any:
        total = torch.mm(x, w).sum()
        total.backward()
        optimiser.step()
        optimiser.zero_grad()
        return total

    return step


def bench_dataloader(device: str, data: dict[str, str], batch: int, vectorized: bool) -> Call:
    batches = digit_batches(data.get("mnist"), batch, vectorized)
    return lambda: [part.to(device) for part in next(batches)]


def bench_images(device: str, data: dict[str, str], batch: int) -> Iterator[Call]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(data["images"]) if "images" in data else write_images(Path(scratch))
        batches = image_batches(folder, batch)
        yield lambda: [part.to(device) for part in next(batches)]


def bench_mnist(device: str, data: dict[str, str], batch: int, vectorized: bool) -> Call:
    batches = digit_batches(data.get("mnist"), batch, vectorized)
    network = nn.Sequential(
        *(nn.Conv2d(1, 32, 3), nn.ReLU(), nn.Conv2d(32, 64, 3), nn.ReLU()),
        *(nn.MaxPool2d(2), nn.Dropout(0.25), nn.Flatten()),
        *(nn.Linear(9216, 128), nn.ReLU(), nn.Dropout(0.5), nn.Linear(128, 10)),
    ).to(device)
    optimiser = torch.optim.SGD(network.parameters(), lr=RATE)

    def step() -> Any:
        images, labels = next(batches)
        optimiser.zero_grad()
        loss = nn.functional.cross_entropy(network(images.to(device)), labels.to(device))
        loss.backward()
        optimiser.step()
        return loss

    return step
