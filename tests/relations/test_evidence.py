"""What is stated and doubted about short laws, under each kind of error."""

import numpy as np
import pandas as pd
import pytest

from polyideal import find_relations


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def table(rng):
    return pd.DataFrame(rng.uniform(1, 9, (300, 2)), columns=["a", "b"])


def kinds(relations):
    return [doubt.kind for doubt in relations.doubts]


def test_unlisted_fees_are_not_called_rounding(rng):
    fare, tip = np.round(2 * rng.lognormal(3, 0.7, 400)) / 2, rng.uniform(0, 9, 400).round(2)
    total = (fare + tip + rng.choice([3.3, 3.8, 4.3], 400)).round(2)
    relations = find_relations(pd.DataFrame({"fare": fare, "tip": tip, "total": total}))
    assert "exact" not in repr(relations) and kinds(relations) == ["levels"]


@pytest.mark.parametrize("seed", [1, 2, 6])
def test_fees_are_not_called_rounding_beside_small_fares(seed):
    """Here the fitted slopes miss 1 by enough to blur the three fees."""
    rng = np.random.default_rng(seed)
    fare, tip = np.round(2 * rng.lognormal(2.3, 0.6, 600)) / 2, rng.uniform(0, 6, 600).round(2)
    total = (fare + tip + rng.choice([3.3, 3.8, 4.3], 600)).round(2)
    relations = find_relations(np.c_[fare, tip, total])
    assert "exact" not in repr(relations) and all(each.is_linear for each in relations.generators)


@pytest.mark.parametrize("seed", range(4))
def test_a_random_walk_with_drift_obeys_no_law_in_time(seed):
    walk = np.cumsum(np.random.default_rng(seed).normal(1, 1, 400))
    assert find_relations(np.c_[np.arange(400) / 10, walk], max_degree=2).laws == ()


@pytest.mark.parametrize("seed", range(4))
def test_a_running_total_of_twenty_counts_obeys_no_law_in_time(seed):
    """Its errors drift, but on so few rows no test of them says so."""
    total = np.random.default_rng(seed).poisson(8, 20).cumsum()
    assert find_relations(np.c_[1990 + np.arange(20), total], max_degree=1).laws == ()


def test_a_text_column_that_explains_the_residuals_is_named(table, rng):
    table["rig"] = rng.choice(["old", "new"], 300)
    table["y"] = table.eval("1.37*a + 1.13*b") + 0.03 * (table.rig == "old") + rng.normal(0, 0.02, 300)
    (doubt,) = find_relations(table).doubts
    assert doubt.kind == "groups" and "rig" in doubt


def test_drift_is_doubted_and_widens_the_errors(table, rng):
    noise = np.convolve(rng.normal(0, 0.004, 329), np.ones(30), "valid")
    drifting, shuffled = (
        find_relations(table.assign(y=1.37 * table.a + 1.13 * table.b + errors))
        for errors in (noise, rng.permutation(noise))
    )
    assert kinds(drifting) == ["drift"] and kinds(shuffled) == []
    assert (drifting.constants.standard_error > 2 * shuffled.constants.standard_error).all()


def test_the_constants_and_their_covariance_are_those_of_least_squares(table, rng):
    table["y"] = 1.3771 * table.a + 2.1319 * table.b + rng.normal(0, 0.02, 300)
    relations, X = find_relations(table), table[["a", "b"]].to_numpy()
    assert relations.constants.name.tolist() == ["a in law 1", "b in law 1"]
    assert relations.constants.value.tolist() == pytest.approx(np.linalg.lstsq(X, table.y)[0], abs=3e-4)
    assert relations.covariance == pytest.approx(0.02**2 * np.linalg.inv(X.T @ X), rel=0.35)


def test_a_column_of_errors_is_no_variable(table, rng):
    table["sigma"] = rng.uniform(0.005, 0.05, 300)
    table["y"] = table.a * table.b + table.sigma * rng.normal(size=300)
    relations = find_relations(table, noise={"y": "sigma", "a": 0, "b": 0})
    assert "y ≈ a*b" in repr(relations) and "left out: sigma" in repr(relations) and not relations.doubtful


def test_noise_may_be_a_share_of_one_column(table, rng):
    table["y"] = table.a * table.b * rng.normal(1, 0.01, 300)
    assert "to about 1%" in repr(find_relations(table, noise={"y": "1%", "a": 0, "b": 0}))
    assert find_relations(table, noise={"y": "0.1%", "a": 0, "b": 0}).laws == ()


def test_rows_with_fewer_decimals_are_still_rounding(table):
    table = table.round(2)
    table["y"] = np.where(np.arange(300) < 100, (table.a * table.b).round(), (table.a * table.b).round(2))
    assert "y = a*b\n      exact to rounding on all 300 rows" in repr(find_relations(table))


def test_a_mean_whose_halves_are_rounded_up_keeps_its_plain_numbers(rng):
    low = rng.integers(10, 75, 365)
    high = low + rng.integers(7, 22, 365)
    table = pd.DataFrame({"low": low, "high": high, "mean": (low + high + 1) // 2})
    assert "mean = (low + high)/2\n      exact to rounding on all 365 rows" in repr(find_relations(table))


@pytest.mark.parametrize("misses", ["small", "repeated", "in one range"])
def test_many_exceptions_that_are_no_slips_are_doubted(table, rng, misses):
    a, b = (100 * table.a).round(), (100 * table.b).round()
    some, signs = rng.random(300) < 0.27, rng.choice([-1, 1], 300)
    extra = {
        "small": some * signs * rng.integers(1, 30, 300),
        "repeated": some * signs * 400,
        "in one range": (a > 700) * signs * rng.integers(1, 600, 300),
    }
    relations = find_relations(pd.DataFrame({"a": a, "b": b, "y": a + b + extra[misses]}))
    assert kinds(relations) == ["exceptions"]
    assert repr(relations.laws[0]).startswith("y = a + b")


def test_many_wrong_cells_are_not_doubted(table, rng):
    a, b = (100 * table.a).round(), (100 * table.b).round()
    y = np.where(rng.random(300) < 0.27, rng.integers(200, 1800, 300), a + b)
    relations = find_relations(pd.DataFrame({"a": a, "b": b, "y": y}))
    assert len(relations.laws) == 1 and kinds(relations) == []


def with_a_weak_cube(rng, lowest):
    a, b, c = rng.uniform([1, 1, lowest], [9, 9, 30], (60, 3)).T
    y = 2.37 * a * b + 0.000123 * c**3 + rng.normal(0, 0.13, 60)
    return find_relations(pd.DataFrame({"a": a, "b": b, "c": c, "y": y}))


def test_a_weak_power_is_not_stated_as_the_line_that_follows_it(rng):
    (generator,) = with_a_weak_cube(rng, 20).generators
    assert set(generator.monoms()) == {(1, 1, 0, 0), (0, 0, 3, 0), (0, 0, 0, 1)}


def test_a_weak_power_whose_exponent_the_range_cannot_tell_has_a_rival(rng):
    assert "rival" in kinds(with_a_weak_cube(rng, 26))


def test_a_small_power_is_not_stated_as_a_logarithm(rng):
    T, v = rng.uniform(-20, 5, 400).round(1), rng.uniform(5, 50, 400).round()
    chill = (13.12 + 0.6215 * T - 11.37 * v**0.16 + 0.3965 * T * v**0.16).round(1)
    relations = find_relations(pd.DataFrame({"T": T, "v": v, "chill": chill}))
    assert all(law.doubtful for law in relations.laws)


def test_the_first_two_terms_of_a_sine_are_doubted_as_a_series(rng):
    angle, length = rng.uniform([0, 1], [0.6, 9], (60, 2)).T
    height = length * np.sin(angle) * rng.normal(1, 0.01, 60)
    assert "truncated" in kinds(find_relations(pd.DataFrame({"angle": angle, "l": length, "h": height})))


def test_many_slips_of_the_decimal_point_are_not_doubted(table, rng):
    table["y"] = table.a * table.b * rng.choice([1, 0.1, 10], 300, p=[0.8, 0.1, 0.1])
    relations = find_relations(table)
    assert len(relations.laws) == 1 and kinds(relations) == []


def test_ratings_that_agree_within_their_rounding_are_only_a_strong_correlation(rng):
    a, b = rng.normal(7.5, 0.6, 45) + rng.normal(0, 0.4, (2, 45))
    relations = find_relations(pd.DataFrame({"a": a, "b": b, "c": 0.37 * a + 0.59 * b}).round(1))
    assert len(relations.laws) == 1 and "scatter" in kinds(relations)


def test_a_column_that_is_constant_only_where_another_is_present_is_not_constant(rng):
    is_late = np.arange(100) >= 25
    rank = np.where(is_late, 1, rng.integers(2, 9, 100))
    table = pd.DataFrame({"rank": rank, "viewers": np.where(is_late, rng.uniform(5, 9, 100), np.nan)})
    assert find_relations(table.assign(z=rng.normal(size=100))).laws == ()


@pytest.mark.parametrize("share", [0.15, 0.3])
def test_heavy_tails_do_not_hide_rows_with_a_further_term(share):
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 10, 200)
    y = 2.3 * x + 0.6 * (rng.random(200) < share) + rng.normal(0, 0.05, 200)
    assert find_relations(np.c_[x, y]).doubtful
