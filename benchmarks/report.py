"""How long a report of 1,000 cases takes to draw and to open. It needs Chromium."""

import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from abreast.workflow.stages import run_stage
from made_up import thousand_cases

# The least that measuring them takes: four rounds of twenty pairs of turns of 1 ms, each with its
# warming call, and the first round's wait of 0.33 s on each side.
LEAST_SECONDS = 1000 * (4 * 20 * 2 * 0.001 + 2 * 0.33)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        run = thousand_cases(Path(folder))
        for stage in ("plot", "report"):
            began = time.monotonic()
            run_stage(run, stage)
            spent = time.monotonic() - began
            print(
                f"{stage}: {spent:.1f} s, {spent / LEAST_SECONDS:.1%} of the least measuring time"
            )
        print(f"report.html: {run.report('html').stat().st_size / 1e6:.1f} MB")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, address in (("100 rows", ""), ("all rows", "#all=1")):
            times = []
            for _ in range(5):
                page = browser.new_context(offline=True).new_page()
                page.goto(run.report("html").as_uri() + address)
                painted = "new Promise(r => requestAnimationFrame(() => setTimeout(r)))"
                times.append(page.evaluate(f"{painted}.then(() => performance.now())") / 1000)
                page.close()
            print(f"opening with {name}: median {median(times):.2f} s, longest {max(times):.2f} s")


if __name__ == "__main__":
    main()
