import io
import subprocess

import polars as pl
import pytest

from recaudit.render import latex


def tables(study):
    return {name: text.decode() for name, text in latex.tables(study[0])}


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("a_b & 5%", r"a\_b \& 5\%"),
        ("</script>", r"\textless{}/script\textgreater{}"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("[a]\n\n--b", "{[}a] -{}-b"),
    ],
)
def test_escape(text, escaped):
    assert latex.escape(text) == escaped


def test_a_row_holds_the_tables_numbers(study):
    made = tables(study("planted"))
    groups = study("planted")[0]["groups"].filter("primary")
    row = groups.filter(model="ItemKNN", group="F").row(0, named=True)
    assert (
        "F (140) & ItemKNN & ${mean:.3f}$ & "
        "{{\\boldmath ${gap:+.3f}$ $[{gap_low:+.3f}, {gap_high:+.3f}]$}} & ${adjusted_gap:+.3f}$ & "
    ).format_map(row) in made["gaps-gender.tex"]
    twin = pl.read_csv(io.StringIO(made["gaps-gender.csv"]))
    assert twin.filter(model="ItemKNN", group="F")["gap"].item() == pytest.approx(row["gap"])


def test_a_poorly_trained_model_is_marked_in_every_table(study):
    for name, text in tables(study("planted")).items():
        mark = r"SGL\textsuperscript{\dag}" if name.endswith(".tex") else "SGL†,no better than Pop"
        assert text.count("SGL") == text.count(mark) > 0, name


def test_formulas_stay_text_in_spreadsheets(study):
    twin = pl.read_csv(io.StringIO(tables(study("odd names"))["gaps-k-script.csv"]))
    assert "'=1+1" in twin["group"]
    assert "'=1+1†" in twin["model"]


def test_one_table_spans_the_datasets_and_marks_the_best(study):
    table = latex.across(study("planted"))
    for results in study("planted"):
        best = results["overall"].filter(metric="ndcg", k=10)["mean"].arg_max()
        assert ["boldmath" in cell for cell in table.columns[results.dataset]] == [
            at == best for at in range(3)
        ]


def test_tables_compile(study, tmp_path):
    made = [tables(study("odd names")), tables(study("thirty models"))]
    made.append(
        {n: text.decode() for n, text in latex.files(latex.across(study("planted")), "all")}
    )
    body = "".join(text for files in made for name, text in files.items() if name.endswith(".tex"))
    assert r"\begin{longtable}" in body
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}"
        f"\n{body}\\end{{document}}",
        encoding="utf-8",
    )
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, input=b"")
    assert done.returncode == 0, done.stdout[-2000:]


def test_each_p_is_the_one_that_the_caption_describes(study):
    text = tables(study("planted"))["gaps-age.tex"]
    rows = study("planted")[0]["groups"].filter("primary", grouping="age")
    row = rows.filter(pl.col("p_adjusted") > pl.col("p_unchecked")).row(0, named=True)
    assert "& ${p_unchecked:.3f}$ & ${p_adjusted:.3f}$ &".format_map(row) in text
    assert "p is corrected over all models and groups. The verdict goes by p max" in text
