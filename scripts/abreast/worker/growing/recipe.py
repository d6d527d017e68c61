"""Says which argument of which call is grown, and how. The conductor imports this too."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

MOST_BYTES = 4_000_000  # of an input
OF_A_PATTERN = "slow text"  # in the kind of each way that puts one in


class Use(NamedTuple):
    """A regular expression, and how it is matched."""

    source: str
    flags: int
    method: str


class SlowText(NamedTuple):
    """A text on which a pattern is slow if it has many copies of the pump."""

    prefix: str
    pump: str
    suffix: str
    is_scanned: bool = False  # whether the pattern must be tried at each place, as by a lexer


@dataclass(frozen=True)
class Recipe:
    module: str
    function: str  # its qualified name
    call: int  # which of the test's calls of it, from 1
    tests: list[str]  # the modules whose assertions are not to end the test
    with_fixtures: bool = False  # whether the call comes while the test is set up
    # Expressions of the call's arguments and of TIMES. With neither, nothing is grown.
    arguments: dict[str, str] = field(default_factory=dict)  # each for a larger one
    repeats: str = ""  # for calls to make first
    kind: str = ""
    argument: str = ""  # the name of what is grown
    words: str = ""  # for the answer

    @property
    def quotes(self) -> bool:
        """Whether its words name a part of a text, and so mean the same in another test."""
        return " in `" in self.words
