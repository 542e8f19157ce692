"""What the rules call, and the steps that jobs run. Only this package knows Snakemake."""
