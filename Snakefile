# Which groups of users does a recommender serve worse, is the gap real, why, and what helps?
# fetch -> prepare -> split -> train | import -> re-rank -> user metrics -> audit -> report


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/training.smk"
include: "rules/lists.smk"
include: "rules/audit.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        TABLES,
        REPORT,


rule tables:
    input:
        TABLES,


# Fails whenever the candidate of `release` does, so it has no output that could be up to date.
rule check:
    input:
        TABLES,
        REPORT,
    retries: 0
    localrule: True
    params:
        **session.check_params(plan),
    shell:
        "{params.verdict}"
