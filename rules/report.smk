rule plot:
    input:
        summary=files.table("summary"),
        comparison=files.table("comparison"),
    output:
        plots=directory(files.plots),
    log:
        files.log("plot"),
    localrule: True
    params:
        job=job("plot"),
    shell:
        "{params.job:q} >{log:q} 2>&1"


rule report:
    input:
        rules.plot.input,
        plots=rules.plot.output.plots,
    output:
        markdown=files.report("md"),
        html=files.report("html"),
    log:
        files.log("report"),
    localrule: True
    params:
        job=job("report"),
    shell:
        "{params.job:q} >{log:q} 2>&1"


# Seals the run, and then fails if anything in it did, so that Snakemake exits 1.
rule finish:
    input:
        rules.report.output,
    output:
        passed=files.passed,
    log:
        files.log("finish"),
    localrule: True
    params:
        job=job("finish"),
    shell:
        "{params.job:q} >{log:q} 2>&1"
