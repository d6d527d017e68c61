"""Locks, from the real mamba and a channel that the tests publish to."""

import hashlib
import json
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest
from rattler import Subdir

from abreast.config.packages import split_packages
from abreast.config.settings import make_config
from abreast.config.sources import Source
from abreast.environments.cache import Cache
from abreast.environments.cuda import assumed_cuda, drivers_cuda
from abreast.environments.mamba import Mamba
from abreast.environments.resolve import resolve
from abreast.system import nvml
from abreast.system.files import to_json
from helpers import serving, write

RELEASES = """
python 3.11.1 a | python 3.12.1 a | python 3.12.2 a | python 3.13.1 a | pillow 1 a | pip 26 a
mkl 1 a | mkl 2 a | libopenblas 1 a | zlib 1 a | zlib 2 a | proto 1 a | proto 2 a
libblas 3 2_a_openblas libopenblas | libblas 3 1_a_mkl mkl
numpy 1 a libblas python<3.13 | numpy 2 a libblas
pytorch 1 cpu_a python=3.12 libblas=*=*mkl mkl=1 zlib=1 proto=1
pytorch 2 cpu_a python>=3.12 zlib proto=2
pytorch 2 cuda_a python>=3.12 __cuda>=12
pytorch 3 cpu_a python=3.13
pytorch 0 cuda_a python>=3.12 __cuda>=13
"""


class Channel:
    def __init__(self, folder, program):
        self.folder, self.program = folder, program
        self.records, self.requests = {}, 0
        write(folder / f"conda-forge/{Subdir.current()}/repodata.json", '{"packages": {}}')

    def publish(self, releases):
        for release in filter(str.strip, releases.replace("|", "\n").splitlines()):
            name, version, build, *depends = release.split()
            self.records[f"{name}-{version}-{build}.tar.bz2"] = {
                "name": name,
                "version": version,
                "build": build,
                "build_number": int(build[0]) if build[0].isdigit() else 0,
                "depends": depends,
                "sha256": hashlib.sha256(release.encode()).hexdigest(),
            }
        index = {"info": {"subdir": "noarch"}, "packages": self.records}
        write(self.folder / "conda-forge/noarch/repodata.json", json.dumps(index))

    def locks(self, deps_list, cuda=False, **flags):
        """Those of one run."""
        texts = deps_list.split(";")
        sets = [{"name": str(n), "packages": split_packages(t)} for n, t in enumerate(texts)]
        config = replace(make_config([Source.of({"sets": sets}, "test")]), **flags)
        mamba = Mamba(Cache(self.folder / "cache"))
        mamba.program = self.program
        return resolve(config, {}, mamba, cuda=cuda)

    def versions(self, deps_list, *names, **flags):
        locks = self.locks(deps_list, **flags)
        assert [lock.error for lock in locks] == [None] * len(locks)
        held = [{pin.name: pin.version for pin in lock.packages} for lock in locks]
        return [" ".join(pins.get(name, "-") for name in names) for pins in held]


@pytest.fixture(scope="module")
def program():
    return Mamba(Cache(make_config([]).cache)).program


@pytest.fixture
def channel(tmp_path, monkeypatch, program):
    channel = Channel(tmp_path, program)
    channel.publish(RELEASES)

    class Handler(SimpleHTTPRequestHandler):
        def send_head(self):
            channel.requests += 1
            del self.headers["If-Modified-Since"]  # which counts in whole seconds
            return super().send_head()

        def end_headers(self):
            self.send_header("Cache-Control", "public, max-age=1200")
            super().end_headers()

    with serving(partial(Handler, directory=tmp_path)) as address:
        monkeypatch.setenv("MAMBA_CHANNEL_ALIAS", f"http://me:s3cret@{address}")
        yield channel


def test_python_numpy_blas_and_the_rest_stay_equal_where_they_can(channel):
    names = ("python", "numpy", "mkl", "libopenblas", "zlib", "proto")
    assert channel.versions("torch@2", *names) == ["3.13.1 2 - 1 2 2"]
    old, new = "3.12.2 2 1 - 1 1", "3.12.2 2 1 - 1 2"
    assert channel.versions("torch@1;torch@2", *names, refresh=True) == [old, new]
    assert channel.versions("torch@2;torch@1", *names, refresh=True) == [new, old]


def test_a_set_that_cannot_agree_does_not_part_those_that_can(channel):
    found = channel.versions("torch@2;torch@3;torch@1", "python")
    assert found == ["3.13.1", "3.13.1", "3.12.2"]
    found = channel.versions("torch@2;torch@2,zlib@2;torch@1,zlib@1", "python", "zlib")
    assert found[1:] == ["3.13.1 2", "3.12.2 1"]


def test_what_the_user_varied_never_gives_way(channel):
    assert channel.versions("torch@1;torch", "pytorch", "python") == ["1 3.12.2", "3 3.13.1"]
    assert channel.versions("torch@2,numpy@1;torch@2", "numpy") == ["1", "2"]


def test_a_floating_set_gets_a_new_release_and_a_pinned_one_only_on_refresh(channel):
    question = ("python@3.12,numpy@1;python@3.12,numpy", "numpy", "python")
    assert channel.versions(*question) == ["1 3.12.2", "2 3.12.2"]
    channel.publish("numpy 3 a libblas | python 3.12.3 a")
    assert channel.versions(*question) == ["1 3.12.2", "3 3.12.2"]
    assert channel.versions(*question, refresh=True) == ["1 3.12.3", "3 3.12.3"]
    assert channel.versions("python@3.12,numpy@1", "python") == ["3.12.3"]


def test_kept_locks_need_no_channel(channel):
    first = channel.locks("torch@1;torch@2")
    before = channel.requests
    assert channel.locks("torch@1;torch@2") == first
    assert channel.requests == before


def test_a_kept_lock_gives_way_in_new_company_only_to_keep_the_core_equal(channel):
    assert channel.versions("torch@2", "python", "zlib") == ["3.13.1 2"]
    channel.publish("python 3.13.2 a | zlib 3 a")
    assert channel.versions("torch@2;torch@3", "python") == ["3.13.1", "3.13.1"]
    assert channel.versions("torch@2;torch@1", "python") == ["3.12.2", "3.12.2"]
    assert channel.versions("torch@2;torch@3", "python", "zlib")[0] == "3.13.1 2"


def test_two_sets_that_were_locked_on_different_days_still_agree(channel):
    assert channel.versions("torch@2", "python") == ["3.13.1"]
    channel.publish("python 3.14.1 a")
    assert channel.versions("torch==2", "python") == ["3.14.1"]
    assert channel.versions("torch@2;torch==2", "python") == ["3.14.1", "3.14.1"]


def test_shards_get_the_locks_of_a_folder_and_not_the_news(channel, tmp_path):
    shared = tmp_path / "locks"
    first = channel.locks("numpy", locks=shared)
    channel.publish("numpy 3 a libblas")
    assert channel.locks("numpy", locks=shared) == first
    [other] = channel.locks("torch", locks=shared)
    assert "is the lock of other packages: numpy" in other.error
    assert channel.versions("numpy", "numpy", locks=shared, refresh=True) == ["3"]


def test_cuda_is_solved_for_without_a_gpu_and_a_cpu_build_says_so(channel):
    locks = channel.locks("torch@2;torch@3", cuda=True) + channel.locks("torch@2")
    builds = [next(p.build for p in lock.packages if p.name == "pytorch") for lock in locks]
    assert builds == ["cuda_a", "cpu_a", "cpu_a"]
    assert channel.versions("torch@0", "pytorch", cuda=True) == ["0"]
    assert ["no CUDA build" in (lock.note or "") for lock in locks] == [False, True, False]


def test_locks_and_logs_name_no_credential_and_locks_no_mirror(channel, capsys):
    good, bad = channel.locks("torch@2;torch@9")
    (channel.folder / "conda-forge/noarch/repodata.json").unlink()
    [unreachable] = channel.locks("torch")
    assert all(len(pin.sha256) == 64 for pin in good.packages)
    assert "pytorch =9" in bad.error
    assert unreachable.error
    assert "127.0.0.1" not in to_json([good, bad, unreachable])
    assert "s3cret" not in to_json([good, bad, unreachable]) + capsys.readouterr().out


def test_refreshing_removes_only_locks_that_were_kept(channel):
    channel.locks("torch@2")
    [kept] = channel.folder.glob("cache/locks/*/*.json")
    own = [
        write(kept.with_name("backup.json"), kept.read_text()),
        write(kept.with_name("0123456789abcdef.json"), '{"mine": 1}'),
    ]
    channel.locks("torch@2;torch@3", refresh=True)
    assert not kept.exists()
    assert all(file.exists() for file in own)


@pytest.mark.parametrize(
    ("driver", "capability", "solved"),
    [((13, 0), (9, 0), True), ((12, 8), (9, 0), False), ((13, 0), (7, 0), False)],
)
def test_a_build_must_fit_the_driver_and_the_card_whatever_was_locked_elsewhere(
    channel, monkeypatch, driver, capability, solved
):
    assert channel.versions("torch@0", "pytorch", cuda=True) == ["0"]  # as on a login node
    monkeypatch.setattr(nvml, "cuda_version", lambda: driver)
    monkeypatch.setattr(nvml, "cards", lambda: [nvml.Card(0, "GPU-0", "Fake")])
    monkeypatch.setattr(nvml, "capability", lambda _: capability)
    try:
        for remembering in (assumed_cuda, drivers_cuda):
            remembering.cache_clear()
        assert [lock.error is None for lock in channel.locks("torch@0", cuda=True)] == [solved]
    finally:
        for remembering in (assumed_cuda, drivers_cuda):
            remembering.cache_clear()
