"""Words a run's findings as sentences, and fits those that lead into its first line."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from abreast.judging.finding import Kind
from abreast.system.text import one_line, printable

LONGEST_HEADLINE = 100
_SHORTEST_NAME = 15


@dataclass(frozen=True)
class Sentence:
    """A finding whose subject has got its name."""

    kind: Kind
    text: str  # with `{}` for the name
    name: str = ""
    where: str = ""  # what tells the case from others of its name
    brief: str = ""
    more: str = ""

    def worded(self, quote: Callable[[str], str] = str) -> str:
        """Return the text. `quote` marks the part of it that is the user's."""
        return self.text.replace("{}", quote(self.name + self.where))

    def whole(self, quote: Callable[[str], str] = str) -> str:
        return f"{self.worded(quote)} {quote(self.more)}".strip()


def headline_of(leading: Sequence[Sentence]) -> Sentence:
    """Join the first sentence and the others' brief forms, and cut its name to fit."""
    first, *others = leading
    ending = "".join(f" {each.brief or each.text}" for each in others)
    room = LONGEST_HEADLINE - len(first.text.replace("{}", "") + ending)
    if room < min(_SHORTEST_NAME, len(first.name)) and first.brief:
        if others and all(each.kind is Kind.WORSE for each in others):  # which decide nothing more
            return headline_of([first])
        return replace(first, text=first.brief + ending)
    name = first.name + first.where if len(first.name + first.where) <= room else first.name
    return replace(first, text=first.text + ending, name=one_line(printable(name), room), where="")
