"""What the history of 365 runs of 1,000 cases costs to build, to add to and to open."""

import random
import tempfile
from collections import Counter
from pathlib import Path

from abreast.model.locks import Pin
from abreast.store.run import Run
from abreast.system.parquet import read_table
from made_up import thousand_cases
from made_up_days import made_up_day
from measuring import cost_of, opening

DAYS = 365


def add_day(template: Run, day: int, planted: dict[str, int]) -> None:
    """The machine's mood moves both sets by 10%, and each case's own luck moves one by 1%."""
    rng = random.Random(day)
    mood = rng.lognormvariate(0, 0.1)

    def slowness(name: str, case: str) -> float:
        step = 1.1 if name == "new" and day >= planted.get(case, 2 * DAYS) else 1
        return mood * step * rng.lognormvariate(0, 0.01)

    made_up_day(template, day, slowness, {"new": Pin("numpy", f"2.{day}", "a")})


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        template, rng = thousand_cases(Path(folder)), random.Random(0)
        cases = [case.name for suite in template.catalog.suites for case in suite.cases]
        planted = {case: rng.randrange(5, DAYS - 5) for case in rng.sample(cases, 500)}
        for day in range(DAYS):
            add_day(template, day, planted)
        results = Path(folder, "days")
        command = ("-m", "abreast", "history", "--results", str(results))
        whole = cost_of(*command)
        print(f"{DAYS} runs from nothing: {whole}")
        add_day(template, DAYS, planted)
        more = cost_of(*command)
        print(f"one more day: {more}, {more.seconds / whole.seconds:.0%} of that")
        steps = read_table(results / "history/changes.parquet").to_pylist()
        print(
            f"{len(planted)} planted; found:", dict(Counter((s["set"], s["cause"]) for s in steps))
        )
        page = results / "history/index.html"
        print(f"index.html: {page.stat().st_size / 1e6:.1f} MB")
        for name, address in (("by group", ""), ("by case", "#view=cases")):
            print(f"opening {name}: {opening(page, address)}")


if __name__ == "__main__":
    main()
