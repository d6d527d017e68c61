"""Finds what a project's tests need, wherever the project says it."""

import ast
import configparser
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from dependency_groups import resolve
from packaging.utils import canonicalize_name

from abreast.environments.programs import output_of
from abreast.environments.projects.base import Needs, ProjectFile, read_toml
from abreast.environments.projects.exporting import kept_export, program_of
from abreast.environments.projects.requirements import lines_of, needs_of, split_lines
from abreast.model.locks import ForTests, SetError
from abreast.suites.needs import TEST_GROUPS, has_test_group

TOX = ("tox==4.71.1",)
_FOR_DEVELOPMENT = ("dev", "develop", "development")
_FILES = (
    *("requirements[-_.]{}.txt", "{}[-_]requirements.txt", "requirements/{}.txt"),
    *("requirements/requirements[-_]{}.txt", "{}/requirements.txt"),
)
# Few tests need these, and they are most of what makes a list for development slow or unsolvable.
_TOOLS = re.compile(
    r"(sphinx|mkdocs|flake8|types-|tox-).*|black|isort|pylint|pyright|ruff|mypy|pre-commit|twine"
    r"|tox|nox|codecov|coveralls|bump2?version|towncrier|furo|jupyter(lab)?|notebook"
)
Source = tuple[str, list[str]]  # where a project says it, and its lines as in a requirements file


class ForTestsFile(ProjectFile):
    """It stands for a file in the project's folder that would list all of that."""

    def needs(self, python: Path) -> Needs:
        taken: dict[str, list[str]] = {}
        for name, lines in self._sources(python):
            if lines:
                taken[name] = lines
                if self.wanted.basis.for_tests is ForTests.USUAL:
                    break
        self.remarks += [f"the tests' packages come from {' and '.join(taken)}"] * bool(taken)
        for name, lines in taken.items():
            self.origins |= dict.fromkeys(needs_of(lines, self.path).lines, name)
        found = needs_of([line for own in taken.values() for line in own], self.path)
        # Without hashes, since these are solved together with the project's own requirements.
        plain = (re.sub(r"\s*--hash[= ]\S+", "", line) for line in found.lines)
        return replace(found, lines=list(filter(self._is_needed, plain)), locked=False)

    def inputs(self) -> list[Path]:
        names = ("tox.ini", "tox.toml", "pyproject.toml", "setup.cfg")
        return [file for name in names if (file := self.project / name).is_file()]

    def _sources(self, python: Path) -> Iterator[Source]:
        """Yield the places that are meant for tests, and then those for development."""
        tools = self.pyproject.get("tool", {})
        yield "its group for tests", self._of_groups(TEST_GROUPS)
        yield "Hatch's environment", self._of_hatch(("hatch-test", *TEST_GROUPS))
        yield "tox", self._of_tox(python)
        yield from self._of_files((*TEST_GROUPS, "pytest"))
        yield "setup.py", list(self._of_setup_py())
        old = list(_of_poetry(tools.get("poetry", {}).get("dev-dependencies", {})))
        old += tools.get("uv", {}).get("dev-dependencies", [])
        yield "its group for development", [*self._of_groups(_FOR_DEVELOPMENT), *old]
        yield "Hatch's environment for development", self._of_hatch(("default",))
        yield from self._of_files(_FOR_DEVELOPMENT)
        yield "Pipfile", list(self._of_pipfile())

    def _of_groups(self, names: tuple[str, ...]) -> list[str]:
        tools, lines = self.pyproject.get("tool", {}), list[str]()
        groups = self.pyproject.get("dependency-groups", {})
        extras = self.pyproject.get("project", {}).get("optional-dependencies", {})
        for name in names:
            lines += resolve(groups, name) if name in groups else ()
            poetry = tools.get("poetry", {}).get("group", {}).get(name, {})
            lines += _of_poetry(poetry.get("dependencies", {}))
            lines += tools.get("pdm", {}).get("dev-dependencies", {}).get(name, ())
            is_extra = name in extras or ("project" not in self.pyproject and self._has_extra(name))
            lines += [f".[{name}]"] * is_extra
        return lines

    def _has_extra(self, name: str) -> bool:
        """Say whether setup.py or setup.cfg may have it, which only a build would show for sure."""
        if name in TEST_GROUPS:
            return has_test_group(self.project) and "extras_require" in self._setup_text
        return bool(re.search(rf"""extras_require(?s:.*)\b{name}["']?\s*[=:]""", self._setup_text))

    @property
    def _setup_text(self) -> str:
        files = (self.project / name for name in ("setup.py", "setup.cfg"))
        return "\n".join(each.read_text("utf-8", "replace") for each in files if each.is_file())

    def _of_hatch(self, names: tuple[str, ...]) -> list[str]:
        own = self.project / "hatch.toml"
        table = read_toml(own) if own.is_file() else self.pyproject.get("tool", {}).get("hatch", {})
        environments, lines = table.get("envs", {}), list[str]()
        for name in [each for each in names if each in environments][:1]:
            template = environments[name].get("template", "" if name == "hatch-test" else "default")
            found = environments.get(template, {}) | environments[name]
            lines += [*found.get("dependencies", ()), *found.get("extra-dependencies", ())]
            lines += [f".[{each}]" for each in found.get("features", ())]
            lines += self._of_groups(tuple(found.get("dependency-groups", ())))
        return [line.replace("{root:uri}", self.project.as_uri()) for line in lines]

    def _of_tox(self, python: Path) -> list[str]:
        sections = rb"(?m)^\[(tool\.tox|tox:tox)"
        if not any(f.stem == "tox" or re.search(sections, f.read_bytes()) for f in self.inputs()):
            return []
        environments = configparser.RawConfigParser()
        try:
            environments.read_string(kept_export(self, TOX, self._ask_tox))
        except (SetError, configparser.Error) as error:
            print(f"tox cannot read the project's settings: {error}")
            return []
        series = "".join(output_of([python, "-V"], python.parent).split()[1].split(".")[:2])
        chosen = environments[max(environments.sections(), key=partial(_fitness, series))]
        listed = {key: split_lines(chosen.get(key, "")) for key in ("deps", "extras")}
        lines = listed["deps"]
        lines += self._of_groups(tuple(split_lines(chosen.get("dependency_groups", ""))))
        return [*lines, *(f".[{each}]" for each in listed["extras"])]

    def _ask_tox(self) -> str:
        """Return the settings of the project's environments, and of the plain one `py`."""
        with tempfile.TemporaryDirectory(prefix="abreast-") as scratch:
            # Without its plugins and its least version, for which tox would install another tox.
            own = ("-x", "tox.requires=", "-x", "tox.min_version=4", "--workdir", scratch)
            ask = partial(output_of, cwd=self.project, variables={"HOME": scratch})
            names = ask([tox := program_of(self, TOX), "list", "-d", "--no-desc", *own]).split()
            keys = ("-k", "deps", "extras", "dependency_groups")
            return ask([tox, "config", *own, "-e", ",".join([*names, "py"]), *keys])

    def _of_files(self, names: tuple[str, ...]) -> Iterator[Source]:
        for file in (f for n in names for p in _FILES for f in self.project.glob(p.format(n))):
            name = str(file.relative_to(self.project))
            yield name, [f"-r {name}"] * bool(lines_of(file))

    def _of_setup_py(self) -> Iterator[str]:
        with suppress(OSError, SyntaxError, ValueError, TypeError):
            for node in ast.walk(ast.parse((self.project / "setup.py").read_bytes())):
                if isinstance(node, ast.keyword) and node.arg == "tests_require":
                    found = ast.literal_eval(node.value)
                    yield from [found] if isinstance(found, str) else found

    def _of_pipfile(self) -> Iterator[str]:
        pipfile = read_toml(file) if (file := self.project / "Pipfile").is_file() else {}
        is_package = "project" in self.pyproject or self._setup_text  # which says what it needs
        own = {} if is_package else pipfile.get("packages", {})
        for name, given in (own | pipfile.get("dev-packages", {})).items():
            entry = given if isinstance(given, dict) else {"version": given}
            extras = "[{}]".format(",".join(entry["extras"])) if "extras" in entry else ""
            if "path" in entry:
                yield f"-e {entry['path']}{extras}"
            elif entry.keys() <= {"version", "extras"}:  # and none for other systems or places
                yield name + extras + entry.get("version", "").removeprefix("*")

    def _is_needed(self, line: str) -> bool:
        """Leave out the project itself, and unless all is wanted, the tools."""
        name, own = _name_in(line), self.pyproject.get("project", {}).get("name", "")
        is_tool = _TOOLS.fullmatch(name) and self.wanted.basis.for_tests is not ForTests.ALL
        return not is_tool and (name != canonicalize_name(own) or "[" in line)


def _name_in(line: str) -> str:
    return canonicalize_name(re.split(r"[^\w.-]", line, maxsplit=1)[0])


def _of_poetry(table: Mapping[str, Any]) -> Iterator[str]:
    for name, given in table.items():
        from poetry.core.factory import Factory

        for each in given if isinstance(given, list) else [given]:
            if isinstance(each, dict) and "path" in each:
                yield f"-e {each['path']}"
            elif name != "python":
                yield Factory.create_dependency(name, each).to_pep_508()


def _fitness(series: str, section: str) -> tuple[bool, bool, bool, list[int]]:
    """Rank an environment of tox's: one that tests on this Python, with the newest libraries."""
    factors = section.partition(":")[2].split("-")
    pythons = [f.removeprefix("py").replace(".", "") for f in factors if re.match(r"(py)?3", f)]
    is_odd = any(
        re.search(r"main|master|dev|latest|min|oldest|lowest|mypy|lint", f) for f in factors
    )
    numbers = [int(number) for factor in factors[1:] for number in re.findall(r"\d+", factor)]
    is_for_tests = bool(pythons) or factors == ["py"]
    return is_for_tests, not is_odd, series in pythons, numbers
