"""The phrases that sum up a law: how closely it holds, on which rows, and how sure its constants are."""

import numpy as np

from polyideal._algebra.printing import count_of, format_number
from polyideal._evidence.errors import ErrorModel
from polyideal._results.fitted import FittedPolynomial

_LISTED_ERRORS = 4  # of more standard errors, only the largest is printed


def accuracy(errors: ErrorModel, miss: float, is_solved: bool, is_relative: bool) -> str:
    """`miss` is the typical error of the solved column, or without one the distance to the rows."""
    if not errors.is_noisy:
        return "exact" if errors.kind == "exact" else "exact to rounding"
    if not is_solved:
        return f"at a distance of {format_number(miss, 2)}"
    return "to about " + (_percent(miss) if is_relative else f"±{format_number(miss, 2)}")


def extent(rows: int, share: float, undefined: int) -> str:
    """The `undefined` rows, on which the law holds as 0 = 0, are not counted."""
    rows, holding = rows - undefined, round(share * rows) - undefined
    where = count_of(rows, "row") + (" where it is defined" if undefined else "")
    if holding == rows:
        return f"all {where}"
    if holding > 0.99 * rows:
        return f"all but {rows - holding:,} of {where}"
    return f"{holding / max(rows, 1):.0%} of {where}"


def uncertainty(printed: FittedPolynomial, digits: int) -> str:
    places = [place for place, exact in enumerate(printed.rationals) if exact is None][::-1]
    sizes, errors = np.abs(printed.estimate.coefficients[places]), printed.standard_errors[places]
    if not np.any(errors > 1e-12 * sizes):
        return ""
    if len(places) > _LISTED_ERRORS:
        return f"standard errors up to {_percent(np.max(errors / (sizes + 1e-300)))}"
    pairs = zip(sizes, errors, strict=True)
    return "fitted " + ", ".join(f"{format_number(a, digits)} ± {format_number(b, 2)}" for a, b in pairs)


def _percent(share: float) -> str:
    return f"{format_number(100 * share, 2)}%"
