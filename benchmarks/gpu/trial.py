"""Runs Abreast's commands on one existing environment, and keeps what they print and write."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

CLONE = Path(__file__).resolve().parents[2]


class CommandFailed(Exception):
    pass


@dataclass(frozen=True)
class Trial:
    python: Path  # the interpreter of every set
    device: str
    runtimes: list[str]  # those that it has for the device
    folder: Path

    def set(self, name: str, runtime: str = "torch", **variables: str) -> dict[str, Any]:
        return {
            "name": name,
            "prefix": str(self.python),
            "runtime": runtime,
            "variables": variables,
        }

    def config(self, **keys: Any) -> list[str]:
        """Write the step's config, and return the flag that names it."""
        file = self.folder / "config.yaml"
        file.write_text(json.dumps({"devices": [self.device], **keys}))
        return ["--configfile", str(file)]

    def call(self, module: str, *words: object, statuses: tuple[int, ...] = (0,)) -> str:
        """Run a module of this interpreter, log it, and return its standard output."""
        command = [sys.executable, "-m", module, *map(str, words)]
        with (self.folder / "log.txt").open("a") as log:
            done = subprocess.run(
                command, cwd=self.folder, stdout=subprocess.PIPE, stderr=log, text=True
            )
            log.write(done.stdout)
        if done.returncode not in statuses:
            first = done.stdout.strip().partition("\n")[0]
            raise CommandFailed(f"{module} exited with {done.returncode}. {first}")
        return done.stdout

    def table(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(self.folder / "results" / "latest" / f"{name}.parquet")
