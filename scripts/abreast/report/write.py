"""The report stage: a run's files in, report.md and report.html out."""

from abreast.files import load, write_text
from abreast.plan.run import Run
from abreast.report import html, markdown
from abreast.report.answer import read_answer


def write_reports(run: Run) -> None:
    answer = read_answer(run)
    captions = load(run.plots / "captions.json", dict[str, str])
    plots = [(caption, (run.plots / name).read_bytes()) for name, caption in captions.items()]
    write_text(run.report("md"), markdown.render(answer, run.plan.name))
    write_text(run.report("html"), html.render(run, answer, plots))
