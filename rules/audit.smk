NAMES = [
    "overall",
    "groups",
    "disparity",
    "comparisons",
    "families",
    "notions",
    "popularity",
    "profiles",
    "health",
]
GATHERED = [*NAMES, "mitigation"] if study.mitigations else NAMES
TABLES = [*expand("results/{name}.parquet", name=GATHERED), "results/summary.txt"]


rule score_users:
    input:
        recommendations=f"{RUN_DIR}/recommendations.parquet",
        split=SPLIT,
    output:
        metrics=f"{RUN_DIR}/user_metrics.parquet",
    log:
        "logs/score_users/{dataset}/{model}/seed-{seed}.log",
    benchmark:
        "logs/score_users/{dataset}/{model}/seed-{seed}.tsv"
    conda:
        ENV
    threads: lambda wildcards, input: 2 if is_large(input.recommendations) else 1
    resources:
        **needs(mem_per_mb=5),
    params:
        **step("user_metrics", {"k": study.k}),
    shell:
        RUN


rule audit:
    input:
        groups=f"{PREPARED}/groups.parquet",
        splits=expand(SPLIT, seed=study.seeds, allow_missing=True),
        recommendations=of_every_run("recommendations.parquet"),
        metrics=of_every_run("user_metrics.parquet"),
        records=of_every_run("run.json"),
    output:
        tables=expand(DATASET_TABLE, name=NAMES, allow_missing=True),
    log:
        "logs/audit/{dataset}.log",
    benchmark:
        "logs/audit/{dataset}.tsv"
    conda:
        ENV
    resources:
        # Lists are read one at a time, so memory grows far more slowly than the input.
        **needs(mem_mb=4000, mem_per_mb=0.5, minutes_per_mb=0.005),
    params:
        **step(
            "audit",
            lambda w: {
                "dataset": w.dataset,
                "models": study.models,
                "seeds": study.seeds,
                "k": study.k,
                "settings": study.audit,
            },
        ),
    shell:
        RUN


rule gather_tables:
    input:
        parts=expand(DATASET_TABLE, dataset=study.datasets, name=GATHERED),
    output:
        expand("results/{name}.csv", name=GATHERED),
        tables=expand("results/{name}.parquet", name=GATHERED),
        summary="results/summary.txt",
    log:
        "logs/gather_tables/all.log",
    benchmark:
        "logs/gather_tables/all.tsv"
    localrule: True
    conda:
        ENV
    resources:
        **needs(mem_mb=500),
    params:
        **step("gather_tables"),
    shell:
        RUN
