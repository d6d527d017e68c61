"""Reads and writes the tables of a run's survey. Only a run of `--against` has them."""

from collections.abc import Iterable

from abreast.model.growth import GrowthRow
from abreast.model.survey import CoverageRow, SurveyRow
from abreast.store.run import Run
from abreast.store.schemas import COVERAGE, GROWTH, SURVEY, relabelled
from abreast.store.tables import read_rows, table_of
from abreast.system.parquet import read_table, write_table


def write_survey(
    run: Run,
    tests: Iterable[SurveyRow],
    coverage: Iterable[CoverageRow],
    growth: Iterable[GrowthRow],
) -> None:
    write_table(run.table("survey"), table_of(tests, SURVEY))
    write_table(run.table("coverage"), table_of(coverage, COVERAGE))
    write_table(run.table("growth"), table_of(growth, GROWTH))


def read_coverage(run: Run) -> list[CoverageRow]:
    file = run.table("coverage")
    return read_rows(file, COVERAGE, CoverageRow) if file.exists() else []


def read_growth(run: Run) -> list[GrowthRow]:
    file = run.table("growth")
    return read_rows(file, GROWTH, GrowthRow) if file.exists() else []


def copy_survey(original: Run, draft: Run) -> None:
    """Give a new run the survey that chose its cases."""
    for name in ("survey", "coverage", "growth"):
        if (file := original.table(name)).exists():
            write_table(draft.table(name), relabelled(read_table(file), run=draft.name))
