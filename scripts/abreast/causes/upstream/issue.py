"""Words a report for the maintainers of a guilty package."""

from string import Template

from abreast.causes.subjects import Subject
from abreast.causes.upstream.script import TEMPLATES
from abreast.environments.differences import differences
from abreast.model.causes import CauseRow, LeadRow
from abreast.model.enums import CauseStatus, Level
from abreast.model.measures import Measure
from abreast.report.causes import findings_of, of_leads
from abreast.report.markdown import code_span
from abreast.store.causes import read_by_pair
from abreast.store.run import Run
from abreast.system import formatting

_MOST_PACKAGES = 20


def issue_for(run: Run, subject: Subject, printed: str, *, works: bool) -> str:
    """Return the report. `printed` is what the script has printed on this machine."""
    row, locks = subject.row, run.read_locks()
    causes = read_by_pair(run.folder, CauseRow).get(subject.pair, ())
    leads = read_by_pair(run.folder, LeadRow).get(subject.pair, ())
    # A variable's value may be a path, and a search's detail may quote an error with one.
    found = [
        each
        for each in causes
        if (each.measure, each.status) == (Measure.TIME, CauseStatus.FOUND)
        if not (each.package or "").startswith("$")
    ]
    findings = [
        *findings_of(found),
        *of_leads([e for e in leads if e.measure is Measure.TIME and e.name]),
    ]
    items = (
        " ".join(filter(None, (f"- {e.level}:", code_span(e.what), e.size, code_span(e.note))))
        for e in findings
    )
    releases = [each for each in found if each.level is not Level.COMMIT]
    since = f" since {releases[-1].package} {releases[-1].after}" if releases else ""
    change, machine = formatting.change(row.ratio or 1), run.machines[0]
    differing = differences(run.config, [locks[row.baseline], locks[row.target]])
    own = {pin.name for lock in locks.values() for pin in lock.packages if pin.commit}
    return Template((TEMPLATES / "issue.md.in").read_text()).substitute(
        title=f"{code_span(row.case)} is {change}{' slower' * ('%' in change)}{since}",
        case=row.case.replace("`", "'"),
        times=formatting.durations(*subject.values),
        change=formatting.change(row.ratio or 1, row.low, row.high),
        rounds=row.rounds,
        findings="\n".join(items) or "Its cause has not been looked for.",
        packages="\n".join(
            f"| {' | '.join(map(code_span, [each.name, *each.shortest]))} |"
            for each in differing[:_MOST_PACKAGES]
            if each.name not in own
        ),
        machine=", ".join(filter(None, (machine.cpu, machine.system, *machine.gpus))),
        outcome="Here it printed:" if works else "**It did not show the slowdown here.**",
        printed=printed,
    )
