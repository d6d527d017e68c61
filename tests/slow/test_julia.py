"""What is particular to Julia's worker, and sets with Julia packages, built for real by Pkg."""

import json
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

import pytest
import yaml

from abreast.config.settings import make_config
from abreast.config.sources import Source
from abreast.engine.worker import Worker
from abreast.environments.cache import Cache
from abreast.environments.julia_layer import JuliaLayer
from abreast.model.findings import CaseError
from abreast.model.locks import Pin, SetError
from abreast.model.suites import Case
from direct import abreast
from helpers import call, commit, git, rows, serving, snapshot, verdicts, write
from sets import PACKAGES, environment, launch

pytestmark = pytest.mark.slow

UUIDS = {
    "Work": "6f1c2a54-0d0b-4c57-9d3e-5a4f1b7e0001",
    "Helper": "6f1c2a54-0d0b-4c57-9d3e-5a4f1b7e0002",
    "Random": "9a3f8284-a2c9-5f02-9a11-845980a1fd5c",
}
SUITE = r"""
const EVENTS = String[]

function bench_steps(; data, text, sizes)
    call() = (push!(EVENTS, "call"); (text, sum(sizes), data["digits"]))
    return (; call, before = () -> push!(EVENTS, "before"), after = () -> push!(EVENTS, "after"))
end
bench_events() = () -> join(EVENTS, " ")

function bench_allocating(; count)
    kept = Vector{Vector{UInt8}}(undef, count)
    return () -> foreach(place -> kept[place] = zeros(UInt8, 1_000_000), 1:count)
end

# It reads no memory and changes none, so a compiler would gladly call it once, or never.
function bench_pure(; steps)
    return function ()
        x = 0.5
        for _ in 1:steps
            x = 3.9 * x * (1 - x)
        end
        return x
    end
end

bench_random() = (x = rand(); () -> x)
bench_batch_last() = () -> Float32[1 2; 3 4; 5 6]
bench_late() = (include("neighbour.jl"); () -> FROM_NEIGHBOUR)
bench_nothing() = 3
bench_depot() = () -> write(joinpath(mkpath(DEPOT_PATH[1]), "cache"), "x")
bench_intruder() = Base.find_package("Work") === nothing ? skip("not seen") : () -> 1
"""


def base():
    return environment("julia").interpreter.parents[1]


@contextmanager
def started(how):
    worker = Worker(how)
    try:
        worker.await_start()
        yield worker
    finally:
        worker.close()


def package(name, version, body, needs=()):
    project = f'name = "{name}"\nuuid = "{UUIDS[name]}"\nversion = "{version}"\n[deps]\n'
    project += "".join(f'{each} = "{UUIDS[each]}"\n' for each in needs)
    imports = "".join(f"import {each}\n" for each in needs)
    return {"Project.toml": project, f"src/{name}.jl": f"module {name}\n{imports}{body}\nend\n"}


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    """Its working directory is a package, which is in the user's default environment too."""
    home = tmp_path_factory.mktemp("home")
    for name, text in package("Work", "1.0.0", "").items():
        write(home / name, text)
        write(home / ".julia/environments/v1.12" / name, text)
    write(home / "suite/neighbour.jl", "const FROM_NEIGHBOUR = 7")
    suite = write(home / "suite/mine.jl", SUITE)
    how = launch("julia", suite, {"HOME": str(home)}, cwd=home, data={"digits": "/digits"})
    with started(how) as worker:
        yield worker


def describe(worker, benchmark, **params):
    worker.setup(Case(benchmark, params))
    described = worker.describe()
    worker.teardown()
    return described.peak_bytes, described.allocations, described.output


def means(worker, benchmark, **params):
    return [part.numbers[0] for part in describe(worker, benchmark, **params)[2]]


def crc(text):
    return zlib.crc32(text.encode())


def test_a_case_gets_its_arguments_intact_and_its_steps_run_in_order(worker):
    text = 'é😀 "a", {b}: \\u0041\n$c'
    assert means(worker, "steps", text=text, sizes=[2, -0.5]) == [crc(text), 1.5, crc("/digits")]
    assert means(worker, "events") == [crc("before call before call after")]


def test_allocations_are_those_of_one_call(worker):
    assert describe(worker, "pure", steps=10)[:2] == (0, 0)
    (few_bytes, few), (many_bytes, many) = (
        describe(worker, "allocating", count=count)[:2] for count in (2, 6)
    )
    assert (few_bytes, many_bytes) == pytest.approx((2e6, 6e6), rel=0.01)
    assert many == 3 * few > 0


def test_a_call_without_effects_is_made_in_every_loop(worker):
    def fastest(steps, loops):
        worker.setup(Case("pure", {"steps": steps}))
        return min(worker.turn(loops, warm=False).seconds["wall"] for _ in range(5))

    many_loops = fastest(10_000, 200)
    assert many_loops > fastest(10_000, 1) / 10  # not hoisted
    assert many_loops > fastest(10, 200) * 10  # not deleted


def test_each_case_starts_from_the_same_seed(worker):
    assert means(worker, "random") == means(worker, "random")


def test_an_array_is_described_with_its_shape_reversed(worker):
    [part] = describe(worker, "batch_last")[2]
    assert (part.shape, part.numbers[:2]) == ((2, 3), (3.5, 6))


def test_a_set_up_can_include_a_neighbouring_file(worker):
    assert means(worker, "late") == [7]


def test_a_set_up_that_returns_no_function_is_told_what_to_return(worker):
    with pytest.raises(CaseError, match="bench_nothing must return the function to time"):
        worker.setup(Case("nothing", {}))


def test_the_users_own_packages_are_not_seen(worker):
    with pytest.raises(CaseError, match="not seen"):
        worker.setup(Case("intruder", {}))


def test_what_julia_writes_to_its_depot_stays_out_of_the_environment(worker):
    assert means(worker, "depot") == [1]
    assert not (base() / "share/julia/cache").exists()


@pytest.fixture
def server():
    """Stands in for the package server, and has nothing. Its address, and what it was asked."""
    asked = []

    class Empty(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200 if self.path == "/registries" else 404)
            self.send_header("Content-Length", "0")
            self.end_headers()

    with serving(Empty) as address:
        yield f"http://{address}", asked


def make_registry(folder):
    """Work, which needs Helper, in several versions. Gives the tree hash of each."""
    versions = {"Work": ["1.2.0", "1.2.1", "1.3.0"], "Helper": ["0.1.0+1", "0.2.0"]}
    index = 'name = "Ours"\nuuid = "6f1c2a54-0d0b-4c57-9d3e-5a4f1b7e0000"\n[packages]\n'
    trees = {}
    for name, needs in (("Work", ["Helper", "Random"]), ("Helper", [])):
        index += f'{UUIDS[name]} = {{name = "{name}", path = "{name}"}}\n'
        listed = ""
        for version in versions[name]:
            commit(folder / name, package(name, version, f'version() = "{version}"', needs))
            trees[version] = git(folder / name, "rev-parse", "HEAD^{tree}")
            listed += f'["{version}"]\ngit-tree-sha1 = "{trees[version]}"\n'
        entry = folder / "registry" / name
        write(entry / "Versions.toml", listed)
        about = f'name = "{name}"\nuuid = "{UUIDS[name]}"\nrepo = "{folder / name}"\n'
        write(entry / "Package.toml", about)
        write(entry / "Deps.toml", '["0-1"]\n' + "".join(f'{n} = "{UUIDS[n]}"\n' for n in needs))
    write(folder / "registry/Registry.toml", index)
    return trees


def layer(folder, packages, **variables):
    variables = {"JULIA_PKG_SERVER": ""} | variables
    entry = {"name": "a", "packages": PACKAGES["julia"] + packages, "variables": variables}
    [wanted] = make_config([Source.of({"sets": [entry]}, "test")]).sets
    return JuliaLayer(wanted, base(), Cache(folder / "cache"))


def test_a_version_from_a_registry_is_locked_and_installed_with_its_dependencies(tmp_path, server):
    trees, before = make_registry(tmp_path), snapshot(base() / "share/julia")
    address, asked = server
    how = {"ABREAST_JULIA_REGISTRIES": str(tmp_path / "registry"), "JULIA_PKG_SERVER": address}
    pins = layer(tmp_path, ["julia:Work@1.2"], **how).solve(["Helper==0.1.0+1"])
    assert pins == (
        Pin("Helper", "0.1.0+1", "julia", trees["0.1.0+1"]),
        Pin("Work", "1.2.1", "julia", trees["1.2.1"]),
    )
    assert "/registries" in asked

    folder, listed = tmp_path / "layer", tmp_path / "registry/Work/Versions.toml"
    listed.write_text(listed.read_text().replace('["1.2.1"]', '["1.2.1"]\nyanked = true'))
    layer(tmp_path, ["julia:Work"], **how).install(folder, pins)  # by itself, it would take newer
    assert snapshot(base() / "share/julia").keys() == before.keys()
    compiled = set(folder.glob("depot/compiled/*/*/*.ji"))
    assert {file.parent.name for file in compiled} == {"Work", "Helper"}
    code = "import Work\nbench_versions() = () -> (Work.version(), Work.Helper.version())"
    own = JuliaLayer.variables(folder, base())
    with started(launch("julia", write(tmp_path / "mine.jl", code), own)) as worker:
        assert means(worker, "versions") == [crc("1.2.1"), crc("0.1.0+1")]
    assert set(folder.glob("depot/compiled/*/*/*.ji")) == compiled
    older_node = (
        base() / "bin/julia",
        "--cpu-target=haswell",
        "--compiled-modules=strict",
        "-e",
        "import Work",
    )
    assert call(*older_node, cwd=tmp_path, env=own).returncode == 0


def test_a_version_that_cannot_be_had_is_an_error_with_its_cause(tmp_path):
    make_registry(tmp_path)
    how = {"ABREAST_JULIA_REGISTRIES": str(tmp_path / "registry")}
    with pytest.raises(SetError, match=r"(?s)Unsatisfiable requirements.*Work"):
        layer(tmp_path, ["julia:Work@2"], **how).solve()
    with pytest.raises(SetError, match=r"asks for Work 1\.2, and not 1\.20\.0"):
        layer(tmp_path, ["julia:Work@1.2"], **how).solve(["Work==1.20.0"])


def test_a_revision_that_does_three_times_the_work_is_slower(tmp_path, server):
    def work(times):
        body = f"work(x) = foldl((x, _) -> 3.9 * x * (1 - x), 1:{times}*20_000; init = x) > 0"
        return package("Work", "1.0.0", body, ["Random"])

    repository = tmp_path / "my Work.jl"
    commits = {"old": commit(repository, work(1)), "new": commit(repository, work(3))}
    write(repository / "src/Work.jl", "uncommitted, and no Julia")
    write(tmp_path / "mine.jl", "import Work\nbench_work() = (x = rand(); () -> Work.work(x))")
    address, asked = server
    no_registry = {"JULIA_PKG_SERVER": address, "ABREAST_JULIA_REGISTRIES": str(tmp_path / "none")}
    sets = [
        {
            "name": name,
            "packages": [*PACKAGES["julia"], f"{repository}#{revision}"],
            "variables": no_registry,
        }
        for name, revision in (("old", commits["old"]), ("new", "main"))
    ]
    write(tmp_path / "config.yaml", yaml.safe_dump({"sets": sets, "suites": ["mine.jl"]}))
    done = abreast("run", "--configfile", "config.yaml", "--device", "cpu", cwd=tmp_path)
    assert done.returncode == 0, done.said
    run = tmp_path / "results/latest"
    assert verdicts(run) == {"work": "slower"}
    assert 2 < rows(run, "comparison")[0]["ratio"] < 4.5
    for name, expected in commits.items():
        pins = json.loads(next(run.glob(f"locks/{name}*.json")).read_text())["packages"]
        layered = [(p["name"], p["version"], p["commit"]) for p in pins if "julia" in p["build"]]
        assert layered == [("Work", "1.0.0", expected)]
    assert asked == []
    assert git(repository, "status", "--porcelain") == "M src/Work.jl"
