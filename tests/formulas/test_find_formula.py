import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from paper_experiments.formula_scoring import Case, is_recovered
from polyideal import find_formula
from polyideal._search.generation import Search

a, b, x1 = sympy.symbols("a b x1")


def table(rows=300, noise=0.01, seed=0):
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(generator.uniform(1, 5, (rows, 3)), columns=["a", "b", "c"])
    return frame.assign(y=2 * frame.a**2 / frame.b + noise * generator.normal(size=rows))


def is_power_law(formula, size=2, product=a**2 / b):
    coefficient, rest = formula.expression.as_coeff_Mul()
    return rest == product and float(coefficient) == pytest.approx(size, rel=0.05)


@pytest.mark.parametrize(
    ("formula", "ranges"),
    [
        ("m/sqrt(1 - v**2/c**2)", {"m": (1, 5), "v": (1, 2), "c": (2.2, 5)}),
        ("sqrt((a - b)**2 + (c - d)**2)", dict.fromkeys("abcd", (1, 5))),
        ("asin(n*sin(t))", {"n": (0, 1), "t": (1, 5)}),
        ("310/(1 + exp(-0.9*(t - 5.5)))", {"t": (0, 12)}),
        ("2.6*exp(-0.35*t)*cos(3.3*t)", {"t": (0, 10)}),
        ("70*exp(-4*exp(-0.3*t))", {"t": (0, 20)}),
    ],
)
def test_a_form_is_recovered(formula, ranges):
    case = Case(formula, formula, ranges)
    found = find_formula(*case.sample(2000, 0.003), max_steps=700)
    assert is_recovered(found.expression, case)
    assert not found.doubtful


@pytest.mark.parametrize(("exponent", "kind"), [(0.75, sympy.Rational), (0.71, sympy.Float)])
def test_an_exponent_is_real_only_if_no_simple_one_fits(exponent, kind):
    mass = np.geomspace(0.01, 1000, 150)
    noise = 1 + 0.03 * np.random.default_rng(1).normal(size=150)
    formula = find_formula(mass, 3.4 * mass**exponent * noise, max_steps=100)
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
    assert is_power_law(clustered, 2, x1**2) and "approximation" in clustered.notes[0]


def test_a_quotient_is_found_on_a_design_with_zeros():
    s, i = map(np.ravel, np.meshgrid([0, 0.25, 0.5, 1, 2, 4, 8, 16], [0, 1, 2, 5.0]))
    y = 9 * s / (1.5 + 0.75 * i + s) + 0.03 * np.random.default_rng(0).normal(size=32)
    case = Case("inhibition", "9*s/(1.5 + 0.75*i + s)", {"s": (0, 16), "i": (0, 5)})
    assert is_recovered(find_formula(np.column_stack([s, i]), y, max_steps=600).expression, case)


def test_the_search_ends_soon_after_it_meets_the_formula(monkeypatch):
    expanded, expand = [], Search.expand
    monkeypatch.setattr(Search, "expand", lambda *arguments: expanded.append(expand(*arguments)))
    ranges = dict.fromkeys(["m1", "m2", "r1", "r2", "G"], (1, 5))
    case = Case("I.13.12", "G*m1*m2*(1/r2 - 1/r1)", ranges)
    assert is_recovered(find_formula(*case.sample(10_000, 0.01), max_steps=1000).expression, case)
    assert len(expanded) < 9


def test_a_small_table_that_fits_two_curves_is_doubtful():
    x = np.linspace(1, 4, 12)
    formula = find_formula(x, 5 * x / (2 + x) + 0.05 * np.random.default_rng(0).normal(size=12))
    assert any("hardly tell it from" in note for note in formula.notes)


def test_ten_rows_are_enough():
    assert is_power_law(find_formula(table(10), "y"))


@settings(max_examples=4)
@given(st.integers(0, 1000), st.sampled_from([1e-30, 0.01, 7.0, 1e40]))
def test_order_units_unrelated_columns_and_jitter_change_nothing(seed, unit):
    generator, frame = np.random.default_rng(seed), table()
    frame = frame.assign(a=frame.a * unit, d=generator.normal(size=300), e=generator.exponential(size=300))
    frame = (frame * (1 + 1e-15 * generator.normal(size=frame.shape))).sample(frac=1, random_state=seed)
    assert is_power_law(find_formula(frame[generator.permutation(frame.columns)], "y"), 2 / unit**2)


def test_a_wave_of_a_difference_is_seen_though_neither_column_matters_alone():
    X = np.random.default_rng(0).uniform(0, 2 * np.pi, (400, 6))
    formula = find_formula(X, np.sin(X[:, 1] - X[:, 4]), max_steps=600)
    assert formula.rationalize().expression == sympy.sin(sympy.Symbol("x2") - sympy.Symbol("x5"))


def test_an_unrelated_target_is_called_so():
    formula = find_formula(table().drop(columns="y"), np.random.default_rng(5).normal(size=300))
    assert formula.doubtful and not formula.expression.free_symbols
    assert "unrelated" in formula.notes[0]


def test_a_constant_target_is_exact():
    formula = find_formula(table(20).drop(columns="y"), np.full(20, 2.5))
    assert float(formula.expression) == pytest.approx(2.5)


def test_an_approximation_is_doubtful_and_uses_no_function_that_was_not_allowed():
    x = np.linspace(0.5, 20, 200)
    formula = find_formula(x, np.sin(x) + x, functions=[], max_steps=150)
    assert formula.doubtful and "approximation" in formula.notes[0]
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
    formula = find_formula(x, 3 * x + 0.01 * np.random.default_rng(0).normal(size=60))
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
    formula = find_formula(pd.read_csv(data / "tables" / f"{name}.csv")[keep], target)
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
