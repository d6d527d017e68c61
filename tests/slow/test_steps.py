"""`--steps` times unchanged torch scripts, and `why` names their operators and tensors."""

import pytest
import yaml

import direct
import helpers
from helpers import rows, write
from sets import environment

pytestmark = pytest.mark.slow
# It would never end. The target makes a large tensor in each step, and later goes wrong.
TRAIN = """
import itertools, os, torch
NEW = os.environ["SIDE"] == "new"

class Noise(torch.utils.data.IterableDataset):
    def __iter__(self):
        return (torch.randn(64, 128) for _ in itertools.count())

model = torch.nn.Linear(128, 128)
optimiser = torch.optim.SGD(model.parameters(), lr=1e-3)
table = torch.rand(2000 if NEW else 100, 2000)
for step, batch in enumerate(torch.utils.data.DataLoader(Noise(), None, num_workers=1), 1):
    wave = torch.cosh(table)
    with torch.autocast("cpu", torch.bfloat16, enabled=NEW):
        output = model(batch)
    loss = output.float().square().mean() * (torch.nan if NEW and step > 3 else 1)
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    del wave
"""
# It ends by itself, and its start takes far longer in the target.
PREDICT = """
import os, sys, time, torch
time.sleep(0.5 * (os.environ["SIDE"] == "new"))
model = torch.nn.Sequential(*(torch.nn.Linear(256, 256) for _ in range(4)))
for _ in range(int(sys.argv[1])):
    model(torch.randn(256, 256))
"""


def project(folder, **settings):
    write(folder / "train.py", TRAIN)
    write(folder / "predict.py", PREDICT)
    python = str(environment("torch").interpreter)
    sets = [{"name": n, "prefix": python, "variables": {"SIDE": n}} for n in ("old", "new")]
    config = {"sets": sets, "devices": ["cpu"], "steps": True, "threshold": 0.25, **settings}
    write(folder / "config.yaml", yaml.safe_dump(config))
    return "run", "--configfile", "config.yaml"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("steps")
    done = helpers.abreast(*project(folder), "--why", "--", "python", "train.py", cwd=folder)
    assert done.returncode == 0, done.said
    return folder / "results/latest", done.stdout


def test_a_script_without_an_end_is_timed_by_its_steps_and_stopped(trained):
    [row] = rows(trained[0], "comparison")
    assert (row["case"], row["verdict"]) == ("python train.py[step]", "slower")
    assert row["ratio"] > 2 and row["baseline_seconds"] < 0.1  # and so holds no import of torch
    assert "train.py" not in helpers.call("ps", "-eo", "args", cwd=trained[0]).stdout.split()


def test_its_losses_show_another_dtype_and_the_step_from_which_they_are_nan(trained):
    [row] = rows(trained[0], "outputs")
    assert (row["agree"], row["dtypes_differ"], row["new_nans"]) == (False, True, True)
    assert "NaN from step 4 on" in trained[1] and "bfloat16" in trained[1]


def test_why_names_the_operator_with_its_shape_and_the_line_that_holds_the_tensor(trained):
    leads = rows(trained[0], "leads")
    time, memory = ([e for e in leads if e["measure"] == m] for m in ("time", "peak_memory"))
    assert (time[0]["name"], time[0]["location"]) == ("aten::cosh", "2000×2000"), time
    assert sum(each["share"] or 0 for each in time if each["kind"] == "operator") <= 1 + 1e-9
    assert memory[0]["name"] == "wave = torch.cosh(table)", memory


def test_a_slow_start_is_no_part_of_a_step_and_a_script_with_too_few_steps_fails(tmp_path):
    commands = ["python predict.py 100000", "python predict.py 3", "python -c pass"]
    done = direct.abreast(*project(tmp_path, commands=commands), "--fail-on=slower", cwd=tmp_path)
    run = tmp_path / "results/latest"
    assert list(helpers.verdicts(run).values()).count("same") == 1, done.said
    assert done.returncode not in (0, 1), done.said
    assert "made only 3 steps" in done.said and "made no step" in done.said
    assert [(row["agree"], row["largest_error"]) for row in rows(run, "outputs")] == [(True, 0)]
