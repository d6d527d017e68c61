import venv

import pytest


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
