# From source files to data/prepared/{dataset}/. Only `assign_groups` sees the groups and reads
# the user file, so neither can make a split or a model stale.
# Files that users put in data/raw/ are never outputs, since Snakemake deletes a job's outputs.
from recaudit.datasets.catalogue import ARCHIVES
from recaudit.datasets.study import EXTRACTED

DATA_TABLES = ["results/data.parquet", "results/data.csv"]


rule fetch:
    output:
        interactions=EXTRACTED / "{archive}" / "interactions.txt",
        users=EXTRACTED / "{archive}" / "users.txt",
    log:
        "logs/fetch/{archive}.log",
    benchmark:
        "logs/fetch/{archive}.tsv"
    wildcard_constraints:
        archive=one_of(ARCHIVES),
    priority: 100
    localrule: True
    conda:
        ENV
    resources:
        **needs(mem_mb=500, minutes=120),
    params:
        **step(
            "fetch",
            lambda w: {"archive": w.archive},
            untracked=lambda w, resources: {"folder": study.folder(w.archive)},
        ),
    shell:
        RUN


rule prepare:
    input:
        lambda w: study.interactions(w.dataset).path,
    output:
        interactions=f"{PREPARED}/interactions.parquet",
        ledger=f"{PREPARED}/ledger.parquet",
    log:
        "logs/prepare/{dataset}.log",
    benchmark:
        "logs/prepare/{dataset}.tsv"
    priority: 100
    conda:
        ENV
    threads: 2
    resources:
        **needs(mem_per_mb=6, minutes_per_mb=0.01),
    params:
        **step(
            "prepare",
            lambda w: {
                "table": study.interactions(w.dataset),
                "filters": study.filters(w.dataset),
            },
        ),
    shell:
        RUN


rule assign_groups:
    input:
        lambda w: study.attribute_files(w.dataset),
        ledger=f"{PREPARED}/ledger.parquet",
    output:
        groups=f"{PREPARED}/groups.parquet",
        intake=f"{PREPARED}/intake.parquet",
    log:
        "logs/assign_groups/{dataset}.log",
    benchmark:
        "logs/assign_groups/{dataset}.tsv"
    # Above the splits, so that a bad user file stops the run before any training.
    priority: 110
    conda:
        ENV
    resources:
        **needs(mem_per_mb=2, minutes_per_mb=0.01),
    params:
        **step(
            "assign_groups",
            lambda w: {
                "dataset": w.dataset,
                "table": study.interactions(w.dataset),
                "users": study.users(w.dataset),
                "settings": study.grouping(w.dataset),
            },
        ),
    shell:
        RUN


rule split:
    input:
        interactions=f"{PREPARED}/interactions.parquet",
    output:
        split=SPLIT,
    log:
        "logs/split/{dataset}/seed-{seed}.log",
    benchmark:
        "logs/split/{dataset}/seed-{seed}.tsv"
    priority: 100
    conda:
        ENV
    resources:
        **needs(mem_per_mb=20),
    params:
        **step(
            "split",
            lambda w: {"settings": study.split(w.dataset), "seed": int(w.seed)},
        ),
    shell:
        RUN


rule account:
    input:
        intake=f"{PREPARED}/intake.parquet",
        groups=f"{PREPARED}/groups.parquet",
        split=lambda w: SPLIT.format(dataset=w.dataset, seed=study.seeds[0]),
    output:
        accounting=f"{PREPARED}/accounting.parquet",
    log:
        "logs/account/{dataset}.log",
    benchmark:
        "logs/account/{dataset}.tsv"
    conda:
        ENV
    resources:
        **needs(mem_per_mb=20),
    params:
        **step(
            "account",
            lambda w: {
                "dataset": w.dataset,
                "fixed": bool(study.interactions(w.dataset).part),
            },
        ),
    shell:
        RUN


rule gather_accounting:
    input:
        accounts=expand(f"{PREPARED}/accounting.parquet", dataset=study.datasets),
    output:
        "results/data.csv",
        table="results/data.parquet",
    log:
        "logs/gather_accounting/all.log",
    benchmark:
        "logs/gather_accounting/all.tsv"
    localrule: True
    conda:
        ENV
    resources:
        **needs(mem_mb=500),
    params:
        **step("gather_accounting"),
    shell:
        RUN


rule import_lists:
    input:
        lambda w: study.own_lists[w.model].path,
        split=SPLIT,
    output:
        recommendations=f"{RUN_DIR}/recommendations.parquet",
        training=f"{RUN_DIR}/training.parquet",
        record=f"{RUN_DIR}/run.json",
    log:
        "logs/import_lists/{dataset}/{model}/seed-{seed}.log",
    benchmark:
        "logs/import_lists/{dataset}/{model}/seed-{seed}.tsv"
    wildcard_constraints:
        model=one_of(study.own_lists),
    priority: 90
    conda:
        ENV
    resources:
        **needs(),
    params:
        **step(
            "import_lists",
            lambda w: {
                "table": study.own_lists[w.model],
                "seed": int(w.seed),
                "depth": study.evaluation.depth,
            },
        ),
    shell:
        RUN
