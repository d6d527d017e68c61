# A job here takes a lock on its machine, which keeps other jobs from running beside it.
# Only GPU jobs that each have a card and cores of their own share it.


rule measure:
    input:
        # An environment that was rebuilt from its lock is no reason to measure again.
        environment=ancient(rules.environment.output.environment),
        baseline=measured_before,
        catalog=rules.discover.output.catalog if files.catalog.dynamic else [],
    output:
        samples=files.measured("{set}", "{suite}", "{device}"),
    log:
        files.log("measure", "{set}", "{suite}", "{device}"),
    threads: driver.resources.cores
    resources:
        **driver.resources.of("measure"),
    params:
        job=job("measure"),
        seats=driver.resources.seats,
    shell:
        "{params.job:q} {wildcards.set} {wildcards.suite} {wildcards.device}"
        " --seats={params.seats:q} >{log:q} 2>&1"


# The built-in suites are one group, whose rounds share their workers. Any other suite is its own.
rule pair:
    input:
        environments=ancient(rules.setup.input),
        alone=measured_alone,
    output:
        samples=files.paired("{group}", "{device}"),
    log:
        files.log("pair", "{group}", "{device}"),
    threads: driver.resources.cores
    resources:
        **driver.resources.of("pair"),
    params:
        job=job("pair"),
        cores=driver.resources.all_cores,
        seats=driver.resources.seats,
    shell:
        "{params.job:q} {wildcards.group} {wildcards.device} {params.cores}"
        " --seats={params.seats:q} >{log:q} 2>&1"
