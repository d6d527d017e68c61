SETS = list(files.sets)
SUITES = list(files.suites)
DEVICES = list(files.plan.devices)


wildcard_constraints:
    set="[^/+]+",
    suite="[^/+]+",
    device="[a-z]+",


def job(stage):
    """The command that runs a stage. Its wildcards follow."""
    return [*driver.job, stage, str(files.folder)]


def gpus(wildcards):
    return int(wildcards.device != "cpu")


def cores(wildcards):
    """A GPU needs one more core, for the thread that submits its work."""
    return max(files.plan.config.threads) + gpus(wildcards)
