"""What project files say is followed, and a change that the sets would not hold is refused."""

import json
import sys
from pathlib import Path

import pytest

from abreast.config.flag_sets import SetFlags
from abreast.config.flags import Flags
from abreast.config.sets import Set
from abreast.environments.cache import Cache
from abreast.environments.projects.conda_file import CondaFile
from abreast.environments.projects.pyproject import Pyproject
from abreast.environments.projects.requirements import needs_of
from abreast.environments.refusals import refuse_the_same_tree, refuse_what_is_untested
from abreast.environments.repositories import find_commit
from abreast.model.locks import Lock, Pin, SetError
from abreast.system.errors import Refused
from helpers import commit, git, write

PROJECT = "[project]\nname = 'lib'\nversion = '1'\ndependencies = ['six']\n"
LOCK = "[[package]]\nname = '%s'\nversion = '%%s'"
PINS = {
    "requirements/web.txt": "six==%s",
    "constraints.txt": "six==%s",
    "requirements-cpu.txt": "six==%s \\\n --hash=sha256:0",
    "deploy/environment.yml": "dependencies: [six=%s]",
    "deploy/pdm.lock": LOCK % "six",
    "deploy/pixi.lock": "packages: [{conda: channel/noarch/six-%s-py_0.conda}]",
    "deploy/conda-lock.yml": "package: [{name: six, version: %s, platform: linux-64}]",
    "deploy/Pipfile.lock": json.dumps({"default": {"six": {"version": "==%s"}}}),
}


@pytest.fixture
def locked(here, tmp_path_factory):
    """Returns the arguments of a check, for sides that hold these releases of six."""
    cache = Cache(tmp_path_factory.mktemp("cache"))

    def locked(*sixes, sets=None, extras=(None, None), **flags):
        config, locks = Flags(sets=sets or SetFlags(against="main"), **flags).config(), []
        for each, six, offered in zip(config.sets, sixes, extras, strict=True):
            source = (project := each.parsed[0]).source
            at = find_commit(project, each.repositories[source], cache)
            pins = (Pin("python", "3.12.1", "a"), Pin("six", six, "pip"))
            pins += (Pin("lib", "1", "git", None, at, source),)
            locks.append(Lock(each.name, packages=pins, extras=offered))
        return config, locks, cache, here

    return locked


def change(folder, files, old="1.9", new="1.10"):
    commit(
        folder, {"pyproject.toml": PROJECT} | {n: t.replace("%s", old) for n, t in files.items()}
    )
    for name, text in files.items():
        write(folder / name, text.replace("%s", new))


@pytest.mark.parametrize("name", PINS)
def test_a_changed_pin_is_refused_unless_the_sides_hold_it(here, locked, name):
    change(here, {name: PINS[name]})
    with pytest.raises(Refused, match=f"^{name} differs between baseline and target in six,"):
        refuse_what_is_untested(*locked("1.10", "1.10"))
    refuse_what_is_untested(*locked("1.9", "1.10"))


def test_files_that_cannot_matter_may_change(here, locked):
    aside = ("docs/requirements.txt", "requirements-docs.txt", "requirements/lint.txt")
    aside += ("requirements/developer.txt", "requirements/benchmarking.txt")
    files = dict.fromkeys((*aside, "dev-requirements.txt", "other/requirements.txt"), "six==%s")
    files |= {"pdm.lock": LOCK % "ruff", "constraints.txt": "# %s\nruff==%s"}
    files |= {"requirements-all.txt": "pywin32==%s; os_name == 'nt'"}
    files |= {"uv.lock": LOCK % "sphinx", "requirements.txt": "sphinx==%s"}
    change(here, files)
    refuse_what_is_untested(*locked("2", "2"))


@pytest.mark.parametrize("table", ["project.optional-dependencies", "dependency-groups"])
def test_the_export_of_an_extra_counts_only_for_packages_that_a_side_has(here, locked, table):
    pyproject = f"{PROJECT}[{table}]\nplots = ['Pillow', 'six']"
    change(here, {"pyproject.toml": pyproject, "requirements/plots.txt": "pillow>=%s"})
    refuse_what_is_untested(*locked("2", "2"))
    write(here / "requirements/plots.txt", "pillow>=1.10\nsix<2\nidna")
    with pytest.raises(Refused, match="target in idna, six, and"):
        refuse_what_is_untested(*locked("2", "2"))


def test_a_file_that_the_used_one_includes_is_used(here, locked):
    change(here, {"requirements.txt": "-r requirements/x.txt", "requirements/x.txt": "idna==%s"})
    refuse_what_is_untested(*locked("2", "2"))


@pytest.mark.parametrize(
    ("files", "shared"),
    [
        ({"uv.lock": LOCK % "six"}, ()),
        ({"pixi.lock": "{%s"}, ()),
        ({".python-version": "3.%s"}, ()),
        ({"pyproject.toml": PROJECT + "[tool.uv.sources]\nsix = {path = '%s'}"}, ()),
        ({"requirements.txt": "six>=%s"}, ("requirements.txt",)),
    ],
)
def test_two_revisions_must_hold_what_changed_between_them(here, locked, files, shared):
    change(here, files)
    sets = SetFlags(baseline=".#main", targets=["worktree:."])
    with pytest.raises(Refused, match=f"^{next(iter(files))} differs"):
        refuse_what_is_untested(*locked("2", "2", sets=sets, packages=shared))


def test_a_change_to_a_local_source_is_refused_if_the_sets_hold_its_namesake(here, locked):
    files = {"pyproject.toml": PROJECT + "[tool.uv.sources]\nsix.path = 'fork'"}
    change(here, files | {"requirements.txt": "", "fork/six.py": "%s"})
    with pytest.raises(Refused, match="takes six from a folder that has changed"):
        refuse_what_is_untested(*locked("2", "2"))


def test_each_side_has_its_own_requirements_but_for_those_of_the_benchmarks(here):
    names = ("requirements/base.txt", "requirements/gpu.txt", "requirements-bench.txt")
    fork = commit(here, dict.fromkeys(("pyproject.toml", *names), ""))
    old, new = Flags(sets=SetFlags(against="main"), packages=names[1:]).config().sets
    assert new.packages[1:] == ("pyproject.toml", *names)
    assert old.packages[1:] == (*(f"{each}#{fork}" for each in new.packages[1:4]), names[2])


def test_an_extra_must_be_on_one_side_at_least(here, locked):
    commit(here, {"pyproject.toml": PROJECT})
    offered = ((), ("fast",))
    refuse_what_is_untested(*locked("1", "1", extras=offered, settings={"extras": ["Fast"]}))
    with pytest.raises(Refused, match=r'"fsat".*Did you mean "fast"'):
        refuse_what_is_untested(*locked("1", "1", extras=offered, settings={"extras": ["fsat"]}))


def test_one_tree_on_both_sides_is_refused_with_the_advice_that_fits(here, locked):
    def compare(revision):
        config, locks, cache, _ = locked("1", "1", sets=SetFlags(against=revision))
        refuse_the_same_tree(config, locks, revision, cache)

    commit(here, {"a": "1"})
    with pytest.raises(Refused, match="give --against HEAD~1"):
        compare("main")
    write(here / "pytest.log", "")
    with pytest.raises(Refused, match="give --against HEAD~1"):
        compare("main")
    write(here / "fresh.py", "")
    compare("main")
    for name in ("pytest.log", "fresh.py"):
        (here / name).unlink()
    git(here, "switch", "--create", "slow")
    commit(here, {"a": "2"})
    compare("main")
    commit(here, {"a": "1"})
    with pytest.raises(Refused, match="changes cancel out"):
        compare("main")
    git(here, "switch", "main")
    with pytest.raises(Refused, match="To test slow, check it out and give --against main"):
        compare("slow")


@pytest.mark.parametrize(
    ("name", "text", "old", "new"),
    [
        ("environment.yml", "channels: [%s]\ndependencies: [a]", "conda-forge", "./mine"),
        ("environment.yml", "dependencies: ['%s::a']", "conda-forge", "file:///mine"),
        ("pyproject.toml", "[tool.uv]\noverride-dependencies = ['six<%s']", "1", "2"),
    ],
)
def test_the_sides_must_agree_in_what_cannot_be_followed(here, locked, name, text, old, new):
    change(here, {name: text}, old, new)
    with pytest.raises(Refused, match="which Abreast cannot follow"):
        refuse_what_is_untested(*locked("1", "1"))


def test_a_channel_after_conda_forge_may_change(here, locked):
    change(here, {"environment.yml": "channels: [conda-forge, ./%s]\ndependencies: [a]"})
    refuse_what_is_untested(*locked("1", "1"))


def test_condas_selectors_variables_and_a_lone_line_for_pip_are_read(here):
    text = """
    dependencies:
      - sel(linux): a=1
      - sel(win): b
      - pip: six==1.16.0
    variables: {THREADS: 2, API_TOKEN: not-a-real-token-at-all}
    """
    file = CondaFile(write(here / "environment.yml", text), None, None)
    assert (file.conda(), file.needs(None).lines) == (["a=1.*"], ["six==1.16.0"])
    assert file.variables() == {"THREADS": "2"}


@pytest.mark.parametrize("entry", ["numpy: 1.26", "pip: 24.0", "pip: [{six: 1}]", "[a, b]"])
def test_what_is_no_dependency_of_condas_is_refused(here, entry):
    file = write(here / "environment.yml", f"dependencies:\n- {entry}")
    with pytest.raises(Refused, match="is no dependency"):
        CondaFile(file, None, None).conda()


@pytest.mark.parametrize("line", ["-e .[a, b]", "lib[a,b] @ file:.", "-e file:.#egg=lib[a,b]"])
def test_a_local_project_keeps_its_extras(here, line):
    assert needs_of([line], here / "requirements.txt").extras == {here: {"a", "b"}}


@pytest.mark.parametrize("line", ["-e core", "--editable=core[a]", "-e libs/core", "-e ./core"])
def test_an_editable_is_a_folder_here_or_above_and_never_a_name_for_an_index(here, line):
    commit(here, {"member/requirements.txt": line})
    file = here / "member/requirements.txt"
    with pytest.raises(SetError, match=r"requirements\.txt has the line .* no such folder"):
        needs_of([line], file)
    folder = here / ("libs/core" if "libs" in line else "core")
    write(folder / "setup.py", "")
    assert (needs_of([line], file).folders, needs_of([line], file).lines) == ([folder], [])


def test_a_variable_in_a_requirements_file_is_refused(here):
    with pytest.raises(Refused, match=r"uses \$\{WHEELS\}"):
        needs_of(["--find-links ${WHEELS}"], here / "requirements.txt")


def needs_in(folder, text):
    wanted = Set("target", repositories={".": str(folder)})
    file = write(folder / "pyproject.toml", text)
    return Pyproject(file, wanted, None).needs(Path(sys.executable))


@pytest.mark.parametrize(
    ("table", "line"),
    [
        ("uv.sources.six = {git = 'file:///r', tag = 'v1'}", "six @ git+file:///r@v1"),
        ("uv.sources.six = {url = 'file:///six.whl', marker = 'os_name == \"nt\"'}", "six"),
        ("uv.sources.six = {git = 'file:///r', extra = 'other'}", "six"),
        (
            "poetry.dependencies.six = {git = 'file:///r', subdirectory = 's'}",
            "six @ git+file:///r#subdirectory=s",
        ),
    ],
)
def test_a_requirement_comes_from_the_source_that_applies(here, table, line):
    assert needs_in(here, f"{PROJECT}[tool]\n{table}").lines == [line]


def test_local_sources_are_followed_through_a_workspace(here):
    sources = "[tool.uv]\nworkspace.members = ['in/*']\nsources.six.workspace = true\n"
    commit(here, {"pyproject.toml": sources + "sources.b.path = 'fork'", "fork/setup.py": ""})
    write(here / "in/six/pyproject.toml", "[project]\nname = 'six'\ndependencies = ['b[fast]']")
    needs = needs_in(here / "in/lib", PROJECT)
    assert (needs.lines, needs.extras) == ([], {here / "in/six": set(), here / "fork": {"fast"}})


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (PROJECT + "[tool.uv.sources]\nsix.path = '../gone'", "a path that target does not have"),
        ("[project]\ndynamic = ['dependencies']\n[tool.uv.sources]\nsix.path = '.'", "uv lock"),
        ("[tool.poetry.dependencies]\nsix.path = 'fork'", "poetry lock"),
    ],
)
def test_a_source_that_cannot_be_followed_is_refused(here, text, said):
    with pytest.raises(Refused, match=said):
        needs_in(here, text)
