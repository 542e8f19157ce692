# Snakemake applies this to every run of the workflow.
keep-going: true # one failed model does not stop the others
rerun-incomplete: true # a killed job starts again, from its checkpoint
max-checksum-file-size: 2GB # a file that was only touched is not a changed file
scheduler: greedy # takes jobs strictly by priority, with no solver to start
