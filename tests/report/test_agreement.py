"""The page agrees with its tables and with itself."""

import re
from dataclasses import replace

import polars as pl
import pytest
from browsing import choose, drawn_text, figure, find, notes, opened, settle

import recaudit
from recaudit.findings.quantities import Amount
from recaudit.findings.remedies import Trade, chosen_strengths
from recaudit.render import payload
from recaudit.render.findings_json import Stamp
from recaudit.render.page import page as written
from recaudit.workflow.steps._results import read_reports


@pytest.fixture(scope="module")
def browser(chromium):
    return chromium


def saved(reports, folder):
    (folder / "report.html").write_text(written(reports, Stamp({})), encoding="utf-8")
    return folder / "report.html"


def numbers(page, name):
    details = figure(page, name).locator("details")
    details.evaluate("(details) => { details.open = true; details.ontoggle(); }")
    header, *rows = (line.split("\t") for line in details.locator("tr").all_inner_texts())
    return [dict(zip(header, row, strict=True)) for row in rows]


def declared(text):
    """The number of groups that the notes under a chart name or count."""
    counted = re.findall(r"(?:; and |the other )(\d+)", text)
    return text.count("country: ") + sum(map(int, counted))


def test_for_every_choice_each_group_is_shown_or_declared_missing(
    browser, study, tmp_path, monkeypatch
):
    monkeypatch.setattr(payload, "_ROW_LIMITS", [120])
    with opened(browser, saved(study("countries"), tmp_path), unfolded=False) as page:
        assert "Item NDCG@10" in figure(page, "findings").locator(".title").inner_text()  # as above
        choose(page, dataset="books", grouping="country")
        for metric, k in [("ndcg", "10"), ("ndcg", "5"), ("mrr", "10")]:
            choose(page, metric=metric, k=k)
            for name in ("causes", "verdicts", "gaps", "means"):
                shown = {text for text in drawn_text(page, name) if "(n = " in text}
                assert len(shown) + declared(notes(page, name)) == 27, (metric, k, name)
            is_cut = "keep this page small" in notes(page, "gaps")
            assert is_cut == ((metric, k) != ("ndcg", "10"))
        find(page, re.search(r"CSV files: country: (\w+)", notes(page, "gaps"))[1])
        assert notes(page, "gaps").startswith("Left out to keep this page small")
        page.locator("[name=grouping]").select_option("gender")
        find(page, "")
        assert "Left out" not in notes(page, "verdicts")  # a small grouping stays whole


def test_a_search_goes_by_words_and_says_why_it_shows_nothing(browser, report_file):
    with opened(browser, report_file("countries"), unfolded=False) as page:
        choose(page, grouping="gender")
        find(page, "DE")
        assert notes(page, "findings").strip() == (
            "Too small to judge, or not compared: country: DE."
        )
        assert "not by the grouping of country: DE" in notes(page, "gaps")
        find(page, "Atlantis")
        assert notes(page, "findings").strip() == "No group matches “Atlantis”."
        find(page, "c2")
        assert [row["Group"] for row in numbers(page, "findings")] == ["c2"]
        find(page, "gender")
        assert [row["Group"] for row in numbers(page, "findings")] == ["F", "M"]


def test_the_corrected_p_is_the_metrics_own_and_its_checks_stand_beside_it(page, study):
    choose(page, grouping="age")
    rows = study("planted")[0]["groups"].filter("primary", grouping="age")
    assert (rows["p_adjusted"] > rows["p_unchecked"]).any()
    for shown, row in zip(numbers(page, "verdicts"), rows.to_dicts(), strict=True):
        if row["p_adjusted"]:
            assert float(shown["Corrected p"]) == pytest.approx(row["p_unchecked"], rel=0.05)
            largest = shown["Largest p, with its checks"].replace("–", shown["Corrected p"])
            assert float(largest) == pytest.approx(row["p_adjusted"], rel=0.05)
    assert "corrected over all models and groups" in notes(page, "verdicts")


def test_the_first_screen_pictures_its_words_and_terms_are_defined_where_used(page, study):
    screen = page.locator("#findings .dataset").first
    name, share = screen.locator(".glance li").first.locator(".name, .number").all_inner_texts()
    assert name == "gender: F"
    assert f"score {share.removeprefix('−')} lower" in screen.locator(".finding").first.inner_text()
    picture, words = (screen.locator(one).first.bounding_box() for one in (".glance", ".finding"))
    assert picture["y"] == pytest.approx(words["y"], abs=20)
    assert picture["x"] > words["x"] + words["width"]
    assert "Item NDCG@10" in screen.locator(".glance .title").inner_text()
    readings = {name: facts["reading"] for name, facts in study("planted")[0].metrics.items()}
    choose(page, metric="recall")
    text = page.locator("#verdicts").inner_text()
    assert [name for name, reading in readings.items() if reading in text] == ["recall"]


def test_a_segments_figures_stand_beside_the_users_that_they_are_from(page, study):
    segments = study("planted")[0]["segments"].filter(model="ItemKNN")
    table = page.locator("#segments table:visible")
    header, *rows = (line.split("\t") for line in table.locator("tr").all_inner_texts())
    shown = next(dict(zip(header, row, strict=True)) for row in rows if "ItemKNN" in row)
    measured, in_all = int(shown["Users measured"]), int(shown["Users in all"])
    assert (measured, in_all) in segments.select("confirming_users", "users").rows()
    assert measured < in_all


def test_a_label_counts_the_users_who_have_a_value(browser, tmp_path):
    at = pl.col("user_id")
    users = pl.DataFrame({"user_id": range(400)}).with_columns(
        plan=pl.when(at < 200).then(pl.lit("free")).otherwise(pl.lit("paid")),
        clicks=at % 7,
        minutes=pl.when(at >= 100).then(at % 11),
    )
    found = recaudit.audit_outcomes(users, measures=["clicks", "minutes"], groups=["plan"])
    with opened(browser, found.write_report(tmp_path / "report.html"), unfolded=False) as page:
        assert "plan: free (n = 200)" in drawn_text(page, "findings")
        choose(page, metric="minutes")
        assert "plan: free (n = 100)" in drawn_text(page, "findings")
        assert {"free (n ≤ 200)", "paid (n = 200)"} <= set(drawn_text(page, "metrics"))


def test_a_companys_page_folds_the_research_tables(browser, study, tmp_path):
    (report,) = study("fair")
    setup = replace(report.setup, audit=replace(report.setup.audit, research=False))
    with opened(browser, saved([replace(report, setup=setup)], tmp_path), unfolded=False) as page:
        assert page.locator("#explorer section > h2").all_inner_texts() == ["Every group", "Why"]
        assert not page.locator("#accuracy svg").count()
        page.locator("#accuracy summary").first.click()
        figure(page, "overall").locator("svg").wait_for()
        settle(page)
        assert "other" not in drawn_text(page, "overall")  # no legend of one family


def test_the_page_of_a_study_with_remedies_and_few_categories(browser, everything):
    with opened(browser, everything.folder / "results/report.html") as page:
        gains = [row for row in numbers(page, "mitigation") if row["What"] == "gain on its aim"]
        aims = {row["Model"].rstrip("†"): row for row in gains}
        assert aims.keys() == {"fair", "calibrated", "own-best"}
        assert aims["calibrated"]["Aim"] == "Lower Miscalibration@10"
        gain = aims["calibrated"]["Change"].removeprefix("+")
        assert f"Miscalibration@10 falls by {gain}" in page.locator("#remedies").inner_text()
        assert "largest" not in figure(page, "providers").inner_text()
        assert "tuned (a variant of ItemKNN)" in page.locator("blockquote").inner_text()


def test_families_follow_the_selectors_and_need_models_that_trained_well(
    browser, everything, tmp_path
):
    (shop,) = read_reports([everything.folder / "results/datasets/shop/results.arrow"])
    assert "fair" not in shop["families"]["gnn_models"][0]  # it is a mitigation

    def with_families(**columns):
        table = shop["families"].with_columns(**columns)
        return replace(shop, tables={**shop.tables, "families": table})

    assert "Families are not compared" in written([with_families(flagged=True)], Stamp({}))
    verdict = pl.when(metric="recall", group="F").then(pl.lit("larger"))
    sound = with_families(flagged=False, verdict=verdict.otherwise(pl.lit("inconclusive")))
    with opened(browser, saved([sound], tmp_path), unfolded=False) as page:
        said = page.locator("#accuracy p:visible", has_text="graph neural")
        choose(page, metric="recall", grouping="gender")
        assert "have larger gaps in Recall@10 for (gender: F)" in said.inner_text()
        choose(page, metric="ndcg")
        assert "nor smaller gaps in NDCG@10 by gender" in said.inner_text()


def test_keys_in_sentences_are_code_and_not_backticks(study):
    (report,) = study("fair")
    outline = replace(report.outline, headline="Set `live: none` for <b>.")
    text = written([replace(report, outline=outline)], Stamp({}))
    assert "Set <code>live: none</code> for &lt;b&gt;." in text


def test_of_several_strengths_the_best_that_is_affordable_is_advised(everything):
    (shop,) = read_reports([everything.folder / "results/datasets/shop/results.arrow"])
    gain, cost = shop.outline.trades["calibrated"]
    measured = {"weak": (-0.02, -0.01), "middling": (-0.04, -0.025), "strong": (-0.06, -0.2)}
    trades = {
        name: Trade(
            replace(gain, verdict="better", estimate=Amount(gained)),
            replace(cost, relative=Amount(lost)),
        )
        for name, (gained, lost) in measured.items()
    }
    roles = shop.setup.roles | dict.fromkeys(measured, shop.setup.roles["calibrated"])
    (advice,) = chosen_strengths(replace(shop, setup=replace(shop.setup, roles=roles)), trades)
    assert "take middling" in advice
