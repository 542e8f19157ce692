# The report page, and each dataset's figures and LaTeX tables. A dataset's groupings are known
# only once it is read, so figures and tables are folders.
CAPTIONS = PACKAGE / "report" / "captions"
IF_MITIGATED = " mitigation" if study.mitigations else ""
REPORT = [
    "results/report.html",
    *expand("results/{kind}/{dataset}", kind=["figures", "tables"], dataset=study.datasets),
]


report: str(CAPTIONS / "workflow.rst")


rule draw_figures:
    input:
        tables=dataset_tables("overall groups disparity profiles health" + IF_MITIGATED),
        curves=lambda w: run_files("training.parquet", w.dataset),
    output:
        folder=report(
            directory("results/figures/{dataset}"),
            patterns=["{topic}/{figure}.svg"],
            caption=str(CAPTIONS / "figure.rst"),
            category="Figures of {topic}",
            subcategory="{dataset}",
            labels={"figure": "{figure}"},
        ),
    log:
        "logs/draw_figures/{dataset}.log",
    benchmark:
        "logs/draw_figures/{dataset}.tsv"
    conda:
        ENV
    resources:
        **needs(mem_mb=1500),
    params:
        **step("draw_figures"),
    shell:
        RUN


rule typeset_tables:
    input:
        tables=dataset_tables("overall groups disparity"),
    output:
        folder=directory("results/tables/{dataset}"),
    log:
        "logs/typeset_tables/{dataset}.log",
    benchmark:
        "logs/typeset_tables/{dataset}.tsv"
    localrule: True
    conda:
        ENV
    resources:
        **needs(mem_mb=500),
    params:
        **step("typeset_tables"),
    shell:
        RUN


rule write_report:
    input:
        tables=summaries(
            "overall groups disparity families notions popularity profiles health data"
            + IF_MITIGATED
        ),
        curves=run_files("training.parquet", study.datasets),
        records=run_files("run.json", study.datasets),
    output:
        report=report(
            "results/report.html",
            caption=str(CAPTIONS / "report.rst"),
            category="Audit report",
            labels={"page": "Who is served worse?"},
        ),
    log:
        "logs/write_report/all.log",
    benchmark:
        "logs/write_report/all.tsv"
    conda:
        ENV
    resources:
        **needs(mem_mb=1500),
    params:
        **step(
            "write_report",
            {
                "protocols": {
                    name: {
                        "filters": study.filters(name),
                        "split": None if study.interactions(name).part else study.split(name),
                    }
                    for name in study.datasets
                },
                "audit": study.audit,
            },
            assets="report/templates",
        ),
    shell:
        RUN
