# From source files to data/prepared/{dataset}/. Only `assign_groups` sees the groups and reads
# the user file, so neither can make a split or a model stale.
# Files that users put in data/raw/ are never outputs, since Snakemake deletes a job's outputs.
from recaudit.config.data import EXTRACTED
from recaudit.datasets.built_in import ARCHIVES
from recaudit.plan.runs import Import

PEOPLE = f"{PREPARED}/people.parquet"
ACCOUNTING = f"{PREPARED}/accounting.parquet"


def first_seeds(w):
    return [
        label for label, (seed, _) in plan.replicates(w.dataset).items() if seed == study.seeds[0]
    ]


def grouping_arguments(w):
    return {
        "dataset": w.dataset,
        "table": study.interactions(w.dataset),
        "users": study.users(w.dataset),
        "settings": study.grouping(w.dataset),
        "cutoff": study.cutoff(w.dataset),
        "arm": plan.setup(w.dataset).arm_column,
    }


rule fetch:
    output:
        interactions=EXTRACTED / "{archive}" / "interactions.txt",
        users=EXTRACTED / "{archive}" / "users.txt",
        item_file=EXTRACTED / "{archive}" / "items.txt",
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
            lambda w: {"archive": ARCHIVES[w.archive]},
            untracked=lambda w, job: {"folder": study.folder(w.archive)},
        ),
    shell:
        RUN


rule prepare:
    input:
        lambda w: files_of(study.interactions(w.dataset)),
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
                "ways": study.ways(w.dataset),
                "filters": study.filters(w.dataset),
                "cutoff": study.cutoff(w.dataset),
                "repeats": repeats(w),
            },
        ),
    shell:
        RUN


rule prepare_items:
    input:
        lambda w: files_of(study.items(w.dataset)),
        interactions=f"{PREPARED}/interactions.parquet",
    output:
        item_table=f"{PREPARED}/items.parquet",
    log:
        "logs/prepare_items/{dataset}.log",
    benchmark:
        "logs/prepare_items/{dataset}.tsv"
    priority: 110
    conda:
        ENV
    resources:
        **needs(mem_per_mb=10),
    params:
        **step("prepare_items", lambda w: {"table": study.items(w.dataset)}),
    shell:
        RUN


# `update` leaves the old file for the step, which keeps it if its rows are the same.
rule split:
    input:
        interactions=f"{PREPARED}/interactions.parquet",
    output:
        split=update(SPLIT),
        coded=CODED,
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
            lambda w: {"settings": study.split(w.dataset), "replicate": replicate_of(w.seed)},
        ),
    shell:
        RUN


# Its priority lets a bad user file stop the run before training has gone far.
rule assign_groups:
    input:
        lambda w: files_of(study.users(w.dataset), study.interactions(w.dataset)),
        ledger=f"{PREPARED}/ledger.parquet",
        coded=lambda w: splits(w)[0],
    output:
        groups=f"{PREPARED}/groups.parquet",
        intake=f"{PREPARED}/intake.parquet",
        people=PEOPLE,
    log:
        "logs/assign_groups/{dataset}.log",
    benchmark:
        "logs/assign_groups/{dataset}.tsv"
    priority: 110
    conda:
        ENV
    resources:
        **needs(mem_per_mb=4, minutes_per_mb=0.01),
    params:
        **step("assign_groups", grouping_arguments),
    shell:
        RUN


# The one grouping that a run's making reads, from its own split's training rows.
use rule assign_groups as assign_mitigation_groups with:
    input:
        lambda w: files_of(study.users(w.dataset), study.interactions(w.dataset)),
        ledger=f"{PREPARED}/ledger.parquet",
        coded=CODED,
    output:
        groups=OWN_GROUPS,
    log:
        "logs/assign_groups/{dataset}/{model}/seed-{seed}.log",
    benchmark:
        "logs/assign_groups/{dataset}/{model}/seed-{seed}.tsv"
    params:
        **step(
            "assign_groups",
            lambda w: grouping_arguments(w)
            | {
                "settings": study.grouping(w.dataset).only(plan.runs[w.model].columns),
                "arm": None,
            },
        ),


rule account:
    input:
        intake=f"{PREPARED}/intake.parquet",
        people=PEOPLE,
        coded=lambda w: expand(CODED, dataset=w.dataset, seed=first_seeds(w)),
        item_table=item_table,
        ledgers=lambda w: expand(
            f"{RUN_DIR}/ledger.parquet",
            dataset=w.dataset,
            model=plan.made_by(Import),
            seed=study.seeds[0],
        ),
    output:
        accounting=ACCOUNTING,
    log:
        "logs/account/{dataset}.log",
    benchmark:
        "logs/account/{dataset}.tsv"
    wildcard_constraints:
        dataset=one_of(study.ranked),
    priority: 100
    conda:
        ENV
    resources:
        **needs(mem_per_mb=20),
    params:
        **step(
            "account",
            lambda w: {
                "dataset": w.dataset,
                "fixed": study.is_fixed(w.dataset),
                "withheld_under": plan.audit(w.dataset).withheld_under,
                "imported": plan.made_by(Import),
            },
        ),
    shell:
        RUN


rule gather_accounting:
    input:
        parts=expand(ACCOUNTING, dataset=study.datasets),
    output:
        f"results/{table_names.DATA}.csv",
        table=f"results/{table_names.DATA}.parquet",
    log:
        "logs/gather_accounting/all.log",
    benchmark:
        "logs/gather_accounting/all.tsv"
    priority: 100
    localrule: True
    conda:
        ENV
    resources:
        **needs(mem_mb=500),
    params:
        **step("gather_accounting", {"chosen": study.chosen}),
    shell:
        RUN
