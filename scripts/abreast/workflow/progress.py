"""Jobs say what they are doing by adding lines to one file, which the launcher follows."""

from pathlib import Path


def progress_file(run_folder: Path) -> Path:
    return run_folder / "logs" / "progress.log"


def say(run_folder: Path, line: str) -> None:
    with progress_file(run_folder).open("a", encoding="utf-8", errors="replace") as file:
        file.write(" ".join(line.splitlines()) + "\n")
