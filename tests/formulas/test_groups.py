import numpy as np
import pandas as pd
import pytest
import sympy

from polyideal import find_formula, load


def enzymes(rows=80):
    generator = np.random.default_rng(0)
    S, is_wild = generator.uniform(0.2, 20, rows), generator.random(rows) < 0.7
    rate = np.where(is_wild, 100, 55) * S / (2 + S) * generator.normal(1, 0.02, rows)
    return pd.DataFrame({"S": S, "enzyme": np.where(is_wild, "wild", "mutant"), "v": rate})


@pytest.fixture(scope="module")
def formula():
    return find_formula(enzymes(), "v", by="enzyme", max_steps=1)


def test_the_score_decides_which_constants_the_groups_share(formula):
    constants = formula.constants
    assert formula.usual_form == "Michaelis-Menten" and not formula.doubtful
    assert constants.group.tolist() == ["mutant", "wild", None]
    assert (abs(constants.value - [55, 100, 2]) < 3 * constants.standard_error).all()
    assert formula.expression.free_symbols == set(sympy.symbols("c1 S"))


def test_each_group_is_predicted_within_its_interval(formula):
    table = enzymes(400)
    low, high = formula.interval(table).T
    assert np.mean((low < table.v) & (table.v < high)) == pytest.approx(0.95, abs=0.04)
    with pytest.raises(ValueError, match="'other' was not fitted"):
        formula.predict(table.assign(enzyme="other"))


def test_it_is_saved_and_drawn_with_its_groups(formula, tmp_path):
    formula.save(tmp_path / "formula.json")
    read = load(tmp_path / "formula.json")
    assert read.to_text() == formula.to_text()
    assert [text.get_text().strip() for text in read.plot(enzymes()).get_legend().get_texts()] == [
        "mutant",
        "wild",
    ]


def test_a_given_share_of_noise_leaves_no_false_pattern():
    wild = enzymes(200).query("enzyme == 'wild'")
    formula = find_formula(wild, "v", noise="2%", max_steps=1)
    assert not formula.doubtful and formula.chi_square == pytest.approx(len(wild), rel=0.3)


def test_without_by_a_doubt_names_the_column():
    doubts = find_formula(enzymes(), "v", max_steps=1).doubts
    assert doubts[0].kind == "groups" and "enzyme" in doubts[0]


def test_groups_that_do_not_differ_need_no_labels():
    table = enzymes().query("enzyme == 'wild'")
    formula = find_formula(table, "v", by=np.arange(len(table)) % 2, max_steps=1)
    assert formula.predict([[2.0]]) == pytest.approx([50], rel=0.02)


@pytest.mark.parametrize(
    ("heading", "sizes", "is_quantity"),
    [
        ("Subject", [1, 2, 3, 4, 5, 6], False),
        ("k", [3, 7, 2, 6, 1, 4], False),
        ("k", [1, 2, 3, 4, 5, 6], True),
    ],
)
def test_a_number_that_only_names_a_group_is_no_quantity(heading, sizes, is_quantity):
    number, x = np.repeat(np.arange(1, 7), 20), np.tile(np.linspace(1, 5, 20), 6)
    y = np.repeat(sizes, 20) * x + np.random.default_rng(0).normal(0, 0.1, 120)
    formula = find_formula(pd.DataFrame({heading: number, "x": x}), y, max_steps=1)
    assert formula.expression.has(sympy.Symbol(heading)) == is_quantity
    assert any(f"differ by {heading}" in doubt for doubt in formula.doubts) != is_quantity


def test_three_numbered_groups_are_not_fitted_by_two_powers_of_their_number():
    number, x = np.repeat([1, 2, 3], 20), np.tile(np.linspace(1, 5, 20), 3)
    y = np.repeat([4, 2, 7], 20) * x + np.random.default_rng(0).normal(0, 0.1, 60)
    formula = find_formula(pd.DataFrame({"k": number, "x": x}), y, max_steps=1)
    assert not formula.expression.has(sympy.Symbol("k")) and "differ by k" in formula.doubts[0]


@pytest.mark.parametrize(
    ("by", "message"), [("v", "is the target"), ("kind", "no column 'kind'"), ([1, 2], "one label for each")]
)
def test_bad_labels_are_named(by, message):
    with pytest.raises(ValueError, match=message):
        find_formula(enzymes(), "v", by=by)


@pytest.mark.parametrize(
    ("name", "target", "by", "form"),
    [
        ("indometh", "conc", "Subject", "two exponentials"),
        ("dnase", "density", "Run", "Hill"),
        ("orange", "circumference", "Tree", "logistic"),
    ],
)
def test_a_study_with_several_subjects_gives_its_usual_form(data, name, target, by, form):
    formula = find_formula(pd.read_csv(data / "measured" / f"{name}.csv"), target, by=by, max_steps=1)
    assert form in [each.usual_form for each in (formula, *formula.alternatives[:3])]


def test_an_exact_formula_with_a_constant_for_each_level_is_doubted():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"level": rng.integers(1, 4, 100), "hours": rng.uniform(10, 40, 100).round(1)})
    pay = table.level.map({1: 15.5, 2: 22, 3: 41}) * table.hours
    assert "few values" in [doubt.kind for doubt in find_formula(table, pay.round(2)).doubts]
