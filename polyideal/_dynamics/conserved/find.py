"""The public entry: from the user's trajectories to a `ConservedQuantities`."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from polyideal._algebra.expressions import evaluate
from polyideal._checks import check_integer
from polyideal._data.trajectories import is_several
from polyideal._dynamics.conserved.blocks import make_blocks
from polyideal._dynamics.conserved.quantity import Quantity
from polyideal._dynamics.conserved.search import QuantitySearch
from polyideal._dynamics.conserved.terms import MAX_MONOMIALS, Terms, make_terms
from polyideal._dynamics.repairs import LEAST_SAMPLES, complete_rows
from polyideal._dynamics.series import Series, read_series
from polyideal._evidence.doubts import Doubt, concerning, unless_best
from polyideal._evidence.forms import doubts_of_form, doubts_of_values
from polyideal._evidence.series import unless_whole
from polyideal._results.conserved import ConservedQuantities, change_along
from polyideal._results.findings import digits_of
from polyideal._terms.base_columns import FUNCTION_NAMES, read_functions

MAX_STATES = 30


class _Outcome(NamedTuple):
    stated: dict[Quantity, list[Doubt]]
    remarks: list[str]
    is_complete: bool  # whether there is no room for a further quantity
    contenders: list[Quantity]  # the stated quantities whose only doubt is a rival, and those rivals


def conserved_quantities(
    trajectories: Any, *, functions: Any = None, max_degree: int = 6, names: Iterable[str] | None = None
) -> ConservedQuantities:
    """Find short, independent functions that are constant along each trajectory and differ between them.

    It needs neither times nor equations of motion.

    Args:
        trajectories: A list of (samples, states) arrays or data frames, of any lengths, with the rows in the
            order of time. One table is one trajectory, which cannot tell a law from the shape of an orbit.
        functions: None for polynomials. "auto", or a list such as ["cos", "log"], allows those functions too,
            and inverse powers. "sqrt" includes inverse distances such as 1/sqrt(x^2 + y^2).
        max_degree: Of a monomial. It is lowered until there are at most 500 monomials.
        names: Of the states. The default is a frame's labels.

    >>> t = np.linspace(0, 10, 200)
    >>> orbits = [size * np.c_[np.cos(2 * t), -2 * np.sin(2 * t)] for size in (1, 2, 3)]
    >>> conserved = conserved_quantities(orbits, names=["x", "v"])
    >>> conserved.to_text().splitlines()[1], conserved.values.round(6).ravel()
    ('  Q1 = x^2 + 0.25*v^2', array([1., 4., 9.]))
    """
    allowed, max_degree = read_functions(functions), check_integer("max_degree", max_degree)
    series = _complete_rows(read_series(trajectories, None, names, is_several(trajectories, 1)))
    names = series.state_columns.names

    def search(functions: Sequence[str], earlier: Iterable[Quantity] = ()) -> _Outcome:
        terms = make_terms(make_blocks(series, positive=bool(functions)), max_degree, functions)
        return _find_all(terms, names, max_degree, earlier)

    outcome = search(allowed)
    doubts = concerning({f"Q{number}": own for number, own in enumerate(outcome.stated.values(), 1)})
    if not allowed and _may_need_functions(outcome):
        for other in _with_functions(search(FUNCTION_NAMES, outcome.stated), outcome)[:1]:
            doubts += tuple(unless_best(other.text(names), 0.0, 'functions="auto"'))
    fits = [each.in_user_units for each in outcome.stated]
    along = [[evaluate(expression, series.states[own]) for expression, _ in fits] for own in series.pieces]
    shape = len(along), len(fits)
    return ConservedQuantities(
        _columns=series.state_columns,
        _expressions=tuple(expression for expression, _ in fits),
        _digits=digits_of([expression for expression, _ in fits], series.states),
        _samples=len(series.t),
        values=np.reshape([[np.mean(each[np.isfinite(each)]) for each in own] for own in along], shape),
        drift=np.reshape([list(map(change_along, own)) for own in along], shape),
        _error_factors=tuple(estimate.error_factor for _, estimate in fits),
        _reports=(*series.remarks, *outcome.remarks),
        doubts=doubts,
    )


def _find_all(terms: Terms, names: Sequence[str], max_degree: int, earlier: Iterable[Quantity]) -> _Outcome:
    """Find one quantity after another, and have each judged. Those found `earlier` are the starts."""
    searches: dict[Quantity, QuantitySearch] = {}
    # A trajectory is a curve, so it keeps at most one quantity fewer than it has states, unless it rests.
    most, blocks = max(len(names) - 1, 1), terms.blocks
    places = {term: place for place, term in enumerate(terms.factors)}
    earlier_terms = ([each.terms.factors[place] for place in each.support] for each in earlier)
    starts = (tuple(places[term] for term in own if term in places) for own in earlier_terms)
    while len(searches) < most:
        search = QuantitySearch(terms, list(searches))
        if not (best := search.best(next(starts, None))):
            break
        searches[best] = search
    stated: dict[Quantity, list[Doubt]] = {}
    remarks, contenders = [], list[Quantity]()
    for quantity, search in searches.items():
        (expression, estimate), fit, text = quantity.in_user_units, quantity.fit, quantity.text(names)
        # A later quantity may be a false one, whose gradient would take a direction from the true ones.
        gap = max(
            quantity.gap([each for each in searches if each is not quantity]), quantity.gap(search.known)
        )
        if not fit.stands_out(expression, gap, blocks.turn_back):
            remarks.append(
                f"A sum of {len(expression.terms)} terms is nearly constant, but so many could fit by "
                "chance, so it is not listed; more or longer trajectories would tell."
            )
            return _Outcome(stated, remarks, False, contenders)
        if _numbers_the_trajectories(quantity):
            remarks.append(f"{text} only numbers the trajectories, so it is not listed.")
        elif blocks.trajectory[-1] and not quantity.differs:
            remarks.append(f"{text} has the same value on all the trajectories, so it is not listed.")
        else:
            rivals = ((other.text(names), margin) for other, margin in search.rivals(quantity))
            settings = fit.freedom + fit.constants
            stated[quantity] = [
                *fit.doubts(expression, gap, blocks.turn_back),
                *doubts_of_form(expression, estimate, settings, fit.is_noisy, rivals),
                *doubts_of_values(expression, blocks.samples),
                *(unless_whole(expression, quantity.weighted) if fit.is_noisy else ()),
            ]
            if {each.kind for each in stated[quantity]} == {"rival"}:
                contenders += [quantity, *(other for other, _ in search.rivals(quantity))]
    if (degree := terms.degrees.max()) < max_degree and len(searches) < most:
        remarks.append(f"The limit of {MAX_MONOMIALS} monomials ended the search at degree {degree}.")
    shortest_first = dict(sorted(stated.items(), key=lambda item: item[0].fit.price))
    return _Outcome(shortest_first, remarks, len(searches) == most, contenders)


def _numbers_the_trajectories(quantity: Quantity) -> bool:
    """Whether it is one column, with a whole number of its own on each trajectory."""
    blocks = quantity.terms.blocks
    values = np.unique(evaluate(quantity.in_user_units[0], blocks.samples))
    return (
        list(quantity.degrees) == [1]
        and len(values) == blocks.trajectory[-1] + 1 > 1
        and not np.any(values % 1)
    )


def _may_need_functions(outcome: _Outcome) -> bool:
    """Whether the polynomials could be a function's Taylor series, or have left room for another quantity."""
    if any(
        each.degrees.max() > (1 if each.fit.is_noisy else 2) or each.fit.misfit for each in outcome.stated
    ):
        return True
    return not outcome.is_complete and all(each.degrees.max() == 1 for each in outcome.stated)


def _with_functions(wider: _Outcome, polynomials: _Outcome) -> list[Quantity]:
    """The sums with a function that beat the `polynomials`, or that rival a quadratic with as many terms.

    The `wider` search starts from those polynomials, so whatever it states without a doubt has beaten them.
    A higher power has the doubt "truncated" where it could be a term of a function's series.
    """
    lengths = {len(each.support) for each in polynomials.stated if each.degrees.max() == 2}
    winners = [each for each, doubts in wider.stated.items() if not doubts]
    rivals = [each for each in wider.contenders if len(each.support) in lengths]
    return [each for each in winners + rivals if not each.degrees.all()]


def _complete_rows(given: Series) -> Series:
    if (states := given.states.shape[1]) > MAX_STATES:
        raise ValueError(f"There are {states:,} states, and the limit is {MAX_STATES}; use fewer columns.")
    series = complete_rows(given, is_smooth=True)
    for number in np.flatnonzero(np.bincount(series.piece, minlength=len(given.pieces)) < 2)[:1]:
        raise ValueError(
            f"Trajectory {number} (counted from 0) has under 2 complete rows, so nothing can change along it."
        )
    if len(series.t) < LEAST_SAMPLES:
        raise ValueError(
            f"There are too few samples: {len(series.t)}, where the search needs {LEAST_SAMPLES}."
        )
    return series
