# Runs that need no training: the user's own lists, re-ranked lists, and the best of several runs.
from recaudit.plan.runs import Import, Rerank, Select

DATED = f"{RUN_SHARD}/servings.arrow"
DEALT_LISTS = f"{RUN_SHARD}/dealt.frames"
UNKNOWN_ITEMS = f"{RUN_SHARD}/unknown.arrow"
CHOICE = f"{RUN_DIR}/choice.arrow"


def source(w):
    return plan.runs[w.model].source


def of_every_strength(role):
    return lambda w: expand(f"{STRENGTH_DIR}/{RUN_FILES[role]}", **w, strength=source(w).candidates)


def of_every_parent(role):
    return lambda w: expand(
        f"{RUN_SHARD}/{RUN_FILES[role]}", **{**w, "model": source(w).settings.parents}
    )


def of_parents_shards(role):
    pattern = f"{RUN_SHARD}/{RUN_FILES[role]}"
    return lambda w: of_shards(pattern, w, model=source(w).settings.parents)


def parents_unknown_items(w):
    return unknown_items(w, source(w).settings.parents)


def supplied_files(w):
    return files_of(source(w).lists, source(w).validation)


def supplied_tables(w):
    return {"table": source(w).lists, "validation_table": source(w).validation}


def reranking_arguments(w):
    return {
        "name": w.model,
        "settings": source(w).settings,
        "k": study.k,
        "seed": replicate_of(w.seed)[0],
        "repeats": repeats(w),
    }


def run_arguments(w):
    return {
        "seed": replicate_of(w.seed)[0],
        "repeats": repeats(w),
        "family": plan.runs[w.model].role.family,
    }


rule deal_lists:
    input:
        supplied_files,
        coded=every_shard(SHARD_CODED),
        censuses=every_shard(SPLIT_CENSUS),
    output:
        dealt=expand(DEALT_LISTS, shard=shards.folders, allow_missing=True),
    log:
        "logs/deal_lists/{dataset}/{model}/seed-{seed}.log",
    benchmark:
        "logs/deal_lists/{dataset}/{model}/seed-{seed}.tsv"
    wildcard_constraints:
        model=one_of(plan.made_by(Import)),
    priority: 90
    conda:
        ENV
    threads: 2
    resources:
        **holding(user=300),
    params:
        **step("deal_lists", supplied_tables),
    shell:
        RUN


rule import_lists:
    input:
        lambda w: [] if w.shard else supplied_files(w),
        dealt=lambda w: expand(DEALT_LISTS, **w) if w.shard else [],
        split=SHARD_SPLIT,
        coded=SHARD_CODED,
        censuses=every_shard(SPLIT_CENSUS),
    output:
        **run_outputs(RUN_SHARD),
        ledger=f"{RUN_SHARD}/ledger.parquet",
        unknown=UNKNOWN_ITEMS,
    log:
        "logs/import_lists/{dataset}/{model}/seed-{seed}{shard}.log",
    benchmark:
        "logs/import_lists/{dataset}/{model}/seed-{seed}{shard}.tsv"
    wildcard_constraints:
        model=one_of(sorted({*plan.made_by(Import)} - {*plan.dated})),
    priority: 90
    conda:
        ENV
    resources:
        **holding(user=300, event=25, listed=50),
    params:
        **step(
            "import_lists",
            lambda w: run_arguments(w) | supplied_tables(w) | {"depth": study.evaluation.depth},
        ),
    shell:
        RUN


use rule import_lists as import_dated_lists with:
    output:
        **run_outputs(RUN_SHARD),
        ledger=f"{RUN_SHARD}/ledger.parquet",
        unknown=UNKNOWN_ITEMS,
        dated=DATED,
    wildcard_constraints:
        model=one_of(plan.dated),


rule choose_reranking:
    input:
        coded=every_shard(SHARD_CODED),
        censuses=every_shard(SPLIT_CENSUS),
        item_table=item_table,
        groups=own_groups,
        all_validation=of_parents_shards("validation"),
        all_records=of_parents_shards("record"),
        all_unknown=parents_unknown_items,
    output:
        choice=CHOICE,
    log:
        "logs/choose_reranking/{dataset}/{model}/seed-{seed}.log",
    benchmark:
        "logs/choose_reranking/{dataset}/{model}/seed-{seed}.tsv"
    wildcard_constraints:
        model=one_of(plan.made_by(Rerank)),
    conda:
        ENV
    resources:
        **holding(3000, user=300),
    params:
        **step("choose_reranking", reranking_arguments),
    shell:
        RUN


rule rerank:
    input:
        coded=SHARD_CODED,
        censuses=every_shard(SPLIT_CENSUS),
        item_table=item_table,
        groups=lambda w: [] if w.shard else own_groups(w),
        choice=lambda w: expand(CHOICE, **w) if w.shard and source(w).settings.chooses else [],
        all_recommendations=of_every_parent("recommendations"),
        all_validation=of_every_parent("validation"),
        all_records=of_parents_shards("record"),
        all_unknown=parents_unknown_items,
    output:
        **run_outputs(RUN_SHARD),
        unknown=UNKNOWN_ITEMS,
    log:
        "logs/rerank/{dataset}/{model}/seed-{seed}{shard}.log",
    benchmark:
        "logs/rerank/{dataset}/{model}/seed-{seed}{shard}.tsv"
    wildcard_constraints:
        model=one_of(plan.made_by(Rerank)),
    conda:
        ENV
    resources:
        **holding(user=300, event=40, listed=50),
    params:
        **step(
            "rerank",
            lambda w: run_arguments(w) | reranking_arguments(w) | {"shard": number_of(w.shard)},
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
        **holding(user=300, event=40),
    params:
        **step("select"),
    shell:
        RUN
