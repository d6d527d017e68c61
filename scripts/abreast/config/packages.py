"""Parses a package as users type it into a registry, a name, and a version or a revision."""

import re
from dataclasses import dataclass

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from abreast.system.credentials import refuse_credentials
from abreast.system.errors import UsageError

_CONDA_NAMES = {"torch": "pytorch"}
_NAME = r"[a-z0-9_][a-z0-9_.-]*"
_VERSION = r"[0-9*][a-z0-9_.*+!]*"
_COMPARISON = r"(?:[<>]=?|[=!~]=)"
_CONSTRAINT = re.compile(
    rf"==?{_VERSION}(=[a-z0-9_.*+]+)?|{_COMPARISON}{_VERSION}(,{_COMPARISON}{_VERSION})*"
)
# Nothing that git could read as an option, a range or a refspec.
_REVISION = re.compile(r"(?!.*\.\.)\w[\w./+~^@-]*")
_COMMIT = re.compile(r"[0-9a-f]{7,64}", re.IGNORECASE)
WORKTREE = "worktree:"
# The files that say what a project needs. Of several, the first is the most exact.
PROJECT_FILES = (
    *("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock", "pixi.lock"),
    *("conda-lock.yml", "environment.yml", "environment.yaml", "requirements.txt"),
    "pyproject.toml",
)
_PROJECT_FILE = re.compile(
    r"(.*/)?((uv|poetry|pdm|Pipfile|pixi)\.lock|pyproject\.toml|pylock(\.[^./]+)?\.toml"
    r"|([^/]*conda-lock|environment[^/]*)\.ya?ml|[^/]*requirements[^/]*(/[^/]+)?\.txt)"
)
_SSH = re.compile(r"\w[\w.-]*@\w[\w.-]*:")


@dataclass(frozen=True)
class Package:
    registry: str  # conda, pip, cran, julia or file; "" for a repository whose set decides
    name: str  # as the registry has it; for a repository, as its address suggests
    constraint: str = ""  # for pip, with any extras in front
    source: str | None = None  # a file's path, or a repository's URL, path or name
    revision: str | None = None
    tag: str | None = None  # a repository's version

    @property
    def spec(self) -> str:
        return self.name + self.constraint

    @property
    def is_worktree(self) -> bool:
        """Tell whether it is a local folder as it is now, which any path without a revision is."""
        if not self.source or self.revision or self.registry == "file":
            return False
        return "://" not in self.source and not _SSH.match(self.source)

    @property
    def conda_name(self) -> str:
        if self.registry == "cran":
            return f"r-{self.name.lower()}"
        return _CONDA_NAMES.get(self.name, self.name)

    @property
    def build(self) -> str | None:
        match = re.fullmatch(rf"==?{_VERSION}=(.+)", self.constraint)
        return match[1] if match else None

    @property
    def pinned(self) -> bool:
        """Tell whether the package names one version, or a revision that looks like a commit."""
        if self.source:
            return self.registry != "file" and bool(
                self.tag or _COMMIT.fullmatch(self.revision or "")
            )
        return bool(re.fullmatch(r"(\[.*\])?={1,3}\d[^,]*", self.constraint))


def parse_package(text: str) -> Package:
    refuse_credentials(text)
    prefix = re.match(r"\s*(?:(pip|cran|julia)\s*:(?!//))?", text, re.IGNORECASE)
    assert prefix
    registry, rest = (prefix[1] or "").lower(), text[prefix.end() :].strip()
    if rest.startswith("-"):
        raise UsageError(f'"{text}" is not a package: it starts with "-"')
    if rest.lower().startswith(WORKTREE):
        return _worktree(text, rest[len(WORKTREE) :].strip() or ".", registry)
    if is_project_file(rest):
        return _repository(text, rest, "file")
    if "#" in rest or "/" in rest or rest.startswith((".", "~")) or _SSH.match(rest):
        return _repository(text, rest, registry)
    if ":" in rest:
        raise UsageError(f'"{text}" names no registry. Write torch for conda-forge, or pip:torch.')
    if registry in ("cran", "julia"):
        return _by_name_and_version(text, rest, registry)
    compact = re.sub(r"\s*([@<>=!~,\[\]])\s*", r"\1", rest.lower())
    match = re.fullmatch(rf"({_NAME})(\[[\w,.-]+\])?([@<>=!~].*)?", compact)
    if not match or (match[2] and not registry):
        raise UsageError(f'"{text}" is not a package. Write it like torch or torch@2.10.0.')
    name, extras, constraint = match[1], match[2] or "", (match[3] or "").replace("@", "=", 1)
    if constraint in ("=", "=="):
        raise UsageError(f'"{text}" has no version')
    if registry == "pip":
        return _from_pip(text, name, extras, constraint)
    if constraint and not _CONSTRAINT.fullmatch(constraint):
        raise _bad_version(text)
    return Package("conda", _CONDA_NAMES.get(name, name), constraint)


def in_words(source: str) -> str:
    """Word a package's source for a message. `worktree:.` and `.` mean nothing to a newcomer."""
    path = source.removeprefix(WORKTREE)
    if path != source:
        return "your working tree" + f" in {path}" * (path != ".")
    return "your project" if path == "." else source


def is_project_file(text: str) -> bool:
    return "://" not in text and bool(_PROJECT_FILE.fullmatch(text.partition("#")[0].strip()))


def _worktree(text: str, path: str, registry: str) -> Package:
    if "#" in path or ":" in path:
        raise UsageError(f'"{text}" is no working tree. Write worktree:PATH, without a revision.')
    name = path.rstrip("/").rpartition("/")[2].lower()
    return Package(registry or "julia" * name.endswith(".jl"), name, source=WORKTREE + path)


def _bad_version(text: str) -> UsageError:
    return UsageError(
        f'"{text}" has no valid version. Write it like torch@2.10.0 or torch>=2.8,<2.9.'
    )


def _from_pip(text: str, name: str, extras: str, constraint: str) -> Package:
    if re.fullmatch(r"=[\d.]*\d", constraint):
        constraint += ".*"  # as in conda, the newest that starts so
    constraint = extras + re.sub("^=(?!=)", "==", constraint)
    try:
        Requirement(name + constraint)
    except InvalidRequirement:
        raise _bad_version(text) from None
    return Package("pip", canonicalize_name(name), constraint)


def _by_name_and_version(text: str, rest: str, registry: str) -> Package:
    """Parse a CRAN or Julia package. Its name keeps its letter case, which matters there."""
    match = re.fullmatch(
        r"([A-Za-z][\w.]*?)(?:\.jl)?(?:\s*(?:@|==?)\s*v?(\d[\w.+-]*))?", rest, re.A
    )
    if not match:
        raise UsageError(f'"{text}" is not a package. Write it like {registry}:Name@1.2.')
    return Package(registry, match[1], f"={match[2]}" if match[2] else "")


def _repository(text: str, rest: str, registry: str) -> Package:
    source, has_revision, revision = (part.strip() for part in rest.partition("#"))
    source, tag = source.removeprefix("git+"), None
    if not has_revision and (at := re.fullmatch(r"(.+)@([^/:@]*)", source)):
        source, has_revision, revision = at[1], "@", at[2]
        tag = revision if re.match(r"v?\d+(\.|$)", revision) else None
    if not source:
        raise UsageError(f'"{text}" names no repository. The working directory is ".".')
    if has_revision and not _REVISION.fullmatch(revision):
        raise UsageError(f'"{text}" has no valid revision. Name a branch, a tag or a commit.')
    name = re.split("[/:]", source.rstrip("/"))[-1].removesuffix(".git").lower()
    if not registry and name.endswith(".jl"):
        registry = "julia"
    if source.lower() == "r-torch":  # on CRAN it is `torch`, a name that Python's has taken
        registry, name = "cran", "torch"
    if source.lower() == "reticulate":
        registry = "cran"
    return Package(registry, name, source=source, revision=revision or None, tag=tag)


def split_packages(text: str) -> list[str]:
    """Split a command line's list at each comma outside brackets that no comparison follows."""
    parts = re.split(r",(?!\s*(?:[<>=!]|~=))(?![^\[]*\])", text)
    return [part.strip() for part in parts if part.strip()]
