"""What NVIDIA's management library says of the cards. Where it is absent, nothing."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")
POWER_LIMIT = "its power limit"
# The other reasons for a low clock, such as idleness or a fixed clock, disturb no timing.
_THROTTLES = {
    "SwPowerCap": POWER_LIMIT,
    "HwSlowdown": "its hardware",
    "SwThermalSlowdown": "heat",
    "HwThermalSlowdown": "heat",
    "HwPowerBrakeSlowdown": "its power supply",
}
# Any heavy work meets the power limit, so that counts only below this part of the highest clock.
_LEAST_CLOCK = 0.75


class Card(NamedTuple):
    number: int
    uuid: str
    name: str

    def __str__(self) -> str:
        return f"{self.name} ({self.uuid})"


@cache
def _library() -> Any:
    try:
        import pynvml

        pynvml.nvmlInit()
    except Exception:  # a run on the CPU must survive whatever is wrong with it
        return None
    return pynvml


def _ask(question: Callable[[Any], T], otherwise: T) -> T:
    """Many cards and drivers do not answer every question, and on WSL a name may be no text."""
    if (nvml := _library()) is None:
        return otherwise
    try:
        return question(nvml)
    except Exception:
        return otherwise


def driver() -> str | None:
    return _ask(lambda nvml: nvml.nvmlSystemGetDriverVersion(), None)


def cuda_version() -> tuple[int, int] | None:
    """Return the newest CUDA that the driver can run."""
    number = _ask(lambda nvml: nvml.nvmlSystemGetCudaDriverVersion(), None)
    return (number // 1000, number % 1000 // 10) if number else None


def capability(card: Card) -> tuple[int, int] | None:
    return _ask(lambda nvml: nvml.nvmlDeviceGetCudaComputeCapability(_handle(nvml, card)), None)


def is_exclusive(card: Card) -> bool:
    """Say whether the card lets only one process have a context, even one that is stopped."""

    def question(nvml: Any) -> bool:
        mode = nvml.nvmlDeviceGetComputeMode(_handle(nvml, card))
        return bool(mode == nvml.NVML_COMPUTEMODE_EXCLUSIVE_PROCESS)

    return _ask(question, False)


def _handle(nvml: Any, card: Card) -> Any:
    return nvml.nvmlDeviceGetHandleByIndex(card.number)


def cards() -> list[Card]:
    def card(number: int) -> Card | None:
        def question(nvml: Any) -> Card:
            handle = nvml.nvmlDeviceGetHandleByIndex(number)
            name = _ask(lambda _: nvml.nvmlDeviceGetName(handle), "NVIDIA GPU")
            return Card(number, nvml.nvmlDeviceGetUUID(handle), name)

        return _ask(question, None)

    return list(filter(None, map(card, range(_ask(lambda nvml: nvml.nvmlDeviceGetCount(), 0)))))


def throttles(card: Card) -> set[str]:
    """Return the causes for which the card has lowered its clock."""

    def reasons(nvml: Any) -> set[str]:
        # By the name that old and new drivers both have.
        bits = nvml.nvmlDeviceGetCurrentClocksThrottleReasons(_handle(nvml, card))
        return {r for r in _THROTTLES if bits & getattr(nvml, f"nvmlClocksThrottleReason{r}")}

    def clock(nvml: Any) -> float:
        which = _handle(nvml, card), nvml.NVML_CLOCK_SM
        return float(nvml.nvmlDeviceGetClockInfo(*which) / nvml.nvmlDeviceGetMaxClockInfo(*which))

    found = _ask(reasons, set[str]())
    if found == {"SwPowerCap"} and _ask(clock, 0.0) >= _LEAST_CLOCK:
        return set()
    return {_THROTTLES[reason] for reason in found}


def users(card: Card) -> set[int]:
    """The ids of the processes that compute on it."""

    def question(nvml: Any) -> set[int]:
        return {each.pid for each in nvml.nvmlDeviceGetComputeRunningProcesses(_handle(nvml, card))}

    return _ask(question, set())
