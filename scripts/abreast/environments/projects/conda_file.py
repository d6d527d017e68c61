"""conda's environment.yml."""

import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from abreast.config.reading import read_yaml
from abreast.environments.projects.base import Needs, ProjectFile
from abreast.environments.projects.requirements import files_in, needs_of, split_lines
from abreast.model.locks import SetError
from abreast.system.credentials import refuse_secret_values, without_addresses
from abreast.system.errors import Refused, UsageError

if TYPE_CHECKING:
    from rattler import MatchSpec

_CHANNEL = "conda-forge"


class CondaFile(ProjectFile):
    @cached_property
    def _document(self) -> dict[str, Any]:
        document = read_yaml(self.path)
        if not isinstance(document, dict) or not isinstance(document.get("dependencies"), list):
            raise SetError("it has no list of `dependencies`")
        return document

    @cached_property
    def _entries(self) -> tuple[list[str], list[str]]:
        """Return conda's entries, and pip's lines."""
        waiting, conda, pip = list(self._document["dependencies"]), [], []
        while waiting:
            if not isinstance(entry := waiting.pop(0), dict | list):
                conda += [] if entry is None else [str(entry)]
                continue
            if isinstance(entry, list):
                raise self._misread(entry)
            for key, value in entry.items():
                own = value if isinstance(value, list) else [] if value is None else [value]
                if key == "pip" and all(_is_pips(each) for each in own):
                    pip += own
                elif key in ("sel(linux)", "sel(unix)"):
                    waiting[:0] = own
                elif key not in ("sel(osx)", "sel(win)"):
                    raise self._misread(f"{key}: {value}")
        return conda, split_lines("\n".join(pip))

    def _misread(self, entry: object) -> Refused:
        return Refused(
            f'{self.path.name}: "{without_addresses(str(entry))}" is no dependency, so it would '
            "not be installed. Write one a line, like `- numpy=1.26`, or in a list under `- pip:`."
        )

    @cached_property
    def _specs(self) -> list["MatchSpec"]:
        from rattler import MatchSpec
        from rattler.exceptions import InvalidMatchSpecError

        specs = []
        for text in self._entries[0]:
            try:
                specs.append(MatchSpec(text))
            except InvalidMatchSpecError as error:
                raise SetError(f'"{text}" is no conda package: {error}') from None
        return specs

    @cached_property
    def _channels(self) -> list[str]:
        """List the channels that conda would ask before conda-forge, and those of packages."""
        given = self._document.get("channels") or []
        names = [str(each) for each in (given if isinstance(given, list) else [given])]
        first = names[: names.index(_CHANNEL)] if _CHANNEL in names else names
        own = (
            text
            for text, spec in zip(self._entries[0], self._specs, strict=True)
            if (spec.channel.name != _CHANNEL if spec.channel else "/" in text)
        )
        places = sorted(re.sub(r"(::[\w.-]+).*", r"\1", text) for text in own)
        return [*(name for name in first if name != "nodefaults"), *places]

    def unfollowed(self) -> dict[str, object]:
        return {"channels": self._channels}

    def variables(self) -> dict[str, str]:
        """Leave credentials out, since a lock is stored with its run."""
        found = {}
        for name, value in (self._document.get("variables") or {}).items():
            with suppress(UsageError):
                refuse_secret_values({name: value})
                found[str(name)] = "" if value is None else str(value)
        return found

    def conda(self) -> list[str]:
        self.remarks += [
            f"names the channel {without_addresses(each)}, for which conda-forge stands"
            for each in self._channels
        ]
        specs = []
        for spec in self._specs:
            version = (spec.version or "*" * bool(spec.build)).replace("==", "", 1)
            exact = "" if version[:1] in "<>!~" else "=" if "*" in version else "=="
            build = f"={spec.build}" if spec.build else ""
            specs.append(f"{spec.name.normalized}{exact}{version}{build}")
        return specs

    def needs(self, python: Path) -> Needs:
        return needs_of(self._entries[1], self.path)

    def inputs(self) -> list[Path]:
        return sorted({*super().inputs(), *files_in(self._entries[1], self.path)})


def _is_pips(line: object) -> bool:
    """Tell a line for pip from the version in `- pip: 24.0`, and from a mapping."""
    return isinstance(line, str) and not re.fullmatch(r"[\d\s.*<>=!~,]*", line)


KIND = CondaFile
