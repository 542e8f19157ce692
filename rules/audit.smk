# From runs or outcomes to each dataset's results, and from those to the study's tables and findings.
RESULTS = "results/datasets/{dataset}/results.arrow"
SUPPLIED = "results/datasets/{dataset}/{name}.parquet"
FINDINGS = "results/findings.json"
SUMMARIES = expand("results/{name}.parquet", name=plan.tables)
STATEMENTS = {"summary": "results/summary.txt", "findings": FINDINGS}
if study.release:
    STATEMENTS |= {"release_text": "results/release.txt", "release_markdown": "results/release.md"}
if study.period:
    STATEMENTS |= {"digest": "results/digest.md"}
# Stored periods outlive the logs that they came from, so nothing may delete them.
PERIODS = (
    {"periods": update(directory(f"results/periods/{{dataset}}/{study.period}"))}
    if study.period
    else {}
)
TABLES = [f"results/{table_names.DATA}.parquet", *SUMMARIES, *STATEMENTS.values()]


def own_metrics(w):
    return [entry.partition(":")[0] for entry in plan.metrics if ":" in entry]


def source_files(w):
    return files_of(*(table for table, _ in plan.inputs(w.dataset)))


rule score_users:
    input:
        recommendations=f"{RUN_SHARD}/recommendations.parquet",
        records=every_shard(f"{RUN_SHARD}/run.json"),
        unknown=lambda w: unknown_items(w, [w.model]),
        coded=SHARD_CODED,
        censuses=every_shard(SPLIT_CENSUS),
        item_table=item_table,
        dated=lambda w: expand(DATED, **w) if w.model in plan.dated else [],
    output:
        metrics=f"{RUN_SHARD}/user_metrics.parquet",
        item_scores=f"{RUN_SHARD}/item_scores.parquet",
        shown=f"{RUN_SHARD}/shown.arrow",
    log:
        "logs/score_users/{dataset}/{model}/seed-{seed}{shard}.log",
    benchmark:
        "logs/score_users/{dataset}/{model}/seed-{seed}{shard}.tsv"
    priority: 50
    conda:
        ENV
    resources:
        **holding(user=600, event=40, listed=15),
    params:
        **step(
            "score_users",
            lambda w: {
                "name": w.model,
                "k": study.k,
                "entries": plan.metrics,
                "repeats": repeats(w),
            },
            modules=own_metrics,
        ),
    shell:
        RUN


# It holds numbers for each user and held-out row. Lists and histories pass a shard at a time.
rule audit:
    input:
        source_files,
        people=PEOPLE,
        accounting=ACCOUNTING,
        item_table=item_table,
        coded=of_every_split(SHARD_CODED),
        censuses=of_every_split(SPLIT_CENSUS),
        shown=of_every_run("shown.arrow"),
        metrics=of_every_run("user_metrics.parquet"),
        item_scores=of_every_run("item_scores.parquet"),
        curves=of_every_run("training.parquet"),
        records=of_every_run("run.json"),
        supplied=lambda w: expand(SUPPLIED, **w, name=plan.setup(w.dataset).supplied_tables),
    output:
        **PERIODS,
        results=RESULTS,
    log:
        "logs/audit/{dataset}.log",
    benchmark:
        "logs/audit/{dataset}.tsv"
    wildcard_constraints:
        dataset=one_of(study.ranked),
    conda:
        ENV
    resources:
        **holding(4000, user=300, event=10, score=300),
    params:
        **step(
            "audit",
            lambda w: {
                "setup": plan.setup(w.dataset),
                "replicates": list(plan.replicates(w.dataset).values()),
                "entries": plan.metrics,
                "shards": shards.count,
                "sources": plan.inputs(w.dataset),
            },
            modules=own_metrics,
        ),
    shell:
        RUN


rule audit_outcomes:
    input:
        source_files,
    output:
        **PERIODS,
        results=RESULTS,
        accounting=ACCOUNTING,
    log:
        "logs/audit_outcomes/{dataset}.log",
    benchmark:
        "logs/audit_outcomes/{dataset}.tsv"
    wildcard_constraints:
        dataset=one_of(sorted({*study.datasets} - {*study.ranked})),
    conda:
        ENV
    resources:
        **holding(2000, user=800, cell=40),
    params:
        **step(
            "audit_outcomes",
            lambda w: {
                "setup": plan.setup(w.dataset),
                "items": study.items(w.dataset),
                "users": study.users(w.dataset),
                "groups": study.grouping(w.dataset),
                "sources": plan.inputs(w.dataset),
            },
        ),
    shell:
        RUN


rule tabulate_trials:
    input:
        batches=training.all_trials,
    output:
        table=SUPPLIED.replace("{name}", "trials"),
    log:
        "logs/tabulate_trials/{dataset}.log",
    benchmark:
        "logs/tabulate_trials/{dataset}.tsv"
    wildcard_constraints:
        dataset=one_of(plan.datasets_with("trials")),
    localrule: True
    conda:
        ENV
    resources:
        **needs(mem_mb=500),
    params:
        **step(
            "tabulate_trials",
            lambda w: {
                "dataset": w.dataset,
                "searches": training.searches,
                "replicates": list(plan.replicates(w.dataset).values()),
            },
        ),
    shell:
        RUN


rule tabulate_representation:
    input:
        people=PEOPLE,
        coded=lambda w: of_first_split(SHARD_CODED)(w)[0],
        scores=lambda w: of_every_run("representation.parquet", [study.representation.model])(w),
    output:
        table=SUPPLIED.replace("{name}", "representation"),
    log:
        "logs/tabulate_representation/{dataset}.log",
    benchmark:
        "logs/tabulate_representation/{dataset}.tsv"
    wildcard_constraints:
        dataset=one_of(plan.datasets_with("representation")),
    conda:
        ENV
    resources:
        **needs(),
    params:
        **step(
            "tabulate_representation",
            lambda w: {
                "model": study.representation.model,
                "grouping": plan.rebalanced_grouping,
                "settings": plan.audit(w.dataset),
            },
        ),
    shell:
        RUN


rule gather:
    input:
        f"results/{table_names.DATA}.parquet",
        results=expand(RESULTS, dataset=study.datasets),
    output:
        expand("results/{name}.csv", name=plan.tables),
        **STATEMENTS,
        tables=SUMMARIES,
    log:
        "logs/gather/all.log",
    benchmark:
        "logs/gather/all.tsv"
    localrule: True
    conda:
        ENV
    resources:
        **needs(mem_mb=500),
    params:
        **step("gather", {"names": plan.tables, "config": study.on_record(config)}),
    shell:
        RUN
