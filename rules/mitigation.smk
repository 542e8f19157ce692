# A mitigated variant trains once for each strength. The best run becomes the variant's own, and
# from there on is audited like any other. It reads only the grouping that it balances.
OWN_GROUPS = "data/prepared/{dataset}/mitigation/{model}"


use rule assign_groups as assign_mitigation_groups with:
    output:
        groups=f"{OWN_GROUPS}/groups.parquet",
        intake=f"{OWN_GROUPS}/intake.parquet",
    log:
        "logs/assign_groups/{dataset}/{model}.log",
    benchmark:
        "logs/assign_groups/{dataset}/{model}.tsv"
    params:
        **step(
            "assign_groups",
            lambda w: {
                "dataset": w.dataset,
                "table": study.interactions(w.dataset),
                "users": study.users(w.dataset),
                "settings": study.grouping(w.dataset).only(study.mitigations[w.model].columns),
            },
        ),


use rule train as train_mitigated with:
    input:
        split=SPLIT,
        groups=f"{OWN_GROUPS}/groups.parquet",
    output:
        recommendations=f"{STRENGTH_DIR}/recommendations.parquet",
        training=f"{STRENGTH_DIR}/training.parquet",
        record=f"{STRENGTH_DIR}/run.json",
    log:
        "logs/train/{dataset}/{model}/seed-{seed}/strength-{strength}.log",
    benchmark:
        "logs/train/{dataset}/{model}/seed-{seed}/strength-{strength}.tsv"
    wildcard_constraints:
        model=one_of(name for name in training.for_gpu if name in study.mitigations),
    params:
        **step(
            "train_mitigated",
            training.mitigated_arguments,
            untracked=training.placement,
            modules=training.modules,
        ),


use rule train_mitigated as train_mitigated_cpu with:
    wildcard_constraints:
        model=one_of(name for name in training.for_cpu if name in study.mitigations),
    resources:
        **training.needs(),
        gpu=0,


rule choose_strength:
    input:
        all_recommendations=of_every_strength("recommendations.parquet"),
        all_training=of_every_strength("training.parquet"),
        all_records=of_every_strength("run.json"),
    output:
        recommendations=f"{RUN_DIR}/recommendations.parquet",
        training=f"{RUN_DIR}/training.parquet",
        record=f"{RUN_DIR}/run.json",
    log:
        "logs/choose_strength/{dataset}/{model}/seed-{seed}.log",
    benchmark:
        "logs/choose_strength/{dataset}/{model}/seed-{seed}.tsv"
    wildcard_constraints:
        model=one_of(study.mitigations),
    localrule: True
    conda:
        ENV
    resources:
        **needs(mem_mb=200, mem_per_mb=0),
    params:
        **step("choose_strength"),
    shell:
        RUN


use rule audit as compare_mitigations with:
    output:
        table="results/datasets/{dataset}/mitigation.parquet",
    log:
        "logs/compare_mitigations/{dataset}.log",
    benchmark:
        "logs/compare_mitigations/{dataset}.tsv"
    params:
        **step(
            "compare_mitigations",
            lambda w: {
                "dataset": w.dataset,
                "plain_models": {name: study.plain_model_of(name) for name in study.mitigations},
                "k": study.k[0],
                "models": study.models,
                "seeds": study.seeds,
                "settings": study.audit,
            },
        ),
