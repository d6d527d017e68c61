SETS = list(files.sets)
SUITES = list(files.suites)
DEVICES = list(files.request.devices)


wildcard_constraints:
    set="[^/+]+",
    suite="[^/+]+",
    device="[a-z]+",


def job(stage):
    """The command that runs a stage. Its wildcards follow."""
    return [*driver.job, stage, str(files.folder)]
