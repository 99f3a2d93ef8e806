"""Why a formula may be wrong, each reason in a sentence."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.stats import qmc

from polyideal._algebra.expression_printing import format_expression
from polyideal._algebra.expressions import Call, Number, Product, Sum, all_powers, evaluate, sum_of, variables
from polyideal._algebra.printing import count_of
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.thresholds import thresholds
from polyideal._formulas.full_fit import FullFit

_BOX_POINTS = 1024


def doubts_of_fit(fit: FullFit) -> Iterator[str]:
    """What the residuals say."""
    limits, stray = thresholds.formulas, fit.noise.stray
    if not variables(fit.expression) and not fit.exact:
        if fit.explains:
            yield "The target seems unrelated to the columns: no formula does better than a constant."
        else:
            yield "No formula does better than a constant, though the target depends on the columns."
    elif not fit.explains:
        yield "This is only an approximation: its residuals still depend on the columns."
    elif not fit.exact:
        kept = ~stray
        spread = np.std(fit.data.y[kept])
        if np.std((fit.data.y - fit.fitted)[kept]) > limits.max_unexplained * spread:
            yield "The noise is nearly as large as the target's spread, so the form is a guess."
    if stray.mean() > limits.max_stray_share:
        yield f"The formula fails on {stray.mean():.0%} of the rows, which may follow another law."


def doubts_of_form(expression: Sum, estimate: Estimate, X: np.ndarray, exact: bool) -> Iterator[str]:
    """What the formula itself says, and the count of its constants beside that of the rows."""
    limits, count = thresholds.formulas, len(estimate.coefficients)
    if not variables(expression):
        return
    settings = len(np.unique(X[:, variables(expression)], axis=0))
    if settings < count + (1 if exact else limits.spare_settings * count):
        yield (
            f"With {count_of(count, 'constant')} for {count_of(settings, 'distinct setting')} of its "
            "columns, other formulas would fit as well."
        )
    if exact:
        return
    shares = estimate.standard_errors / np.abs(estimate.coefficients)
    if count and not shares.max() <= limits.max_constant_error:
        worst = int(np.argmax(shares))
        value, error = estimate.coefficients[worst], estimate.standard_errors[worst]
        yield f"The data hardly fix the constant {value:.3g}, whose standard error is {error:.2g}."
    powers = list(all_powers(expression))
    unusual = sum(_is_unusual(*power) for power in powers)
    calls = [base.function for base, _ in powers if isinstance(base, Call)]
    mixed = len({name.replace("cos", "sin") for name in calls if name}) > 1
    many_constants = calls and count + unusual + mixed > limits.max_flexible_constants
    if many_constants or unusual and len(expression.terms) + len(calls) > 2:
        yield "A formula this flexible can imitate many others within the noise, so its form may be wrong."


def _is_unusual(base: int | Call, exponent: Number) -> bool:
    """Any exponent but a whole number, 1/2 or 3/2; or a power of a bracket so high that it imitates exp."""
    if isinstance(exponent, float) or not isinstance(exponent, int) and abs(2 * exponent) not in (1, 3):
        return True
    return isinstance(base, Call) and abs(float(exponent)) > thresholds.formulas.max_bracket_exponent


def poles(expression: Sum, X: np.ndarray, names: Sequence[str]) -> Iterator[str]:
    """A sentence for each divisor that is zero somewhere within the ranges of the columns."""
    low, high = X.min(axis=0), X.max(axis=0)
    points = np.vstack([X, low + (high - low) * qmc.Halton(X.shape[1], scramble=False).random(_BOX_POINTS)])
    for base in dict.fromkeys(base for base, exponent in all_powers(expression) if exponent < 0):
        divisor = (
            base.argument
            if isinstance(base, Call) and base.function in ("", "abs")
            else sum_of(Product(1, ((base, 1),)))
        )
        values = evaluate(divisor, points)
        if (values <= 0).any() and (values >= 0).any():
            zero = format_expression(divisor, names)
            yield f"It has a pole within the range of the data, where {zero} is 0."
