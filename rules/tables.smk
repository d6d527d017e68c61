rule merge:
    input:
        alone=expand(rules.measure.output.samples, set=SETS, suite=SUITES, device=DEVICES),
        paired=expand(
            rules.pair.output.samples, group=list(GROUPS) if SETS[1:] else [], device=DEVICES
        ),
    output:
        samples=files.table("samples"),
        findings=files.merged,
        result=files.outcome,
    log:
        files.log("merge"),
    localrule: True
    params:
        job=job("merge"),
    shell:
        "{params.job:q} >{log:q} 2>&1"


rule aggregate:
    input:
        samples=rules.merge.output.samples,
        findings=rules.merge.output.findings,
        result=rules.merge.output.result,
    output:
        summary=files.table("summary"),
        comparison=files.table("comparison"),
        measures=files.table("measures"),
        rounds=files.rounds,
        readings=files.table("readings"),
        results=list(files.result_files.values()),
    log:
        files.log("aggregate"),
    localrule: True
    params:
        job=job("aggregate"),
    shell:
        "{params.job:q} >{log:q} 2>&1"
