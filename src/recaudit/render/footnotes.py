"""The footnotes that several charts share."""

from collections.abc import Iterator

from recaudit.findings.report import Report
from recaudit.findings.wording import setting_percent
from recaudit.render.chart import Footnote
from recaudit.render.views import CUT_NOTE

ON_CUTS = Footnote(f"{CUT_NOTE} The table has them whole.", "is_cut", True)


def on_metrics(report: Report) -> Iterator[Footnote]:
    for name, facts in report.metrics.items():
        side = "Higher" if facts["higher_is_better"] else "Lower"
        yield Footnote(f"{facts['label']}: {facts['reading']} {side} is better.", "metric", name)


def on_verdicts(report: Report) -> Iterator[Footnote]:
    audit = report.setup.audit
    real = (
        "Worse, better: the gap is real. The chance of even one false call is at most "
        f"{setting_percent(audit.alpha)}."
    )
    meanings = {
        "worse": real,
        "better": real,
        "equivalent": f"Equivalent: the interval lies within {setting_percent(audit.margin)} of "
        "the other users' mean.",
        "inconclusive": "Inconclusive: the data show neither a gap nor its absence. The interval "
        "may still leave out 0, since a verdict allows for the many tests and must pass checks.",
        "too few": f"Too few: the group, or the rest, has under {audit.min_users} users.",
    }
    for verdict, meaning in meanings.items():
        yield Footnote(meaning, "verdict", verdict)


def on_checks(report: Report) -> str:
    if not report.has_lists:
        return "A verdict goes by the largest corrected p of the measure and its checks."
    return (
        "A verdict goes by the largest corrected p of the metric and its checks. For accuracy "
        "these are item NDCG and its bound, which the number of held-out items cannot move."
    )
