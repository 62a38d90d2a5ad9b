import html
import re
import shutil
import subprocess
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import selbias
from selbias.results.tables import Table
from selbias.results.wording import median_with_interval, with_error_in_brackets
from tests.returning import study

AWKWARD = ["a_b", "50% & #1", "[x]", "*y*", "a|b", "$1$", r"\end{a}", "<b>", "~^", "a--b", "`c`"]
AWKWARD += ["__d__", "1.10", "007", "&amp;"]


def methods(rng, runs):
    return {name: {level: rng.normal(size=runs) for level in "ab"} for name in "xy"}


def rendered(markdown):
    """The text of each cell, as a reader of the page sees it."""
    page = MarkdownIt().enable(["table", "strikethrough"]).render(markdown)
    cells = re.findall(r"<t[hd](?: [^>]*)?>(.*?)</t[hd]>", page)
    return [html.unescape(re.sub("<.*?>", "", cell)) for cell in cells]


def test_the_summary_has_a_line_per_cell_and_level_and_a_column_per_outcome():
    result = study(methods, copies=2)
    table = result.table()
    assert list(table) == ["copy_number", "level", "x", "y"]
    entries = table.set_index(["copy_number", "level"])
    for row in result.summary.itertuples():
        assert entries.loc[(str(row.cell), row.level), row.outcome] == with_error_in_brackets(row)


def test_outcomes_are_picked_by_name():
    result = study(methods, copies=2)
    assert result.table(["Y", "x"]).equals(result.table()[["copy_number", "level", "y", "x"]])
    assert list(result.table("y")) == ["copy_number", "level", "y"]


def test_measures_get_a_column_each():
    result = study(methods)
    x, y = (result.performance(name, truth=0) for name in "xy")
    assert list(result.table(x)) == ["level", "bias", "empirical_se", "rmse"]
    assert result.table(x)["rmse"][1] == with_error_in_brackets(list(x.itertuples())[-1])
    assert list(result.table(pd.concat([x, y])))[1::3] == ["x bias", "y bias"]


def test_medians_get_a_column_of_their_own():
    result = study(methods, heavy=[("x", "a")])
    table = result.table()
    assert list(table) == ["level", "x", "x: median of all the runs", "y"]
    rows = result.summary.query("outcome == 'x'").itertuples()
    assert list(table.iloc[:, 2]) == list(map(median_with_interval, rows))
    assert table["x"][0].endswith("(heavy tails)")


def test_a_parameter_and_an_outcome_may_share_a_name():
    table = study(lambda rng, runs: {"copy_number": rng.random(runs)}, copies=2).table()
    assert list(table) == ["copy_number_parameter", "copy_number"]


def test_rows_that_make_no_table_are_refused():
    result = study(methods)
    for rows in ([], result.wide(), result.summary.head(0)):
        with pytest.raises(selbias.InputError, match="takes one or more rows"):
            result.table(rows)
    with pytest.raises(selbias.InputError, match="same place"):
        result.table(pd.concat([result.summary, result.compare("x", "a")]))


@given(st.text("ab1 _*`[]()<>|#$&~\\!;.-", min_size=1).map(str.strip).filter(bool))
def test_markdown_shows_any_text_as_written(text):
    assert rendered(Table({text: [text]}).to_markdown()) == [text, text]


def test_markdown_shows_awkward_names_as_written():
    assert rendered(Table({"name": AWKWARD}).to_markdown()) == ["name", *AWKWARD]
    assert rendered(Table({"name": ["1.10", "007"]}).to_markdown()) == ["name", "1.10", "007"]


def test_escaping_survives_reshaping_and_reaches_every_label():
    table = Table({"a_1": ["5%"], "b_2": ["x&y"], "c": [""]})[["a_1", "b_2"]].set_index("a_1")
    latex = table.to_latex(columns=["b_2"])
    assert all(text in latex for text in (r"a\_1", r"b\_2", r"5\% & x\&y"))
    assert "5% & x&y" in table.to_latex(escape=False)
    assert table["b_2"].item() == "x&y"


def test_latex_rows_do_not_start_an_option_or_show_their_numbers():
    lines = Table({"name": ["[x]", "*", "a\n\nb"]}).to_latex().splitlines()
    assert lines[4:7] == [r"{[}x{]} \\", r"{*} \\", r"a  b \\"]


@pytest.mark.skipif(not all(map(shutil.which, ["pdflatex", "pdftotext"])), reason="needs LaTeX")
def test_latex_prints_awkward_names_as_written():
    table = Table({"name": [*AWKWARD, "1 (2)†"]}).to_latex()
    preamble = r"\documentclass{article}\usepackage{booktabs}\pagestyle{empty}"
    Path("page.tex").write_text(rf"{preamble}\begin{{document}}{table}\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "page"], check=True, stdin=subprocess.DEVNULL)
    text = subprocess.check_output(["pdftotext", "page.pdf", "-"], text=True)
    # The default font draws an underscore as a rule, and the last two as accents.
    assert all(name in text for name in AWKWARD if not set(name) & set("_~^"))


def test_csv_holds_no_formula_and_leaves_negative_entries_alone():
    formulas = ["=1+1", "+a", "@SUM(A1)", "-a", "-1 +SUM(A1)", "-1 (a)|b"]
    entries = ["-1", "-0.2 (0.1)†", "-2e+10 (3e+08), 1,200 failed", "-0.4 [-0.5, -0.3]", "a=b"]
    table = Table({"=name": [*formulas, *entries]})
    written = pd.read_csv(StringIO(table.to_csv(index=False)))
    assert written.to_dict("list") == {"'=name": [f"'{text}" for text in formulas] + entries}
    assert table.assign(b=1).to_csv(columns=table.columns) == table.to_csv()
    assert table.to_csv(index=False, escape=False).startswith("=name\n=1+1\n")


def test_a_caption_is_text_too():
    table = selbias.run("coin-flippers", runs=50).table()
    assert r"\caption{50\% of a\_b}" in table.to_latex(caption="50% of a_b")


@pytest.fixture
def measures(rng):
    """Of 100 runs, in an order that is neither numeric nor alphabetical."""
    design = pd.MultiIndex.from_product([[100, 20, 3], ["z_1", "50%"], range(100)])
    frame = design.to_frame(index=False, name=["n", "method", "run"])
    frame["theta"] = rng.normal(size=len(frame))
    return selbias.performance(frame, "theta", 0, by=["n", "method"])[::-1]


def test_methods_go_across_escaped_and_with_numbers_in_order(measures):
    table = selbias.table(measures, across="method")
    assert list(table) == ["measure", "n", "50%", "z_1"]
    assert list(table["n"]) == ["3", "20", "100"] * 3
    entries = table.set_index(["measure", "n"])
    for row in measures.itertuples():
        assert entries.loc[(row.measure, str(row.n)), row.method] == with_error_in_brackets(row)
    assert r"50\% & z\_1" in table.to_latex()
    assert list(selbias.table(measures, across="n")) == ["measure", "method", "3", "20", "100"]


def test_levels_that_are_numbers_go_across_in_numeric_order():
    result = study(lambda rng, runs: {"x": {k: rng.normal(k, size=runs) for k in (10, 2, 1)}})
    table = result.table(across="level")
    assert list(table) == ["1", "2", "10"]
    assert table["10"].item() == with_error_in_brackets(next(result.summary.itertuples()))


def test_settings_that_read_alike_or_are_missing_keep_their_own_lines():
    frame = pd.DataFrame({"df": [1, 1 + 1e-13, np.nan], "theta": [1, 2, 3]})
    rows = selbias.performance(frame, "theta", 0, by="df")
    assert [entry[0] for entry in selbias.table(rows)["bias"]] == ["1", "2", "3"]
    assert selbias.table(rows)["df"][2] == "not set"
    assert list(selbias.table(rows.query("df != 1"), across="df")) == ["measure", "1", "not set"]


def test_an_mcse_from_few_runs_is_marked_and_footnoted_in_every_format(measures):
    rough = measures.query("no_interval == 'too few runs'").index
    table = selbias.table(measures)
    assert sum("†" in entry for entry in table.to_numpy().flat) == len(rough) > 0
    table.to_markdown("table.md")
    table.to_latex("table.tex")
    written = (Path(name).read_text("utf-8") for name in ("table.md", "table.tex"))
    for text in (repr(table), table._repr_html_(), table.to_latex(longtable=True), *written):
        assert text.count("A rough MCSE") == 1
    assert "rough" not in table[["n", "bias"]].to_markdown() + table.to_latex(columns=["bias"])
