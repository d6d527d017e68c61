from abreast.system.files import slug

SETS = list(files.sets)
SUITES = list(files.suites)
GROUPS = {name: [slug(suite.name) for suite in own] for name, own in files.groups.items()}
DEVICES = list(files.request.devices)


wildcard_constraints:
    set="[^/+]+",
    suite="[^/+]+",
    group="[^/+]+",
    device="[a-z]+",


def job(stage):
    """The command that runs a stage. Its arguments follow."""
    return [*driver.job, stage, str(files.folder)]


def measured_alone(wildcards):
    """The files of a group's `measure` jobs on one device."""
    suites = GROUPS[wildcards.group]
    return [files.measured(name, suite, wildcards.device) for name in SETS for suite in suites]


def measured_before(wildcards):
    """The file of the baseline's `measure` job, where a target's has to wait for that."""
    return files.measured_before(wildcards.set, wildcards.suite, wildcards.device)
