"""Draws the README's jobs.svg from Snakemake's own graph of a small run. It needs Graphviz."""

import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path
from tempfile import TemporaryDirectory

DOCS = Path(__file__).resolve().parent
CONFIG = """
sets: [{name: old, packages: [torch@2.10.0]}, {name: new, packages: [torch]}]
suites: [training, nn]
devices: [cpu, cuda]
"""
STYLE = """
rankdir=LR; nodesep=0.08; ranksep=0.3; pad=0.1;
node [shape=box, style="rounded,filled", height=0.3, margin="0.1,0.03"];
node [fontname=Helvetica, fontsize=11, color="#8895a3"];
edge [color="#8895a3", arrowsize=0.5];
"""
COLOURS = {"measure": "#d6e9f8", "pair": "#fbe3b0"}


def output(*words: str | Path, text: str = "", folder: str = ".") -> str:
    return subprocess.check_output(words, input=text, text=True, cwd=folder)


def main() -> None:
    with TemporaryDirectory() as folder:
        Path(folder, "config.yaml").write_text(CONFIG)
        snakemake = (sys.executable, "-m", "snakemake", "--snakefile", DOCS.parent / "Snakefile")
        graph = output(*snakemake, "--configfile", "config.yaml", "--dag", "dot", folder=folder)
    labels = dict(re.findall(r'(\d+)\[label = "([^"]*)"', graph))
    edges = [(a, b) for a, b in re.findall(r"(\d+) -> (\d+)", graph) if labels[b] != "all"]
    parents = {job: [a for a, b in edges if b == job] for _, job in edges}
    wildcards: dict[str, set[str]] = {}
    lines = [f"{a} -> {b};" for a, b in edges]
    for job in TopologicalSorter(parents).static_order():
        rule, *own = labels[job].split(r"\n")
        # Snakemake names a wildcard only where it first appears.
        above = [wildcards[parent] for parent in parents.get(job, ()) if wildcards[parent]]
        nearest = [each for each in above if len(each) == max(map(len, above))]
        wildcards[job] = set(own).union(set.intersection(*nearest) if nearest else ())
        values = dict(each.split(": ") for each in wildcards[job])
        below = " · ".join(values[name] for name in ("set", "suite", "device") if name in values)
        label = f"<b>{rule}</b><br/>{below}" if below else f"<b>{rule}</b>"
        lines.append(f'{job} [label=<{label}>, fillcolor="{COLOURS.get(rule, "#f3f5f7")}"];')
    reduced = output("tred", text="\n".join(["digraph jobs {", STYLE, *lines, "}"]))
    (DOCS / "jobs.svg").write_text(output("dot", "-Tsvg", text=reduced))


if __name__ == "__main__":
    main()
