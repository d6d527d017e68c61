import os
import shutil
import time
from pathlib import Path

import pytest
from filelock import FileLock

from abreast.cli.main import main
from abreast.environments.cache import CHECKED, COMPLETE, SIZES, Cache
from abreast.environments.mamba import Mamba
from abreast.environments.upkeep import entries, prune, sizes
from abreast.model.locks import SetError
from abreast.system.files import digest
from abreast.system.git import GitError, git, mirror
from helpers import write

KEY = "0123456789abcdef"


def fill(folder):
    write(folder / "file", "whole")


def stopped(folder):
    write(folder / "half", "")
    raise KeyboardInterrupt


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def run_mamba(cache):
    """Ask a stand-in for mamba to solve. It writes where it is told to keep packages."""
    mamba = Mamba(cache)
    mamba.program = write(
        cache.folder.parent / "stand-in",
        """#!/bin/sh
        mkdir -p "$CONDA_PKGS_DIRS/cache" && echo index > "$CONDA_PKGS_DIRS/cache/index.json"
        echo '{"success": true, "actions": {"LINK": []}}'
        """,
    )
    mamba.program.chmod(0o755)
    mamba.solve(["python"])


def test_what_was_left_half_built_is_built_again_from_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        Cache(tmp_path).once("environments/a", "", stopped)
    folder = Cache(tmp_path).once("environments/a", "", fill)
    assert {path.name for path in folder.iterdir()} == {"file", COMPLETE, SIZES}
    assert Cache(tmp_path).once("environments/a", "", stopped) == folder


@pytest.mark.parametrize(
    ("harm", "said"),
    [(os.unlink, "is gone"), (lambda f: os.truncate(f, 0), "has 0 bytes, and had 5")],
)
def test_a_damaged_entry_is_named_and_built_anew(tmp_path, harm, said):
    told = []
    cache = Cache(tmp_path, tell=told.append)
    folder = cache.once("environments/a", "", fill)
    harm(folder / "file")
    cache.once("environments/a", "", fill)
    assert told == [f"the cache is damaged, and {folder} is built anew: {folder}/file {said}"]
    assert (folder / "file").read_text() == "whole"


@pytest.fixture
def checked(tmp_path):
    """An entry whose files have all been checked a moment ago."""
    for _ in range(2):
        folder = Cache(tmp_path).once("environments/a", "", fill_deep)
    time.sleep(0.02)  # a file system's clock may tick only every 10 ms
    return folder


def fill_deep(folder):
    fill(folder)
    fill(folder / "lib/deep")


def damage_told(folder, **options):
    told = []
    Cache(folder.parents[1], tell=told.append, **options).once("environments/a", "", fill_deep)
    return "".join(told)


def test_a_recently_checked_entry_is_used_without_a_look_at_each_file(checked, monkeypatch):
    seen, lstat = [], os.lstat
    monkeypatch.setattr(os, "lstat", lambda path: seen.append(str(path)) or lstat(path))
    assert damage_told(checked) == ""
    assert f"{checked}/lib/deep" in seen
    assert f"{checked}/lib/deep/file" not in seen


@pytest.mark.parametrize("name", ["file", "lib/deep/file"])
def test_a_file_that_is_gone_is_found_at_once_though_the_mtime_was_put_back(checked, name):
    before = (checked / name).parent.stat()
    (checked / name).unlink()
    os.utime((checked / name).parent, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert f"{checked / name} is gone" in damage_told(checked)
    assert (checked / name).read_text() == "whole"


@pytest.mark.parametrize(
    ("hours_ago", "hours_up", "thorough"), [(25, 99, False), (2, 1, False), (0, 99, True)]
)
def test_a_cut_file_is_found_after_a_day_after_a_reboot_and_on_demand(
    checked, monkeypatch, hours_ago, hours_up, thorough
):
    os.truncate(checked / "lib/deep/file", 1)
    os.utime(checked / CHECKED, (time.time() - hours_ago * 3600,) * 2)
    monkeypatch.setattr(time, "monotonic", lambda: hours_up * 3600)
    assert "lib/deep/file has 1 bytes" in damage_told(checked, thorough=thorough)


def test_pruning_spares_what_is_recent_or_in_use_and_all_locks(here, monkeypatch, capsys):
    monkeypatch.setenv("XDG_CACHE_HOME", str(here))
    root, claim = here / "abreast", FileLock(here / "claim.lock")
    claim.acquire()
    run_mamba(Cache(root))
    for name, days in {"recent": 29, "old": 31, "running": 31}.items():
        cache = Cache(root, here / "claim.lock" if name == "running" else None)
        folder = cache.once(f"environments/{name}", f"label of {name}", fill)
        os.utime(folder / COMPLETE, (time.time() - days * 86_400,) * 2)
        write(folder / f"conda-meta/{name}-1-0.json", "{}")
        write(root / f"abreast-conda/packages/https/host/{name}-1-0/info/index.json", "{}")
    with pytest.raises(KeyboardInterrupt):
        Cache(root).once("environments/killed", "", stopped)
    lock = write(root / "locks/a/b.json", "{}")

    def left(*flags):
        assert main(["cache", *flags]) == 0
        return {path.name for path in root.glob("environments/[!.]*")}

    assert left() == {"recent", "old", "running", "killed"}
    listing = capsys.readouterr().out
    assert " 31  label of old\n" in listing
    assert "unfinished" in listing
    assert left("--prune") == {"recent", "running"}
    assert {path.name for path in root.glob("*/packages/*/*/*")} == {"recent-1-0", "running-1-0"}
    assert not (root / "abreast-conda/packages/cache").exists()
    assert left("--prune", "0") == {"running"}
    claim.release()
    assert left("--prune", "0") == set()
    assert lock.exists()
    assert not list(root.glob("environments/*"))


def test_a_file_with_several_links_counts_in_each_entry_and_once_in_all(tmp_path):
    cache = Cache(tmp_path / "cache")
    one, other = (cache.once(f"environments/{digest(name, 16)}", "", fill) for name in "ab")
    before, all_before = sizes(cache, held := entries(cache))
    shared = write(one / "lib/shared", "x" * 1000)
    for link in (one / "again", other / "shared"):
        link.hardlink_to(shared)
    write(cache.folder / "beside", "x" * 30)
    assert sizes(cache, held) == ([each + 1000 for each in before], all_before + 1030)


def test_the_users_files_are_neither_listed_nor_changed(here, monkeypatch, capsys):
    monkeypatch.setenv("XDG_CACHE_HOME", str(here))
    root = here / "abreast"
    for name in (
        *(f"{kind}/{KEY}/mine" for kind in ("environments", "wheels", "repositories", "locks")),
        *("environments/dev/conda-meta/history", "wheels/a.whl", f"repositories/{KEY}.lock"),
        *(
            "packages/six-1-0/info/index.json",
            "packages/six-1-0.conda",
            "packages/cache/index.json",
        ),
        *("mamba/mine", "mamba.lock", "root/.mambarc", "never-created/mine"),
    ):
        write(root / name, "the user's")
    git(root / "repositories", "init", "--bare", "project.git")
    before = contents(root)
    assert main(["cache"]) == 0
    assert "Folder" not in capsys.readouterr().out
    run_mamba(Cache(root))
    for name in (f"environments/{KEY}", f"wheels/{KEY}", "mamba"):
        folder = Cache(root).once(name, "", fill)
        assert folder == root / f"{name}-abreast" == Cache(root).once(name, "", stopped)
    assert len(entries(Cache(root))) == 2
    assert main(["cache", "--prune", "0"]) == 0
    assert entries(Cache(root)) == []
    assert before.items() <= contents(root).items()


def test_a_folder_that_is_needed_but_is_the_users_is_named_and_left(tmp_path):
    root, repository = tmp_path / "cache", f"repositories/{digest('address', 16)}"
    for name in ("wheels/a", "wheels/a-abreast", "abreast-conda/packages/cache", repository):
        write(root / name / "mine.lock", "the user's")
    before = contents(root)
    with pytest.raises(SetError, match=f"{root}/wheels/a, but did not make"):
        Cache(root).once("wheels/a", "", fill)
    with pytest.raises(SetError, match=f"{root}/abreast-conda, but did not make"):
        run_mamba(Cache(root))
    with pytest.raises(GitError, match=f"{root}/{repository}, but"), mirror(root, "address"):
        pass
    assert list(prune(Cache(root), 0)) == []
    assert before.items() <= contents(root).items()


@pytest.mark.parametrize("downloads", ["packages", "packages/linked"])
def test_links_and_what_they_lead_to_are_left(tmp_path, downloads):
    cache, other = Cache(tmp_path / "cache"), tmp_path / "other"
    run_mamba(cache)
    shutil.rmtree(cache.folder / "abreast-conda/packages")
    write(other / "pkgs/six-1-0/info/index.json", "{}")
    write(other / "pkgs/cache/index.json", "{}")
    with mirror(other, "address") as repository:
        links = {
            "environments/a": Cache(other).once("environments/a", "", fill),
            f"repositories/{repository.name}": repository,
            f"abreast-conda/{downloads}": other / "pkgs",
            "wheels/a": other / "absent",
        }
    for name, target in links.items():
        (cache.folder / name).parent.mkdir(exist_ok=True)
        (cache.folder / name).symlink_to(target)
    before = contents(other)
    assert list(prune(cache, 0)) == []
    for name in ("environments/a", "wheels/a"):
        assert cache.once(name, "", fill).name == "a-abreast"
    with pytest.raises(GitError, match="did not make"), mirror(cache.folder, "address"):
        pass
    assert contents(other) == before
    assert all((cache.folder / name).is_symlink() for name in links)


def test_a_build_that_made_nothing_does_not_claim_a_later_folder(tmp_path):
    with pytest.raises(ZeroDivisionError):
        Cache(tmp_path).once("environments/a", "", lambda _: 1 / 0)
    write(tmp_path / "environments/a/mine", "")
    assert entries(Cache(tmp_path)) == []


def test_the_next_pruning_finishes_one_that_was_killed(tmp_path, monkeypatch):
    cache = Cache(tmp_path)
    with mirror(tmp_path, "address") as repository:
        (repository / "HEAD").unlink()
    for folder in (repository, cache.once("environments/a", "", fill)):
        os.utime(folder / COMPLETE if folder != repository else folder, (0, 0))
        with monkeypatch.context() as patch:
            patch.setattr(shutil, "rmtree", stopped)
            patch.setattr("abreast.environments.cache.remove", lambda path: stopped(Path(path)))
            with pytest.raises(KeyboardInterrupt):
                list(prune(cache, 1000))
    assert len(list(prune(cache, 0))) == 2
    assert not list(tmp_path.glob("*/[!.]*"))


def test_an_entry_that_has_lost_its_sizes_is_built_anew(checked):
    (checked / SIZES).unlink()
    assert f"{checked / SIZES} is gone" in damage_told(checked, thorough=True)
