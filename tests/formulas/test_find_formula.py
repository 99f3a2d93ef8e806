from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from paper_experiments.corpus import formulas as corpus
from paper_experiments.formula_scoring import Case, is_recovered
from polyideal import compare, find_formula, fit_relation, load
from polyideal._search.generation import Search

a, b, x1 = sympy.symbols("a b x1")


def table(rows=300, noise=0.01, seed=0):
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(generator.uniform(1, 5, (rows, 3)), columns=["a", "b", "c"])
    return frame.assign(y=2 * frame.a**2 / frame.b + noise * generator.normal(size=rows))


def is_power_law(formula, size=2, product=a**2 / b):
    coefficient, rest = formula.expression.as_coeff_Mul()
    return rest == product and float(coefficient) == pytest.approx(size, rel=0.05)


def kinds(formula):
    return [doubt.kind for doubt in formula.doubts]


@pytest.mark.parametrize(
    ("formula", "ranges"),
    [
        ("m/sqrt(1 - v**2/c**2)", {"m": (1, 5), "v": (1, 2), "c": (2.2, 5)}),
        ("sqrt((a - b)**2 + (c - d)**2)", dict.fromkeys("abcd", (1, 5))),
        ("asin(n*sin(t))", {"n": (0, 1), "t": (1, 5)}),
        ("310/(1 + exp(-0.9*(t - 5.5)))", {"t": (0, 12)}),
        ("2.6*exp(-0.35*t)*cos(3.3*t)", {"t": (0, 10)}),
        ("2*exp(-0.3*t) + 5*exp(-2*t)", {"t": (0.05, 8)}),
        ("70*exp(-4*exp(-0.3*t))", {"t": (0, 20)}),
    ],
)
def test_a_form_is_recovered(formula, ranges):
    case = Case(formula, formula, ranges)
    found = find_formula(*case.sample(2000, 0.003))
    assert is_recovered(found.expression, case)
    assert not found.doubtful


@pytest.mark.parametrize(("exponent", "kind"), [(0.75, sympy.Rational), (0.71, sympy.Float)])
def test_an_exponent_is_real_only_if_no_simple_one_fits(exponent, kind):
    mass = np.geomspace(0.01, 1000, 150)
    noise = 1 + 0.03 * np.random.default_rng(1).normal(size=150)
    formula = find_formula(mass, 3.4 * mass**exponent * noise, max_steps=1)
    found = formula.expression.as_coeff_Mul()[1].exp
    assert isinstance(found, kind) and float(found) == pytest.approx(exponent, abs=0.005)
    assert "%" in formula.to_text().splitlines()[0]


def test_a_table_is_taken_as_it_is():
    frame = table().assign(site="north", other=lambda f: np.where(f.index % 3, np.nan, f.index % 7))
    frame.loc[:9, "a"], frame.loc[10:14, "y"], frame.loc[20:29, "y"] = np.nan, np.nan, 1e4
    formula = find_formula(frame, "y")
    assert is_power_law(formula) and not formula.doubtful
    for words in ("10 stray rows", "missing cells: 10 rows", "site (text)"):
        assert words in formula.to_text()
    assert np.isnan(formula.predict(frame)).sum() == 10


def test_scattered_stray_rows_are_no_misfit_but_a_cluster_of_them_is():
    generator = np.random.default_rng(0)
    x = generator.uniform(1, 5, 600)
    y = 2 * x**2 + 0.1 * generator.normal(size=600)
    too_high = generator.uniform(5, 50, 600)
    scattered = find_formula(x, y + too_high * (np.arange(600) < 60), max_steps=1)
    clustered = find_formula(x, y + too_high * (np.abs(x - 3) < 0.1), max_steps=1)
    assert is_power_law(scattered, 2, x1**2) and not scattered.doubtful
    assert is_power_law(clustered, 2, x1**2) and "pattern" in kinds(clustered)


def test_a_quotient_is_found_on_a_design_with_zeros():
    s, i = map(np.ravel, np.meshgrid([0, 0.25, 0.5, 1, 2, 4, 8, 16], [0, 1, 2, 5.0]))
    y = 9 * s / (1.5 + 0.75 * i + s) + 0.03 * np.random.default_rng(0).normal(size=32)
    case = Case("inhibition", "9*s/(1.5 + 0.75*i + s)", {"s": (0, 16), "i": (0, 5)})
    assert is_recovered(find_formula(np.column_stack([s, i]), y, max_steps=600).expression, case)


def test_a_small_table_that_fits_two_curves_is_doubtful():
    x = np.linspace(1, 4, 12)
    formula = find_formula(x, 5 * x / (2 + x) + 0.05 * np.random.default_rng(0).normal(size=12), max_steps=1)
    assert any("hardly tell it from" in note for note in formula.notes)


def test_ten_rows_are_enough():
    assert is_power_law(find_formula(table(10), "y", max_steps=1))


@settings(max_examples=4)
@given(st.integers(0, 1000), st.sampled_from([1e-30, 0.01, 7.0, 1e40]))
def test_order_units_unrelated_columns_and_jitter_change_nothing(seed, unit):
    generator, frame = np.random.default_rng(seed), table()
    frame = frame.assign(a=frame.a * unit, d=generator.normal(size=300), e=generator.exponential(size=300))
    frame = (frame * (1 + 1e-15 * generator.normal(size=frame.shape))).sample(frac=1, random_state=seed)
    assert is_power_law(
        find_formula(frame[generator.permutation(frame.columns)], "y", max_steps=1), 2 / unit**2
    )


def test_a_wave_of_a_difference_is_seen_though_neither_column_matters_alone():
    X = np.random.default_rng(0).uniform(0, 2 * np.pi, (400, 6))
    formula = find_formula(X, np.sin(X[:, 1] - X[:, 4]), max_steps=600)
    assert formula.rationalize().expression == sympy.sin(sympy.Symbol("x2") - sympy.Symbol("x5"))


def test_an_unrelated_target_is_called_so():
    formula = find_formula(table().drop(columns="y"), np.random.default_rng(5).normal(size=300), max_steps=1)
    assert formula.doubtful and not formula.expression.free_symbols
    assert "unrelated" in formula.notes[0]


def test_a_constant_target_is_exact():
    formula = find_formula(table(20).drop(columns="y"), np.full(20, 2.5))
    assert float(formula.expression) == pytest.approx(2.5)


def test_an_approximation_is_doubtful_and_uses_no_function_that_was_not_allowed():
    x = np.linspace(0.5, 20, 200)
    formula = find_formula(x, np.sin(x) + x, functions=[], max_steps=150)
    assert "pattern" in kinds(formula)
    assert not formula.expression.atoms(sympy.Function)


def test_rounded_values_are_exact_to_their_digits():
    x = np.linspace(1, 2, 400)
    formula = find_formula(x, np.round(3 * x**2, 1))
    assert is_power_law(formula, 3, x1**2) and "exact to rounding" in formula.to_text()


def test_a_pole_between_the_rows_is_reported():
    x = np.linspace(1, 4, 40)
    formula = find_formula(x, 1 / (x - 2.52), max_steps=300)
    assert formula.notes == ("It has a pole within the range of the data, where x1 - 2.52 is 0.",)


def test_few_distinct_settings_are_a_doubt():
    x = np.repeat([1.0, 2.0], 30)
    formula = find_formula(x, 3 * x + 0.01 * np.random.default_rng(0).normal(size=60), max_steps=1)
    assert formula.doubtful and any("2 distinct settings" in note for note in formula.notes)


def test_ctrl_c_stops_the_search(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Search, "expand", interrupt)
    with pytest.raises(KeyboardInterrupt):
        find_formula(table(), "y", progress=True)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (np.ones((20, 101)), np.ones(20), "at most 100 columns"),
        (table(4), "y", "at least 5 rows"),
        (table(20), "z", "no column 'z'"),
        (table(20).assign(y="high"), "y", "not a column of numbers"),
        (table(20), np.ones(19), "one number for each of the 20 rows"),
        (table(20)[["y"]], "y", "no column of numbers"),
        (np.ones((20, 2)), np.arange(20.0), "varies"),
    ],
)
def test_bad_input_is_named(X, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        find_formula(X, y)


def usual_models(data, name, target, keep=slice(None)):
    formula = find_formula(pd.read_csv(data / "tables" / f"{name}.csv")[keep], target, max_steps=300)
    return [each.expression for each in (formula, *formula.alternatives[:3])]


def matches(expression, pattern):
    """Whether it is the pattern, where p, q and r stand for numbers."""
    numbers = {name: sympy.Wild(name, properties=[lambda value: value.is_Number]) for name in "pqr"}
    return expression.match(sympy.parse_expr(pattern, numbers)) is not None


@pytest.mark.parametrize(
    ("name", "target", "rows", "pattern"),
    [
        ("puromycin", "rate", slice(12), "p*conc/(q + conc)"),
        ("pressure", "pressure", slice(None), "p*exp(q/(temperature + r))"),
        ("trees", "Volume", slice(None), "p*Girth**2*Height"),
        ("uspop", "value", slice(None), "p/(1 + exp(q*(time + r)))"),
        ("exoplanets", "period", slice(None), "p*semimajoraxis**(3/2)/sqrt(hoststar_mass)"),
    ],
)
def test_a_real_table_gives_its_usual_model(data, name, target, rows, pattern):
    assert any(matches(expression, pattern) for expression in usual_models(data, name, target, rows))


@pytest.mark.parametrize(
    ("name", "target", "pattern"),
    [("leavitt", "M", "p + q*logP"), ("hubble", "v", "p*D"), ("ideal_gas", "log_P", "log(p*n*T/V)")],
)
def test_a_measured_law_comes_first(data, name, target, pattern):
    formula = find_formula(pd.read_csv(data / "measured" / f"{name}.csv"), target)
    assert sympy.srepr(formula.expression).count("Float") == len(set(pattern) & set("pq"))
    assert matches(formula.expression, pattern)


def test_plancks_law_is_found_in_the_logarithm_of_the_radiance(data):
    formula = find_formula(pd.read_csv(data / "measured/planck.csv"), "log_B", max_steps=1000)
    law = Case(
        "Planck", "3*log(nu) - 115.25 - log(exp(4.8e-11*nu/T) - 1)", {"nu": (1e11, 1e14), "T": (300, 5000)}
    )
    columns = dict(zip(formula.variables, sympy.symbols("x1 x2"), strict=True))
    assert any(is_recovered(each.expression.subs(columns), law) for each in (formula, *formula.alternatives))


def test_nine_points_of_a_logistic_curve_have_it_as_the_rival(data):
    formula = find_formula(pd.read_csv(data / "nist/nonlinear/Rat42.csv"), "y")
    assert "rival" in kinds(formula) and "72.46/(1 + exp(" in formula.doubts[-1]


def test_the_logarithm_in_single_precision_is_exact():
    x = np.linspace(0.5, 40, 200)
    assert find_formula(x, np.log(x).astype(np.float32)).rationalize().expression == sympy.log(x1)


def test_a_saturating_exponential_is_found_and_named():
    x = np.linspace(0, 8, 100)
    formula = find_formula(
        x, 9.1 * (1 - np.exp(-0.6 * x)) + np.random.default_rng(0).normal(0, 0.2, 100), max_steps=1
    )
    assert formula.usual_form == "saturating exponential"
    assert formula.constants.value.tolist() == pytest.approx([9.1, -0.6], rel=0.05)


def test_a_usual_form_that_converges_slowly_is_still_a_rival():
    case = next(each for each in corpus.cases() if "Magnus" in each.name)
    formula = case.run(replace(case, draw=24).generator())[1]
    assert "rival" in kinds(formula)
    assert "Antoine" in [each.usual_form for each in (formula, *formula.alternatives)]


def test_counts_are_weighted_as_counts_and_so_show_their_background(tmp_path):
    rng = np.random.default_rng(8)
    t = rng.uniform(0, 10, 150)
    formula = find_formula(t, rng.poisson(400 * np.exp(-0.4 * t) + 5))
    assert formula.usual_form == "exponential with an offset"
    assert "times the square root" in formula.to_text()
    formula.save(tmp_path / "counts.json")
    times = np.array([0.5, 3, 9])
    widths = np.diff(load(tmp_path / "counts.json").interval(times))[:, 0]
    assert widths == pytest.approx(2 * 1.96 * np.sqrt(400 * np.exp(-0.4 * times) + 5), rel=0.15)


@pytest.mark.parametrize("slopes", [[2.3, 2.5], [2.3, 2.5, 2.7]])
def test_a_line_among_several_lines_is_doubted(slopes):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 150)
    assert "levels" in kinds(find_formula(x, rng.normal(x * rng.choice(slopes, 150), 0.05)))


@pytest.mark.parametrize(("order", "expected"), [(np.sort, ["exceptions"]), (np.array, [])])
def test_a_few_rows_are_no_slips_if_they_end_the_range(order, expected):
    rng = np.random.default_rng(0)
    x = order(rng.uniform(0, 10, 150))
    y = rng.normal(37 * x, 1)
    y[-4:] = 20, 290, 130, 75  # the sensor gives out
    assert kinds(find_formula(x, y)) == expected


def test_a_product_that_is_capped_on_a_few_rows_is_doubted():
    X = np.random.default_rng(3).uniform(1, [10, 5], (200, 2))
    y = X.prod(axis=1).round(2)
    assert "exceptions" in kinds(find_formula(X, np.minimum(y, np.quantile(y, 0.97).round())))


def test_a_power_with_a_column_as_its_exponent_is_printed_as_one():
    X = np.random.default_rng(0).integers(1, 6, (12, 3))
    formula = find_formula(X, (X[:, 1] * X[:, 2]) ** X[:, 0], names=list("ABC"))
    assert "y = (B*C)^A" in formula.to_text()


@pytest.mark.parametrize(("rows", "step", "noise"), [(100, 0, 0), (50, 1, 0), (100, 0, 1)])
def test_a_random_walk_follows_no_formula_in_time(rows, step, noise):
    generator = np.random.default_rng(0)
    walk = np.cumsum(generator.normal(step, 1, rows)) + generator.normal(0, noise, rows)
    assert kinds(find_formula(np.arange(rows), walk, max_steps=1))[0] == "no formula"


def test_one_running_total_is_no_formula_in_another():
    first, second = np.random.default_rng(0).poisson(20, (2, 100)).cumsum(axis=1)
    assert kinds(find_formula(first, second, max_steps=1))[0] == "no formula"


def test_a_smooth_random_series_follows_no_formula_in_time():
    series = np.random.default_rng(0).normal(size=60).cumsum().cumsum()
    assert kinds(find_formula(np.arange(60), series, max_steps=1))[0] == "no formula"


def test_a_short_noisy_line_in_time_is_no_walk():
    line = 3 + 2 * np.arange(12) + np.random.default_rng(0).normal(0, 1, 12)
    assert find_formula(np.arange(12), line, max_steps=1).usual_form == "line"


def test_the_start_of_a_series_is_doubted_if_the_rows_favour_the_whole():
    case = Case("guide", "sqrt(w**2/c**2 - pi**2/d**2)", {"w": (4, 6), "c": (1, 2), "d": (2, 4)})
    formula = find_formula(*case.sample(10_000, 0.1))
    assert "rival" in kinds(formula) and is_recovered(formula.alternatives[0].expression, case)


def test_two_terms_are_doubted_if_the_rows_could_not_show_a_third():
    case = Case("guide", "sqrt(w**2/c**2 - pi**2/d**2)", {"w": (4, 6), "c": (1, 2), "d": (2, 4)})
    formula = find_formula(*case.sample(1000, 0.03), max_steps=1)
    assert isinstance(formula.expression, sympy.Add) and "truncated" in kinds(formula)


def test_three_terms_are_doubted_if_the_rows_could_not_show_a_fourth():
    case = Case("series", "1/n + r/2 + n*r**2/12", {"r": (0.01, 0.12), "n": (2, 20)})
    rough, fine = (find_formula(*case.sample(300, noise), functions=[]) for noise in (0.003, 1e-6))
    assert is_recovered(rough.expression, case) and "truncated" in kinds(rough) and not fine.doubtful


def test_a_candidate_that_overflows_is_only_a_bad_candidate():
    """Feynman's III.9.52, and a target that spans 50 decades."""
    ranges = [(1, 3), (1, 3), (1, 3), (1, 3), (1, 5), (1, 5)]
    generator = np.random.default_rng(89)
    p, E, t, h, omega, resonance = columns = [generator.uniform(*each, 10_000) for each in ranges]
    phase = (omega - resonance) * t / 2
    y = 2 * np.pi * p * E * t / h * np.sin(phase) ** 2 / phase**2
    assert find_formula(np.transpose(columns), y, max_steps=1).doubtful
    x = np.linspace(1, 600, 200)
    assert np.isfinite(find_formula(x, np.exp(x / 5) * (2 + np.sin(x)), max_steps=60).rmse)


def test_given_errors_give_chi_square_and_the_errors_of_weighted_least_squares():
    x, generator = np.linspace(1, 9, 120), np.random.default_rng(0)
    sigma = generator.uniform(0.1, 1, 120)
    frame = pd.DataFrame({"x": x, "sigma": sigma, "y": 5 + 2.3 * x + sigma * generator.normal(size=120)})
    formula = find_formula(frame, "y", noise="sigma", max_steps=1)
    line, covariance = np.polyfit(x, frame.y, 1, w=1 / sigma, cov="unscaled")
    assert formula.chi_square == pytest.approx(np.sum(((frame.y - np.polyval(line, x)) / sigma) ** 2))
    np.testing.assert_allclose(formula.covariance, covariance[::-1, ::-1], rtol=1e-5)
    assert not formula.doubtful and "on 118 degrees of freedom" in formula.to_text()
    assert "excess" in kinds(find_formula(frame[["x", "y"]], "y", noise=sigma / 4, max_steps=1))
    known = fit_relation(frame, sympy.Eq(sympy.Symbol("y"), a * sympy.Symbol("x")), noise={"y": "sigma"})
    assert compare([formula, known]).probability[0] > 0.99


def test_no_row_has_an_error_of_zero():
    x = np.arange(30.0)
    y = 3 * x * np.random.default_rng(0).normal(1, 0.02, 30)
    formula = find_formula(x, y, noise="2%", max_steps=1)
    assert is_power_law(formula, 3, x1) and formula.chi_square < 60 and "noise of 2%" in formula.to_text()
    with pytest.raises(ValueError, match="noise is 0 in row 0"):
        find_formula(x, y, noise=x / 20)


def test_errors_of_a_column_widen_those_of_the_target():
    generator, x = np.random.default_rng(0), np.linspace(1, 90, 200)
    frame = pd.DataFrame({"x": x + generator.normal(0, 0.1, 200), "y": 3 * x + generator.normal(0, 0.4, 200)})
    assert find_formula(frame, "y", noise={"x": 0.1, "y": 0.4}, max_steps=1).chi_square == pytest.approx(
        200, rel=0.2
    )
    with pytest.raises(ValueError, match="those of 'y' too"):
        find_formula(frame, "y", noise={"x": 0.1})


@pytest.mark.parametrize(
    ("below", "above", "constants"),
    [((2, 1.5), (18.1, -0.8), 5), ((0, 1.5), (10.5, 0), 3), ((2, 0.5), (11, 0), 4)],
    ids=["bend", "plateau", "jump"],
)
def test_a_break_gives_two_pieces(below, above, constants):
    x, generator = np.linspace(0, 12, 150), np.random.default_rng(0)
    clean = np.where(x < 7, below[0] + below[1] * x, above[0] + above[1] * x)
    formula = find_formula(x, clean + generator.normal(0, 0.2, 150), max_steps=1)
    assert isinstance(formula.expression, sympy.Piecewise) and len(formula.constants) == constants
    place = formula.constants.iloc[0]
    assert abs(place.value - 7) < 3 * place.standard_error < 0.3
    assert np.std(formula.predict(x) - clean) < 0.06


def test_a_usual_form_is_found_as_the_factor_of_another_column():
    case = Case("Bateman", "0.21*D*(exp(-0.18*t) - exp(-1.3*t))", {"D": (50, 400), "t": (0.1, 16)})
    assert is_recovered(find_formula(*case.sample(200, 0.01), max_steps=1).expression, case)


def test_a_root_is_found_behind_a_column_that_changes_sign():
    X = np.random.default_rng(0).uniform(-3, 3, (200, 3))
    formula = find_formula(X, X[:, 0] * np.hypot(X[:, 1], X[:, 2]), names=list("xab"))
    assert formula.rationalize().expression == sympy.Symbol("x") * sympy.sqrt(a**2 + b**2)


def test_the_logarithm_of_a_sum_is_one_logarithm():
    X = np.random.default_rng(0).uniform(1, 90, (200, 2)).round(2)
    formula = find_formula(X, np.log(X.sum(axis=1)).round(6), names=["a", "b"], max_steps=600)
    assert formula.rationalize().expression == sympy.log(a + b)


def test_rounding_buys_no_idle_constant():
    case = next(case for case in corpus.cases() if case.name == "formulas/errors/rounding/1000/wave")
    formula = case.run(replace(case, draw=3).generator())[1]
    assert len(formula.constants) == 2 and not formula.doubts and "exact to rounding" in formula.to_text()


def test_a_curve_that_is_not_among_the_forms_gets_no_undoubted_stand_in():
    x = np.linspace(0.1, 9, 200)
    y = 3.1 * np.arctan(0.8 * x) + np.random.default_rng(0).normal(0, 0.03, 200)
    assert "flexible" in kinds(find_formula(x, y, max_steps=1))


def test_a_wave_does_not_follow_errors_that_drift(monkeypatch):
    monkeypatch.setattr(corpus, "find_formula", partial(find_formula, max_steps=600))
    case = next(case for case in corpus.cases() if case.name == "formulas/errors/drift/30/logarithm")
    formula = case.run(replace(case, draw=3).generator())[1]
    assert formula.usual_form == "logarithm" and formula.doubtful


@pytest.mark.parametrize("seed", range(3))
def test_an_imitation_to_ten_digits_does_not_end_the_search(seed):
    case = Case("occupation", "1/(exp(h*w/(2*pi*k*T)) - 1)", dict.fromkeys("hwkT", (1, 5)))
    found = find_formula(*case.sample(10_000, 0.0, seed=seed))
    assert is_recovered(found.expression, case) and not found.doubtful


def test_stray_rows_do_not_count_as_tests_of_a_form():
    x = np.array([0.1111, 2.222, 33.33, 444.4, 5550, 8_880_000])
    assert find_formula(x, [49.95, 17.95, 1.39, 65100, 1325.81, 0.44]).doubtful
