"""Equations with one column alone on a side: least squares, and starts that need no help."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy import stats
from scipy.optimize import curve_fit
from sympy import Eq, exp, sin
from sympy.abc import a, b, c, d, k, x, y

from paper_experiments.corpus import fits as corpus
from paper_experiments.nist_regressions import regressions
from polyideal import fit_relation

m1, m2, s1, s2 = sympy.symbols("m1 m2 s1 s2")
PEAKS = a * exp(-((x - m1) ** 2) / (2 * s1**2)) + b * exp(-((x - m2) ** 2) / (2 * s2**2)) + c


def table(form, truth, across, noise, seed=0):
    values = sympy.lambdify(x, form.subs(truth), "scipy")(across)
    return pd.DataFrame(
        {"x": across, "y": values + np.random.default_rng(seed).normal(0, noise, len(across))}
    )


def assert_recovers(form, truth, across, noise):
    fit = fit_relation(table(form, truth, across, noise), Eq(y, form))
    assert fit.doubts == ()
    for symbol, value in truth.items():
        assert fit.parameters[symbol.name] == pytest.approx(value, abs=4 * fit.standard_errors[symbol.name])
    return fit


def test_a_line_is_the_least_squares_line():
    rows = table(20 * x + 10, {}, np.random.default_rng(1).uniform(1, 10, 2000), 15)
    fit, line = fit_relation(rows, Eq(y, a * x + b)), stats.linregress(rows.x, rows.y)
    assert fit.parameters == pytest.approx({"a": line.slope, "b": line.intercept})
    assert fit.standard_errors == pytest.approx({"a": line.stderr, "b": line.intercept_stderr})
    assert "y ≈ a*x + b" in repr(fit) and "errors in y" in repr(fit) and not fit.doubtful


def test_an_implicit_line_does_not_depend_on_units_and_says_what_it_assumed():
    rows = table(20 * x + 10, {}, np.random.default_rng(1).uniform(1, 10, 2000), 15)
    fit, scaled = fit_relation(rows, y - a * x - b), fit_relation(rows * [1000, 1], y - a * x - b)
    assert fit.parameters["a"] == pytest.approx(rows.y.std() / rows.x.std(), rel=0.01)
    assert scaled.parameters["a"] * 1000 == pytest.approx(fit.parameters["a"])
    assert "in proportion to their spreads" in repr(fit)
    assert [doubt.kind for doubt in fit.doubts] == ["assumed"]


def test_a_fast_small_rise_on_a_large_level():
    fit = assert_recovers(a - b * exp(-c * x), {a: 640, b: 6, c: 7}, np.linspace(0, 5, 50), 0.2)
    assert fit.standard_errors["b"] == pytest.approx(0.2, abs=0.05)


def test_the_regressions_of_nist(data):
    for case in regressions(data):
        fit = fit_relation(case.table, case.equation)
        assert case.reaches(fit.parameters), case.name
        assert case.deviation_miss(fit.standard_errors) < 0.05, case.name


@pytest.mark.parametrize("order", [["x", "y"], ["y", "x"]])
def test_the_order_of_columns_does_not_matter(data, order):
    fit = fit_relation(pd.read_csv(data / "nist/nonlinear/BoxBOD.csv")[order], Eq(y, a * (1 - exp(-b * x))))
    assert "a = 214 ± 12" in repr(fit)
    assert (fit.parameters["a"], fit.standard_errors["a"]) == pytest.approx((213.80940889, 12.354515176))


@pytest.mark.parametrize("steepness", [0.7, 2])
def test_a_dose_of_zero(steepness):
    doses = np.repeat([0, 0.1, 0.3, 1, 3, 10, 30, 100], 3)
    assert_recovers(d + (a - d) / (1 + (x / c) ** b), {a: 100, b: steepness, c: 2, d: 5}, doses, 1)


def test_the_base_of_a_logarithm_counts():
    rows = pd.DataFrame({"x": [1, 10, 100, 1000], "y": [0, 3, 6, 9]})
    assert fit_relation(rows, Eq(y, k * sympy.log(x, 10, evaluate=False))).parameters["k"] == pytest.approx(3)


def test_the_equation_prints_as_it_was_written():
    form = a * x**b / (exp(1.438777 / x) - 1)
    fit = fit_relation(table(form, {a: 2, b: 1}, np.linspace(1, 3, 30), 0.01), Eq(y, form))
    assert "y ≈ a*x^b/(exp(1.438777/x) - 1)" in repr(fit)


def test_a_wave_gets_its_slowest_frequency():
    assert_recovers(sin(a * x), {a: 1.93}, np.linspace(0, 90, 280), 0.05)
    assert_recovers(a * sin(k * x + b) + c, {a: 2, k: 31, b: -1, c: 7}, np.linspace(0, 90, 5000), 0.5)


def test_a_narrow_line_on_a_long_slope():
    form = a * exp(-((x - m1) ** 2) / (2 * s1**2)) + b + c * x
    assert_recovers(form, {a: 2, m1: 6563, s1: 0.5, b: 100, c: 0.01}, np.linspace(5500, 7500, 10_000), 0.1)


def test_a_rising_curve_is_not_reported_as_a_falling_one():
    form = a / (1 + exp(-k * (x - m1))) + c
    assert_recovers(form, {a: 300, m1: 1950, k: 0.08, c: 10}, np.linspace(1850, 2020, 18), 2)


@pytest.mark.parametrize(("along", "up"), [(0, 0), (-9, 7.5), (8.2, -9)])
def test_two_spectral_lines_in_any_units(along, up):
    u, v = 10**along, 10**up
    truth = {a: 3 * v, m1: 4858.3 * u, s1: 0.4 * u, b: 2 * v, m2: 4860.2 * u, s2: 0.5 * u, c: v}
    assert_recovers(PEAKS, truth, np.linspace(4855, 4864, 120) * u, 0.05 * v)


@pytest.mark.parametrize(
    ("form", "truth"),
    [
        (sympy.Piecewise((a + b * x, x < c), (a + b * c + d * (x - c), True)), {a: 1, b: 2, c: 7, d: -1}),
        (a + b * sympy.Max(x - c, 0), {a: 1, b: 2, c: 7}),
        (sympy.Min(a * x, b), {a: 2, b: 14}),
        (a * sympy.erf((x - c) / b) + d * sympy.sign(x - 3), {a: 2, b: 1, c: 7, d: 1}),
    ],
)
def test_breaks_and_steps(form, truth):
    assert_recovers(form, truth, np.linspace(0, 10, 80), 0.1)


@pytest.mark.parametrize("rows", [40, 2000])
def test_a_jump_is_placed_between_its_rows(rows):
    form, across = sympy.Piecewise((a, x < c), (b + d * x, True)), np.linspace(0, 10, rows)
    fit = assert_recovers(form, {a: 1, b: 3, c: 6.3, d: 0.5}, across, 0.1)
    assert across[across < 6.3].max() < fit.parameters["c"] < across[across > 6.3].min()
    assert 0.1 < fit.standard_errors["c"] / across[1] < 0.5


def test_unrelated_columns_are_doubted():
    rows = pd.DataFrame(np.random.default_rng(0).random((60, 2)), columns=["x", "y"])
    assert "hardly better than a constant" in fit_relation(rows, Eq(y, a * x + b)).doubts[0]


def test_noise_that_grows_with_the_value_is_doubted_until_it_is_given():
    across = np.geomspace(1, 100, 200)
    rows = pd.DataFrame({"x": across, "y": 3 * across * np.random.default_rng(0).normal(1, 0.05, 200)})
    assert "uneven" in [doubt.kind for doubt in fit_relation(rows, Eq(y, a * x)).doubts]
    assert fit_relation(rows, Eq(y, a * x), noise={"y": "5%"}).doubts == ()


@pytest.mark.parametrize(("name", "kind"), [("drift/30", "drift"), ("groups/100", "groups")])
def test_dependent_errors_are_doubted_though_the_parameters_absorb_them(name, kind):
    case = next(case for case in corpus.cases() if case.name == f"fits/errors/{name}/parabola")
    assert [doubt.kind for doubt in case.run(replace(case, draw=13).generator())[1].doubts] == [kind]


def test_a_function_of_the_target_has_the_errors():
    rows = table(2 * x + 1, {}, np.linspace(0, 3, 30), 0.1)
    fit = fit_relation(rows.assign(y=np.exp(rows.y)), Eq(sympy.log(y), a * x + b))
    assert list(fit.parameters.values()) == pytest.approx(np.polyfit(rows.x, rows.y, 1))


def test_bounds_agree_with_scipy():
    rows = table(a * exp(-k * x) + c, {a: 3, k: 1, c: -0.3}, np.linspace(0, 4, 30), 0.05)
    limits = ([-np.inf, 0, -np.inf], np.inf)
    expected = curve_fit(lambda x, a, c, k: a * np.exp(-k * x) + c, rows.x, rows.y, bounds=limits)[0]
    declared = Eq(y, a * exp(-k * x) + sympy.Symbol("c", positive=True))
    for fit in (
        fit_relation(rows, declared),
        fit_relation(rows, Eq(y, a * exp(-k * x) + c), bounds={c: (0, None)}),
    ):
        assert list(fit.parameters.values()) == pytest.approx(expected, abs=1e-4)
        assert "puts c at a bound" in fit.doubts[0]


@pytest.mark.filterwarnings("ignore::polyideal.ConvergenceWarning")  # the way to so poor an optimum is slow
def test_a_start_decides_but_a_better_optimum_is_named():
    rows = table(sin(a * x), {a: 1.93}, np.linspace(0, 90, 280), 0.05)
    fit = fit_relation(rows, Eq(y, sin(a * x)), start={a: 1})
    assert fit.parameters["a"] == pytest.approx(1, abs=0.1)
    assert any("a = 1.93 fits far better" in doubt for doubt in fit.doubts)


def test_a_robust_curve():
    rows = table(a * exp(-k * x) + c, {a: 3, k: 1, c: 2}, np.linspace(0, 4, 100), 0.05)
    rows.loc[::5, "y"] += np.linspace(1, 30, 20)
    fit = fit_relation(rows, Eq(y, a * exp(-k * x) + c), robust=True)
    clean = fit_relation(rows.drop(rows.index[::5]), Eq(y, a * exp(-k * x) + c))
    assert fit.parameters == pytest.approx(clean.parameters)
    assert fit_relation(rows, Eq(y, a * exp(-k * x) + c)).doubtful


def test_the_noise_of_counts_is_doubted_though_few_rows_hardly_show_it():
    across = np.linspace(0, 10, 40)
    rows = pd.DataFrame({"x": across, "y": np.random.default_rng(4).poisson(300 * np.exp(-0.4 * across))})
    assert [doubt.kind for doubt in fit_relation(rows, Eq(y, a * exp(-k * x))).doubts] == ["uneven"]


@pytest.mark.parametrize(("slip", "kinds"), [(2, ["leverage"]), (0, [])])
def test_a_far_row_that_draws_the_line_to_itself_is_doubted(slip, kinds):
    rng = np.random.default_rng(2)
    across = np.r_[rng.uniform(0, 1, 30), 5]
    rows = pd.DataFrame({"x": across, "y": rng.normal(2 * across + slip * (across == 5), 0.1)})
    assert [doubt.kind for doubt in fit_relation(rows, Eq(y, a * x + b)).doubts] == kinds


@pytest.mark.parametrize(("offset", "kinds"), [(0.12, ["pattern"]), (0, [])])
def test_a_missing_offset_is_doubted_though_the_rate_absorbs_most_of_it(offset, kinds):
    rows = table(10 * exp(-0.7 * x) + offset, {}, np.linspace(0, 6, 100), 0.1, seed=1)
    assert [doubt.kind for doubt in fit_relation(rows, Eq(y, a * exp(-k * x))).doubts] == kinds


@pytest.mark.parametrize("rate", [0.3, -0.3])
def test_an_exponential_in_calendar_years_asks_for_a_nearer_origin(rate):
    years = np.arange(1995.0, 2021)
    counts = np.exp(rate * (years - 2000) + np.random.default_rng(0).normal(0, 0.001, len(years)))
    table = pd.DataFrame({"x": years, "y": counts})
    far, near = (fit_relation(table, sympy.Eq(y, a * sympy.exp(b * each))) for each in (x, x - 2000))
    assert "overflow" in [doubt.kind for doubt in far.doubts]
    assert near.parameters == pytest.approx({"a": 1, "b": rate}, rel=0.02)
