# From source files to data/prepared/{dataset}/. Only `assign_groups` sees the groups and reads
# the user file, so neither can make a split or a model stale.
# Files that users put in data/raw/ are never outputs, since Snakemake deletes a job's outputs.
from recaudit.config.data import EXTRACTED
from recaudit.datasets.built_in import ARCHIVES
from recaudit.plan.runs import Import

PEOPLE = f"{PREPARED}/people.parquet"
ACCOUNTING = f"{PREPARED}/accounting.parquet"
DEALT_EVENTS = f"{SHARD}/dealt.frames"
CODED_EVENTS = f"{SHARD}/interactions.arrow"
CENSUS = f"{SHARD}/census.arrow"
LEDGER = f"{SHARD}/ledger.parquet"


def first_seeds(w):
    return [
        label for label, (seed, _) in plan.replicates(w.dataset).items() if seed == study.seeds[0]
    ]


def reading_arguments(w):
    return {
        "table": study.interactions(w.dataset),
        "ways": study.ways(w.dataset),
        "cutoff": study.cutoff(w.dataset),
    }


def of_imports(name):
    imported = plan.made_by(Import)
    return lambda w: of_shards(f"{RUN_SHARD}/{name}", w, model=imported, seed=first_seeds(w)[:1])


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


rule deal_events:
    input:
        lambda w: files_of(study.interactions(w.dataset)),
    output:
        dealt=expand(DEALT_EVENTS, shard=shards.folders, allow_missing=True),
    log:
        "logs/deal_events/{dataset}.log",
    benchmark:
        "logs/deal_events/{dataset}.tsv"
    priority: 100
    conda:
        ENV
    threads: 2
    resources:
        **holding(user=500),
    params:
        **step("deal_events", reading_arguments),
    shell:
        RUN


rule prepare:
    input:
        lambda w: [] if w.shard else files_of(study.interactions(w.dataset)),
        dealt=lambda w: expand(DEALT_EVENTS, **w) if w.shard else [],
    output:
        interactions=f"{SHARD}/interactions.parquet",
        ledger=LEDGER,
        coded=CODED_EVENTS,
        census=CENSUS,
    log:
        "logs/prepare/{dataset}{shard}.log",
    benchmark:
        "logs/prepare/{dataset}{shard}.tsv"
    priority: 100
    conda:
        ENV
    threads: 2
    resources:
        **holding(user=400, event=120),
    params:
        **step(
            "prepare",
            lambda w: reading_arguments(w)
            | {"filters": study.filters(w.dataset), "repeats": repeats(w)},
        ),
    shell:
        RUN


rule prepare_items:
    input:
        lambda w: files_of(study.items(w.dataset)),
        coded=lambda w: of_shards(CODED_EVENTS, w)[0],
        censuses=every_shard(CENSUS),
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
        prepared=CODED_EVENTS,
        censuses=every_shard(CENSUS),
    output:
        split=update(SHARD_SPLIT),
        coded=SHARD_CODED,
        census=SPLIT_CENSUS,
    log:
        "logs/split/{dataset}/seed-{seed}{shard}.log",
    benchmark:
        "logs/split/{dataset}/seed-{seed}{shard}.tsv"
    priority: 100
    conda:
        ENV
    resources:
        **holding(user=200, event=90),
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
        ledgers=every_shard(LEDGER),
        coded=of_first_split(SHARD_CODED),
        censuses=of_first_split(SPLIT_CENSUS),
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
        **holding(user=450, cell=40),
    params:
        **step("assign_groups", grouping_arguments),
    shell:
        RUN


# The one grouping that a run's making reads, from its own split's training rows.
use rule assign_groups as assign_mitigation_groups with:
    input:
        lambda w: files_of(study.users(w.dataset), study.interactions(w.dataset)),
        ledgers=every_shard(LEDGER),
        coded=every_shard(SHARD_CODED),
        censuses=every_shard(SPLIT_CENSUS),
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
        coded=lambda w: of_shards(SHARD_CODED, w, seed=first_seeds(w)),
        censuses=lambda w: of_shards(SPLIT_CENSUS, w, seed=first_seeds(w)),
        item_table=item_table,
        ledgers=of_imports("ledger.parquet"),
        records=of_imports("run.json"),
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
        **holding(user=200),
    params:
        **step(
            "account",
            lambda w: {
                "dataset": w.dataset,
                "fixed": study.is_fixed(w.dataset),
                "withheld_under": plan.audit(w.dataset).withheld_under,
                "imported": plan.made_by(Import),
                "shards": shards.count,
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
