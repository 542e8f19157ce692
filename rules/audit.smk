# From runs to each dataset's tables, and from those to the study's.
from recaudit.workflow.contexts import contexts

GATHERED = [name for name in plan.tables if name != table_names.DATA]
SUMMARIES = expand("results/{name}.parquet", name=plan.tables)
RELEASE = [session.RELEASE, "results/release.md"] * bool(study.release)
TABLES = [*SUMMARIES, "results/summary.txt", *RELEASE]


def dataset_tables(names):
    return expand(DATASET_TABLE, name=names, allow_missing=True)


def own_metrics(w):
    return [entry.partition(":")[0] for entry in plan.metrics if ":" in entry]


def audit_arguments(w):
    return {
        "dataset": w.dataset,
        "roles": plan.roles,
        "replicates": list(plan.replicates(w.dataset).values()),
        "entries": plan.metrics,
        "repeats": repeats(w),
        "settings": plan.audit(w.dataset),
    }


rule score_users:
    input:
        recommendations=f"{RUN_DIR}/recommendations.parquet",
        record=f"{RUN_DIR}/run.json",
        coded=CODED,
        item_table=item_table,
    output:
        metrics=f"{RUN_DIR}/user_metrics.parquet",
    log:
        "logs/score_users/{dataset}/{model}/seed-{seed}.log",
    benchmark:
        "logs/score_users/{dataset}/{model}/seed-{seed}.tsv"
    priority: 50
    conda:
        ENV
    resources:
        **needs(mem_per_mb=5),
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


# Lists are read one at a time, so memory grows far more slowly than the input.
rule audit:
    input:
        groups=f"{PREPARED}/groups.parquet",
        traits=f"{PREPARED}/traits.parquet",
        item_table=item_table,
        coded=splits,
        recommendations=of_every_run("recommendations.parquet"),
        metrics=of_every_run("user_metrics.parquet"),
        records=of_every_run("run.json"),
    output:
        tables=dataset_tables(table_names.AUDITED),
    log:
        "logs/audit/{dataset}.log",
    benchmark:
        "logs/audit/{dataset}.tsv"
    wildcard_constraints:
        dataset=one_of(study.ranked),
    conda:
        ENV
    resources:
        **needs(mem_mb=4000, mem_per_mb=4, minutes_per_mb=0.005),
    params:
        **step("audit", audit_arguments, modules=own_metrics),
    shell:
        RUN


use rule audit as compare_mitigations with:
    output:
        tables=dataset_tables(table_names.REMEDIES),
    log:
        "logs/compare_mitigations/{dataset}.log",
    benchmark:
        "logs/compare_mitigations/{dataset}.tsv"
    wildcard_constraints:
        dataset=one_of(plan.datasets_with(table_names.REMEDIES[0])),


use rule audit as compare_release with:
    output:
        tables=dataset_tables([table_names.CHANGES]),
    log:
        "logs/compare_release/{dataset}.log",
    benchmark:
        "logs/compare_release/{dataset}.tsv"
    wildcard_constraints:
        dataset=one_of(plan.datasets_with(table_names.CHANGES)),
    params:
        **step(
            "audit", lambda w: audit_arguments(w) | {"release": study.release}, modules=own_metrics
        ),


rule audit_outcomes:
    input:
        lambda w: files_of(*study.tables(w.dataset).values()),
    output:
        tables=dataset_tables(table_names.AUDITED),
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
        **needs(),
    params:
        **step(
            "audit_outcomes",
            lambda w: {
                "dataset": w.dataset,
                "table": study.source(w.dataset).outcomes,
                "users": study.users(w.dataset),
                "groups": study.grouping(w.dataset),
                "settings": plan.audit(w.dataset),
            },
        ),
    shell:
        RUN


rule tabulate_trials:
    input:
        batches=training.all_trials,
    output:
        table=dataset_tables([table_names.TRIALS])[0],
    log:
        "logs/tabulate_trials/{dataset}.log",
    benchmark:
        "logs/tabulate_trials/{dataset}.tsv"
    wildcard_constraints:
        dataset=one_of(plan.datasets_with(table_names.TRIALS)),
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
        groups=f"{PREPARED}/groups.parquet",
        scores=lambda w: run_files(
            "representation.parquet", w.dataset, [study.representation.model]
        ),
    output:
        table=dataset_tables([table_names.REPRESENTATION])[0],
    log:
        "logs/tabulate_representation/{dataset}.log",
    benchmark:
        "logs/tabulate_representation/{dataset}.tsv"
    wildcard_constraints:
        dataset=one_of(plan.datasets_with(table_names.REPRESENTATION)),
    conda:
        ENV
    resources:
        **needs(),
    params:
        **step(
            "tabulate_representation",
            lambda w: {
                "dataset": w.dataset,
                "model": study.representation.model,
                "grouping": plan.rebalanced_grouping,
                "settings": plan.audit(w.dataset),
            },
        ),
    shell:
        RUN


rule gather_tables:
    input:
        parts=[
            DATASET_TABLE.format(dataset=dataset, name=name)
            for name in GATHERED
            for dataset in plan.datasets_with(name)
        ],
        data=f"results/{table_names.DATA}.parquet",
    output:
        expand("results/{name}.csv", name=GATHERED),
        tables=expand("results/{name}.parquet", name=GATHERED),
        summary="results/summary.txt",
        release=RELEASE,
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
        **step("gather_tables", {"contexts": contexts(plan)}),
    shell:
        RUN
