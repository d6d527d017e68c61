"""Runs the steps of action.yml as GitHub's runner would, but for those of other actions."""

import os
import re
import sys
from types import SimpleNamespace

import yaml

from helpers import call


def run_action(action, workspace, temp, variables, event=None, **inputs):
    """The status, the log, the outputs, the summary, and what each other action was given."""
    document = yaml.safe_load((action / "action.yml").read_text())
    known = {f"inputs.{name}": each["default"] for name, each in document["inputs"].items()}
    known |= {f"inputs.{name.replace('_', '-')}": value for name, value in inputs.items()}
    known |= {f"github.event.{name}": value for name, value in (event or {}).items()}
    known |= {"steps.python.outputs.python-path": sys.executable}
    output, summary = temp / "output", temp / "summary.md"
    summary.write_text("")
    variables = {
        **{"RUNNER_TEMP": temp, "GITHUB_OUTPUT": output, "GITHUB_STEP_SUMMARY": summary},
        **{"GITHUB_ACTION_PATH": action, "GITHUB_WORKSPACE": workspace},
        "PATH": os.defpath,  # without a `python`, as before any step has set one up
        **{"GITHUB_SERVER_URL": "https://github.invalid", **variables},
    }

    def filled(text):
        def value(found):
            return next(filter(None, map(known.get, found[1].split(" || "))), "")

        return re.sub(r"\$\{\{ (.*?) \}\}", value, str(text))

    status, log, given = 0, "", {}
    for step in document["runs"]["steps"]:
        if not (known.get("steps.compare.outputs.report") if "if" in step else status == 0):
            continue
        if "uses" in step:
            given[step["uses"].partition("@")[0]] = {k: filled(v) for k, v in step["with"].items()}
        elif not (step["name"] == "Install Abreast" and (temp / "abreast").exists()):
            output.write_text("")
            own = variables | {name: filled(text) for name, text in step.get("env", {}).items()}
            done = call(
                *("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]),
                cwd=workspace / filled(step.get("working-directory", ".")),
                env={name: str(value) for name, value in own.items()},
            )
            status, log = status or done.returncode, log + done.said
            pairs = (line.split("=", 1) for line in output.read_text().splitlines())
            known |= {f"steps.{step['id']}.outputs.{name}": value for name, value in pairs}
    outputs = {name: filled(each["value"]) for name, each in document["outputs"].items()}
    return SimpleNamespace(
        status=status, log=log, outputs=outputs, summary=summary.read_text(), given=given
    )
