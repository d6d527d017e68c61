# A run's files lie in results/<date>/<id>/. scripts/abreast/store/run.py names each of them.
from snakemake.utils import min_version

min_version("9.27")

from abreast.workflow.driver import RUN_VARIABLE, Driver

# Reads and checks the config: the given files, or else config/config.yaml.
driver = Driver(workflow)
files = driver.files


envvars:
    RUN_VARIABLE,


report: "rules/captions/workflow.rst"


include: "rules/common.smk"


# A finished run is sealed: it has no rule that could measure into it again.
if not files.finished:

    include: "rules/environments.smk"
    include: "rules/measure.smk"
    include: "rules/tables.smk"


include: "rules/report.smk"


rule all:
    default_target: True
    input:
        rules.report.output,
        rules.finish.output,


onstart:
    driver.on_start()


onsuccess:
    driver.on_end(success=True)


onerror:
    driver.on_end(success=False)
