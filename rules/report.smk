# The report page, and each dataset's figures and LaTeX tables. A dataset's groupings are known
# only once it is read, so figures and tables are folders.
from recaudit.core.fingerprint import PACKAGE

CAPTIONS = PACKAGE / "render" / "captions"
RESEARCHED = plan.datasets_with("research")
COMPARED = [name for name in RESEARCHED if name in study.ranked]
REPORT = [
    "results/report.html",
    *expand("results/{kind}/{dataset}", kind=["figures", "tables"], dataset=RESEARCHED),
]
if len(COMPARED) > 1:
    REPORT.append("results/tables/datasets.tex")


report: str(CAPTIONS / "workflow.rst")


rule draw_figures:
    input:
        results=RESULTS,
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
    wildcard_constraints:
        dataset=one_of(RESEARCHED),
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
        results=[RESULTS],
    output:
        folder=directory("results/tables/{dataset}"),
    log:
        "logs/typeset_tables/{dataset}.log",
    benchmark:
        "logs/typeset_tables/{dataset}.tsv"
    wildcard_constraints:
        dataset=one_of(RESEARCHED),
    localrule: True
    conda:
        ENV
    resources:
        **needs(mem_mb=500),
    params:
        **step("typeset_tables"),
    shell:
        RUN


use rule typeset_tables as typeset_datasets with:
    input:
        results=expand(RESULTS, dataset=COMPARED),
    output:
        "results/tables/datasets.csv",
        across="results/tables/datasets.tex",
    log:
        "logs/typeset_datasets/all.log",
    benchmark:
        "logs/typeset_datasets/all.tsv"


rule write_report:
    input:
        results=expand(RESULTS, dataset=study.datasets),
        findings=FINDINGS,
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
        **step("write_report", assets="render/templates"),
    shell:
        RUN
