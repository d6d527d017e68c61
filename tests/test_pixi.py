"""What pixi's files may hold beyond one plain platform. slow/test_locks.py has pixi itself."""

import pytest

from abreast.config.sets import Set
from abreast.environments.projects.conda_based import SUBDIR, CondaBasedLock, Locked
from abreast.environments.projects.pixi_lock import PixiLock
from abreast.model.locks import SetError
from helpers import write

ADDRESS = "https://channel.invalid/conda-forge/noarch/lib-1-%s.conda"
NEEDS = {"huge": "__cuda=99", "zeta": "__linux=2", "alpha": "__linux=1"}


def pixi_lock(folder, order, dependencies=""):
    platforms = [
        f"- {{name: {n}, subdir: {SUBDIR}, virtual-packages: [{NEEDS[n]}]}}" for n in NEEDS
    ]
    held = [f"      {name}: [{{conda: '{ADDRESS % name}'}}]" for name in NEEDS]
    lines = ["version: 7", "platforms:", *platforms, "environments:", "  default:"]
    lines += ["    channels: []", "    packages:", *held, "packages:"]
    write(folder / "pixi.lock", "\n".join([*lines, *(f"- conda: {ADDRESS % n}" for n in NEEDS)]))
    # With TOML 1.1's tables of several lines.
    entries = ", ".join(f"{{\nname = '{name}',\nplatform = '{SUBDIR}',\n}}" for name in order)
    write(
        folder / "pixi.toml",
        f"[workspace]\nplatforms = [{entries}]\n[dependencies]\n{dependencies}",
    )
    return PixiLock(folder / "pixi.lock", Set("a"), None)


@pytest.mark.parametrize("first", ["zeta", "alpha"])
def test_the_platform_is_the_manifests_first_that_this_machine_fits(here, first):
    order = ["huge", first, *({"zeta", "alpha"} - {first})]
    assert pixi_lock(here, order).conda() == [f"lib==1={first}"]


def test_a_dependency_whose_condition_does_not_hold_makes_no_lock_stale(here):
    assert pixi_lock(here, NEEDS, "other = {version = '*', when = '__win'}").conda()
    with pytest.raises(SetError, match="stale"):
        pixi_lock(here, NEEDS, "other = {version = '*'}").conda()


def test_the_revision_in_a_locked_address_is_no_credential(here):
    lock, commit = CondaBasedLock(here / "pixi.lock", Set("a"), None), "a" * 40
    lock.packages = lambda: [Locked("lib", f"git+https://git.invalid/lib?rev=main#{commit}")]
    assert lock.needs(None).lines == [f"lib @ git+https://git.invalid/lib@{commit}"]
