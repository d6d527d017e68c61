"""Keeps a command to its set's own programs. One that both sets share would always be `same`."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from abreast.config.runtimes import LANGUAGES, language_of_program
from abreast.model.locks import SetError
from abreast.system.git import ask

_WORD = r"""[^\s;&|()<>'"]+"""
_PROGRAM = re.compile(rf"""(?:^|[;&|(\n])\s*(?:(?:\w+=\S*|exec|env|time)\s+)*['"]?({_WORD})""")


def own_search_path(given: str, interpreter: Path, shims: Path) -> str:
    """Return the PATH without other environments, and with `python` as the set's own."""
    homes = (interpreter.parents[1], interpreter.resolve().parents[1])
    entries = [
        entry
        for entry in map(Path, given.split(os.pathsep))
        if entry.parent in homes or not _is_environment(entry.parent)
    ]
    if language_of_program(interpreter) == "python":
        for name in LANGUAGES["python"].programs:
            if interpreter.with_name(name).resolve() != interpreter.resolve():
                shims.mkdir(exist_ok=True)
                (shims / name).unlink(missing_ok=True)
                (shims / name).symlink_to(interpreter)
    return os.pathsep.join(map(str, [shims] * shims.exists() + entries))


def _is_environment(prefix: Path) -> bool:
    return any(os.path.exists(prefix / sign) for sign in ("pyvenv.cfg", "conda-meta"))  # noqa: PTH110


def in_own_copy(words: Sequence[str], checkout: Path, copy: Path, workdir: Path) -> list[str]:
    """Move the command's paths from the checkout, which holds `workdir`, to the side's copy."""
    is_text = [*words[:2]] == ["sh", "-c"] and len(words) > 2
    for program in _PROGRAM.findall(words[2]) if is_text else words[:1]:
        real = Path(os.path.realpath(workdir / program))
        shared = "/" in program and real.is_relative_to(checkout) and os.path.isfile(real)  # noqa: PTH113
        if shared and ask(checkout, "check-ignore", str(real)):
            raise SetError(
                f"git ignores {real.relative_to(checkout)}, so both sets would run the same "
                "program. Have the project install it, or give each set a build of its own."
            )
    whole = re.compile(rf"(?<![\w./-]){re.escape(str(checkout))}(?![\w.-])")
    return [whole.sub(lambda _: str(copy), word) for word in words]
