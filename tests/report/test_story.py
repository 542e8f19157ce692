from dataclasses import replace

import polars as pl
import yaml

from recaudit.render import advice
from recaudit.render.story import Story


def edited(results, table, where, **columns):
    changes = {
        name: pl.when(where).then(pl.lit(value)).otherwise(name) for name, value in columns.items()
    }
    return replace(
        results, tables={**results.tables, table: results[table].with_columns(**changes)}
    )


def test_a_finding_reads_as_worked_on_paper(study):
    women = pl.col("group") == "F"
    figures = {"others_mean": 0.2, "mean": 0.15, "gap": -0.05, "gap_low": -0.07, "gap_high": -0.03}
    results = edited(study("planted")[0], "findings", women, p_adjusted=0.004, **figures)
    (finding,) = Story(results).served_worse(5)
    assert finding.claim == "The 140 users with gender F are served worse."
    assert "about 25% less prominence" in finding.details["How much"]
    assert (
        "(most likely 15% to 35%). 15 in 100 of them find any of it there, against 20."
        in finding.details["How much"]
    )
    assert "under 1 of 100 such" in finding.details["How sure"]
    assert "switching model is no remedy" in finding.details["Models"]
    assert yaml.safe_load(finding.step.config)["representation"]["group"] == "gender"


def test_small_groups_unknowns_and_bad_training_are_named(study):
    cautions = " ".join(Story(study("planted")[0]).cautions())
    for words in ("4 users with age 60+", "6 users by gender", "SGL did not train well"):
        assert words in cautions


def test_finding_nothing_is_not_called_equality(study):
    story = Story(
        edited(study("fair")[0], "findings", pl.col("group") == "F", verdict="inconclusive")
    )
    assert "groups the data cannot tell" in story.headline()
    assert "not evidence of equal service" in story.unsettled()[-1].claim


def test_the_users_to_collect_follow_from_the_detectable_gap(study):
    (results,) = study("fair")
    rows = results.findings.filter(metric="item_ndcg", group="F").with_columns(
        gap=-0.01, detectable_gap=0.03
    )
    assert "about 1,300 such users" in advice.for_unsettled(results, rows).text  # 9 x 140


def test_nothing_to_judge(study):
    story = Story(*study("tiny groups"))
    assert story.headline().startswith("No group can be judged")
    assert "3 users with plan paid" in " ".join(story.cautions())


def test_a_segment_under_several_models_is_told_by_its_range(study):
    results = study("planted")[0]
    segments = pl.DataFrame({"model": ["Pop", "SGL"], "relative_gap": [-0.43, -0.24]}).with_columns(
        segment=pl.lit("taste niche"), users=314, p_adjusted=0.01
    )
    (line,) = Story(replace(results, tables={**results.tables, "segments": segments})).segments()
    assert line.endswith("served worse by Pop and SGL, by about 24% to 43%.")


def test_a_harm_that_raw_scores_hide_is_said_to_be_hidden(study):
    results = study("planted")[0]
    raw = (pl.col("group") == "F") & (pl.col("metric") == "ndcg")
    hidden = edited(results, "findings", raw, gap=0.05, held_out=20.0, others_held_out=5.0)
    told = [Story(one).served_worse(1)[0].details["Why"] for one in (results, hidden)]
    assert ["raw scores hide this" in why for why in told] == [False, True]
