import os
import re

import pytest

from helpers import WORK_SUITE, abreast, call, write_config

pytestmark = pytest.mark.slow

QUIET = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
)


def test_the_page_stands_alone_and_shows_markup_as_text(python, tmp_path):
    markup = "<script>document.title = 'ran'</script><img src=x>"
    write_config(tmp_path, python, f"{WORK_SUITE}\ndef bench_bad():\n    raise OSError({markup!r})")
    assert abreast("run", "--configfile", "config.yaml", cwd=tmp_path).returncode == 3
    page = (tmp_path / "results/latest/report.html").rename(tmp_path / "moved.html")

    profile = f"--user-data-dir={tmp_path / 'profile'}"
    words = (*QUIET, profile, "--enable-logging=stderr", "--dump-dom", page.as_uri())
    done = call("chromium", *words, cwd=tmp_path, timeout=120)
    assert "<title>new against old · Abreast</title>" in done.stdout
    assert "&lt;script&gt;document.title" in done.stdout
    assert re.findall(r'(?:src|href)="([^,"]*)', done.stdout) == ["data:image/png;base64"]
    assert "CONSOLE" not in done.stderr  # where a blocked or failed request would show
