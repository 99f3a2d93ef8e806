"""Short laws in tables as people keep them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from paper_experiments import real_tables
from paper_experiments.demo import diabetes_table
from paper_experiments.hard_tables import mostly_zeros
from paper_experiments.planted_laws import score
from paper_experiments.planted_tables import planted_table
from polyideal import find_relations, load

ROWS = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def table_of(rng, names="abcde", rows=ROWS, spread=0.5):
    return pd.DataFrame(rng.lognormal(3, spread, (rows, len(names))).round(2), columns=list(names))


def equations(table, **options):
    """The first line of each law as it is printed. None may have a doubt."""
    relations = find_relations(table, **options)
    assert not any(law.doubts for law in relations.laws), relations
    return sorted(repr(law).splitlines()[0] for law in relations.laws)


@pytest.mark.parametrize(
    "formula",
    [
        "a + b + c/5",
        "a - b",
        "10000*a/b^2",
        "a^3*b^2/c",
        "200*a/(b + c)",
        "100*a/(a + b + c + d)",
        "100*(a - b)/b",
        "(a + 2*b + 3*c)/d",
        "a*(1 - b/100)",
        "a*b + 20*c",
        "a*b/c + d",
        "a*b*(1 - c/100)",
        "a^2/(a^2 + b^2)",
    ],
)
def test_a_derived_column_is_printed_as_it_was_computed(rng, formula):
    table = table_of(rng)
    table["y"] = table.eval(formula.replace("^", "**")).round(3)
    assert equations(table) == [f"y = {formula}"]


def test_a_weighted_mean_among_other_columns(rng):
    table = table_of(rng, "abcdefghij")
    table[["c", "d"]] = rng.integers(5, 90, (ROWS, 2))
    table["y"] = table.eval("(a*c + b*d)/(c + d)").round(2)
    assert equations(table) == ["y = (a*c + b*d)/(c + d)"]


def test_a_total_after_discount_and_tax(rng):
    table = table_of(rng)
    table["n"] = rng.integers(5, 60, ROWS)
    table[["off", "tax"]] = rng.uniform([0.08, 0.05], [0.16, 0.09], (ROWS, 2)).round(3)
    table["y"] = table.eval("n*a*(1 - off)*(1 + tax)").round(2)
    (law,) = find_relations(table).laws
    a, n, off, tax = sympy.symbols("a n off tax")
    assert sympy.expand(law.solve_for("y")[0] - n * a * (1 - off) * (1 + tax)) == 0


def test_a_few_slips_do_not_outweigh_the_repeated_rows_of_small_counts(rng):
    table = table_of(rng, "def", rows=1000)
    table[["a", "b", "c"]] = rng.integers(0, 3, (1000, 3))
    table["y"] = table.a + table.b + table.c
    table.loc[:19, "y"] += rng.choice([-1, 1], 20) * rng.integers(1, 30, 20)
    assert equations(table) == ["y = a + b + c"]


def test_independent_columns_that_are_often_zero_have_no_vanishing_product():
    X, _ = mostly_zeros(np.random.default_rng(5027))
    assert not find_relations(X).laws


def test_two_products_among_stray_rows(rng):
    table = table_of(rng, "abcdefg")
    table["y"] = table.eval("a*b/c + d*e**2/400").round(2)
    table.loc[:80, "y"] = table.y.to_numpy()[::-1][:81]
    (law,) = find_relations(table).laws
    assert (law.columns, law.doubts) == (tuple("abcdey"), ())
    assert law.share == pytest.approx(0.8, abs=0.01)


def test_three_products(rng):
    table = table_of(rng, "abc")
    table["y"] = table.eval("a**2*b + b**2*c + 20*a**2*c/b").round(3)
    (law,) = find_relations(table).laws
    assert len(law.polynomial.terms()) == 4 and law.share == 1


def test_conversions_with_coarse_rounding_and_a_law_among_the_parts_of_a_sum(rng):
    table = table_of(rng, ["net", "shipping"])
    table["tax"] = (0.19 * table.net).round(2)
    table["total"] = (table.net + table.shipping + table.tax).round(2)
    table["C"] = rng.normal(15, 9, ROWS).round(1)
    table["F"] = (1.8 * table.C + 32).round()
    assert equations(table) == ["F = 1.8*C + 32", "tax = 0.19*net", "total = net + shipping + tax"]


def test_halves_that_were_rounded_up_hide_no_round_number(rng):
    wins = rng.integers(1, 16, 32)
    table = table_of(rng, rows=32).assign(wins=wins, share=np.floor(1000 * wins / 16 + 0.5) / 1000)
    assert equations(table) == ["share = wins/16"]


def test_a_column_of_a_sum_may_have_a_formula_of_its_own(rng):
    table = table_of(rng)
    table["y"] = table.eval("100*a/(a + b)").round(2)
    table["f"] = (table.y * rng.uniform(0.2, 0.8, ROWS)).round(2)
    table["g"] = (table.y - table.f).round(2)
    assert equations(table) == ["y = 100*a/(a + b)", "y = f + g"]


def test_a_product_among_columns_that_all_rise_together(rng):
    trend = np.linspace(0, 2, 40)[:, None]
    table = pd.DataFrame(np.exp(trend * rng.uniform(0.8, 1.2, 10) + rng.normal(0, 0.02, (40, 10))).round(4))
    table = table.add_prefix("x").assign(y=lambda t: (t.x0 * t.x1 * t.x2 / t.x3 / t.x4).round(6))
    assert "y = x0*x1*x2/(x3*x4)" in repr(find_relations(table))


def test_a_mean_of_close_columns_is_not_taken_for_their_geometric_mean(rng):
    x = rng.uniform(4, 9, 1000).round(2)
    y, z = (x * rng.normal(1, 0.008, 1000)).round(2), (x * rng.normal(0.62, 0.015, 1000)).round(2)
    table = pd.DataFrame({"depth": (200 * z / (x + y)).round(1), "x": x, "y": y, "z": z})
    table.loc[:19, "depth"] *= np.resize([10, -1], 20)
    assert equations(table) == ["depth = 200*z/(x + y)"]


def test_a_law_that_follows_from_others_is_left_out(rng):
    table = table_of(rng, "abc")
    table = table.assign(
        total=table.a + table.b, mean=(table.a + table.b) / 2, share=table.a / (table.a + table.b)
    )
    assert len(equations(table)) == 3


def test_a_logarithm_is_stated_and_not_approximated(rng):
    table = table_of(rng, "abc", spread=0.15)
    table = table.assign(
        la=np.log(table.a).astype(np.float32), lb=np.log10(table.b + 1).round(4), e=np.exp(table.c / 9)
    )
    relations = find_relations(table)
    assert relations.generators == () and "e = exp(c/9)" in repr(relations)
    assert "la = log(a)" in repr(relations) and "lb = log10(b + 1)" in repr(relations)


def test_a_logarithm_is_not_approximated_through_a_law_for_its_argument(rng):
    hours, wage = np.exp(rng.normal(7, 0.3, 600)).round(), np.exp(rng.normal(2, 0.3, 600)).round(2)
    table = pd.DataFrame({"hours": hours, "wage": wage, "pay": hours * wage})
    law, logarithm = find_relations(table.assign(log_pay=np.log(table.pay).round(2))).laws
    assert law.columns == ("hours", "wage", "pay") and repr(logarithm).startswith("log_pay = log(pay)")


def test_a_law_is_not_multiplied_to_fit_its_one_exception():
    table = diabetes_table()[:350]
    table["TG"] = table.pop("TG")
    (law,) = find_relations(table).laws
    assert law.polynomial.total_degree() == 1 and law.share == 349 / 350


def test_a_law_with_many_exceptions_gains_no_spare_factor(rng):
    table = table_of(rng, "ab").assign(n=rng.integers(0, 8, ROWS))
    table["y"] = table.a + table.b * np.where((table.n == 3) | (rng.random(ROWS) < 0.15), 2, 1)
    assert all("n" not in law.columns for law in find_relations(table).laws if law.polynomial is not None)


def test_text_missing_cells_and_trivial_columns(rng):
    table = table_of(rng).assign(name="text", rownames=np.arange(ROWS), one=1.0, flag=rng.random(ROWS) < 0.5)
    table = table.assign(y=(table.a / table.b).round(3), copy=table.c)
    table.loc[:99, "a"] = table.loc[200:, "d"] = np.nan
    assert repr(find_relations(table)).splitlines() == [
        "1 relation among 400 rows and 9 columns (left out: name, rownames)",
        "  y = a/b",
        "      exact to rounding on all 300 rows",
        "Constant: one = 1; duplicate: copy = c; two-valued: flag.",
    ]


@settings(max_examples=4)
@given(st.integers(0, 12), st.integers(0, 2**32 - 1))
def test_unrelated_columns_and_the_order_of_the_rows_do_not_matter(count, seed):
    rng = np.random.default_rng(seed)
    table = table_of(rng, ["a", "b", *(f"u{place}" for place in range(count))], rows=200)
    table["y"] = (1000 * table.a / table.b**2).round(1)
    assert equations(table.sample(frac=1, random_state=seed)) == ["y = 1000*a/b^2"]


def test_prices_that_follow_each_other_get_no_sure_law(rng):
    level = 500 * np.exp(np.cumsum(rng.normal(0, 0.03, 900)))
    moves = np.abs(rng.standard_t(3, (4, 900))) * 0.006
    prices = np.c_[1 + moves[0], 1 - moves[1], 1 + moves[0] + moves[2], 1 - moves[1] - moves[3]]
    assert all(law.doubts for law in find_relations((level[:, None] * prices).round(2)).laws)


def test_a_sum_of_many_items(rng):
    items = rng.integers(1, 6, (ROWS, 16))
    (law,) = find_relations(np.c_[items, items.sum(axis=1), rng.normal(size=ROWS)]).laws
    assert len(law.columns) == 17 and not law.doubts


def test_an_interaction_is_not_divided_by_its_flag(rng):
    table = table_of(rng).assign(flag=rng.random(ROWS) < 0.15, years=rng.integers(10, 17, ROWS))
    assert equations(table.assign(both=table.flag * table.years)) == ["both = flag*years"]


def test_a_constant_of_one_last_digit_is_not_taken_for_rounding(rng):
    a, b = rng.integers(0, 300, (2, 400))
    (law,) = find_relations(np.c_[a, b, 2 * a - b - 1 + 50 * (np.arange(400) % 40 == 0)]).laws
    assert repr(law).startswith("x3 = 2*x1 - x2 - 1\n    exact on 98%")


def test_indicators_and_their_code_give_two_laws(rng):
    code = rng.integers(0, 3, ROWS)
    relations = find_relations(np.c_[code, np.eye(3)[code], rng.normal(size=(ROWS, 8))])
    assert len(relations.generators) == 2 and not relations.doubts
    assert [repr(law).splitlines()[0] for law in relations.laws[2:]] == ["x3 = [x1 is 1]"]


def test_a_saved_table_of_version_2():
    relations = load(Path(__file__).parents[1] / "saved/v2/relations.json")
    assert repr(relations).splitlines()[1:3] == ["  y = a/b", "      exact to rounding on 90% of 90 rows"]
    rows = pd.DataFrame({"a": [6.0, 6.0], "b": [3.0, 3.0], "y": [2.0, 2.1], "c": 9.0, "one": 1.0, "lc": 2.2})
    assert relations.check(rows).rows.tolist() == [1]


QUICK = ["ais", "cia_factbook", "evals", "exoplanets", "mlb_players_18"]
LAWLESS = ["airquality", "crabs", "iris", "mtcars", "penguins", "quakes", "swiss"]


@pytest.mark.parametrize("name", QUICK + LAWLESS)
def test_public_tables(data, name):
    known = real_tables.known_laws(data / "tables")[f"{name}.csv"]
    outcome = real_tables.run(data / f"tables/{name}.csv", known)
    assert all(outcome.found) and bool(outcome.relations.laws) == bool(known)
    assert all(law.share > 0.9 for law in outcome.relations.laws)
    assert all(len(law.polynomial.terms()) <= 12 for law in outcome.relations.laws)


def test_a_public_table_from_the_command_line(data, run):
    status, out, _ = run("relations", data / "tables/ais.csv", "--exclude", "lbm")
    assert status == 0 and "bmi = 10000*wt/ht^2" in out and "lbm =" not in out


def test_rows_that_break_one_law_do_not_hide_the_others():
    table = planted_table(11, 10, strays=0.3, missing=0.0)
    outcome = score(table, find_relations(table.X))
    assert all(outcome.found) and not outcome.false


def test_the_cases_of_a_flag_are_not_stated_beside_its_law(rng):
    table = pd.DataFrame({"year": np.arange(100), "x": rng.normal(0, 3, 100), "e": rng.normal(0, 1, 100)})
    table["flag"] = rng.integers(2, size=100)
    table["y"] = table.eval("20 + year/4 + x/4 + flag + e")
    assert len(equations(table)) == 1


def test_a_column_that_is_one_of_two_others_gives_no_polynomial_in_a_wide_table(rng):
    table = table_of(rng)
    table["chosen"] = np.where(rng.random(ROWS) < 0.5, table.a, table.b)
    assert equations(table) == []


def test_an_identifier_of_twelve_digits_and_few_values_is_no_law(rng):
    identifiers = rng.choice([110_439_174_663, 320_433_689_752], ROWS)
    assert equations(table_of(rng, "ab").round().assign(item=identifiers)) == []


def test_a_long_divisor_is_written_as_a_decimal(rng):
    table = table_of(rng, ["lb", "other"])
    assert equations(table.assign(kg=table.lb / 2.20462)) == ["kg = lb/2.20462"]


def test_whole_numbers_are_the_input_of_an_exact_law(rng):
    ounces = rng.integers(60, 160, ROWS)
    table = table_of(rng, "ab").assign(pounds=np.float32(ounces / 16), ounces=ounces)
    table.loc[0, "pounds"] = np.nan
    assert equations(table) == ["pounds = ounces/16"]


def test_small_single_precision_numbers_that_were_read_with_sixteen_decimals(rng):
    table = pd.DataFrame({"count": rng.integers(5, 200, ROWS), "area": rng.integers(20_000, 90_000, ROWS)})
    table["density"] = np.float32(table["count"] / table.area).astype(float).round(16)
    assert equations(table) == ["density = count/area"]


def test_a_time_stamp_far_from_zero_is_given_no_huge_power(rng):
    hours = np.linspace(0, 24, 71)
    growth = np.exp(hours / 12) + rng.normal(0, 0.02, len(hours))
    assert find_relations(np.c_[1.7e9 + 3600 * hours, growth]).doubtful


@pytest.mark.parametrize(
    ("name", "column", "power"),
    [
        ("diamonds", "x", 1),
        ("diamonds", "y", 2),
        ("diamonds", "z", 3),
        ("fastfood", "protein", 3),
        ("ais", "lbm", 3),
    ],
)
def test_a_power_of_ten_in_one_column_changes_no_law_of_a_public_table(data, name, column, power):
    def laws(table):
        found = find_relations(table).laws
        return {(law.columns, len(law.polynomial.terms()), law.doubtful) for law in found}

    table = pd.read_csv(data / f"tables/{name}.csv").head(2000)
    assert laws(table.assign(**{column: (table[column] * 10**power).round(6)})) == laws(table)
