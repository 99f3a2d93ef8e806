"""Laws with functions, cases, dates and other rows, through public calls."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy

from paper_experiments.planted_rules import KINDS, lawless_table, planted_table
from polyideal import find_relations, load

TEXTS = {
    "logarithm": "y = log10(a)",
    "logarithm of a ratio": "y = log(a) - log(b)",
    "product with a function": "y = b*log(a)",
    "exponential": "y = 5*exp(-a/50)",
    "distance": "y = abs(a - b)",
    "maximum": "y = max(a, b)",
    "sum cut off": "y = max(a - b, 0)",
    "product cut off": "y = min(a*count, 1500)",
    "formula": "y = b*exp(-0.03*a)",
    "comparison flag": "y = [a - b >= 0]",
    "tiers": "y = 0.9*a*b where count >= 15 and count < 30",
    "case of zero": 'y = 0 where kind is "red"',
    "group mean": "y = mean(a by shop)",
    "rounding up": "y = ceil(a/12)",
    "blanks": "y = a + b + c",
    "threshold flag": "y = [count >= 20]",
    "category flag": 'y = [kind is "red"]',
    "cases of a category": 'y = 0.07*a*b where kind is "red"',
    "cases of a threshold": "y = a + b where count >= 10",
    "part of a date": "y = month(start)",
    "between dates": "y = days(end - start)",
    "clock times": "y = minutes(b - a)",
    "change": "y = a - previous(a by shop)",
    "running total": "y = count + previous(y)",
    "group total": "y = total(a by shop)",
    "absolute error": "y = abs(100 - 50*a/b)",
    "case of a minority": "y = a*count/b where count < 30",
    "share of a group": "y = 100*a/total(a by shop)",
}


@cache
def fitted(kind):
    table = planted_table(kind, seed=0, columns=6, rows=240)
    return table, find_relations(table)


def law_of(kind, text=None):
    return next(law for law in fitted(kind)[1].laws if repr(law).splitlines()[0] == (text or TEXTS[kind]))


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_stated_checked_filled_and_saved(kind, tmp_path):
    table, relations = fitted(kind)
    assert f"  {TEXTS[kind]}\n" in repr(relations)
    law = law_of(kind)
    assert law.polynomial is None and law.equation.lhs == sympy.Symbol("y") and not law.doubts
    assert [each.polynomial for each in relations.laws[: len(relations.generators)]] == list(
        relations.generators
    )
    assert law.solve_for("y") and law._repr_latex_() and relations._repr_html_()

    relations.save(tmp_path / "laws.json")
    loaded = load(tmp_path / "laws.json")
    assert repr(loaded) == repr(relations) and loaded.check(table).ok
    gaps = table.assign(y=table.y.mask(table.index % 11 == 10))
    filled = loaded.fill(gaps).y[gaps.y.isna() & table.y.notna()]
    assert filled.notna().mean() > 0.9
    np.testing.assert_allclose(filled.dropna(), table.y[filled.dropna().index], atol=0.011)
    wrong = table.assign(y=table.y + 7.0 * (table.index == 100))
    assert loaded.check(wrong).rows.tolist() == [100]


def test_cases_replace_the_quadric_and_have_conditions():
    table, relations = fitted("cases of a category")
    a, b, y, kind = sympy.symbols("a b y kind")
    assert not relations.generators and len(relations.laws) == 2
    red = law_of("cases of a category")
    assert red.where == sympy.Eq(kind, sympy.Symbol('"red"')) and red.rows == (table.kind == "red").sum()
    assert red.equation == sympy.Eq(y, 7 * a * b / 100) and red.columns == ("a", "b", "y", "kind")
    assert red.solve_for("a") == (100 * y / (7 * b),)
    assert red.rows in [len(line.get_xdata()) for line in red.plot(table)[0].lines]


def test_a_row_of_an_unknown_case_is_not_filled_and_not_passed():
    table, relations = fitted("cases of a category")
    new = table.assign(kind=table.kind.mask(table.index == 3, "violet"))
    assert np.isnan(relations.fill(new.assign(y=new.y.mask(new.index == 3))).y[3])
    report = relations.check(new)
    assert not report.ok and not len(report.rows) and "No case of y applies to 1 row" in repr(report)
    assert "the table lacks" in repr(relations.check(table.drop(columns="kind")))


def test_a_polynomial_law_has_an_equation_and_no_condition():
    a, b = np.random.default_rng(0).uniform(1, 9, (2, 50))
    (law,) = find_relations(pd.DataFrame({"a": a, "b": b, "c": a + 2 * b})).laws
    assert law.where is None and str(law.equation) == "Eq(c, a + 2*b)"


def test_solving_through_a_function():
    assert float(law_of("logarithm").solve_for("a")[0].subs("y", 2)) == pytest.approx(100)
    (a,) = law_of("formula").solve_for("a")
    assert float(a.subs({"y": 1, "b": np.e})) == pytest.approx(1 / 0.03)
    with pytest.raises(ValueError, match="does not determine 'a'"):
        law_of("rounding up").solve_for("a")


def test_one_wrong_count_in_a_running_total_is_one_row():
    table = fitted("running total")[0].copy()
    table.loc[57, "count"] += 9
    assert find_relations(table).check(table).rows.tolist() == [57]


def test_a_long_gap_in_a_running_total_is_filled():
    table, relations = fitted("running total")
    assert relations.fill(table.assign(y=table.y.mask(table.index.isin(range(20, 30))))).y.equals(
        table.y * 1.0
    )


def test_cells_that_are_really_missing_do_not_count_as_zero():
    table = fitted("blanks")[0][["a", "b", "c", "y"]].dropna()
    table = pd.concat([table + shift * np.array([1, 1, 1, 3]) for shift in range(3)], ignore_index=True)
    (law,) = find_relations(table.assign(a=table.a.mask(table.index % 12 == 0))).laws
    assert law.polynomial is not None


def test_slips_in_an_input_make_no_case():
    a, b = np.random.default_rng(0).uniform(1, 9, (2, 400)).round(2)
    table = pd.DataFrame({"a": a * np.where(np.arange(400) % 20, 1, 1000), "b": b, "y": a + b})
    assert len(find_relations(table).check(table).rows) == 20


def test_a_change_that_follows_from_a_sum_and_a_shorter_change_is_left_out():
    a, b = np.random.default_rng(0).integers(0, 900, (2, 200))
    table = pd.DataFrame({"a": a, "b": b, "total": a + b})
    laws = find_relations(table.assign(change=table.total.diff())).laws
    assert [repr(law).splitlines()[0] for law in laws] == [
        "total = a + b",
        "change = total - previous(total)",
    ]


def test_a_constant_for_each_sex_is_no_law_across_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"sex": rng.choice(["F", "M"], 200), "kg": rng.normal(75, 13, 200).round(1)})
    laws = find_relations(table.assign(y=10 * table.kg + np.where(table.sex == "F", -161, 7))).laws
    assert {repr(law).splitlines()[0] for law in laws} == {
        'y = 10*kg - 161 where sex is "F"',
        'y = 10*kg + 7 where sex is "M"',
    }


@pytest.mark.parametrize(("tilt", "decimals"), [(0.7, 4), (0, 3)])
def test_an_evenly_sampled_ellipse_is_a_conic_and_no_recurrence(tilt, decimals):
    t = np.arange(0, 6.28, 0.02)
    (law,) = find_relations(np.c_[3 * np.cos(t) + tilt * np.sin(t), np.sin(t)].round(decimals)).laws
    assert law.polynomial.total_degree() == 2


def test_interleaved_curves_obey_no_recurrence():
    t = np.arange(0, 6.28, 0.02).repeat(2) + np.tile([0, 2], 314)
    table = pd.DataFrame({"probe": ["a", "b"] * 314, "x": 3 * np.cos(t), "y": np.sin(t)}).round(3)
    assert [law.polynomial.total_degree() for law in find_relations(table).laws] == [2]


def test_a_function_with_fitted_numbers_does_not_stand_in_for_another():
    a = np.random.default_rng(0).uniform(80, 125, 400).round(2)
    (law,) = find_relations(pd.DataFrame({"a": a, "y": (a**0.37).round(3)})).laws
    assert repr(law).startswith("y = a^0.37\n")


def test_cents_that_were_cut_off_and_a_flag_of_two_signs():
    p, q = np.random.default_rng(3).uniform(1, 90, (2, 400)).round(2)
    table = pd.DataFrame({"p": p, "q": q, "y": np.floor(p * q * 100 + 1e-9) / 100, "side": np.sign(q - 40)})
    texts = [repr(law).splitlines()[0] for law in find_relations(table).laws]
    assert texts == ["y = floor(100*p*q)/100", "side = 2*[q >= 40] - 1"]


def test_a_few_dates_are_labels():
    a = np.random.default_rng(3).uniform(1, 9, 100).round(2)
    table = pd.DataFrame({"day": pd.to_datetime(["2024-01-01", "2024-02-01"] * 50), "a": a})
    relations = find_relations(table.assign(y=a * np.tile([2, 3], 50)))
    assert 'y = 3*a where day is "2024-02-01"' in repr(relations) and len(relations.laws) == 2


def test_labels_stay_text():
    table = fitted("category flag")[0].replace({"red": "<b>$\\input{x}"})
    relations = find_relations(table)
    assert "<b>" not in relations._repr_html_() and "\\input" not in relations.to_latex()
    assert "input" in relations.to_latex()


def test_dask_has_cases_and_says_what_it_did_not_seek():
    dd = pytest.importorskip("dask.dataframe")
    table = fitted("cases of a category")[0]
    lazy = dd.from_pandas(table, 3)
    relations = find_relations(lazy)
    assert TEXTS["cases of a category"] in repr(relations) and "across rows were not sought" in repr(
        relations
    )
    assert relations.check(lazy).ok
    table, relations = fitted("share of a group")
    report = relations.check(dd.from_pandas(table, 3))
    assert not report.ok and not len(report.rows)


def test_project_leaves_rules_alone_and_says_so():
    table, relations = fitted("maximum")
    with pytest.warns(UserWarning, match="Skipped y = max"):
        assert relations.project(table).y.equals(table.y)


@pytest.mark.parametrize("seed", range(2))
def test_a_lawless_table_with_labels_and_dates_has_no_law(seed):
    assert not find_relations(lawless_table(seed, columns=6, rows=100)).laws


def test_a_saved_file_opens():
    saved = load(Path(__file__).parents[1] / "saved/v3/rules.json")
    assert TEXTS["cases of a category"] in repr(saved) and saved.check(fitted("cases of a category")[0]).ok


def test_flights_have_clock_times(data):
    columns = ["dep_time", "sched_dep_time", "dep_delay"]
    (law,) = find_relations(pd.read_csv(data / "rules/flights.csv", usecols=columns, nrows=1000)).laws
    assert repr(law).startswith("dep_delay = minutes(dep_time - sched_dep_time)") and law.share == 1


def test_taxi_totals_have_a_case_for_one_vendor(data):
    relations = find_relations(pd.read_csv(data / "rules/nyc_taxi.csv", nrows=2000))
    cases = {str(law.where): law.columns for law in relations.laws if "total_amount" in law.columns}
    assert len(cases) == 2 and "congestion_surcharge" not in cases.pop("Eq(VendorID, 1)")
    assert "congestion_surcharge" in cases.popitem()[1]


def test_a_function_does_not_stand_in_for_a_ratio_of_narrow_columns():
    rng = np.random.default_rng(58)
    rng.choice(3, 2)
    a, b = rng.uniform(5, 60, (2, 1)) * (1 + 0.05 * rng.uniform(-1.7, 1.7, (2, 40)))
    (law,) = find_relations(np.c_[a, b, 30 * rng.uniform(0.2, 2) * a / b].round(1)).laws
    assert set(law.polynomial.monoms()) == {(1, 0, 0), (0, 1, 1)}


def stated(table):
    return sorted(repr(law).splitlines()[0] for law in find_relations(table).laws)


def test_a_rule_that_follows_from_logarithms_and_a_product_is_left_out():
    wage, hours = np.random.default_rng(0).uniform([5, 30], [12, 45], (60, 2)).T
    table = pd.DataFrame({"pay": wage * hours, "wage": wage, "hours": hours})
    laws = stated(table.assign(lwage=np.log(wage), lhours=np.log(hours)).astype("float32"))
    assert len(laws) == 3 and not any("exp" in law for law in laws)


def test_a_threshold_on_one_column_is_preferred_to_one_on_a_difference():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"rank": rng.permutation(150) + 1, "score": 10.5 + rng.integers(2, size=150) / 4})
    table["score"] += rng.integers(3, size=150) - 1.0
    table.loc[table["rank"].between(9, 12), "score"] = 10.5
    assert stated(table.assign(top=(table["rank"] <= 10) * 1)) == ["top = [rank <= 10]"]


def test_a_whole_number_is_not_rounded_up():
    wins = np.random.default_rng(0).integers(60, 100, 30)
    table = pd.DataFrame({"wins": wins, "losses": 162 - wins + (np.arange(30) < 2)})
    assert stated(table) == ["losses = 162 - wins"]
