"""conda's environment.yml."""

from functools import cached_property
from pathlib import Path
from typing import Any

from abreast.config.reading import read_yaml
from abreast.environments.projects.base import Needs, ProjectFile
from abreast.environments.projects.requirements import needs_of, split_lines
from abreast.model.locks import SetError


class CondaFile(ProjectFile):
    @cached_property
    def _entries(self) -> list[Any]:
        document = read_yaml(self.path)
        if not isinstance(document, dict) or not isinstance(document.get("dependencies"), list):
            raise SetError("it has no list of `dependencies`")
        channels = set(map(str, document.get("channels") or ())) - {"conda-forge", "nodefaults"}
        self.remarks += [
            f"names the channel {n}, for which conda-forge stands" for n in sorted(channels)
        ]
        return list(document["dependencies"])

    def conda(self) -> list[str]:
        from rattler import MatchSpec
        from rattler.exceptions import InvalidMatchSpecError

        specs = []
        for text in (str(each) for each in self._entries if not isinstance(each, dict)):
            try:
                spec = MatchSpec(text)
            except InvalidMatchSpecError as error:
                raise SetError(f'"{text}" is no conda package: {error}') from None
            version = (spec.version or "*" * bool(spec.build)).replace("==", "", 1)
            exact = "" if version[:1] in "<>!~" else "=" if "*" in version else "=="
            build = f"={spec.build}" if spec.build else ""
            specs.append(f"{spec.name.normalized}{exact}{version}{build}")
        return specs

    def needs(self, python: Path) -> Needs:
        lists = (each.get("pip") or () for each in self._entries if isinstance(each, dict))
        return needs_of(
            split_lines("\n".join(str(line) for own in lists for line in own)), self.path
        )


KIND = CondaFile
