"""The rows that are searched, and an expression as the judge sees it on all of them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from polyideal._algebra.expressions import Product, Sum, constants, evaluate, gradient, map_terms, sum_of
from polyideal._evidence.errors import ErrorModel
from polyideal._evidence.formulas import FormulaJudgement, fit_target_errors
from polyideal._evidence.judge import Context
from polyideal._evidence.patterns import Places
from polyideal._evidence.prior import Prior
from polyideal._evidence.residuals import Residuals
from polyideal._fitting import nonlinear
from polyideal._fitting.form_search import regression
from polyideal._formulas.inputs import Inputs
from polyideal._search.generation import Problem, fit_constants
from polyideal._search.generation.customary_form import as_written
from polyideal._search.generation.normal_form import normal_form
from polyideal._terms.parametric import ParametricForm

_FEW_LEVELS = 6  # a target with fewer distinct values is a flag or a grade, and not a rounded measurement
_OVERFLOW = 1e60  # stands for a value that is not finite, so that its row is just far off
_PULL = 4.0  # deviations, beyond which a row pulls no harder on a search
_ITERATIONS = 10
_DECADES = 6  # a column is searched in its own units unless they are more powers of ten from 1 than this


@dataclass(frozen=True, eq=False)
class Data:
    """Complete rows, in units in which no power overflows."""

    X: np.ndarray
    y: np.ndarray
    units: np.ndarray  # the user's columns, and then the target, are these multiples of X and y
    precision: ErrorModel  # of the target
    given: np.ndarray  # the user's deviations of the columns and then of the target; NaN where not given
    context: Context
    groups: np.ndarray  # the group of each row; all are 0 without groups

    @classmethod
    def of(cls, inputs: Inputs, columns: list[int]) -> Self:
        """Of these columns, which must have no missing cell in `inputs`."""
        cells = np.column_stack([inputs.X[:, columns], inputs.y])
        sizes = np.quantile(np.abs(cells), 0.9, axis=0, method="higher")
        units = 10.0 ** (_DECADES * np.trunc(np.log10(np.where(sizes > 0, sizes, 1.0)) / _DECADES))
        precision = ErrorModel.of_digits(cells[:, -1:])
        if len(np.unique(inputs.y)) < _FEW_LEVELS:
            precision = ErrorModel.exact(1)
        X, y = np.asfortranarray(cells[:, :-1] / units[:-1]), inputs.y / units[-1]
        others = {name: inputs.X[:, c] for c, name in enumerate(inputs.columns.names) if c not in columns}
        context = Context(Places(X), others, inputs.labels, inputs.positions)
        precision = replace(precision, steps=precision.steps / units[-1])
        return cls(
            X,
            y,
            units,
            precision,
            inputs.given[:, [*columns, -1]] / units,
            context,
            np.unique(inputs.groups.codes, return_inverse=True)[1],
        )

    def of_group(self, group: int) -> Self:
        rows = self.groups == group
        assert self.context.positions is not None
        context = Context(Places(self.X[rows]), positions=self.context.positions[rows])
        parts = {name: getattr(self, name)[rows] for name in ("X", "y", "given")}
        return replace(self, **parts, context=context, groups=np.zeros(rows.sum(), dtype=int))

    def written(self, expression: Sum) -> Sum:
        """In the user's units, as a person would write it."""

        def scaled(term: Product, size: float) -> Product:
            return term if size == 1 else Product(float(term.coefficient * size), term.powers)

        def in_units(term: Product) -> Product:
            return scaled(
                term, np.prod([self.units[b] ** -float(e) for b, e in term.powers if isinstance(b, int)])
            )

        terms = (scaled(term, self.units[-1]) for term in map_terms(expression, in_units).terms)
        return as_written(normal_form(sum_of(*terms), self.plain))

    def regression(self, written: Sum, weights: np.ndarray) -> nonlinear.Problem:
        """Least squares for each group's constants, in the user's units."""
        curve, order = ParametricForm.of_constants(written, self.X.shape[1]), np.argsort(self.groups)
        X, y, bounds = self.X * self.units[:-1], self.y * self.units[-1], np.full((2, curve.count), np.inf)
        weights, sizes = weights[order] / self.units[-1], np.bincount(self.groups)
        return regression(curve, X[order], y[order], weights, sizes, bounds * [[-1], [1]])

    @cached_property
    def plain(self) -> Problem:
        return Problem(self.X, self.y)

    @cached_property
    def prior(self) -> Prior:
        return self.plain.prior

    @cached_property
    def constant(self) -> "Candidate":
        return Candidate(self, sum_of(Product(float(np.median(self.y))))).refitted()

    def deviations(self, expression: Sum) -> np.ndarray | None:
        """The given noise of the target, with that of the columns as the expression passes it on."""
        own, others = self.given[:, -1], np.nan_to_num(self.given[:, :-1])
        if np.isnan(own).any():
            return None
        passed_on = np.nan_to_num(gradient(expression, self.X) * others) if others.any() else others
        return np.hypot(own, np.linalg.norm(passed_on.clip(-_OVERFLOW, _OVERFLOW), axis=1))


class Candidate:
    def __init__(self, data: Data, expression: Sum) -> None:
        fitted = evaluate(expression, data.X)
        self._judge(data, expression, fitted, len(constants(expression)), data.prior.of(expression))

    def _judge(self, data: Data, expression: Sum, fitted: np.ndarray, count: int, price: float) -> None:
        self.data, self.expression = data, expression
        self.fitted = np.nan_to_num(fitted, nan=_OVERFLOW).clip(-_OVERFLOW, _OVERFLOW)
        residuals = Residuals.of_target(
            data.y, self.fitted, count, data.precision, data.deviations(expression)
        )
        self.errors, groups = fit_target_errors(residuals), data.groups if data.groups.any() else None
        self.judgement = FormulaJudgement(self.errors, data.context, expression, price, groups=groups)

    @property
    def written(self) -> tuple[Sum, np.ndarray, np.ndarray]:
        """The expression for the user, the (groups, constants) values of that, and which are shared."""
        tree = self.data.written(self.expression)
        return tree, np.array([constants(tree)]), np.ones(len(constants(tree)), dtype=bool)

    @property
    def explains(self) -> bool:
        """Whether the residuals are noise alone."""
        return not self.judgement.has_pattern

    @property
    def misfit_share(self) -> float:
        assert self.data.context.predictors
        return max(self.data.context.predictors.misfit_share(self.errors.scores), 0.0)

    @cached_property
    def search_weights(self) -> np.ndarray:
        """The rows that an approximation misses most are no strays: they show what it lacks."""
        errors = self.errors
        if (errors.strays.any() or np.isfinite(errors.model.degrees_of_freedom)) and self.explains:
            return errors.weights
        if not errors.strays.any():
            return 1 / errors.deviations
        return 1 / np.maximum(errors.deviations, np.abs(errors.residuals.values) / _PULL)

    def problem(self, weights: np.ndarray, rows: np.ndarray | slice = slice(None)) -> Problem:
        """Least squares on these rows, down to the resolution of the target."""
        data, weights = self.data, weights[rows]
        steps = (self.errors.residuals.resolution[rows] * weights)[weights > 0]
        return Problem(data.X[rows], data.y[rows], weights, variance=float(np.mean(steps**2)) / 24)

    def refitted(self, expression: Sum | None = None) -> "Candidate":
        """Its expression or another, with the constants that suit these errors and stray rows."""
        fit = fit_constants(self.problem(self.errors.weights), expression or self.expression, _ITERATIONS)
        return Candidate(self.data, fit.expression) if fit else self

    def rival(self, expression: Sum) -> "Candidate":
        """Another expression, fitted with these errors and then with its own."""
        fit = fit_constants(self.problem(self.search_weights), expression, _ITERATIONS)
        if not fit:
            return self
        found = Candidate(self.data, fit.expression)
        ratios = found.errors.weights / np.maximum(self.search_weights, 1 / _OVERFLOW)
        return found if np.allclose(ratios / ratios.max(), 1) else found.refitted()
