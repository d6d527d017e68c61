"""Builds the environment variables of a set's processes, without any of the workflow's."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from abreast.model.locks import SetError
from abreast.system.processes import FAMILY_VARIABLE

# Who the user is, and what it takes to find and use the hardware.
_INHERITED = (
    *("HOME", "USER", "LOGNAME", "LANG", "LC_*", "TZ"),
    *("CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "NVIDIA_*", "ROCR_VISIBLE_DEVICES"),
    *("ZE_AFFINITY_MASK", "ONEAPI_DEVICE_SELECTOR", "OPENBLAS_CORETYPE"),
    FAMILY_VARIABLE,
    # What it takes to download a model or a data set, or to find it in a cache.
    *("*_PROXY", "*_proxy", "SSL_CERT_*", "*_CA_BUNDLE", "XDG_CACHE_HOME", "TORCH_HOME"),
    *("HF_HOME", "HF_ENDPOINT", "HF_HUB_*", "HF_XET_*", "HF_*_CACHE", "HF_*_OFFLINE"),
    *("HUGGINGFACE_HUB_CACHE", "TRANSFORMERS_CACHE", "TRANSFORMERS_OFFLINE", "KERAS_HOME"),
    *("SENTENCE_TRANSFORMERS_HOME", "TIKTOKEN_CACHE_DIR", "NLTK_DATA", "SCIKIT_LEARN_DATA"),
)
ACTIVATES = "abreast-activates"  # in pyvenv.cfg: the conda environment whose packages it sees
_FOR_DOWNLOADS = ("GIT_SSL_*", "NETRC", "TORCH_INSTALL", "XDG_*", "TMPDIR")
_SOURCE_ALL = 'for script; do . "$script" >&2; done; exec /usr/bin/env -0'


def variables_for(
    interpreter: Path, own: Mapping[str, str], *, downloads: bool = False
) -> dict[str, str]:
    """Return the variables to run this interpreter with. `downloads` adds those of installers."""
    inherited = (*_INHERITED, *(_FOR_DOWNLOADS if downloads else ()))
    prefix = conda_prefix(interpreter.parent.parent)
    variables = {
        name: value
        for name, value in os.environ.items()
        if any(fnmatchcase(name, pattern) for pattern in inherited)
    }
    programs = (str(interpreter.parent), *([str(prefix / "bin")] if prefix else []))
    variables["PATH"] = os.pathsep.join([*dict.fromkeys(programs), *_search_path("PATH")])
    if libraries := _search_path(
        "LD_LIBRARY_PATH"
    ):  # containers and clusters name GPU drivers there
        variables["LD_LIBRARY_PATH"] = os.pathsep.join(libraries)
    variables["PYTHONNOUSERSITE"] = "1"
    variables["PYTHONDONTWRITEBYTECODE"] = "1"  # an existing environment is never changed
    if prefix:
        variables = _activate(prefix, variables)
    return variables | dict(own)


def conda_prefix(prefix: Path) -> Path | None:
    """Return the conda environment at this prefix, or the one whose packages this venv sees."""
    if (prefix / "pyvenv.cfg").is_file():
        lines = (prefix / "pyvenv.cfg").read_text(errors="replace").splitlines()
        venv = {key.strip(): v.strip() for key, _, v in (line.partition("=") for line in lines)}
        if ACTIVATES in venv:
            prefix = Path(venv[ACTIVATES])
        elif venv.get("include-system-site-packages") == "true":
            prefix = Path(venv.get("home", "")).parent
    return prefix if (prefix / "conda-meta").is_dir() else None


def _search_path(name: str) -> list[str]:
    """Return a search path without the workflow's own environment and relative entries."""
    entries = [Path(entry) for entry in os.environ.get(name, "").split(os.pathsep)]
    system = sys.prefix in ("/usr", "/usr/local")
    return [str(e) for e in entries if e.is_absolute() and (system or e.parent != Path(sys.prefix))]


def _activate(prefix: Path, variables: dict[str, str]) -> dict[str, str]:
    """Do what `conda activate` does. MKL, for one, picks its interface from it."""
    variables = variables | {"CONDA_PREFIX": str(prefix)}
    for file in sorted(prefix.glob("etc/conda/env_vars.d/*.json")):
        variables |= json.loads(file.read_bytes())
    if (state := prefix / "conda-meta" / "state").is_file():
        variables |= json.loads(state.read_bytes() or "{}").get("env_vars", {})
    scripts = sorted(prefix.glob("etc/conda/activate.d/*.sh"))
    done = subprocess.run(
        ["bash", "--norc", "-c", _SOURCE_ALL, "activate", *scripts],
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    if done.returncode or not done.stdout:
        raise SetError(f"activating {prefix} failed: {done.stderr.decode(errors='replace')}")
    entries = (os.fsdecode(entry).partition("=") for entry in done.stdout.split(b"\0") if entry)
    return {name: value for name, _, value in entries}
