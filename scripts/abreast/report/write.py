"""The report stage: a run's files in, report.md and report.html out."""

from abreast.report import html, markdown
from abreast.report.answer import read_answer
from abreast.store.run import Run
from abreast.system.files import load, write_text


def write_reports(run: Run) -> None:
    answer = read_answer(run)
    listed = run.plots / "captions.json"  # which an import may lack
    captions = load(listed, dict[str, str]) if listed.exists() else {}
    plots = [(caption, (run.plots / name).read_bytes()) for name, caption in captions.items()]
    write_text(run.report("md"), markdown.render(answer, run.name))
    write_text(run.report("html"), html.render(run, answer, plots))
