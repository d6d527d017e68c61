import os
import tempfile
import venv

import pytest

# Each test process has a timing lock of its own, so that it does not queue behind the other.
# It is set before anything imports Abreast.
_LOCKS = tempfile.TemporaryDirectory(prefix="abreast-locks-")
os.environ["ABREAST_TEST_LOCKS"] = _LOCKS.name
# The environment in which the tests run is not that of their projects.
os.environ.pop("VIRTUAL_ENV", None)


@pytest.fixture(scope="session")
def python(tmp_path_factory):
    """The interpreter of an empty venv, which stands for a user's existing environment."""
    prefix = tmp_path_factory.mktemp("environment")
    venv.create(prefix, symlinks=True)
    return prefix / "bin" / "python"


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
