"""`snakemake --lint`, but for its advice to add `conda:`, which rules/environments.smk answers."""

import re
import subprocess
import sys

command = [sys.executable, "-m", "snakemake", "--lint", "--config", "run=lint"]
done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
lints = re.findall(r"^ +\* (.*)", done.stdout, re.MULTILINE)
crashed = done.returncode and not lints
if crashed or any(not lint.startswith("Specify a conda environment") for lint in lints):
    sys.exit(done.stdout)
