# These run where Snakemake does, because compute nodes may have no network.
# There is no `conda:` directive: it ignores mamba, never solves a floating set anew,
# and lets one unsolvable set abort the whole run.


rule resolve:
    output:
        lock=files.lock("{set}"),
    log:
        files.log("resolve", "{set}"),
    localrule: True
    params:
        job=job("resolve"),
        build=driver.build,
    shell:
        "{params.job:q} {wildcards.set} {params.build} >{log:q} 2>&1"


rule environment:
    input:
        lock=rules.resolve.output.lock,
    output:
        environment=files.environment("{set}"),
    log:
        files.log("environment", "{set}"),
    localrule: True
    params:
        job=job("environment"),
    shell:
        "{params.job:q} {wildcards.set} >{log:q} 2>&1"


rule setup:
    input:
        expand(rules.environment.output.environment, set=SETS),
