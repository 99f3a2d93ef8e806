"""Let an expression's exponents vary continuously, and round them again to simple numbers."""

from collections.abc import Collection
from fractions import Fraction

import numpy as np

from polyideal._algebra.expressions import Call, Number, Power, Product, Sum, all_powers, map_terms, reduced
from polyideal._search.generation.least_squares import ConstantsFit
from polyideal._search.generation.problem import Problem

HALVES: tuple[Number, ...] = (*range(-12, 13), *(Fraction(top, 2) for top in range(-7, 8, 2)))
SIMPLE = (
    *HALVES,
    *(Fraction(top, 3) for top in (-5, -4, -2, -1, 1, 2, 4, 5)),
    *(Fraction(top, 4) for top in (-3, -1, 1, 3)),
)


def relaxed(expression: Sum, problem: Problem, columns: Collection[int], function: str | None = None) -> Sum:
    """The same values, with every constant fitted, and with a fitted exponent of `columns` in each term.

    `function` is what the sum stands in. The numbers that would only repeat an outer one stay exact: the
    first term of a bracket, and the first exponent in a logarithm. A phase and a shift stay constant.
    """
    terms = []
    for place, (coefficient, powers) in enumerate(expression.terms):
        is_scale = place == 0 and function in ("", "abs")
        exponents: dict[int, Number] = {}
        calls: list[Power] = []
        for base, exponent in powers:
            if isinstance(base, Call):
                inner = relaxed(base.argument, problem, columns, base.function)
                calls.append((Call(base.function, inner), exponent))
            else:
                exponents[base] = exponent
        if not is_scale and (powers or function in (None, "")):
            kept = next(iter(exponents), None) if function == "log" and len(expression.terms) == 1 else None
            for column in columns:
                exponent = exponents.get(column, 0)
                if column != kept and (problem.positive[column] or problem.nonnegative[column] and exponent):
                    exponents[column] = float(exponent)
        terms.append(Product(coefficient if is_scale else float(coefficient), (*exponents.items(), *calls)))
    return Sum(tuple(terms))


def real_exponents(expression: Sum) -> list[float]:
    return [exponent for _, exponent in all_powers(expression) if isinstance(exponent, float)]


def nearest_halves(expression: Sum) -> Sum:
    """With each fitted exponent at the nearest multiple of a half."""

    def half(exponent: Number) -> Number:
        if not isinstance(exponent, float):
            return exponent
        return reduced(Fraction(round(2 * exponent), 2)) if abs(exponent) < 100 else 0

    return map_terms(
        expression, lambda t: t._replace(powers=tuple((b, half(e)) for b, e in t.powers if half(e)))
    )


def rounded(
    solution: ConstantsFit, allowed: tuple[Number, ...], variance: float, keep_real: bool
) -> list[Sum]:
    """Round the surest exponent, move the other constants as their covariance says, and repeat.

    Each exponent goes to the allowed value with the least loss plus price, at the residual `variance`.
    With `keep_real`, it stays a fitted number if that is cheaper. Two starts for a fit are returned: with
    the other constants moved, and with them as they were, for when the linear model of the errors is poor.
    """
    program, prior = solution.program, solution.problem.prior
    slots = [slot for term in program.terms for slot in range(term.exponents.start, term.exponents.stop)]
    slots += [call.slot for term in program.terms for call in term.calls if call.slot is not None]
    values, covariance = solution.constants.copy(), solution.error_factor @ solution.error_factor.T * variance
    targets = np.array(allowed, dtype=float)
    prices = np.array([prior.power(exponent) for exponent in allowed])
    exact: dict[int, Number] = {}
    while slots:
        spread = np.maximum(covariance.diagonal()[slots], 1e-30)
        # An exponent that the data hardly fix stays near its value, where the linear model holds.
        losses = (values[slots, None] - targets) ** 2 * (0.5 / spread[:, None] + 2) + prices
        best, second = np.partition(losses, 1, axis=1)[:, :2].T
        sureness = np.where(keep_real & (best > prior.power(1.0)), -1.0, (second + 0.5) / (best + 0.5))
        place = int(np.argmax(sureness))
        if sureness[place] < 0:
            break
        slot, choice = slots.pop(place), int(np.argmin(losses[place]))
        response = covariance[slot] / spread[place]
        values += response * (targets[choice] - values[slot])
        covariance = covariance - np.outer(response, covariance[slot])
        exact[slot] = reduced(allowed[choice])
    return [program.expression(values, exact), program.expression(solution.constants, exact)]
