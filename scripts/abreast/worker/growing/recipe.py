"""Says which argument of which call is grown, and how. The conductor imports this too."""

from __future__ import annotations

from dataclasses import dataclass, field

MOST_BYTES = 4_000_000  # of an input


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
