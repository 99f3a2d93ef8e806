"""How a table is laid out changes no law, formula or model.

Each test solves a problem once as it is, and then again after a change that Hypothesis draws: rows shuffled,
columns permuted and rescaled, an unrelated column added, and every cell moved by a rounding error.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from polyideal import find_formula, find_relations, identify_dynamics
from polyideal._evidence.precision import precision_of

UNRELATED = "unrelated"


class Change(NamedTuple):
    seed: int
    shuffle: bool = False
    permute: bool = False
    decades: int = 0  # each column is multiplied by a factor between 10^-decades and 10^decades
    unrelated: bool = False
    jitter: bool = False

    def apply(self, table, unrelated=lambda rng, rows: rng.uniform(1, 3, rows)):
        """The changed table, and the factor by which each of its columns was multiplied."""
        rng = np.random.default_rng([self.seed, 1])  # a stream apart from that of the data
        if self.unrelated:
            table = table.assign(**{UNRELATED: unrelated(rng, len(table))})
        units = pd.Series(10 ** rng.uniform(-self.decades, self.decades, table.shape[1]), table.columns)
        table = table * units * (1 + self.jitter * 1e-15 * rng.normal(size=table.shape))
        table = table.sample(frac=1, axis=1, random_state=rng) if self.permute else table
        return (table.sample(frac=1, random_state=rng, ignore_index=True) if self.shuffle else table), units


# Hypothesis starts with the first value of each list, so its first example makes all the changes at once.
MOSTLY = st.sampled_from([True, False])
CHANGES = st.builds(Change, st.integers(0, 999), MOSTLY, MOSTLY, st.sampled_from([3, 0, 8]), MOSTLY, MOSTLY)


def examples(count):
    """Shrinking would take hundreds of fits."""
    return settings(max_examples=count, phases=[Phase.generate])


def noisy(values, share, rng):
    return values + share * values.std(axis=0) * rng.normal(size=values.shape)


def coefficients(expression, units):
    """A polynomial's coefficients by term, in the units from before the change."""
    restored = expression.xreplace({x: units[x.name] * sympy.Symbol(x.name) for x in expression.free_symbols})
    return {str(term): float(value) for term, value in sympy.expand(restored).as_coefficients_dict().items()}


def form(expression):
    """The expression without its constants, but with its exact exponents."""
    if expression.is_number:
        return "c"
    if expression.is_Pow:
        return f"{form(expression.base)}^{expression.exp if expression.exp.is_Rational else 'c'}"
    if not expression.args:
        return expression.name
    parts = sorted(form(part) for part in expression.args if not (expression.is_Mul and part.is_number))
    return (
        parts[0]
        if expression.is_Mul and len(parts) == 1
        else f"{type(expression).__name__}({', '.join(parts)})"
    )


# Laws.


def body_mass(rng):
    weight, height, age = rng.uniform([50, 1.5, 18], [110, 2, 80], (200, 3)).round(2).T
    return {"weight": weight, "height": height, "age": age, "bmi": (weight / height**2).round(2)}


def invoices(rng):
    price, count, freight = rng.uniform(1, 50, (3, 200))
    return {"price": price, "count": count, "freight": freight, "total": price * count + freight}


def two_laws(rng):
    a, b, c, d = rng.uniform(1, 5, (4, 300))
    return {
        "a": a,
        "b": b,
        "c": c,
        "d": d,
        "sum": noisy(a + 2 * b, 0.01, rng),
        "ratio": c / d * rng.normal(1, 0.01, 300),
    }


def ellipse(rng):
    angle = rng.uniform(0, 2 * np.pi, 300)
    return {"x": noisy(3 * np.cos(angle) + 1, 0.01, rng), "y": noisy(np.sin(angle) - 2, 0.01, rng)}


def no_law(rng):
    return {"a": rng.normal(size=200), "b": rng.exponential(size=200), "c": rng.uniform(size=200)}


LAWS = {body_mass: 1, invoices: 1, two_laws: 2, ellipse: 1, no_law: 0}


@cache
def laws_after(case, change, seed):
    table, units = change.apply(pd.DataFrame(case(np.random.default_rng(seed))))
    found = {}
    for law in find_relations(table).laws:
        terms = coefficients(law.polynomial.as_expr(), units)
        found[tuple(sorted(terms))] = (
            [terms[term] / terms[max(terms)] for term in sorted(terms)],
            bool(law.doubts),
        )
    return found


def check_laws(case, change, seed=0):
    before, after = laws_after(case, Change(0), seed), laws_after(case, change, seed)
    assert len(before) == LAWS[case] and after.keys() == before.keys()
    for terms, (values, doubtful) in before.items():
        assert after[terms] == (pytest.approx(values, rel=0.01), doubtful)


@pytest.mark.parametrize("case", LAWS)
@examples(2)
@given(CHANGES)
def test_laws(case, change):
    check_laws(case, change)


@given(st.integers(0, 999), st.integers(0, 6))
def test_jitter_does_not_hide_to_which_digit_a_column_was_rounded(seed, decimals):
    table = pd.DataFrame(np.random.default_rng(seed).uniform(0, 500, 300).round(decimals))
    assert precision_of(Change(seed, jitter=True).apply(table)[0][0].to_numpy()).step == float(
        f"1e-{decimals}"
    )


# Formulas. Each is a function of two columns between 1 and 4, and a share of noise.

FORMULAS = {
    "inverse square": (lambda a, b: 3.7 * a / b**2, 0),
    "saturation": (lambda a, b: 2.3 * a * b / (1.6 + b), 0.01),
    "decay": (lambda a, b: 5.2 * a * np.exp(-0.8 * b), 0.01),
    "sum": (lambda a, b: 1.3 * a**2 + 4.1 * np.sqrt(b), 0.003),
}


@cache
def formula_after(case, change, seed):
    (function, noise), rng = FORMULAS[case], np.random.default_rng(seed)
    table = pd.DataFrame(rng.uniform(1, 4, (200, 2)), columns=["a", "b"])
    table["y"] = noisy(function(table["a"], table["b"]), noise, rng)
    formula = find_formula(change.apply(table)[0], "y")
    in_order, units = change._replace(shuffle=False).apply(table)
    return form(formula.expression), formula.doubtful, np.asarray(formula.predict(in_order)) / units["y"]


def check_formula(case, change, seed=0):
    (*before, expected), (*after, predicted) = (
        formula_after(case, each, seed) for each in (Change(0), change)
    )
    assert after == before and not before[1]
    assert np.std(predicted - expected) <= (FORMULAS[case][1] / 10 + 1e-9) * np.std(expected)


@pytest.mark.parametrize("case", FORMULAS)
@examples(1)
@given(CHANGES)
def test_formulas(case, change):
    check_formula(case, change)


# Models. Each has its rates, its start, a share of noise, and the functions allowed.

SYSTEMS = {
    "predators": (lambda x, y: [x - 0.4 * x * y, 0.3 * x * y - 1.2 * y], [7, 1.5], 0.01, None),
    "Van der Pol": (lambda x, y: [y, 1.5 * (1 - x**2) * y - x], [0.2, 0], 0.02, None),
    "epidemic": (lambda x, y, z: [-1.5 * x * y, 1.5 * x * y - 0.6 * y, 0.6 * y], [0.98, 0.02, 0], 0, None),
    "pendulum": (lambda x, y: [y, -2 * np.sin(x) - 0.1 * y], [2.6, 0], 0.005, "auto"),
}
T = np.linspace(0, 20, 500)


def unrelated_state(rng, rows):
    """It decays at a rate that is no simple multiple of those of the systems."""
    return noisy(np.exp(-rng.uniform(0.13, 0.17) * T), 0.005, rng)


@cache
def model_after(case, change, seed):
    rates, start, noise, functions = SYSTEMS[case]
    clean = solve_ivp(lambda _, x: rates(*x), T[[0, -1]], start, t_eval=T, rtol=1e-10, atol=1e-12).y.T
    names = list("xyz"[: len(start)])
    table = pd.DataFrame(noisy(clean, noise, np.random.default_rng(seed)), columns=names)
    table, units = change._replace(shuffle=False).apply(table, unrelated_state)
    model = identify_dynamics(table, T, functions=functions)
    forms = dict(zip(table.columns, (form(sympy.expand(each)) for each in model.expressions), strict=True))
    predicted = pd.DataFrame(np.asarray(model.predict(table)), columns=table.columns) / units
    return [forms[name] for name in names], predicted[names]


def check_model(case, change, seed=0):
    (before, expected), (after, predicted) = (model_after(case, each, seed) for each in (Change(0), change))
    assert after == before
    assert ((predicted - expected).std() <= 0.01 * expected.std()).all()


@pytest.mark.parametrize("case", SYSTEMS)
@examples(1)
@given(CHANGES)
def test_models(case, change):
    check_model(case, change)
