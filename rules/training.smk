rule train:
    input:
        split=SPLIT,
    output:
        recommendations=RUN_DIR + "/recommendations.parquet",
        training=RUN_DIR + "/training.parquet",
        record=RUN_DIR + "/run.json",
    log:
        "logs/train/{dataset}/{model}/seed-{seed}.log",
    benchmark:
        "logs/train/{dataset}/{model}/seed-{seed}.tsv"
    wildcard_constraints:
        model=one_of(study.trained),
    conda:
        ENV
    resources:
        **needs(mem_mb=2000, minutes=30),
    params:
        **step(
            "train",
            lambda w: {
                "model": study.model_of(w.model),
                "settings": study.settings_of(w.model),
                "seed": int(w.seed),
                "evaluation": study.evaluation,
            },
            untracked=lambda w, resources: {
                "device": study.device,
                "memory_limit_mb": None,
                "label": f"{w.dataset}/{w.model}/seed-{w.seed}",
                "checkpoint": RUN_DIR.format(**w) + "/checkpoint.pt",
            },
            modules=lambda w: [registry.entry(study.model_of(w.model)).module],
        ),
    shell:
        RUN
