# One job for each dataset, model and seed. The two rules differ only in what a cluster gives them.
training = TrainingJobs(study, model_settings, on_cluster=session.submits_jobs(workflow))


rule train:
    input:
        split=SPLIT,
    output:
        recommendations=f"{RUN_DIR}/recommendations.parquet",
        training=f"{RUN_DIR}/training.parquet",
        record=f"{RUN_DIR}/run.json",
    log:
        "logs/train/{dataset}/{model}/seed-{seed}.log",
    benchmark:
        "logs/train/{dataset}/{model}/seed-{seed}.tsv"
    wildcard_constraints:
        model=one_of(name for name in training.for_gpu if name not in study.mitigations),
    priority: training.priority
    conda:
        ENV
    resources:
        **training.needs(),
        gpu=min(local_gpus, 1),
    params:
        **step(
            "train",
            training.arguments,
            untracked=training.placement,
            modules=training.modules,
        ),
    shell:
        RUN


use rule train as train_cpu with:
    wildcard_constraints:
        model=one_of(name for name in training.for_cpu if name not in study.mitigations),
    resources:
        **training.needs(),
        gpu=0,
