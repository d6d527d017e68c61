import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture
def tmp_path(tmp_path):
    """A folder with no neighbours. Each worker would get a view of all earlier tests' folders."""
    (path := tmp_path / "in" / "here").mkdir(parents=True)
    return path


@pytest.fixture(scope="session")
def own_cache(tmp_path_factory):
    """The variables that give Abreast a cache which starts empty, and which these tests share."""
    return {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        assert shutil.which("chromium")
        flags = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def open_page(browser):
    """Opens a file offline. Any console message, or request for a part of it, fails the test."""
    trouble, contexts = [], []

    def check(request):
        followed = request.is_navigation_request() and request.url.startswith("file:")
        if not (followed or request.url.startswith("data:")):
            trouble.append(request)

    def open_page(file, address="", **how):
        contexts.append(browser.new_context(offline=True, **how))
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda happening: trouble.append(happening))
        page.on("request", check)
        page.goto(file.as_uri() + address)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert trouble == []
