from datetime import date

import pytest
import yaml

from recaudit.errors import InputError
from recaudit.groups.binning import bin_labels


@pytest.fixture
def grouped(write, prepared):
    """Users 0, 1, ... with these lines in the user file."""

    def grouped(header, lines, ids=None, **config):
        ids = ids or range(len(lines))
        events = "".join(f"{user},{item}\n" for user in range(len(lines)) for item in "xy")
        people = "".join(f"{user};{line}\n" for user, line in zip(ids, lines, strict=True))
        source = {
            "interactions": {"path": write("e.csv", "user_id,item_id\n" + events)},
            "users": {"path": write("p.csv", f"user_id;{header}\n{people}")},
        }
        return prepared(source, **config)

    return grouped


def in_display_order(out, grouping):
    return (
        out.groups.filter(grouping=grouping).select("position", "group").unique().sort("position")
    )


def test_bins_are_left_closed_and_bad_ages_are_unknown(grouped):
    good = {"19": "<20", "19,5": "<20", "20": "20-39", "39.0": "20-39", "60": "60+", "100": "60+"}
    bad = ["", "NULL", "-1337", "0", "244", "secret"]
    out = grouped("Age", [*good, *bad])
    assert [out.group_of("age")[str(n)] for n in range(12)] == [*good.values()] + ["unknown"] * 6
    assert out.groups["value"].drop_nulls().sort().to_list() == [19, 19.5, 20, 39, 60, 100]
    assert in_display_order(out, "age")["group"].to_list() == ["<20", "20-39", "60+", "unknown"]
    reasons = out.accounting.filter(stage="unknown").select("reason", "users").rows()
    assert reasons == [("no value", 2), ("not a number", 1), ("outside 5 to 100", 3)]


def test_the_range_and_the_missing_words_are_settings(grouped):
    config = {"ranges": {"age": [0, 50]}, "missing": ["none"], "groups": ["age", "land"]}
    out = grouped("age;land", ["0;NA", "51;None"], **config)
    assert out.group_of("age") == {"0": "<20", "1": "unknown"}
    assert out.group_of("land") == {"0": "NA", "1": "unknown"}


def test_labels_of_other_edges():
    assert bin_labels([1, 2, 1e6]) == ["<1", "1", "2-999999", "1000000+"]
    assert bin_labels([0.5, 2]) == ["<0.5", "0.5 to <2", "2+"]


@pytest.mark.parametrize(
    ("values", "groups"),
    [
        (["f", " f ", "m", "x", "Unknown"], ["F", "M", "X", "unknown"]),
        (["Non-binary", "NON-BINARY", "Non-binary", "female"], ["female", "Non-binary"]),
        (["10", "2.0", "2", "10.0"], ["2", "10"]),
        (["</script>", "=1+1", "a_b & 5%"], ["</script>", "=1+1", "a_b & 5%"]),
        (["", ""], ["unknown"]),
    ],
)
def test_spellings_of_one_value_are_one_group(grouped, values, groups):
    assert in_display_order(grouped("gender", values), "gender")["group"].to_list() == groups


def test_ages_already_in_brackets_are_kept(grouped):
    assert grouped("age", ["18-24", "25+"]).group_of("age") == {"0": "18-24", "1": "25+"}


def test_intersections_have_any_depth(grouped):
    lines = ["61;f;paid", "7;m;free", "61;;paid", "7;f;paid"]
    out = grouped("age;gender;plan", lines, groups=["plan", ["age", "gender", "plan"]])
    assert out.groups["grouping"].to_list() == ["plan"] * 4 + ["age x gender x plan"] * 4
    assert out.groups.tail(4).select("group", "position").rows() == [
        ("60+ x F x paid", 2),
        ("<20 x M x free", 1),
        ("unknown", 3),
        ("<20 x F x paid", 0),
    ]


def test_a_grouping_that_is_lacking_is_skipped_aloud(grouped, capsys):
    out = grouped("age", ["30"])
    assert out.accounting.filter(stage="skipped")["grouping"].to_list() == [
        "gender",
        "age x gender",
    ]
    assert "skipped grouping 'gender'" in capsys.readouterr().out


def test_unmatched_and_repeated_users_are_counted(grouped):
    out = grouped("gender", ["F", "f", "", "M"], ids=[0, 0, 0, 99])
    assert out.group_of("gender") == {"0": "F", "1": "unknown", "2": "unknown", "3": "unknown"}
    assert out.counts()["noted", "not in the user file"] == (None, 3)
    assert out.counts()["noted", "in the user file, with no interactions"] == (None, 1)


def test_columns_may_come_from_both_files(write, prepared):
    events = {"path": write("e.csv", "user_id,item_id,age\na,x,\na,y,25\n")}
    users = {"path": write("p.csv", "user_id,gender\na,F\n")}
    out = prepared({"interactions": events, "users": users})
    assert out.group_of("age x gender") == {"a": "20-39 x F"}


@pytest.mark.parametrize(
    ("header", "lines", "ids", "message"),
    [
        ("gender", ["F", "M", "M"], [0, 1, 0], "p.csv, lines 2 and 4: one user .* 'F' and 'M'"),
        ("gender", ["F", "M"], ["00", "01"], "p.csv: .* leading zeros: '00' for '0'"),
        ("age", ["30", "56+"], None, r"p.csv, line 3: '56\+' is not a plain number"),
        ("gender", [f"g{n}" for n in range(2000)], None, "p.csv: .*'gender' has 2,000 values"),
    ],
)
def test_what_cannot_be_grouped_is_refused(grouped, header, lines, ids, message):
    with pytest.raises(InputError, match=message):
        grouped(header, lines, ids)


def test_another_columns_range_leaves_the_limits_of_age(grouped):
    out = grouped("age;income", ["244;5", "30;5"], ranges={"income": [0, 9]})
    assert out.group_of("age") == {"0": "unknown", "1": "20-39"}


def test_a_chosen_grouping_that_is_absent_is_refused_and_the_default_ones_give_way(grouped):
    with pytest.raises(InputError, match=r"none of the groupings .* p.csv has 'user_id', 'sex'"):
        grouped("sex", ["F"], groups=["gender"])
    assert set(grouped("sex", ["F"]).groups["grouping"]) == {"activity", "taste", "history"}


def test_dates_take_date_edges(grouped):
    edges = {"joined": [date(2025, 1, 1)]}
    out = grouped("joined", ["2024-12-31 23:00", "2025/01/01"], groups=["joined"], bins=edges)
    assert in_display_order(out, "joined").height == 2
    assert out.group_of("joined")["1"] == "from 2025-01-01"


def test_age_comes_from_a_birth_date_on_the_day_of_the_cut_off(write, prepared):
    events = "user_id,item_id,at\n" + "".join(f"{u},x,2026-01-01\n{u},y,2026-09-09\n" for u in "ab")
    source = {
        "interactions": {"path": write("e.csv", events), "time": "at"},
        "users": {"path": write("p.csv", "user_id,born\na,2006-09-01\nb,2006-09-02\n")},
        "split": {"method": "cutoff", "test_from": "2026-09-01"},
    }
    source["users"]["birth_date"] = "born"
    assert prepared(source).group_of("age") == {"a": "20-39", "b": "<20"}


def test_look_alike_values_are_shown_with_the_setting_that_merges_them(grouped):
    lines = ["F", "female", "woman", "M", "None"]
    (warning,) = grouped("gender", lines).accounting.filter(stage="warning")["reason"]
    setting = yaml.safe_load(warning.split("`")[1])
    merged = grouped("gender", lines, **setting).group_of("gender")
    assert list(merged.values()) == ["F", "F", "F", "M", "unknown"]


def test_values_set_the_order(grouped):
    out = grouped(
        "plan",
        ["gold", "tin", "silver"],
        groups=["plan"],
        values={"plan": ["tin", "silver", "gold"]},
    )
    assert in_display_order(out, "plan")["group"].to_list() == ["tin", "silver", "gold"]


def test_numbers_with_a_unit_are_binned_and_thousands_are_not_guessed(grouped):
    assert list(grouped("age", ["25 years", "61 years"]).group_of("age").values()) == [
        "20-39",
        "60+",
    ]
    with pytest.raises(InputError, match=r"line 2: '11\.000' has two readings. Set `decimal"):
        grouped("income", ["11.000", "70.000"], groups=["income"], bins={"income": [30_000]})


def test_behaviour_comes_from_training_rows_unless_a_column_has_the_name(write, prepared):
    rows = ["a,x,train", "b,x,train", "b,y,train", "b,z,train", *(f"{u},t,test" for u in "abc")]
    rows += [f"a,{item},test" for item in "pqr"]
    source = {"interactions": {"path": write("e.csv", "user_id,item_id,part\n" + "\n".join(rows))}}
    source["interactions"]["part"] = "part"
    out = prepared(source, groups=["activity", "taste", "history"])
    assert out.group_of("activity") == {"a": "medium", "b": "high", "c": "low"}
    assert out.group_of("taste") == {"a": "mainstream", "b": "niche", "c": "unknown"}
    assert out.group_of("history") == {"a": "returning", "b": "returning", "c": "new"}
    source["users"] = {"path": write("p.csv", "user_id,Taste\na,jazz\n")}
    assert prepared(source, groups=["taste"]).group_of("taste")["a"] == "jazz"


@pytest.mark.parametrize(
    ("values", "settings", "group"),
    [
        (["EU", "AS", "NULL"], {}, "NA"),
        (["EMEA", "Other", "APAC"], {}, "NA"),
        (["EU", "AS", "SA"], {"missing": ["NA"]}, "unknown"),
        (["de", "fr", "es"], {}, "unknown"),
        (["FREE", "PAID", "NO"], {}, "unknown"),
    ],
)
def test_na_among_codes_of_places_is_one_of_them(write, prepared, values, settings, group):
    rows = (f"{n},{item},{value}\n" for n, value in enumerate(["NA", *values]) for item in "xy")
    write("e.csv", "user_id,item_id,region\n" + "".join(rows))
    found = prepared({"interactions": {"path": "e.csv"}}, groups=["region"], **settings)
    assert found.group_of("region")["0"] == group
