"""What NVIDIA's management library says of the cards. Where it is absent, nothing."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
# The other reasons for a low clock, such as idleness or a fixed clock, disturb no timing.
_THROTTLES = {
    "SwPowerCap": "its power limit",
    "HwSlowdown": "its hardware",
    "SwThermalSlowdown": "heat",
    "HwThermalSlowdown": "heat",
    "HwPowerBrakeSlowdown": "its power supply",
}


class Card(NamedTuple):
    number: int
    uuid: str
    name: str

    def __str__(self) -> str:
        return f"{self.name} ({self.uuid})"


@cache
def _library() -> Any:
    import pynvml

    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError:
        return None
    return pynvml


def _ask(question: Callable[[Any], T], otherwise: T) -> T:
    """Many cards and drivers do not answer every question."""
    if (nvml := _library()) is None:
        return otherwise
    try:
        return question(nvml)
    except nvml.NVMLError:
        return otherwise


def driver() -> str | None:
    return _ask(lambda nvml: nvml.nvmlSystemGetDriverVersion(), None)


def cards() -> list[Card]:
    def card(number: int) -> Card | None:
        def question(nvml: Any) -> Card:
            handle = nvml.nvmlDeviceGetHandleByIndex(number)
            return Card(number, nvml.nvmlDeviceGetUUID(handle), nvml.nvmlDeviceGetName(handle))

        return _ask(question, None)

    return list(filter(None, map(card, range(_ask(lambda nvml: nvml.nvmlDeviceGetCount(), 0)))))


def throttles(card: Card) -> set[str]:
    def question(nvml: Any) -> set[str]:
        # By the name that old and new drivers both have.
        bits = nvml.nvmlDeviceGetCurrentClocksThrottleReasons(
            nvml.nvmlDeviceGetHandleByIndex(card.number)
        )
        return {
            cause
            for reason, cause in _THROTTLES.items()
            if bits & getattr(nvml, f"nvmlClocksThrottleReason{reason}")
        }

    return _ask(question, set())


def users(card: Card) -> set[int]:
    """The ids of the processes that compute on it."""

    def question(nvml: Any) -> set[int]:
        handle = nvml.nvmlDeviceGetHandleByIndex(card.number)
        return {each.pid for each in nvml.nvmlDeviceGetComputeRunningProcesses(handle)}

    return _ask(question, set())
