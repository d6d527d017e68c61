import re

import pytest

from helpers import abreast

pytestmark = pytest.mark.slow


def test_it_finds_planted_work_and_builds_and_writes_nothing(tmp_path):
    done = abreast("selftest", cwd=tmp_path, env={"XDG_CACHE_HOME": str(tmp_path)})
    assert done.returncode == 0, done.said
    assert int(re.search(r"Found (\d+) of 15 slowdowns", done.stdout)[1]) >= 13, done.stdout
    assert "Raised 0 false alarms" in done.stdout
    assert not list(tmp_path.iterdir())
