"""The summary tables. Each is `results/NAME.parquet`, and docs/outputs.md has its columns."""

# What every audit makes, in the order in which `recaudit.audit` returns them.
AUDITED = (
    "overall",
    "groups",
    "disparity",
    "comparisons",
    "families",
    "notions",
    "popularity",
    "profiles",
    "health",
    "findings",
    "causes",
    "segments",
    "providers",
    "metrics",
)
DATA = "data"
# These exist where the study asks for them.
REMEDIES = ("mitigation", "remedies")
CHANGES = "changes"
TRIALS = "trials"
REPRESENTATION = "representation"
