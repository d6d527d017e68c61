"""Words why a side could not start, and what to type about it."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from abreast.judging.finding import ALWAYS, Finding, Kind
from abreast.model.rows import SummaryRow
from abreast.store.run import Run
from abreast.suites.discovery import IMPORT
from abreast.system.git import ask
from abreast.system.text import gist

_NO_ENVIRONMENT = "the set has no environment: "
# Where a package on PyPI is not named like its module or its fixture.
_PACKAGES = {
    **{"attr": "attrs", "bs4": "beautifulsoup4", "cv2": "opencv-python-headless"},
    **{"dateutil": "python-dateutil", "dotenv": "python-dotenv", "git": "gitpython"},
    **{"jwt": "pyjwt", "OpenSSL": "pyopenssl", "PIL": "pillow", "pkg_resources": "setuptools<81"},
    **{"rest_framework": "djangorestframework", "skimage": "scikit-image", "yaml": "pyyaml"},
    **{"sklearn": "scikit-learn", "zmq": "pyzmq", "Crypto": "pycryptodome"},
}
_FIXTURES = {
    **{"mocker": "pytest-mock", "httpserver": "pytest-httpserver", "fs": "pyfakefs"},
    **{"requests_mock": "requests-mock", "db": "pytest-django", "httpx_mock": "pytest-httpx"},
}


def failure_to_start(
    run: Run, failed: Sequence[SummaryRow], measured: Sequence[SummaryRow]
) -> Finding | None:
    """Word the first failure that has cost a set a whole suite before any case could run."""
    working = {(row.suite, row.set) for row in measured}
    for row in (each for each in failed if (each.suite, each.set) not in working):
        if (error := row.error or "").startswith(_NO_ENVIRONMENT):
            cause = gist(error.removeprefix(_NO_ENVIRONMENT), 400).rstrip(".")
            way_out = " To use an environment of your own, give `--python PATH`."
            is_due = run.config.sets[0].inferred and not run.config.sets[0].basis.python
            text, more = "Not tested: {} has no environment.", f"{cause}.{way_out * is_due}"
            return Finding(Kind.FAILED, text, row.set, ALWAYS, "A set has no environment.", more)
        if row.case == IMPORT or _remedy(run, error):
            what, more = f"{row.suite} could not start in {row.set}", how_to_start(run, error)
            brief = "A suite could not start."
            return Finding(Kind.FAILED, "Not tested: {}.", what, ALWAYS, brief, more)
    return None


def how_to_start(run: Run, error: str) -> str:
    """Word an error in one line, with its remedy if one is known."""
    return _remedy(run, error) or f"{gist(error, 300).rstrip('.')}."


def _remedy(run: Run, error: str) -> str:
    if plugin := re.match(r"pytest's plugin (\S+) failed", error):
        flag = shlex.quote(
            f"--pytest-args={shlex.join([*run.config.pytest_args, f'-pno:{plugin[1]}'])}"
        )
        return f"{gist(error, 200).rstrip('.')}. Leave it out with `{flag}`."
    if (fixture := re.search(r"fixture '(\w+)' not found", error)) and fixture[1] in _FIXTURES:
        return f"There is no fixture `{fixture[1]}`. {_adding(run, _FIXTURES[fixture[1]])}"
    module = re.search(r"No module named '(\w+)'", error)
    # A module of the project's own must not be taken from an index, where it is a stranger's.
    if module and not _is_projects_own(run.request.workdir, module[1]):
        package = _PACKAGES.get(module[1], module[1].replace("_", "-").strip("-"))
        return f"There is no module named `{module[1]}`. {_adding(run, package)}"
    return ""


def _adding(run: Run, package: str) -> str:
    wanted, lock = run.config.sets[-1], run.read_locks().get(run.config.sets[-1].name)
    if not (python := wanted.interpreter or (lock and lock.basis.python)):
        return f"Add it with `--with {shlex.quote(f'pip:{package}')}`."
    has_pip = lock and any(pin.name == "pip" for pin in lock.packages)
    words = [python, "-m", "pip", "install"] if has_pip else ["uv", "pip", "install", "-p", python]
    return f"Install it with `{shlex.join(map(str, [*words, package]))}`."


def _is_projects_own(workdir: Path, module: str) -> bool:
    patterns = (f":(top,glob)**/{module}{ending}" for ending in (".py", ".pyx", "/__init__.py"))
    return bool(ask(workdir, "ls-files", "--cached", "--others", "--exclude-standard", *patterns))
