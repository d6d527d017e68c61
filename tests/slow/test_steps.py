"""`--steps` times unchanged torch scripts, and `why` names their operators and tensors."""

import pytest
import yaml

import direct
import helpers
from helpers import rows, write
from sets import PACKAGES, environment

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
COMPILED = """
import os, torch

class Model(torch.nn.Linear):
    def forward(self, x):
        x = super().forward(x)
        if os.environ["SIDE"] == "new":
            torch._dynamo.graph_break()
            x = x.repeat(1, 30).cosh()
        return x.square().mean()

model = torch.compile(Model(256, 256), backend="aot_eager")
optimiser = torch.optim.SGD(model.parameters(), lr=1e-3)
while True:
    model(torch.randn(128, 256)).backward()
    optimiser.step()
"""
# In each, the target's batches or its model are several times larger.
GPT = """
import os, torch, transformers
layers = 8 if os.environ["SIDE"] == "new" else 1
config = transformers.GPT2Config(n_layer=layers, n_embd=64, n_head=2, vocab_size=100)
model, ids = transformers.GPT2LMHeadModel(config), torch.arange(1, 33)
"""
FRAMEWORKS = {
    "trainer.py": GPT
    + """
how = transformers.TrainingArguments("out", num_train_epochs=100, use_cpu=True, report_to=[])
transformers.Trainer(model, how, train_dataset=[{"input_ids": ids, "labels": ids}] * 4000).train()
""",
    "generate.py": GPT
    + """
while True:
    model.eval().generate(ids[None], min_new_tokens=50, max_new_tokens=50, pad_token_id=0)
""",
    "fit.py": """
import os, lightning, torch

class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(64, 8192 if os.environ["SIDE"] == "new" else 64)

    def training_step(self, batch):
        return self.layer(batch).square().mean()

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())

batches = torch.utils.data.DataLoader(torch.randn(20_000, 64), 32)
lightning.Trainer(max_epochs=1000).fit(Model(), batches)
""",
}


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


@pytest.mark.lengthy
def test_a_night_finds_a_compiled_step_slower_and_counts_its_graph_breaks(tmp_path):
    write(tmp_path / "compiled.py", COMPILED)
    _, *config = project(tmp_path, commands=["python compiled.py"])
    done = direct.abreast("daily", *config, "--why", cwd=tmp_path)
    assert helpers.verdicts(tmp_path / "results/latest") == {"python compiled.py[step]": "slower"}
    assert "graph break" in (tmp_path / "results/latest/report.md").read_text(), done.said


@pytest.mark.lengthy
def test_an_edit_of_the_script_is_judged_by_its_steps_and_leaves_no_checkpoint(tmp_path):
    script = "import torch\nmodel = torch.nn.Linear(256, 256)\ntorch.save(model, 'model.pt')\n"
    script += "while True:\n    model(torch.randn({}, 256))\n"
    helpers.commit(tmp_path, {"train.py": script.format(256)})
    write(tmp_path / "train.py", script.format(1024))
    words = ("--against=HEAD", f"--python={environment('torch').interpreter}", "--fail-on=slower")
    done = direct.abreast("run", *words, "--steps", "--", "python", "train.py", cwd=tmp_path)
    assert done.returncode == 1, done.said
    assert helpers.git(tmp_path, "status", "--short") == "M train.py"


@pytest.mark.lengthy
def test_the_steps_of_lightning_the_trainer_and_generate_are_found(tmp_path):
    for name, script in FRAMEWORKS.items():
        write(tmp_path / name, script)
    packages = [*PACKAGES["torch"], "pip:lightning", "pip:transformers", "pip:accelerate"]
    sets = [{"name": n, "packages": packages, "variables": {"SIDE": n}} for n in ("old", "new")]
    words = project(tmp_path, sets=sets, commands=[f"python {name}" for name in FRAMEWORKS])
    done = direct.abreast(*words, cwd=tmp_path, timeout=1200)
    assert [*helpers.verdicts(tmp_path / "results/latest").values()] == ["slower"] * 3, done.said
