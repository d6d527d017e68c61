"""Where the package meets Snakemake: what the Snakefile calls, and what its jobs run."""
