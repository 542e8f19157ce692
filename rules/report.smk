# The report page, and each dataset's figures and LaTeX tables. A dataset's groupings are known
# only once it is read, so figures and tables are folders.
from recaudit.core.fingerprint import PACKAGE

CAPTIONS = PACKAGE / "render" / "captions"
REPORT = [
    "results/report.html",
    *expand("results/{kind}/{dataset}", kind=["figures", "tables"], dataset=study.datasets),
    *["results/tables/datasets.tex"] * (len(study.ranked) > 1),
]


def own_tables(w):
    names = [name for name in GATHERED if w.dataset in plan.datasets_with(name)]
    return expand(DATASET_TABLE, dataset=w.dataset, name=names)


def own_context(w):
    return {"contexts": {w.dataset: contexts(plan)[w.dataset]}}


def of_datasets(name, datasets):
    return [
        path for dataset in datasets if dataset in study.ranked for path in run_files(name, dataset)
    ]


report: str(CAPTIONS / "workflow.rst")


rule draw_figures:
    input:
        tables=own_tables,
        curves=lambda w: of_datasets("training.parquet", [w.dataset]),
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
        **step("draw_figures", own_context),
    shell:
        RUN


rule typeset_tables:
    input:
        tables=own_tables,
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
        **step("typeset_tables", own_context),
    shell:
        RUN


use rule typeset_tables as typeset_datasets with:
    input:
        tables=SUMMARIES,
    output:
        "results/tables/datasets.csv",
        across="results/tables/datasets.tex",
    log:
        "logs/typeset_datasets/all.log",
    benchmark:
        "logs/typeset_datasets/all.tsv"
    params:
        **step("typeset_tables", {"contexts": contexts(plan)}),


rule write_report:
    input:
        tables=SUMMARIES,
        curves=of_datasets("training.parquet", study.datasets),
        records=of_datasets("run.json", study.datasets),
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
    priority: 10
    conda:
        ENV
    resources:
        **needs(mem_mb=1500),
    params:
        **step("write_report", {"contexts": contexts(plan)}, assets="render/templates"),
    shell:
        RUN
