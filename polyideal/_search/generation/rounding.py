"""Let an expression's exponents vary continuously, and make its constants exact where the data agree."""

from collections.abc import Collection, Iterator
from fractions import Fraction

import numpy as np

from polyideal._algebra.expressions import (
    Call,
    Number,
    Power,
    Product,
    Sum,
    map_terms,
    reduced,
    sum_of,
    variables,
)
from polyideal._evidence.elimination import weak_terms
from polyideal._search.generation.least_squares import ConstantsFit, fit_constants
from polyideal._search.generation.normal_form import normal_form
from polyideal._search.generation.problem import Problem, ScoredExpression
from polyideal._search.generation.program import Program, TermNode, replaced

# For each denominator of a simple exponent, its largest numerator.
_NUMERATORS = {1: 12, 2: 7, 3: 5, 4: 3}
SIMPLE = sorted(
    {reduced(Fraction(p, q)) for q, n in _NUMERATORS.items() for p in range(-n, n + 1)}, key=float
)
HALVES = [exponent for exponent in SIMPLE if 2 * exponent % 1 == 0]
_LEEWAY = 1.0  # nats that a coefficient of 1 may lose, since it is the plainer statement
_UNIT_ERROR = 0.15  # any constant is near 1 within a larger standard error


def relaxed(expression: Sum, problem: Problem, columns: Collection[int], function: str | None = None) -> Sum:
    """The same values, with every constant fitted, and with a fitted exponent of `columns` in each term.

    `function` is what the sum stands in. The numbers that would only repeat an outer one stay exact: the
    first term of a bracket, and the first exponent in a logarithm. A phase and a shift stay constant.
    """
    terms = []
    for place, (coefficient, powers) in enumerate(expression.terms):
        is_scale = place == 0 and function in ("", "abs")
        exponents = {base: exponent for base, exponent in powers if not isinstance(base, Call)}
        calls: list[Power] = [
            (Call(base.function, relaxed(base.argument, problem, columns, base.function)), exponent)
            for base, exponent in powers
            if isinstance(base, Call)
        ]
        if not is_scale and (powers or function in (None, "")):
            kept = next(iter(exponents), None) if function == "log" and len(expression.terms) == 1 else None
            for column in columns:
                exponent = exponents.get(column, 0)
                if column != kept and (problem.positive[column] or problem.nonnegative[column] and exponent):
                    exponents[column] = float(exponent)
        terms.append(Product(coefficient if is_scale else float(coefficient), (*exponents.items(), *calls)))
    return Sum(tuple(terms))


def nearest_halves(expression: Sum) -> Sum:
    """With each fitted exponent at the nearest multiple of a half."""

    def half(exponent: Number) -> Number:
        if not isinstance(exponent, float):
            return exponent
        return reduced(Fraction(round(2 * exponent), 2)) if abs(exponent) < 2 * SIMPLE[-1] else 0

    return map_terms(
        expression, lambda t: t._replace(powers=tuple((b, half(e)) for b, e in t.powers if half(e)))
    )


def rounded(solution: ConstantsFit, allowed: list[Number], inflation: float, keep_real: bool) -> list[Sum]:
    """Round the surest exponent, move the other constants as their covariance says, and repeat.

    Each exponent goes to the allowed value with the least loss plus price, for a covariance that is larger by
    `inflation`. With `keep_real`, it stays a fitted number if that is cheaper. Two starts for a fit are
    returned: with the other constants moved, and with them as they were, for when the linear model is poor.
    """
    program, prior = solution.program, solution.problem.prior
    slots = [slot for term in program.terms for slot in term.exponents]
    slots += [call.slot for term in program.terms for call in term.calls if call.slot is not None]
    values, covariance = solution.constants.copy(), solution.errors @ solution.errors.T * inflation
    targets, prices = np.array(allowed, dtype=float), np.array([prior.power(each) for each in allowed])
    exact: dict[int, Number] = {}
    while slots:
        spread = np.maximum(covariance.diagonal()[slots], np.finfo(float).eps ** 2)
        # An exponent that the data hardly fix stays near its value, where the linear model holds.
        losses = (values[slots, None] - targets) ** 2 * (0.5 / spread[:, None] + 2) + prices
        best, second = np.partition(losses, 1, axis=1)[:, :2].T
        sureness = np.where(keep_real & (best > prior.power(1.0)), -1.0, (second + 0.5) / (best + 0.5))
        if sureness[place := int(np.argmax(sureness))] < 0:
            break
        slot, choice = slots.pop(place), int(np.argmin(losses[place]))
        response = covariance[slot] / spread[place]
        values += response * (targets[choice] - values[slot])
        covariance = covariance - np.outer(response, covariance[slot])
        exact[slot] = allowed[choice]
    step = values - solution.constants
    return [solution.with_exact(exact, each) for each in (step, step * np.isin(range(len(step)), [*exact]))]


@np.errstate(all="ignore")
def with_unit_constants(problem: Problem, expression: Sum) -> ScoredExpression | None:
    """Refit, with the coefficients that need carry no unit at exactly 1 or -1, where the data agree.

    Those are the ones inside functions and brackets, one before a lone function or a logarithm, and ratios.
    """
    best = simpler = fit_constants(problem, expression)
    while simpler:
        # The normal form may rescale a bracket and so free a constant again, which is no progress.
        best, others = simpler, filter(None, _with_more_units(simpler))
        simpler = next((each for each in others if len(each.constants) < len(best.constants)), None)
    return best.scored() if best else None


def _with_more_units(solution: ConstantsFit) -> Iterator[ConstantsFit | None]:
    """With one more unit. Then each sum as its first coefficient times a bracket, with the units in that."""
    yield _with_units(solution, most=1)
    for node in Program(solution.problem, solution.expression).sums:
        (first, powers), *others = (term.source for term in node.terms)
        if isinstance(first, float) and first and others:
            ratios = sum_of(Product(1, powers), *(Product(size / first, own) for size, own in others))
            tied = replaced(
                solution.expression, node.path, slice(None), Product(first, ((Call("", ratios), 1),))
            )
            yield (fit := fit_constants(solution.problem, tied, 0)) and _with_units(fit, most=None)


def _with_units(solution: ConstantsFit, most: int | None) -> ConstantsFit | None:
    problem, errors = solution.problem, solution.errors
    is_single = sum(bool(term.powers) for term in solution.expression.terms) == 1
    slots = [
        term.slot
        for term in solution.program.terms
        if term.slot is not None
        and not term.exponents
        and np.linalg.norm(errors[term.slot]) < _largest_error(term)
        if term.parent.path
        or len(term.calls) == len(term.source.powers) > 0
        and (is_single or term.calls[0].name == "log")
    ]
    signs, price = np.sign(solution.constants[slots]), problem.prior.constant + _LEEWAY
    if not (units := weak_terms(solution.constants[slots] - signs, errors[slots], price, most)[0]):
        return None
    exact = solution.with_exact({slots[i]: int(signs[i]) for i in units}, 0 * solution.constants)
    simpler = fit_constants(problem, normal_form(exact, problem))
    return simpler if simpler and simpler.scored().score < solution.scored().score + _LEEWAY else None


def _largest_error(term: TermNode) -> float:
    """A constant beside a single column carries that column's unit, and is seldom 1 unless it has none."""
    columns = variables(sum_of(*(each.source for each in term.parent.terms)))
    return _UNIT_ERROR if len(columns) > 1 else _UNIT_ERROR**2
