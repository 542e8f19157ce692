# One job for each dataset, model and seed. A `_cpu` rule differs only in what a cluster gives it.
# `update` leaves a run's files for the step, which keeps them if all that it reads is as before.
from recaudit.workflow.training_jobs import TrainingJobs

training = TrainingJobs(plan, site)


rule train:
    input:
        split=SPLIT,
        trials=training.trials,
    output:
        **run_outputs(RUN_DIR, update),
    log:
        "logs/train/{dataset}/{model}/seed-{seed}.log",
    benchmark:
        "logs/train/{dataset}/{model}/seed-{seed}.tsv"
    wildcard_constraints:
        model=one_of(training.names(gpu=True, mitigated=False)),
    priority: training.priority
    conda:
        ENV
    threads: training.threads
    resources:
        **training.needs(),
        gpu=training.local_gpus,
    params:
        **step("train", training.arguments, untracked=training.labelled, modules=training.modules),
    shell:
        RUN


use rule train as train_cpu with:
    wildcard_constraints:
        model=one_of(training.names(gpu=False, mitigated=False)),
    resources:
        **training.needs(),
        gpu=0,


# A mitigated variant trains once for each strength, and `choose_strength` keeps the best.
use rule train as train_mitigated with:
    input:
        split=SPLIT,
        trials=training.trials,
        groups=OWN_GROUPS,
    output:
        **run_outputs(STRENGTH_DIR, update),
    log:
        "logs/train/{dataset}/{model}/seed-{seed}/strength-{strength}.log",
    benchmark:
        "logs/train/{dataset}/{model}/seed-{seed}/strength-{strength}.tsv"
    wildcard_constraints:
        model=one_of(training.names(gpu=True, mitigated=True)),


use rule train_mitigated as train_mitigated_cpu with:
    wildcard_constraints:
        model=one_of(training.names(gpu=False, mitigated=True)),
    resources:
        **training.needs(),
        gpu=0,


use rule train as search with:
    input:
        split=SPLIT,
        earlier=training.trials,
        groups=own_groups,
    output:
        trials=update(f"{RUN_DIR}/trials/batch-{{batch,\\d+}}.json"),
    log:
        "logs/search/{dataset}/{model}/seed-{seed}/batch-{batch}.log",
    benchmark:
        "logs/search/{dataset}/{model}/seed-{seed}/batch-{batch}.tsv"
    params:
        **step(
            "search",
            training.search_arguments,
            untracked=training.placement,
            modules=training.modules,
        ),


use rule search as search_cpu with:
    wildcard_constraints:
        model=one_of(training.names(gpu=False, mitigated=False)),
    resources:
        **training.needs(),
        gpu=0,


rule rebalance:
    input:
        split=SPLIT,
        coded=CODED,
        groups=f"{PREPARED}/groups.parquet",
        trials=training.trials,
    output:
        scores=update(f"{RUN_DIR}/representation.parquet"),
    log:
        "logs/rebalance/{dataset}/{model}/seed-{seed}.log",
    benchmark:
        "logs/rebalance/{dataset}/{model}/seed-{seed}.tsv"
    conda:
        ENV
    resources:
        **training.needs(),
    params:
        **step(
            "rebalance",
            lambda w: training.common(w)
            | {"wanted": study.representation, "grouping": plan.rebalanced_grouping, "k": study.k},
            modules=training.modules,
        ),
    shell:
        RUN
