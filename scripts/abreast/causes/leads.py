"""Names the code that carries a slowdown, or nothing. docs/causes.md gives the reasoning."""

import difflib
import inspect
import linecache
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from abreast.causes.difference import Amounts, Difference, label_of
from abreast.causes.profiles import Name, Stack
from abreast.model.enums import ProfileKind
from abreast.model.profiles import Entry
from abreast.report.causes import how_it_changed
from abreast.stats.profiles import is_clear
from abreast.worker.profiling import WHOLE_CALL
from abreast.worker.sampling import APART

_LEAST_SHARE = 0.2  # of the slowdown, to be named
_TESTED_SHARE = 0.05  # what has less of it on either side cannot carry it, and so is not tested
_NEW = 0.02  # of its amount in the target, below which the baseline's counts as none
_MOST_LEADS, _LONGEST_CHAIN = 3, 6


@dataclass(frozen=True)
class Lead:
    kind: str
    name: str
    location: str = ""
    share: float | None = None  # of the slowdown
    note: str = ""
    is_in_python: bool = False  # whether an edit or more calls explain it, and not a slower kernel
    is_deepest: bool = True  # if not, more rounds may show a callee to carry it


class Leads:
    """Finds the leads. With `of_lines` frames are lines, and with `own_code` edits go first."""

    def __init__(self, found: Difference, *, of_lines: bool, own_code: bool) -> None:
        self._found, self._of_lines, self._own_code = found, of_lines, own_code
        self._whole = found.whole.growth("")
        tested = [
            (amounts, name)
            for amounts in (found.inclusive, found.beside)
            for name in amounts.keys
            if max(amounts.means(name)) >= _TESTED_SHARE * self._whole
        ]
        self._tests = len(tested)
        self._carriers = {name for amounts, name in tested if self._carries(amounts, name)}
        self._edited_line = cache(self._first_edited_line)
        self._old_texts = cache(self._texts_in_the_baseline)
        self._is_addition = cache(self._is_an_addition)
        self._runs_as_before = cache(self._is_called_no_more_often)
        self._is_counted = cache(lambda name: any(found.calls.means(name)))
        code = set(filter(self._is_code, self._carriers))
        self._suspects = {name for name in code if of_lines or not self._is_more(name)}
        self._newcomers = code - self._suspects
        if own_code and not of_lines:
            edited = {name for name in self._suspects if self._edited_line(name)}
            self._suspects = edited or self._suspects

    def _is_large(self, amounts: Amounts[Name], name: Name) -> bool:
        return amounts.growth(name) >= _LEAST_SHARE * self._whole

    def _carries(self, amounts: Amounts[Name], name: Name) -> bool:
        """Say whether its growth is large and clear. What the baseline never had is no noise."""
        if not self._is_large(amounts, name):
            return False
        is_new = not amounts.means(name)[0] and min(amounts.steps(name)) > amounts.growth(name) / 2
        return is_new or is_clear(amounts.steps(name), self._tests)

    def operators(self) -> list[Lead]:
        """Return the operators that have grown, and the page faults if those have."""
        found, leads = self._found, []
        for name in sorted(self._carriers & {*found.beside.keys}, key=found.beside.growth)[::-1]:
            share, note = found.beside.growth(name) / self._whole, self._how(found.beside, name)
            leads.append(Lead(name.kind, name.name, name.file, share, note))
        return leads[:_MOST_LEADS]

    def functions(self) -> list[Lead]:
        owned = self._found.by(self._owner)
        names = [name for name in owned.keys if self._carries(owned, name)]
        names = [name for name in names if not self._is_the_profilers(owned, name)]
        names.sort(key=owned.growth, reverse=True)
        return [self._lead(name, owned.growth(name)) for name in names[:_MOST_LEADS]]

    def _is_the_profilers(self, owned: Amounts[Name], name: Name) -> bool:
        """Say whether it has grown thinly all over, and by less than the whole has.

        cProfile slows many small calls more than one long loop. So when the profiles are scaled to
        the true times, a part of that loop's growth is spread over all the code that is unchanged.
        """
        (before, after), (all_before, all_after) = owned.means(name), self._found.whole.means("")
        if not self._is_counted(name) or after * all_before >= before * all_after:
            return False
        leaves = self._found.by(lambda stack: stack[-1:] if name in self._owner(stack) else ())
        return max(map(leaves.growth, leaves.keys)) < _LEAST_SHARE * (after - before)

    def _is_code(self, name: Name) -> bool:
        """Say whether it is something that a person could change."""
        entry = self._found.entries[name]
        return name.kind is ProfileKind.IMPORT or bool(entry.line and not entry.standard)

    def _is_more(self, name: Name) -> bool:
        """Say whether it is new, or more calls explain most of its growth."""
        if name.kind is ProfileKind.IMPORT:
            return name not in self._found.before
        amounts = (
            self._found.inclusive if any(self._found.inclusive.means(name)) else self._found.beside
        )
        (before, after), (were, are) = amounts.means(name), self._found.calls.means(name)
        if not are:  # they are not counted
            return before < _NEW * after
        return not were or (are > were and (are / were - 1) * before > (after - before) / 2)

    def _owner(self, stack: Stack) -> Iterator[Name]:
        """Yield the frame to which a stack's amount is charged.

        That is the deepest suspect, or new code below it which no edit of that suspect has called.
        """
        suspect = newcomer = None
        follows_an_edit = False
        for name in stack:
            is_addition = not self._is_counted(name) and self._is_addition(name)
            if is_addition and (self._of_lines or not self._old_texts(name)):
                yield name  # all below a new import, file or line follows from it
                return
            if name in self._suspects or is_addition:
                suspect, newcomer, follows_an_edit = name, None, bool(self._edited_line(name))
            elif self._runs_as_before(name) and not (follows_an_edit and self._own_code):
                # A wrapper does not answer for what it wraps, even if that growth is not yet clear.
                suspect = None if self._is_large(self._found.inclusive, name) else suspect
                newcomer, follows_an_edit = None, False
            elif name in self._newcomers and not follows_an_edit:
                is_first = not (newcomer or suspect)
                newcomer = name if is_first or self._is_addition(name) else newcomer
        owner = newcomer or suspect or next(filter(self._is_code, stack[::-1]), None)
        if not owner:  # as when the timed call is a built-in, or a part of Python
            entries = self._found.entries
            owner = next((n for n in stack[::-1] if n.file or not entries[n].standard), None)
        if owner and owner.name != WHOLE_CALL:
            yield owner

    def _is_called_no_more_often(self, name: Name) -> bool:
        were, are = self._found.calls.means(name)
        return self._is_code(name) and 0 < are <= were

    def _texts_in_the_baseline(self, name: Name) -> list[str]:
        paths = (f"{each}/{name.file}" for each in self._found.old_folders if name.file)
        return [
            "\n".join(map(str.strip, lines)) for lines in map(linecache.getlines, paths) if lines
        ]

    def _is_an_addition(self, name: Name) -> bool:
        """Say whether it is a new import, or new text that has had no amount in the baseline.

        The text decides, since a sampler misses an old function that was too quick to be seen.
        """
        entry = self._found.entries[name]
        if not self._is_code(name) or not self._is_more(name):
            return False
        if name.kind is ProfileKind.IMPORT:
            return True
        own = "\n".join([entry.name] if self._of_lines else _source(entry))
        return bool(own) and not any(own in text for text in self._old_texts(name))

    def _lead(self, name: Name, growth: float) -> Lead:
        entry, line, path = self._found.entries[name], self._edited_line(name), self._path_to(name)
        notes, is_in_python, is_deepest = ["edited"] * bool(line), True, True
        is_new = self._is_counted(name) and self._is_addition(name)
        if name.kind is ProfileKind.IMPORT:
            chain = [each.name for each in path if each.kind is name.kind][-_LONGEST_CHAIN:]
            notes += ["new" * self._is_more(name), " → ".join(chain) * (len(chain) > 1)]
        elif self._of_lines:
            above = [self._found.entries[each].location for each in path[:-1] if each.file]
            notes += [f"below {each}" for each in above[-1:]]
        else:
            callee = None if is_new else self._main_callee(name, growth)
            how = self._how(self._found.inclusive, callee or name)
            notes += [f"in {path[0].name}" * (path[0].name in APART)]
            notes += [": ".join(filter(None, (callee and label_of(callee), how)))]
            is_edit = bool(line) and (self._own_code or not callee)
            is_in_python = is_edit or is_new or bool(callee and self._is_more(callee))
            is_deepest = is_in_python or not (callee and self._is_code(callee))
        location = f"{entry.file}:{line}" if line else entry.location
        note = "; ".join(filter(None, notes))
        return Lead(
            name.kind, name.name, location, growth / self._whole, note, is_in_python, is_deepest
        )

    def _path_to(self, name: Name) -> Stack:
        paths = self._found.by(lambda s: [s[: s.index(name) + 1]] if name in s else [])
        return max(paths.keys, key=paths.growth)

    def _main_callee(self, name: Name, growth: float) -> Name | None:
        """Return what a function spends most of its growth on, if that is one thing."""

        def below(stack: Stack) -> Stack:
            own = name in self._owner(stack)
            return stack[len(stack) - stack[::-1].index(name) :][:1] if own else ()

        callees = self._found.by(below)
        callee = max(callees.keys, key=callees.growth, default=None)
        return callee if callee and callees.growth(callee) >= growth / 2 else None

    def _how(self, amounts: Amounts[Name], name: Name) -> str:
        return how_it_changed(amounts.means(name), self._found.calls.means(name))

    def _first_edited_line(self, name: Name) -> int | None:
        if self._of_lines or name not in self._found.before:
            return None
        entry = self._found.entries[name]
        old, new = _source(self._found.before[name]), _source(entry)
        parts = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        edits = (start for what, _, _, start, _ in parts if what != "equal")
        return next((entry.line + min(each, len(new) - 1) for each in edits if old and new), None)


def _source(entry: Entry) -> list[str]:
    lines = linecache.getlines(entry.path) if entry.line else []
    with suppress(tokenize.TokenError, SyntaxError):
        block = lines if entry.name == "<module>" else inspect.getblock(lines[entry.line - 1 :])
        return [line.strip() for line in block]
    return []
