"""What this machine is, found out without any array library."""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from abreast.system import nvml
from abreast.system.files import digest

CARD_VARIABLES = {"cuda": "CUDA_VISIBLE_DEVICES", "xpu": "ZE_AFFINITY_MASK"}


@dataclass(frozen=True)
class Machine:
    name: str  # the config's, or a fingerprint of the hardware; never a host name
    cpu: str
    cpus: int
    gpus: tuple[str, ...]
    memory_bytes: int
    system: str
    driver: str | None = None  # NVIDIA's


def this_machine(name: str | None = None) -> Machine:
    import psutil

    cpu, cpus = _cpu_model(), os.cpu_count() or 1
    gpus = _nvidia_gpus() or _intel_gpus()
    name, memory = name or fingerprint(cpu, cpus, gpus), psutil.virtual_memory().total
    return Machine(name, cpu, cpus, gpus, memory, platform.platform(), nvml.driver())


def fingerprint(cpu: str, cpus: int, gpus: Sequence[str]) -> str:
    # Models only: a cluster shows a job just the cards that it asked for.
    return digest([cpu, cpus, sorted(set(gpus))], 8)


def hardware_changes(old: Sequence[Machine], new: Sequence[Machine]) -> list[str]:
    """As `driver 570.1 → 580.2`. Each side lists the records that a run has of one machine."""
    were, are = _hardware(old), _hardware(new)
    changed = [part for part in were if old and new and were[part] != are[part]]
    return [f"{part} {were[part]} → {are[part]}" for part in changed]


def system_changes(old: Sequence[Machine], new: Sequence[Machine]) -> list[str]:
    were, are = (" and ".join(sorted({each.system for each in side})) for side in (old, new))
    return [f"system {were} → {are}"] if were and are and were != are else []


def _hardware(records: Sequence[Machine]) -> dict[str, str]:
    parts = {
        "CPU": {f"{each.cpus} × {each.cpu}" for each in records},
        "GPU": {model for each in records for model in each.gpus},
        "driver": {each.driver for each in records if each.driver},
        "memory": {f"{each.memory_bytes / 2**30:.0f} GiB" for each in records},
    }
    return {part: " and ".join(sorted(found)) or "none" for part, found in parts.items()}


def present_devices() -> list[str]:
    found = {
        "cpu": True,
        "cuda": os.environ.get("CUDA_VISIBLE_DEVICES") not in ("", "-1") and _nvidia_gpus(),
        "xpu": _intel_gpus(),
    }
    return [device for device, present in found.items() if present]


def visible_cards(device: str, variables: Mapping[str, str] | None = None) -> list[str] | None:
    """As the device's variable names them. None if nothing says how many there are."""
    if (inherited := {**os.environ, **(variables or {})}.get(CARD_VARIABLES[device])) is not None:
        names = (name.strip() for name in inherited.split(","))
        return list(dict.fromkeys(takewhile(lambda name: name[:1] not in ("", "-"), names)))
    # CUDA and NVML may number the cards differently.
    if device == "cuda" and (cards := nvml.cards()):
        return [card.uuid for card in cards]
    count = len(_nvidia_gpus() if device == "cuda" else _intel_gpus())
    return list(map(str, range(count))) or None


def allowed_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def _cpu_model() -> str:
    info = Path("/proc/cpuinfo")
    if not info.exists():
        return _ask("sysctl", "-n", "machdep.cpu.brand_string").strip() or platform.machine()
    text = info.read_text()
    # Virtual machines shorten the name to as little as "AMD EPYC", so the numbers matter too.
    fields = dict(re.findall(r"^(model name|cpu family|model|CPU part)\s*: (.*)$", text, re.M))
    model = fields.pop("model name", platform.machine())
    details = ", ".join(f"{key.lower().removeprefix('cpu ')} {v}" for key, v in fields.items())
    return f"{model} ({details})" if details else model


def _nvidia_gpus() -> tuple[str, ...]:
    if cards := nvml.cards():
        return tuple(card.name for card in cards)
    return tuple(_ask("nvidia-smi", "--query-gpu=name", "--format=csv,noheader").splitlines())


def _intel_gpus() -> tuple[str, ...]:
    return tuple(re.findall(r'"device_name":\s*"([^"]*)"', _ask("xpu-smi", "discovery", "--json")))


def _ask(*command: str) -> str:
    """What the program prints, or nothing if it is absent or fails."""
    if not shutil.which(command[0]):
        return ""
    try:
        return subprocess.check_output(
            command, text=True, errors="replace", timeout=30, stderr=subprocess.DEVNULL
        )
    except (OSError, subprocess.SubprocessError):
        return ""
