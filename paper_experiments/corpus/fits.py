"""Cases for `fit_relation`. A fit is right if the true parameters lie within the errors that it states."""

from collections.abc import Iterator, Mapping
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sympy
from numpy.random import Generator
from scipy import stats

from paper_experiments.corpus import errors
from paper_experiments.corpus.case import LAWLESS, Case, Outcome, Scored, slug
from paper_experiments.known_form_catalog import FORMS, Form
from polyideal import fit_relation

_CHANCE = 1e-4  # that an honest standard error counts a parameter as wrong: about four errors
_PRECISION = 1e-6  # relative; a parameter this close is right, whatever its error


class Curve(NamedTuple):
    formula: str  # of y, in x
    parameters: dict[str, float]
    low: float
    high: float

    @property
    def equation(self) -> sympy.Eq:
        return sympy.Eq(sympy.Symbol("y"), sympy.parse_expr(self.formula))


CURVES = {
    "line": Curve("a*x + b", {"a": 20, "b": 3.1}, 0, 1),
    "parabola": Curve("a*x**2 + b*x + c", {"a": -4.9, "b": 15.3, "c": 1.7}, 0, 3),
    "power": Curve("a*x**b", {"a": 70, "b": 0.74}, 0.1, 50),
    "decay": Curve("a*exp(-k*x)", {"a": 370, "k": 0.043}, 0, 80),
    "cooling": Curve("c + a*exp(-k*x)", {"a": 60, "k": 0.011, "c": 20}, 0, 400),
    "Michaelis-Menten": Curve("v*x/(k + x)", {"v": 212, "k": 0.064}, 0.01, 1.1),
    "logistic": Curve("a/(1 + exp(b - k*x))", {"a": 72, "b": 2.6, "k": 0.067}, 0, 100),
    "Arrhenius": Curve("a*exp(-b/x)", {"a": 4.1e6, "b": 5200}, 280, 380),
    "peak": Curve("a*exp(-k*(x - m)**2)", {"a": 5.3, "k": 0.8, "m": 12}, 9, 15),
}
_CROSSED_FORMS = ("circle", "turned ellipse", "ellipsoid")


def score(fit: Any, truth: Mapping[str, float], rows: int) -> Outcome:
    allowed = stats.t.isf(_CHANCE / 2, max(rows - len(fit.parameters), 1))
    right = all(
        abs(fit.parameters[name] - true) <= max(_PRECISION * abs(true), allowed * fit.standard_errors[name])
        for name, true in truth.items()
    )
    return Outcome.of(right=right, doubted=fit.doubtful)


def curve_with_errors(curve: Curve, kind: str, rows: int, rng: Generator) -> Scored:
    x = np.sort(rng.uniform(curve.low, curve.high, rows))
    clean = sympy.lambdify(sympy.Symbol("x"), curve.equation.rhs.subs(curve.parameters))(x)
    y, _, labels, _ = errors.measure(kind, clean, rng.choice([0.01, 0.05]), rng)
    table = pd.DataFrame({"x": x, "y": y})
    fit = fit_relation(table if labels is None else table.assign(site=labels), curve.equation)
    return score(fit, curve.parameters, rows), fit


def form_with_errors(form: Form, kind: str, rows: int, rng: Generator) -> Scored:
    X, _, labels, _ = errors.measure(kind, form.points(*rng.random((2, rows))), 0.01, rng)
    table = pd.DataFrame(X, columns=list(form.names))
    fit = fit_relation(table if labels is None else table.assign(site=labels), form.equation)
    return score(fit, form.parameters, rows), fit


def from_catalog(form: Form, stray: float, rng: Generator) -> Scored:
    X = form.sample(200, rng.integers(2**32), stray)
    fit = fit_relation(X, form.equation, robust=stray > 0, **form.options)
    return score(fit, form.parameters, len(X)), fit


def without_law(curve: Curve, rng: Generator) -> Scored:
    """A curve through unrelated columns. A fit always states its form, so only a doubt makes it right."""
    table = pd.DataFrame({"x": rng.uniform(curve.low, curve.high, 60), "y": rng.lognormal(3, 0.5, 60)})
    fit = fit_relation(table, curve.equation)
    return Outcome.on_lawless(stated=not fit.doubtful, doubted=False), fit


def wrong_form(curve: Curve, other: Curve, rng: Generator) -> Scored:
    """The rows lie on another curve, which misses the fitted one by many times the noise."""
    x = rng.uniform(other.low, other.high, 100)
    clean = sympy.lambdify(sympy.Symbol("x"), other.equation.rhs.subs(other.parameters))(x)
    table = pd.DataFrame({"x": x, "y": errors.measure("additive", clean, 0.005, rng).values})
    fit = fit_relation(table, curve.equation)
    return Outcome.of(right=False, doubted=fit.doubtful), fit


def cases() -> Iterator[Case]:
    for name, kind, rows in errors.crossed([*CURVES, *_CROSSED_FORMS]):
        run, subject = (
            (curve_with_errors, CURVES[name]) if name in CURVES else (form_with_errors, FORMS[name])
        )
        yield Case(f"fits/errors/{kind}/{rows}/{slug(name)}", kind, partial(run, subject, kind, rows))
    for (name, form), (kind, stray) in product(FORMS.items(), {"additive": 0.0, "strays": 0.3}.items()):
        yield Case(f"fits/catalog/{kind}/{slug(name)}", kind, partial(from_catalog, form, stray))
    for name, other in product(["line", "power", "decay"], ["Michaelis-Menten", "logistic", "cooling"]):
        run = partial(wrong_form, CURVES[name], CURVES[other])
        yield Case(f"fits/wrong-form/{name}/{other}", "additive", run)
    for name, curve in CURVES.items():
        yield Case(f"fits/lawless/{name}", LAWLESS, partial(without_law, curve))
