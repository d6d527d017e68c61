# These run where Snakemake does, because compute nodes may have no network.
# There is no `conda:` directive: it ignores mamba, never solves a floating set anew,
# and lets one unsolvable set abort the whole run.


# One job for all sets, which must agree in what the user did not vary.
rule resolve:
    output:
        locks=files.resolved,
    log:
        files.log("resolve"),
    localrule: True
    params:
        job=job("resolve"),
        build=driver.build,
    shell:
        "{params.job:q} {params.build} >{log:q} 2>&1"


rule environment:
    input:
        locks=rules.resolve.output.locks,
    output:
        environment=files.environment("{set}"),
    log:
        files.log("environment", "{set}"),
    localrule: True
    params:
        job=job("environment"),
        check=driver.check,
    shell:
        "{params.job:q} {wildcards.set} {params.check} >{log:q} 2>&1"


rule setup:
    input:
        expand(rules.environment.output.environment, set=SETS),


# Some suites show their cases only to a set that imports them. This lists them all.
rule discover:
    input:
        environments=ancient(rules.setup.input),
    output:
        catalog=files.discovered,
    log:
        files.log("discover"),
    retries: 0
    localrule: True
    params:
        job=job("discover"),
    shell:
        "{params.job:q} >{log:q} 2>&1"
