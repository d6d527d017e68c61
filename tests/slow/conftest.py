import pytest


@pytest.fixture(scope="session")
def own_cache(tmp_path_factory):
    """The variables that give Abreast a cache which starts empty, and which these tests share."""
    return {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}
