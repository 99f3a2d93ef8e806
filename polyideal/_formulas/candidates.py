"""The rows that are searched, and an expression as the judge sees it on all of them."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from polyideal._algebra import expressions
from polyideal._algebra.expressions import Product, Sum, constants, evaluate, map_terms, sum_of
from polyideal._evidence.errors import ErrorModel
from polyideal._evidence.formulas import FormulaJudgement, centred_in_rounding
from polyideal._evidence.judge import Context
from polyideal._evidence.likelihood import fit_errors
from polyideal._evidence.patterns import Places
from polyideal._evidence.residuals import Residuals
from polyideal._fitting import nonlinear
from polyideal._formulas.inputs import MIN_ROWS, Inputs
from polyideal._search.generation import Problem, fit_constants
from polyideal._search.generation.customary_form import as_written
from polyideal._search.generation.least_squares import LONG_FIT
from polyideal._search.generation.normal_form import normal_form
from polyideal._terms.parametric import ParametricForm

_OVERFLOW = 1e60  # stands for a value that is not finite, so that its row is just far off
_PULL = 4.0  # deviations, beyond which a row pulls no harder on a search
_SAME = 0.01  # weights that differ by a smaller share give the same constants
_UNIT = 1e6  # a column is searched in its own units unless its values are further from 1 than this factor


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
        units = _UNIT ** np.trunc(np.log(np.where(sizes > 0, sizes, 1.0)) / np.log(_UNIT))
        # A target with only a few values is a flag or a grade, and not a rounded measurement.
        is_measured = len(np.unique(inputs.y)) > MIN_ROWS
        precision = ErrorModel.of_digits(cells[:, -1:]) if is_measured else ErrorModel.exact(1)
        X, y = np.asfortranarray(cells[:, :-1] / units[:-1]), inputs.y / units[-1]
        others = {name: inputs.X[:, c] for c, name in enumerate(inputs.columns.names) if c not in columns}
        context = Context(Places(X), others, inputs.labels, inputs.positions)
        precision = replace(precision, steps=precision.steps / units[-1])
        groups = np.unique(inputs.groups.codes, return_inverse=True)[1]
        return cls(X, y, units, precision, inputs.given[:, [*columns, -1]] / units, context, groups)

    def of_group(self, group: int) -> Self:
        rows = np.flatnonzero(self.groups == group)
        parts = {name: getattr(self, name)[rows] for name in ("X", "y", "given")}
        return replace(self, **parts, context=self.context.on_rows(rows), groups=np.zeros_like(rows))

    def written(self, expression: Sum) -> Sum:
        """In the user's units, as a person would write it."""
        if pieces := expressions.pieces_of(expression):
            column, place, *parts = pieces
            return expressions.two_pieces(
                column, float(place * self.units[column]), *map(self.written, parts)
            )

        def scaled(term: Product, size: float) -> Product:
            return term if size == 1 else Product(float(term.coefficient * size), term.powers)

        def in_units(term: Product) -> Product:
            sizes = [
                self.units[base] ** -float(power) for base, power in term.powers if isinstance(base, int)
            ]
            return scaled(term, np.prod(sizes))

        terms = (scaled(term, self.units[-1]) for term in map_terms(expression, in_units).terms)
        return as_written(normal_form(sum_of(*terms), self.plain))

    def regression(self, written: Sum, weights: np.ndarray) -> nonlinear.Problem:
        """Least squares for each group's constants, in the user's units."""
        curve, order = ParametricForm.of_constants(written, self.X.shape[1]), np.argsort(self.groups)
        X, y, bounds = self.X * self.units[:-1], self.y * self.units[-1], np.full(curve.count, np.inf)
        weights, sizes = weights[order] / self.units[-1], np.bincount(self.groups)
        return nonlinear.regression(curve, X[order], y[order], weights, sizes, np.array([-bounds, bounds]))

    @cached_property
    def plain(self) -> Problem:
        return Problem(self.X, self.y)

    @cached_property
    def constant(self) -> "Candidate":
        return Candidate(self, sum_of(Product(float(np.median(self.y))))).refitted()

    def deviations(self, expression: Sum) -> np.ndarray | None:
        """The given noise of the target, with that of the columns as the expression passes it on."""
        own, others = self.given[:, -1], np.nan_to_num(self.given[:, :-1])
        if np.isnan(own).any():
            return None
        if not others.any():
            return own
        passed_on = np.nan_to_num(expressions.gradient(expression, self.X) * others)
        return np.hypot(own, np.linalg.norm(passed_on.clip(-_OVERFLOW, _OVERFLOW), axis=1))


class Candidate:
    """With groups, `values` holds the (groups, constants) values of the written expression."""

    def __init__(
        self, data: Data, expression: Sum, values: np.ndarray | None = None, shared: np.ndarray | None = None
    ) -> None:
        self.data, self.expression, self.values = data, expression, values
        self.shared = np.ones(len(constants(expression)), dtype=bool) if shared is None else shared
        price, count, groups = data.plain.prior.of(expression), len(self.shared), None
        if values is None:
            fitted = evaluate(expression, data.X)
        else:
            curve, groups = ParametricForm.of_constants(self.written, data.X.shape[1]), data.groups
            fitted = (
                evaluate(curve.expression, np.c_[data.X * data.units[:-1], values[groups]]) / data.units[-1]
            )
            price += data.plain.prior.of_groups(self.shared, len(values))
            count = nonlinear.count_values(values, self.shared)
        self.fitted = np.nan_to_num(fitted, nan=_OVERFLOW).clip(-_OVERFLOW, _OVERFLOW)
        residuals = Residuals.of_target(
            data.y, self.fitted, count, data.precision, data.deviations(expression)
        )
        if values is None and residuals.given is None:
            residuals = centred_in_rounding(
                residuals, partial(expressions.constant_gradient, expression, data.X)
            )
        self.errors = fit_errors(residuals)
        self.judgement = FormulaJudgement(self.errors, data.context, expression, price, groups=groups)

    @cached_property
    def written(self) -> Sum:
        """The expression for the user, with the groups' median constants."""
        tree = self.data.written(self.expression)
        if self.values is None:
            return tree
        return expressions.with_constants(tree, np.median(self.values, axis=0).tolist())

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
        errors, has_strays = self.errors, self.errors.strays.any()
        if (has_strays or np.isfinite(errors.model.degrees_of_freedom)) and self.explains:
            return errors.weights
        return 1 / np.maximum(errors.deviations, has_strays * np.abs(errors.residuals.values) / _PULL)

    def problem(self, weights: np.ndarray, rows: np.ndarray | slice = slice(None)) -> Problem:
        """Least squares on these rows, down to half of the variance that rounding the target causes."""
        data, weights = self.data, weights[rows]
        steps = (self.errors.residuals.resolution[rows] * weights)[weights > 0]
        return Problem(data.X[rows], data.y[rows], weights, variance=float(np.mean(steps**2)) / 24)

    def refitted(self, expression: Sum | None = None, weights: np.ndarray | None = None) -> "Candidate":
        """Its expression or another, with the constants that suit these weights, or else its own errors."""
        problem = self.problem(self.errors.weights if weights is None else weights)
        fit = fit_constants(problem, expression or self.expression, LONG_FIT // 2)
        return Candidate(self.data, fit.expression) if fit else self

    def rival(self, expression: Sum) -> "Candidate":
        """Another expression, fitted with these errors and then with its own."""
        found = self.refitted(expression, self.search_weights)
        is_settled = found is self or not weights_differ(found.errors.weights, self.search_weights, _SAME)
        return found if is_settled else found.refitted()


def weights_differ(new: np.ndarray, old: np.ndarray, tolerance: float) -> bool:
    """Whether other rows count, or the logarithms of the weights' ratios spread by more than `tolerance`."""
    return bool(np.any((new > 0) != (old > 0)) or np.std(np.log(new[new > 0] / old[new > 0])) > tolerance)


def best_of(*candidates: Candidate) -> Candidate:
    return min(candidates, key=lambda each: each.judgement.score)
