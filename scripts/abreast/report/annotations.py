"""Words a run's slower and worse cases as GitHub's annotations, each on the line that is guilty."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from abreast.model.enums import CauseStatus, Level, Verdict
from abreast.model.keys import Pair
from abreast.report.answer import Answer, line_of
from abreast.store.run import Run
from abreast.system.files import slug
from abreast.system.git import git, top_of
from abreast.system.text import printable

_MOST = 10  # of a kind that GitHub shows for one step
Place = tuple[Path, int]  # a file and a line


def annotations(run: Run, answer: Answer, workspace: Path) -> Iterator[str]:
    """Yield one workflow command for each place. `workspace` is where GitHub's paths start."""
    top = top_of(run.request.workdir) or run.request.workdir
    files = [top / name for name in git(top, "ls-files", "-z").split("\0")]
    bad = answer.members.get(Verdict.SLOWER, set()) | answer.members.get(Verdict.WORSE, set())
    gating = {row.pair for row in answer.ruling.gate.rows}
    rows = [row for row in answer.comparison if row.pair in bad]
    said: dict[Place | Pair, str] = {}
    for row in sorted(rows, key=lambda row: (row.pair not in gating, -(row.ratio or 1))):
        place = _in_code(run, answer, row.pair, files) or _in_lock(run, answer, row.pair)
        what = f"is slower: {line_of(run, row).change}"
        lines = [f"{row.case} {what if row.verdict is Verdict.SLOWER else 'is worse in a measure'}"]
        for each in answer.causes[row.pair].findings if row.pair in answer.causes else ():
            lines.append(
                " ".join(filter(None, (f"{each.level}:", each.what, each.size, each.note)))
            )
        fields = "title=Abreast"
        if place and place[0].is_relative_to(workspace):
            path = _escaped(str(place[0].relative_to(workspace)), ":,")
            fields = f"file={path},line={place[1]},{fields}"
        kind, text = "error" if row.pair in gating else "warning", _escaped("\n".join(lines))
        said.setdefault(place or row.pair, f"::{kind} {fields}::{text}")
    yield from list(said.values())[:_MOST]


def _in_code(run: Run, answer: Answer, pair: Pair, files: Sequence[Path]) -> Place | None:
    """Find the line of the first lead that is in the repository. A lead's path is its module's."""
    for lead in answer.ruling.explained.leads.get(pair, ()):
        if found := re.fullmatch(r"(.+):(\d+)", lead.location):
            own = [file for file in files if str(file).endswith(f"/{found[1]}")]
            own = [file for file in own if file.is_relative_to(run.request.workdir)] or own
            if own:
                return min(own, key=lambda file: len(file.parts)), int(found[2])
    return None


def _in_lock(run: Run, answer: Answer, pair: Pair) -> Place | None:
    """Find the line of the target's project file that has the package which `bisect` has named."""
    wanted = run.sets[slug(pair[1])]
    files = [Path(wanted.repositories[str(each.source)]) for each in wanted.files]
    for cause in answer.ruling.explained.causes.get(pair, ()):
        if cause.level is Level.PACKAGE and cause.status is CauseStatus.FOUND and cause.after:
            name = "[-_.]".join(map(re.escape, re.split("[-_.]", str(cause.package))))
            pattern = rf"(?i)(?<![\w.-]){name}(?![\w.]|-[a-z]).*\n?.*?{re.escape(cause.after)}"
            for file in filter(Path.is_file, files):
                if found := re.search(pattern, text := file.read_text("utf-8", "replace")):
                    return file, text.count("\n", 0, found.start()) + 1
    return None


def _escaped(text: str, more: str = "") -> str:
    return re.sub(f"[%\r\n{more}]", lambda sign: f"%{ord(sign[0]):02X}", printable(text))
