"""`abreast import` and `abreast export`."""

import csv
import json
import os

import pytest

from abreast.cli.main import main
from abreast.exchange.recognise import read_file
from abreast.system.errors import UsageError
from foreign import cupy_csv, fluxml_json, record
from helpers import rows, snapshot, write
from made_up import made_up_run, write_suite

TIMES = {"numpy-cpu": [8e-3] * 3, "cupy-cpu": [1e-5] * 3, "cupy-gpu": [1.5e-3, 2e-3, 2.5e-3]}
RECORDS = [
    *(record("r", time, build="Github (a/torch@0123abcd)") for time in (1, 2, 3, 7, 100)),
    *(record("py", time) for time in (1, 1, 1, 1, 1, "NA")),
    record("py", 2, "07_mnist", DEVICE="cuda"),
    record("r", 1, "07_mnist", "Github (a/torch@0123abcd)", DEVICE="cuda", VECTORIZED_DS="yes"),
    record("r", 5, "07_mnist", "Github (a/torch@0123abcd)", DEVICE="cuda", VECTORIZED_DS="no"),
]


def imported(here, name, text, *flags):
    write(here / name, text)
    assert main(["import", name, *flags]) == 0
    return (here / "results/latest").resolve()


def test_benchtorch_becomes_an_ordinary_unpaired_run_once(here, capsys):
    write(here / "in/package.json", "{}")
    write(here / "in/2022-10-21/abc-results.json", json.dumps(RECORDS))
    assert main(["import", "in"]) == 0
    said = capsys.readouterr()
    assert "14 records into 1 new run: 13 as samples, 1 without a time" in said.out
    assert "Left out in/package.json" in said.err
    [run] = here.glob("results/2022-10-21/*")
    assert {
        row["case"]: (row["baseline"], row["target"], row["paired"], round(row["ratio"], 9))
        for row in rows(run, "comparison")
    } == {
        "00_mm[batch=32]": ("py-1.0", "r-main", False, 4),  # the mean of 2, 3 and 7
        "07_mnist[batch=32,vectorized=true]": ("py-1.0", "r-main", False, 0.5),
        "07_mnist[batch=32,vectorized=false]": ("py-1.0", "r-main", False, 2.5),
    }
    assert {row["seconds"] for row in rows(run, "samples") if row["set"] == "py-1.0"} == {
        0.01,
        0.02,
    }
    assert (
        "1 record had no time: 00_mm[batch=32] on cpu in py-1.0" in (run / "report.md").read_text()
    )
    assert len(rows(here / "results/history", "history")) == len(rows(run, "summary")) == 5

    before = snapshot(run.parent)
    assert main(["export", "latest", "--output", "again.json"]) == 0
    assert main(["import", "."]) == 0
    assert capsys.readouterr().out.count("already imported") == 2
    assert snapshot(run.parent) == before
    assert len(list(here.glob("results/*/*/run.json"))) == 1


def test_cupys_dev_is_the_clock_and_numpy_is_its_baseline(here):
    file = write(here / "Sums.csv", cupy_csv(TIMES))
    os.utime(file, (1.6e9, 1.6e9))
    assert main(["import", "Sums.csv"]) == 0
    [run] = here.glob("results/2020-09-13/*")
    assert {(r["set"], r["device"], r["clock"]): r["median"] for r in rows(run, "summary")} == {
        ("numpy", "cpu", "wall"): 8e-3,
        ("cupy", "cuda", "submit"): 1e-5,
        ("cupy", "cuda", "device"): 2e-3,
    }
    [row] = rows(run, "comparison")
    assert (row["suite"], row["case"]) == ("Sums", "time_sum[key=10]")
    assert (row["clock"], row["ratio"], row["verdict"]) == ("device", 0.25, "faster")
    # Saved again on another day, it is still the same results.
    assert imported(here, "Sums (1).csv", cupy_csv(TIMES, crammed=True)) == run


def test_commits_in_front_of_the_backend_are_sets(here):
    times = {"v8-b1-cupy-gpu": [1e-3], "v8-b1-cupy-cpu": [1e-5], "fix-cupy-gpu": [1.5e-3]}
    text = cupy_csv(times, key="{'shape': (2, 3)}")
    run = imported(here, "a.csv", text, "--date", "2021-01-02", "--machine", "dgx")
    [row] = rows(run, "comparison")
    assert (row["baseline"], row["target"], row["ratio"]) == ("v8-b1", "fix", 1.5)
    assert (row["run"][:10], row["machine"], row["verdict"]) == (
        "2021-01-02",
        "dgx",
        "inconclusive",
    )


def test_fluxmls_first_call_is_no_sample(here):
    run = imported(here, "a.json", fluxml_json({"Float32": [2e9, 4000, 2000], "Float64": [3e9]}))
    assert run.parent.name == "2023-07-28"
    timed, compiled = rows(run, "summary")
    assert (timed["suite"], timed["case"], timed["threads"]) == ("flux", "mlp[key=Float32]", 2)
    assert (timed["first_call_seconds"], timed["n"], timed["min"]) == (2, 2, 2e-6)
    assert (timed["peak_bytes"], timed["allocations"]) == (3328, 6)
    assert (compiled["status"], compiled["first_call_seconds"]) == ("skipped", 3)


def test_a_crammed_cell_may_span_lines(tmp_path):
    times = [n / 1024 for n in range(1, 61)]
    text = cupy_csv({"cupy-gpu": [round(time, 8) for time in times]}, crammed=True)
    assert text.count("\n") > 5
    found = read_file(write(tmp_path / "a.csv", text)).timings
    assert [each.seconds for each in found] == pytest.approx(times, abs=1e-8)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: f"sep=;\n{text.replace(',', ';').replace('.', ',')};;;;;;;\n".encode(),
        lambda text: text.replace(",10,", ",1.00E+01,").replace("1e-05", "1.00E-05").encode(),
    ],
)
def test_a_csv_that_a_spreadsheet_saved_again_says_the_same(tmp_path, saved):
    text = cupy_csv(TIMES) + "9,cupy,cupy-gpu,time_sum,0.5,0.1,gpu,0\n"
    file = write(tmp_path / "a.csv", text)
    clean = read_file(file)
    file.write_bytes(saved(text))
    assert read_file(file) == clean


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (
            cupy_csv({"cupy-cpu": [1], "cupy-gpu": [0.1] * 2000}, crammed=True),
            "row 3: .* cut short",
        ),
        (cupy_csv({"cupy-gpu": ["fast"]}), "row 2: the time is 'fast'"),
        (cupy_csv({"cupy-gpu": [-1]}), "row 2: the time is '-1'"),
        (cupy_csv({"jax-gpu": [1]}), 'row 2: backend is "jax-gpu"'),
        (cupy_csv(TIMES).replace(".", ","), "row 2: it has 9 cells for 8 columns"),
        (cupy_csv(TIMES, key="é").encode("cp1252"), "not UTF-8"),
        (cupy_csv(TIMES).splitlines()[0], "holds no results"),
        (cupy_csv(TIMES).replace(",time,", ",t,"), 'row 2: "time" is missing'),
        (b"PK\x03\x04", "a workbook"),
        (json.dumps(RECORDS)[:-40], "broken or cut short"),
        (json.dumps([*RECORDS, {"config": {}}]), 'record 15: "ITER" is missing'),
        (json.dumps([record("r", 1, ITER=0)]), 'record 1: ITER is "0"'),
        ("[" * 100_000, "nested too deeply"),
        ('{"benchmarkgroup": "[]"}', "benchmarkgroup: it is not in the form"),
        ("a,b\n1,2\n", "not a result of asv"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(tmp_path, data, said):
    (tmp_path / "a").write_bytes(data.encode() if isinstance(data, str) else data)
    with pytest.raises(UsageError, match=said):
        read_file(tmp_path / "a")


def test_a_bad_file_costs_only_itself(here, capsys):
    write(here / "bad.json", "[{")
    assert main(["import", "bad.json"]) == 2
    assert not (here / "results").exists()
    write(here / "good.json", fluxml_json({"Float32": [2e9, 4000]}))
    assert main(["import", "bad.json", "good.json"]) == 3
    assert "abreast: bad.json: its JSON is broken" in capsys.readouterr().err
    assert (here / "results/latest/report.html").exists()


@pytest.fixture
def run(here):
    suite = write_suite(
        here / "mine", {"mm": {"params": {"batch": [8], "fused": [True]}}, "é": None}
    )
    fates = {("=1+1", "é"): "@SUM(A1);=2\n -3"}
    return made_up_run(here / "results", ["old", "=1+1"], [suite], fates)


def test_exported_csv_holds_the_table_and_no_formula(here, run):
    assert main(["export", "latest", "--output", "out.csv"]) == 0
    assert (here / "out.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (here / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        found = list(csv.DictReader(file))
    stored = rows(run.folder, "summary")
    assert [row["case"] for row in found] == [row["case"] for row in stored]
    assert float(found[0]["median"]) == stored[0]["median"]
    assert (found[-1]["set"], found[-1]["error"]) == ("'=1+1", "'@SUM(A1);'=2\n' -3")


def test_exported_json_has_benchtorchs_form_and_the_summarys_samples(run, capsys):
    assert main(["export", run.name, "--format", "benchtorch"]) == 0
    first, *_, failed = records = json.loads(capsys.readouterr().out)
    assert len(records) == sum(row["n"] for row in rows(run.folder, "summary")) + 1
    assert (failed["name"], failed["time"]) == (["é"], ["NA"])
    first = next(each for each in records if each["name"] == ["mm"])
    config = {"LANGUAGE": "py", "VERSION": "old", "DEVICE": "cpu", "ITER": "1", "BATCH_SIZE": "8"}
    assert first["config"] == {key: [value] for key, value in (config | {"FUSED": "yes"}).items()}
