"""Words the command that gives a project another version of a package, for its own kind of file."""

import os
import re
import shlex
from pathlib import Path

from packaging.specifiers import SpecifierSet

from abreast.environments.projects.entries import entries_of
from abreast.model.locks import Pin
from abreast.store.run import Run
from abreast.system.files import slug


def command_for(run: Run, target: str, pin: Pin, version: str) -> str:
    """Return a command for the folder in which the run was started."""
    wanted = run.sets[slug(target)]
    files = [Path(wanted.repositories[str(each.source)]) for each in wanted.files]
    for file in files:
        if words := _for_file(file, Path(os.path.relpath(file, run.request.workdir)), pin, version):
            return shlex.join(words)
    if pin.from_conda:
        return shlex.join(["mamba", "install", f"{pin.name}=={version}"])
    return shlex.join(["pip", "install", f"{pin.name}=={version}"])


def _for_file(file: Path, shown: Path, pin: Pin, version: str) -> list[str] | None:
    text = file.read_text("utf-8", "replace") if file.is_file() else ""
    spec, folders = f"{pin.name}=={version}", [] if shown.parent == Path() else [shown.parent]
    projects = [f"--project={each}" for each in folders]
    if file.name == "pixi.lock":
        manifests = (f"--manifest-path={each}" for each in folders)
        return ["pixi", "add", *manifests, *["--pypi"] * (not pin.from_conda), spec]
    if "conda-lock" in file.name:  # its source is edited, and only that package is locked anew
        source, its = (each.with_name("environment.yml") for each in (file, shown))
        edit = source.is_file() and _editing(
            its, source.read_text("utf-8", "replace"), pin.name, version
        )
        relock = ["conda-lock", "lock", f"--lockfile={shown}", f"--update={pin.name}"]
        return ["sh", "-c", f"{shlex.join(edit)} && {shlex.join(relock)}"] if edit else None
    if file.suffix in (".yml", ".yaml"):
        return _editing(shown, text, pin.name, version)
    if pin.from_conda:
        return None
    if file.name == "uv.lock":
        if _is_ruled_out(file.with_name("pyproject.toml"), pin.name, version):
            return ["uv", "add", *projects, "--no-sync", spec]
        return ["uv", "lock", *projects, "--upgrade-package", spec]
    if file.name == "poetry.lock":
        return ["poetry", *(f"--directory={each}" for each in folders), "add", "--lock", spec]
    if file.name == "pdm.lock":
        return ["pdm", "add", *projects, "--no-sync", spec]
    if file.name == "Pipfile.lock":
        places = [word for each in folders for word in ("env", f"--chdir={each}")]
        return [*places, "pipenv", "upgrade", spec]
    if file.name == "pyproject.toml":
        return ["uv", "add", *projects, "--frozen", spec]
    # pip-compile and uv write their own command at the top of what they make.
    if made := re.search(r"(?m)^#\s+((uv pip compile|pip-compile)\b[\w ./=,-]*)$", text[:2000]):
        return [*made[1].split(), "--upgrade-package", spec]
    if file.suffix == ".txt" and "--hash" not in text:
        return _editing(shown, text, pin.name, version) or ["sed", "-i", f"$a {spec}", str(shown)]
    return None


def _is_ruled_out(pyproject: Path, name: str, version: str) -> bool:
    """Say whether the project's own requirement keeps any lock from holding the version."""
    entries = entries_of(pyproject.name, pyproject.read_bytes()) if pyproject.is_file() else ()
    limits = (SpecifierSet(each.versions) for each in entries if each.name == name)
    return not all(each.contains(version, prereleases=True) for each in limits)


def _editing(shown: Path, text: str, name: str, version: str) -> list[str] | None:
    """Return the words that rewrite the package's line, if the file has one."""
    if re.search(rf"(?m)^{re.escape(name)}==[\w.]+$", text):
        return ["sed", "-i", f"s/^{name}==.*/{name}=={version}/", str(shown)]
    spellings = "[-_.]".join(re.split("[-_.]", name))
    # After the name come any extras, the version, and a marker or a comment.
    line = rf"^([- ]*){spellings}(\[.*\])?\s*([=<>!~][^#;]*[^#; ])?(\s*[#;].*)?\s*$"
    if not any(re.match(line, each, re.IGNORECASE) for each in text.splitlines()):
        return None
    return ["sed", "-i", "-E", rf"s/{line}/\1{name}\2=={version}\4/I", str(shown)]
