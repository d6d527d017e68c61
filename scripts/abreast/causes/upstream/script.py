"""Makes the files with which anyone can time one case on both sides, without Abreast."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from string import Template

from abreast.causes.candidates import Builder, Candidate
from abreast.causes.copies import copy_of
from abreast.causes.subjects import Subject
from abreast.causes.trials import Stop
from abreast.causes.upstream.shaking import code_for
from abreast.config.runtimes import runtimes
from abreast.store.run import Run
from abreast.system.credentials import redact, secret_in

TEMPLATES = Path(__file__).with_name("templates")
SIDES = ("baseline", "target")
_PUBLIC = re.compile(r"https://(github\.com|gitlab\.com|codeberg\.org|bitbucket\.org)/[\w./-]+")
_THREADS = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# How a runtime waits for a call's work, where that can outlast the call.
_WAITS = {
    "jax": '__import__("jax").block_until_ready',
    "torch": 'lambda _: __import__("torch").{device}.synchronize()',
    "cupy": 'lambda _: __import__("cupy").cuda.Device().synchronize()',
}


def files_for(builder: Builder, subject: Subject) -> dict[str, str]:
    """Return each file's text by its path. Stop if the case cannot be given to others."""
    row = subject.row
    old, new = (copy_of(builder.side(name), builder.mamba) for name in (row.baseline, row.target))
    files = {"run.sh": (TEMPLATES / "run.sh").read_text(), **_code(builder.run, subject, old, new)}
    sides = [dict(_environment(side, row.threads)) for side in (old, new)]
    if sides[0] == sides[1]:
        raise Stop("its sets differ only in your own code or paths, which nobody else has")
    for folder, own in zip(SIDES, sides, strict=True):
        files |= {f"{folder}/{name}": text for name, text in own.items()}
    return files


def _environment(side: Candidate, threads: int) -> Iterator[tuple[str, str]]:
    if side.wanted.language != "python":
        raise Stop("only Python's cases can be written out")
    conda = [f"{pin.name}=={pin.version}={pin.build}" for pin in side.lock.conda]
    pips = []
    for pin in side.lock.layered:
        if not pin.commit:
            pips.append(f"{pin.name}=={pin.version}")
        elif _PUBLIC.fullmatch(address := side.wanted.repositories.get(pin.source or "", "")):
            pips.append(f"{pin.name} @ git+{address}@{pin.commit}")
    conda += ["pip"] * bool(pips and not any(pin.name == "pip" for pin in side.lock.conda))
    given = dict.fromkeys(_THREADS, str(threads)) | side.lock.variables | side.wanted.variables
    exports = [f"export {n}={shlex.quote(v)}" for n, v in given.items() if "/" not in v]
    for name, lines in (("conda.txt", conda), ("pip.txt", pips), ("variables.sh", exports)):
        yield name, "".join(f"{line}\n" for line in lines)


def _code(run: Run, subject: Subject, old: Candidate, new: Candidate) -> dict[str, str]:
    suite, case, device = subject.suite, subject.case, subject.row.device
    runtime, wait, modules = runtimes()[new.lock.runtime or "python"], "None", {}
    if case.steps:
        raise Stop("a script's steps can only be timed with Abreast")
    if suite.traits.launched:
        words = list(case.command) or ["python", "-c", f"import {case.benchmark}"]
        set_up = f"import subprocess\n\nmade = lambda: subprocess.run({words!r}, check=True)"
    elif case.varied:
        raise Stop("the two sets differ in the case's own parameter, and in no package")
    elif not suite.traits.per_runtime:
        raise Stop(f"a benchmark for {suite.format} needs its own project, and that tool")
    elif old.lock.runtime != new.lock.runtime and run.code(suite).is_dir():
        raise Stop("the two sets run different code, each for its own runtime")
    else:
        file = runtime.implementation(run.code(suite), suite.traits)
        assert file
        modules = code_for(file, case.benchmark)
        modules["case"] = modules.pop(file.stem)
        set_up = (
            f"import case\n\nset_up = getattr(case, {'bench_' + case.benchmark!r})\n"
            f"params = {case.params | case.unnamed!r}\n"
            'if "device" in inspect.signature(set_up).parameters:\n'
            f'    params["device"] = {device!r}\nmade = set_up(**params)'
        )
        if device != "cpu" or runtime.name == "jax":
            wait = _WAITS.get(runtime.name, wait).format(device=device)
    timing = Template((TEMPLATES / "timing.py.in").read_text()).substitute(set_up=set_up, wait=wait)
    return {f"{name}.py": text for name, text in modules.items()} | {"timing.py": timing}


def refuse_leaks(run: Run, files: Mapping[str, str]) -> None:
    """Stop if a file names a folder, an index or a secret of the user's, as a suite's code may."""
    config, sets = run.config, run.config.sets
    folders = (
        Path.home(),
        run.request.workdir,
        config.results,
        config.cache,
        *config.data.values(),
    )
    private = [f"{each}/" for each in folders if each.parent != each]
    private += [each.pip_index for each in sets if each.pip_index]
    passed = (os.environ.get(name, "") for each in sets for name in each.passed)
    private += [value for value in passed if len(value) >= 8]
    for name, text in files.items():
        if (
            any(each in text for each in private)
            or secret_in(text, os.environ)
            or redact(text) != text
        ):
            raise Stop(f"its {name} would hold a path, an address or a secret of yours")
