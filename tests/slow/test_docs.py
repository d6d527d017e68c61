import re

import pytest

from helpers import ROOT
from made_up import made_up_run

pytestmark = pytest.mark.slow


def test_the_manuals_plot_recovers_the_ratios_from_the_samples(here):
    fates = {("R", "linear[batch=32]"): 4, ("R", "linear[batch=128]"): 1.5}
    made_up_run(here / "results", ["Python", "R"], ["training"], fates)
    [code] = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/report.md").read_text())
    exec(code, names := {})
    [line, *_] = names["plot"].axes_dict["linear"].lines
    assert line.get_xydata().ravel().tolist() == pytest.approx([32, 4, 128, 1.5], rel=0.02)
    assert (here / "relative.png").exists()
