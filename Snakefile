# Which groups of users does a recommender serve worse, by how much, and is the gap real?
# fetch -> prepare -> split -> train -> user metrics -> audit -> figures and report


include: "rules/common.smk"
include: "rules/data.smk"
include: "rules/training.smk"
include: "rules/audit.smk"
include: "rules/mitigation.smk"
include: "rules/report.smk"


rule all:
    default_target: True
    input:
        DATA_TABLES,
        TABLES,
        REPORT,


rule tables:
    input:
        DATA_TABLES,
        TABLES,
