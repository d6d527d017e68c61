"""The package grammar, and the commits that revisions stand for."""

import shutil
import venv

import pytest

from abreast.cli.main import main
from abreast.config.packages import parse_package, split_packages
from abreast.config.sets import Set
from abreast.config.settings import make_config
from abreast.config.sources import Source
from abreast.environments.cache import Cache
from abreast.environments.conda import packages_of, runtime_of
from abreast.environments.existing import installed
from abreast.environments.repositories import check_out, find_commit
from abreast.model.locks import Lock, SetError
from abreast.system.credentials import redact
from abreast.system.files import to_json
from helpers import commit, git, snapshot, write


@pytest.mark.parametrize(
    ("text", "registry", "spec", "pinned"),
    [
        ("numpy", "conda", "numpy", False),
        ("torch@2.10.0", "conda", "pytorch=2.10.0", True),
        ("Torch == 2.8.0", "conda", "pytorch==2.8.0", True),
        ("torch>=2.8,<2.9", "conda", "pytorch>=2.8,<2.9", False),
        ("pytorch=2.8.0=cpu_mkl*", "conda", "pytorch=2.8.0=cpu_mkl*", True),
        ("pytorch=*=cpu*", "conda", "pytorch=*=cpu*", False),
        ("pip", "conda", "pip", False),
        ("pip:torch", "pip", "torch", False),
        ("PIP: Torch@2.10", "pip", "torch==2.10.*", True),
        ("pip:torch@2.15.0.dev20261224+cpu", "pip", "torch==2.15.0.dev20261224+cpu", True),
        ("pip:Jax_Lib[cuda12,k8s]>=0.4,<1", "pip", "jax-lib[cuda12,k8s]>=0.4,<1", False),
    ],
)
def test_a_name_becomes_its_registrys_spec(text, registry, spec, pinned):
    package = parse_package(text)
    assert (package.registry, package.spec, package.pinned) == (registry, spec, pinned)


@pytest.mark.parametrize(
    ("text", "source", "revision", "pinned"),
    [
        ("torch#main", "torch", "main", False),
        ("pip:torch#0123abc", "torch", "0123abc", True),
        ("https://host/a/B.git", "https://host/a/B.git", None, False),
        ("https://host/a/b@1.2", "https://host/a/b", "1.2", True),
        ("git+https://host/a/b@main", "https://host/a/b", "main", False),
        ("ssh://git@host/a/b#Fix/It@2", "ssh://git@host/a/b", "Fix/It@2", False),
        ("git@host:repo", "git@host:repo", None, False),
        ("git@host:a/b@v2.0", "git@host:a/b", "v2.0", True),
        ("../my repo#HEAD~1", "../my repo", "HEAD~1", False),
        (".", ".", None, False),
    ],
)
def test_a_repository_has_a_source_and_a_revision(text, source, revision, pinned):
    package = parse_package(text)
    assert (package.source, package.revision, package.pinned) == (source, revision, pinned)


def test_a_path_without_a_revision_is_the_folder_as_it_is_now():
    now = (".", "../lib", "~/lib", "packages/core", "cran:.", "./NNlib.jl", "worktree:lib")
    committed = (".#HEAD", "../lib@1.2", "torch#main", "file:///lib", "git@host:lib", "uv.lock")
    assert [text for text in (*now, *committed) if parse_package(text).is_worktree] == [*now]


def test_a_comma_splits_packages_unless_a_comparison_follows_or_brackets_hold_it():
    assert split_packages("python@3.13, torch>=2.8,<2.9,pip:a[b,c],~/lib#main") == [
        "python@3.13",
        "torch>=2.8,<2.9",
        "pip:a[b,c]",
        "~/lib#main",
    ]


def test_a_name_stands_for_a_well_known_repository_or_the_configs(here):
    commit(here / "fork", {"a": ""})
    sets = [{"name": "a", "packages": ["torch#main", "numpy#main", "Mine#main"]}]
    repositories = {"numpy": "fork", "mine": "git@host:mine"}
    [found] = make_config([Source.of({"sets": sets, "repositories": repositories}, "test")]).sets
    assert found.repositories == {
        "torch": "https://github.com/pytorch/pytorch",
        "numpy": str(here / "fork"),
        "Mine": "git@host:mine",
    }


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("$(touch gotcha)", "is not a package"),
        ("numpy@$(touch gotcha)", "has no valid version"),
        ("pip:a==1 --index-url x", "has no valid version"),
        ("-e", 'starts with "-"'),
        ("pip:--index-url=http://host/x", 'starts with "-"'),
        ("torch#--upload-pack=gotcha", "has no valid revision"),
        ("torch#$(touch gotcha)", "has no valid revision"),
        ("torch#../../x", "has no valid revision"),
        ("torch#main:other", "has no valid revision"),
        ("torch#", "has no valid revision"),
        ("./" + "x" * 300, "not the top of a git repository"),
        ("#main", "names no repository"),
        ("troch#main", 'Did you mean "torch"?'),
        ("npm:torch", "names no registry"),
        ("../../etc#main", "not the top of a git repository"),
        ("ext::sh -c touch% gotcha#main", "no https, ssh, git or file URL"),
        ("ssh://-oProxyCommand=gotcha/x", "no https, ssh, git or file URL"),
        ("https://me:s3cr,et@host/x#main", '"https://***@host/x#main" may hold a credential'),
        ("https://s3cret@host/x", "may hold a credential"),
        ("https://host/x?token=s3cret", "may hold a credential"),
    ],
)
def test_text_that_could_act_is_refused_before_anything_is_built(here, capsys, text, said):
    assert main(["run", "--baseline", "python", f"--target={text}"]) == 2
    error = capsys.readouterr().err
    assert said in error
    assert "s3cr" not in error
    assert not list(here.iterdir())


@pytest.mark.parametrize(
    "config",
    [
        "sets: [{name: a, packages: [pip:a], pip_index: 'https://me:s3cret@host/simple'}]",
        "sets: [{name: a, packages: [a], variables: {HF_TOKEN: a-long-s3cret}}]",
        "sets: [{name: a, packages: [a]}]\nrepositories: {a: 'ssh://me:s3cret@host/a'}",
    ],
)
def test_a_credential_in_the_config_is_refused_and_not_repeated(here, capsys, config):
    assert main(["run", "--configfile", str(write(here / "c.yaml", config))]) == 2
    error = capsys.readouterr().err
    assert "a credential, which would be stored" in error
    assert "s3cret" not in error


def test_what_other_programs_print_loses_its_credentials():
    said = "https://a:b@host/x, ssh://git@host/y, https://host/t/ab-0123456789abcdef/c?k=v"
    assert redact(said) == "https://***@host/x, ssh://git@host/y, https://host/t/***/c?***"


@pytest.fixture(params=["path", "url"])
def origin(request, tmp_path):
    """A repository, its two commits, its address, and what a suffix such as `#main` finds in it."""
    folder = tmp_path / "my lib"
    first = commit(folder, {"file": "first"})
    git(folder, "tag", "--annotate", "--message", "release", "v1.0")
    second = commit(folder, {"file": "second"})
    address = str(folder) if request.param == "path" else folder.as_uri()

    def find(suffix):
        return find_commit(parse_package(address + suffix), address, Cache(tmp_path / "cache"))

    return folder, (first, second), address, find


def test_a_branch_a_tag_a_version_and_a_commit_are_found(origin):
    folder, (first, second), _, find = origin
    git(folder, "update-ref", "refs/pull/7/head", first)
    assert list(map(find, ("", "#main", "#HEAD"))) == [second] * 3
    older = ("#v1.0", "@1.0", f"#{first[:7]}", f"#{first}", "#main~1", "#refs/pull/7/head")
    assert list(map(find, older)) == [first] * 6


def test_edits_count_for_a_path_but_not_for_its_head_its_url_or_a_bare_clone(origin, tmp_path):
    folder, (_, second), address, find = origin
    write(folder / "file", "edited")
    assert (find("") != second, find("#HEAD")) == (address == str(folder), second)
    git(tmp_path, "clone", "--bare", folder, bare := str(tmp_path / "bare.git"))
    assert find_commit(parse_package(bare), bare, Cache(tmp_path / "cache")) == second


def test_a_branch_that_moved_or_went_is_noticed(origin):
    folder, (first, second), _, find = origin
    git(folder, "branch", "feature", second)
    assert find("#feature") == second
    git(folder, "branch", "--force", "feature", first)
    assert find("#feature") == first
    git(folder, "branch", "--move", "feature", "features")
    with pytest.raises(
        SetError, match=r'no branch, tag or commit "feature"\. Did you mean "features"'
    ):
        find("#feature")
    with pytest.raises(SetError, match=r'no tag for the version "2\.0"'):
        find("@2.0")


def test_a_checkout_has_the_commit_tags_and_submodules_and_leaves_the_users_alone(
    origin, tmp_path, monkeypatch
):
    folder, _, address, find = origin
    commit(tmp_path / "part", {"inner": "inner"})
    git(folder, "-c", "protocol.file.allow=always", "submodule", "add", "../part")
    commit(folder, {})
    write(folder / "file", "uncommitted")
    before = snapshot(folder)
    with monkeypatch.context() as hook:  # as in a git hook
        hook.setenv("GIT_DIR", str(folder / ".git"))
        hook.setenv("GIT_INDEX_FILE", str(folder / ".git/index"))
        check_out(address, find("#main"), tmp_path / "copy", tmp_path / "cache")
    assert [(tmp_path / "copy" / n).read_text() for n in ("file", "part/inner")] == [
        "second",
        "inner",
    ]
    assert git(tmp_path / "copy", "describe").startswith("v1.0-2-")
    assert snapshot(folder) == before


@pytest.mark.parametrize("flags", [["--recursive"], ["--filter=blob:none"], ["--depth=1"]])
def test_a_clone_of_any_kind_gives_its_files_and_submodules(tmp_path, flags):
    allow = ("-c", "protocol.file.allow=always")
    commit(tmp_path / "host/part", {"inner": "inner"})
    commit(tmp_path / "host/lib", {"file": "first"})
    git(tmp_path / "host/lib", *allow, "submodule", "add", "../part")
    git(tmp_path / "host/lib", "config", "uploadpack.allowFilter", "true")
    wanted = commit(tmp_path / "host/lib", {"file": "second"})
    if flags != ["--depth=1"]:
        commit(tmp_path / "host/lib", {"file": "third"})
    git(tmp_path, *allow, "clone", *flags, (tmp_path / "host/lib").as_uri(), "clone")
    if flags == ["--recursive"]:
        shutil.rmtree(tmp_path / "host")
    before = snapshot(tmp_path / "clone")
    check_out(str(tmp_path / "clone"), wanted, tmp_path / "copy", tmp_path / "cache")
    files = [(tmp_path / "copy" / name).read_text() for name in ("file", "part/inner")]
    assert (files, snapshot(tmp_path / "clone")) == (["second", "inner"], before)


def test_a_variable_can_be_passed_from_the_shell_without_being_stored(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "s3cret")
    sets = [{"name": "a", "packages": ["a"], "variables": {"HF_TOKEN": None, "UNSET": None}}]
    config = make_config([Source.of({"sets": sets}, "test")])
    assert config.sets[0].all_variables == {"HF_TOKEN": "s3cret"}
    assert "s3cret" not in to_json(config)


def test_code_on_a_path_outside_an_environment_makes_its_lock_inexact(tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    python = tmp_path / "venv/bin/python"
    assert Lock("a", packages=installed(python, {})).exact
    assert not Lock("a", packages=installed(python, {"PYTHONPATH": str(tmp_path)})).exact
    write(next(tmp_path.glob("venv/lib/*/site-packages")) / "dev.pth", str(tmp_path))
    assert not Lock("a", packages=installed(python, {})).exact


@pytest.mark.parametrize(
    ("packages", "runtime", "from_conda"),
    [
        ("scipy", "python", "scipy python"),
        ("pip:torch", "torch", "python numpy pillow pip"),
        ("pip:cupy-cuda12x", "cupy", "python numpy pip"),
        ("jax,torch", "torch", "jax pytorch python numpy pillow"),
        ("pip:julia", "python", "python pip"),
        ("julia:Flux", "julia", "julia"),
        ("https://host/NNlib.jl#master", "julia", "julia"),
        ("cran:torch@0.13.0", "rtorch", "r-base r-microbenchmark r-jpeg"),
    ],
)
def test_a_sets_packages_mark_its_runtime_which_adds_what_is_missing(packages, runtime, from_conda):
    wanted = Set("a", tuple(split_packages(packages)))
    names = dict.fromkeys(p.name for p in packages_of(wanted) if p.registry == "conda")
    assert (runtime_of(wanted).name, " ".join(names)) == (runtime, from_conda)
