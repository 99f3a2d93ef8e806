"""Tables of planned experiments, whose inputs are a few settings that come again and again."""

import numpy as np
import pandas as pd
import pytest
import sympy

from polyideal import find_relations


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def right_side(table, column):
    """The one law of the table, which has no doubt and no condition, solved for a column."""
    relations = find_relations(pd.DataFrame(table))
    (law,) = relations.laws
    assert law.polynomial is not None and not relations.doubtful
    return sympy.expand(law.solve_for(column)[0])


def slopes(expression):
    return {str(term): float(value) for term, value in expression.as_coefficients_dict().items()}


@pytest.mark.parametrize(
    ("settings", "slope", "intercept", "noise"),
    [
        (np.arange(50.0, 650, 50), 0.0412, 12.3, 0.1),
        (np.repeat(np.arange(1.0, 7), 5), 3.17, 1.3, 0.08),
        (np.arange(5.0, 505, 5), 2, 5, 2),
        (np.arange(0.0, 600, 10), 0.0731, 20, 0.15),
    ],
)
def test_a_line_through_even_settings_is_no_rounding_down(rng, settings, slope, intercept, noise):
    y = (intercept + slope * settings + rng.normal(0, noise, len(settings))).round(2)
    found = slopes(right_side({"x": settings, "y": y}, "y"))
    assert found == {"x": pytest.approx(slope, rel=0.02), "1": pytest.approx(intercept, rel=0.2)}


def test_a_noisy_sum_may_hold_flags(rng):
    a, (f, g) = rng.uniform(1, 50, 200), rng.integers(0, 2, (2, 200))
    y = 2.37 * a + 15.3 * f - 7.7 * g + rng.normal(0, 0.2, 200)
    found = slopes(right_side({"a": a, "f": f, "g": g, "y": y}, "y"))
    assert found == pytest.approx({"a": 2.37, "f": 15.3, "g": -7.7}, rel=0.02)


def test_a_factorial_design_gives_its_effects(rng):
    a, b, c = (np.tile(each.ravel(), 2) for each in np.meshgrid([-1, 0, 1], [-1, 0, 1], [-1, 1]))
    y = 10 + 3.3 * a - 2.1 * b + 1.7 * c + rng.normal(0, 0.1, 36)
    found = slopes(right_side({"a": a, "b": b, "c": c, "y": y}, "y"))
    assert found == pytest.approx({"1": 10, "a": 3.3, "b": -2.1, "c": 1.7}, rel=0.05)


def test_a_law_in_a_count_is_not_cut_into_a_case_for_each_count(rng):
    count, unit = rng.integers(1, 6, 300), rng.uniform(2, 9, 300).round(2)
    mass = (count * unit + 0.35 + rng.normal(0, 0.03, 300)).round(2)
    found = slopes(right_side({"count": count, "unit": unit, "mass": mass}, "mass"))
    assert found == pytest.approx({"count*unit": 1, "1": 0.35}, rel=0.02)


def test_three_lenses_give_the_lens_equation_and_no_quadratic_in_their_focal_length():
    u, f, v = sympy.symbols("u f v")
    for seed in range(2):
        rng = np.random.default_rng([seed, 6])
        near, focal = rng.uniform(30, 90, 50), rng.choice([10, 15, 20], 50)
        far = 1 / (1 / focal - 1 / near) + rng.normal(0, 0.1, 50)
        found = right_side({"u": near.round(1), "f": focal, "v": far.round(1)}, "v")
        assert sympy.simplify(found - u * f / (u - f)) == 0


def test_a_flag_that_moves_a_measurement_is_no_threshold_on_it(rng):
    treated = rng.integers(0, 2, 200)
    response = (5 + 10 * treated + rng.normal(0, 1, 200)).round(1)
    assert not find_relations(pd.DataFrame({"treated": treated, "response": response})).laws


def test_the_noise_of_a_measurement_is_not_taken_for_the_rounding_of_its_even_settings(rng):
    year = np.arange(1990, 2020)
    level = 340 + 1.83 * (year - 1990) + rng.uniform(-0.85, 0.85, 30)
    assert " ≈ " in repr(find_relations(pd.DataFrame({"year": year, "level": level})))


def test_a_code_for_a_material_is_neither_a_rounded_density_nor_a_variable_of_a_series(rng):
    material, volume = rng.integers(1, 4, 150), rng.uniform(1, 9, 150).round(2)
    mass = (volume * np.array([0, 2.7, 7.85, 8.96])[material] + rng.normal(0, 0.05, 150)).round(2)
    relations = find_relations(pd.DataFrame({"material": material, "volume": volume, "mass": mass}))
    densities = sorted(float(law.equation.rhs / sympy.Symbol("volume")) for law in relations.laws)
    assert densities == pytest.approx([2.7, 7.85, 8.96], rel=0.01)


@pytest.mark.parametrize("form", ["rate*hours", "rate + hours"])
def test_a_rate_for_each_level_gives_cases_and_no_polynomial_through_the_levels(rng, form):
    table = pd.DataFrame({"level": rng.integers(1, 5, 200), "hours": rng.uniform(10, 40, 200).round(1)})
    rates = {1: 15.5, 2: 22, 3: 41, 4: 47.25}
    table["pay"] = table.assign(rate=table.level.map(rates)).eval(form).round(3)
    relations = find_relations(table)
    hours, level = sympy.symbols("hours level")
    found = {law.where: float(law.equation.rhs.subs(hours, 10)) for law in relations.laws}
    at_ten = {"rate*hours": lambda rate: 10 * rate, "rate + hours": lambda rate: 10 + rate}[form]
    assert found == {sympy.Eq(level, each): pytest.approx(at_ten(rate)) for each, rate in rates.items()}


def test_a_value_for_each_level_or_year_is_no_law(rng):
    level, days = rng.integers(1, 6, 300), pd.date_range("2019-07-01", periods=300)
    pay, rate = 1000 * np.array([0, 30, 34, 41, 52, 70])[level], np.where(days.year == 2019, 0.19, 0.16)
    table = pd.DataFrame({"level": level, "pay": pay, "day": days, "rate": rate, "z": rng.normal(size=300)})
    assert not find_relations(table).laws


def test_rounded_readings_of_a_few_set_points_show_no_drift(rng):
    wanted = np.repeat([20, 40, 60, 80, 100], 60)
    read = (wanted + rng.normal(0, 0.5, 300)).round(1)
    assert right_side({"wanted": wanted, "read": read}, "read") == sympy.Symbol("wanted")


def test_projecting_leaves_the_settings_as_they_were(rng):
    dose = np.repeat([0.5, 1.5, 2.5, 4, 8], 50)
    table = pd.DataFrame({"dose": dose, "signal": (3.17 * dose + rng.normal(0, 0.05, 250)).round(3)})
    projected = find_relations(table).project(table)
    assert projected.dose.to_numpy() == pytest.approx(dose, abs=1e-12)
    assert projected.signal.to_numpy() == pytest.approx(3.17 * dose, rel=0.002)
