# Runs that need no training: the user's own lists, re-ranked lists, and the best of several runs.
from recaudit.plan.runs import Import, Rerank, Select

DATED = f"{RUN_DIR}/servings.arrow"


def source(w):
    return plan.runs[w.model].source


def of_every_strength(role):
    return lambda w: expand(f"{STRENGTH_DIR}/{RUN_FILES[role]}", **w, strength=source(w).candidates)


def of_every_parent(role):
    return lambda w: expand(
        f"{RUN_DIR}/{RUN_FILES[role]}", **{**w, "model": source(w).settings.parents}
    )


def run_arguments(w):
    return {
        "seed": replicate_of(w.seed)[0],
        "repeats": repeats(w),
        "family": plan.runs[w.model].role.family,
    }


rule import_lists:
    input:
        lambda w: files_of(source(w).lists, source(w).validation),
        split=SPLIT,
        coded=CODED,
    output:
        **run_outputs(RUN_DIR),
        ledger=f"{RUN_DIR}/ledger.parquet",
    log:
        "logs/import_lists/{dataset}/{model}/seed-{seed}.log",
    benchmark:
        "logs/import_lists/{dataset}/{model}/seed-{seed}.tsv"
    wildcard_constraints:
        model=one_of(sorted({*plan.made_by(Import)} - {*plan.dated})),
    priority: 90
    conda:
        ENV
    resources:
        **needs(mem_per_mb=10),
    params:
        **step(
            "import_lists",
            lambda w: run_arguments(w)
            | {
                "table": source(w).lists,
                "validation_table": source(w).validation,
                "depth": study.evaluation.depth,
            },
        ),
    shell:
        RUN


use rule import_lists as import_dated_lists with:
    output:
        **run_outputs(RUN_DIR),
        ledger=f"{RUN_DIR}/ledger.parquet",
        dated=DATED,
    wildcard_constraints:
        model=one_of(plan.dated),


rule rerank:
    input:
        coded=CODED,
        item_table=item_table,
        groups=own_groups,
        all_recommendations=of_every_parent("recommendations"),
        all_validation=of_every_parent("validation"),
        all_records=of_every_parent("record"),
    output:
        **run_outputs(RUN_DIR),
    log:
        "logs/rerank/{dataset}/{model}/seed-{seed}.log",
    benchmark:
        "logs/rerank/{dataset}/{model}/seed-{seed}.tsv"
    wildcard_constraints:
        model=one_of(plan.made_by(Rerank)),
    conda:
        ENV
    resources:
        **needs(mem_per_mb=10),
    params:
        **step(
            "rerank",
            lambda w: run_arguments(w)
            | {"name": w.model, "settings": source(w).settings, "k": study.k},
        ),
    shell:
        RUN


rule choose_strength:
    input:
        coded=CODED,
        groups=OWN_GROUPS,
        all_recommendations=of_every_strength("recommendations"),
        all_validation=of_every_strength("validation"),
        all_training=of_every_strength("training"),
        all_records=of_every_strength("record"),
    output:
        **run_outputs(RUN_DIR),
    log:
        "logs/choose_strength/{dataset}/{model}/seed-{seed}.log",
    benchmark:
        "logs/choose_strength/{dataset}/{model}/seed-{seed}.tsv"
    wildcard_constraints:
        model=one_of(plan.made_by(Select)),
    conda:
        ENV
    resources:
        **needs(mem_per_mb=2),
    params:
        **step("select"),
    shell:
        RUN
