import io
from xml.etree import ElementTree

import polars as pl
import pytest
from PIL import Image

from recaudit.findings.wording import number
from recaudit.render.figures import charts_of, figures, specs
from recaudit.render.views import MARK_NOTE, file_names, with_drawn_ends


@pytest.fixture(scope="module")
def files(study):
    drawn = dict(figures(study("odd names")[0]))
    assert all("/a-b-5-" in name for name in drawn)  # each name starts with its dataset's
    return {name.replace("/a-b-5-", "/"): content for name, content in drawn.items()}


def words(svg):
    return list(ElementTree.fromstring(svg).itertext())


def test_every_figure_comes_in_three_formats(files):
    stems = {name.rpartition(".")[0] for name in files}
    assert stems == {
        "accuracy/overall",
        "accuracy/tradeoff-k-script",
        "groups/causes-k-script",
        "groups/findings",
        "groups/gaps-k-script",
        "groups/means-k-script",
        "groups/overview",
        "users/users-k-script",
    }
    for stem in stems:
        assert files[f"{stem}.pdf"].startswith(b"%PDF")
        picture = Image.open(io.BytesIO(files[f"{stem}.png"]))
        assert picture.width == 2 * int(ElementTree.fromstring(files[f"{stem}.svg"]).get("width"))


def test_a_poorly_trained_model_is_marked_wherever_it_appears(files):
    for name, content in files.items():
        if name.endswith(".svg") and not name.startswith(
            ("users/", "groups/causes", "groups/findings")
        ):
            assert {"=1+1†", "</script>", "a_b & 5%", MARK_NOTE} <= set(words(content)), name


@pytest.mark.parametrize("name", ["groups/gaps", "groups/means", "users/users"])
def test_groups_are_shown_with_their_size(files, name):
    assert "a_b & 5% (n = 105)" in words(files[f"{name}-k-script.svg"])


def test_the_heat_map_holds_the_tables_gaps(study, files):
    shown = [text.split()[-1] for text in words(files["groups/overview.svg"]) if text.strip()]
    for gap in study("odd names")[0]["groups"].filter("primary")["gap"]:
        assert number(gap, "+.3f") in shown


def test_charts_with_no_rows_are_not_drawn(study):
    names = dict(specs(study("tiny groups")[0]))
    assert "groups/shop-means-plan" in names
    assert not {"groups/shop-gaps-plan", "accuracy/shop-tradeoff-plan"} & set(names)


def test_a_huge_grouping_is_cut_to_the_groups_that_matter(study):
    spec = dict(specs(study("many groups")[0]))["groups/films-findings"]
    assert len(groups := [row["group"] for row in spec["datasets"]["rows"]]) == 60
    assert "Aldwick" in groups
    assert "60 of 1,101" in spec["title"]["subtitle"][-1]


def test_file_names_stay_apart_and_inside_their_folder():
    names = file_names(["Age", "age", "../age", "?", "año x sexo"])
    assert list(names.values()) == ["age", "age_", "age__", "grouping", "año-x-sexo"]


def test_names_beside_the_tradeoff_plot_never_collide(study):
    (results,) = study("thirty models")
    view = charts_of(results)["tradeoff"].view(results)
    rows = view.filter(metric="ndcg", measure="Difference").sort("label_y")
    assert rows["value"].is_sorted()
    assert rows["label_y"].diff().min() >= rows["value"].max() / 30 - 1e-9
    assert rows["label_y"].is_between(0, rows["value"].max() + 1e-9).all()


def test_one_wide_interval_does_not_flatten_the_others():
    gaps = pl.DataFrame({"gap": [-0.1, 0.05, 0.0], "reach": [0.02, 0.02, 4.0], "chart": 1})
    gaps = gaps.with_columns(
        gap_low=pl.col("gap") - pl.col("reach"), gap_high=pl.col("gap") + pl.col("reach")
    )
    drawn = with_drawn_ends(gaps, "gap", "chart")
    assert drawn["drawn_low"].to_list() == pytest.approx([-0.12, 0.03, -0.3])
    assert drawn["is_cut"].to_list() == [False, False, True]
