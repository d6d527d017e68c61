"""Watches the NVIDIA cards that a job times on, for what would make its times untrue."""

from collections.abc import Iterable

from abreast.config.sets import Set
from abreast.system import nvml
from abreast.system.machine import visible_cards

# A card that its power limit holds back at this many looks in a row always works so, as small ones
# do. Its pauses were in vain, and both sides meet the same clock.
_LOOKS_UNTIL_USUAL = 5


class CardWatch:
    def __init__(self, device: str, sets: Iterable[Set]) -> None:
        """A set's own variables may name another card than the job's."""
        lists = (visible_cards(device, each.variables) for each in sets if device == "cuda")
        firsts = {names[0] for names in lists if names}
        cards = [
            card
            for card in (nvml.cards() if firsts else ())
            # CUDA takes a number, or any start of a UUID.
            if str(card.number) in firsts or card.uuid.startswith(tuple(firsts))
        ]
        self._troubles: dict[nvml.Card, set[str]] = {card: set() for card in cards}
        self._capped_looks = 0
        self.look_for_others()

    @property
    def cards(self) -> list[str]:
        return list(map(str, self._troubles))

    @property
    def exclusive(self) -> bool:
        """Whether only one worker at a time can use one of the cards."""
        return any(map(nvml.is_exclusive, self._troubles))

    def is_throttled(self) -> bool:
        """Say whether any of the cards is throttled now, and remember why."""
        causes = {card: nvml.throttles(card) for card in self._troubles}
        for card, found in self._troubles.items():
            found |= {f"throttled by {cause}" for cause in causes[card]}
        now = set[str]().union(*causes.values())
        if self._capped_looks < _LOOKS_UNTIL_USUAL:
            self._capped_looks = self._capped_looks + 1 if now == {nvml.POWER_LIMIT} else 0
        return bool(now - {nvml.POWER_LIMIT} if self._capped_looks == _LOOKS_UNTIL_USUAL else now)

    def look_for_others(self) -> None:
        """Only while no worker is alive: in a container, NVML's process ids are the host's."""
        for card, found in self._troubles.items():
            found |= {f"also in use by process {pid}" for pid in nvml.users(card)}

    def warnings(self, suite: str) -> list[str]:
        self.look_for_others()
        return [
            f"While {suite} was timed, {card} was {', and '.join(sorted(found))}."
            for card, found in self._troubles.items()
            if found
        ]
