"""The public entry: from the user's trajectories to a `ConservedQuantities`."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from polyideal._algebra.expression_printing import format_expression
from polyideal._algebra.expressions import evaluate
from polyideal._algebra.printing import DIGITS, digits_for
from polyideal._checks import check_integer
from polyideal._data.trajectories import is_several
from polyideal._dynamics.conserved.blocks import make_blocks
from polyideal._dynamics.conserved.quantity import Quantity
from polyideal._dynamics.conserved.search import QuantitySearch
from polyideal._dynamics.conserved.terms import MAX_MONOMIALS, Terms, make_terms
from polyideal._dynamics.repairs import missing_remarks, repair
from polyideal._dynamics.runs import Runs, read_runs
from polyideal._evidence.doubts import Doubt, concerning, unless_best
from polyideal._evidence.judge import doubts_of_form
from polyideal._evidence.level_sets import stands_out
from polyideal._results.conserved import ConservedQuantities, change_along
from polyideal._terms.base_columns import read_functions

MAX_STATES = 30
_LEAST_SAMPLES = 10


class _Outcome(NamedTuple):
    stated: dict[Quantity, list[Doubt]]
    remarks: list[str]
    is_complete: bool  # whether there is no room for a further quantity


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
    names = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else names
    runs = read_runs(trajectories, None, None, None, names, several=is_several(trajectories, 1))
    times, states, least_noise, remarks = _complete_rows(runs)

    def search(functions: Sequence[str]) -> _Outcome:
        blocks = make_blocks(times, states, least_noise, positive=bool(functions))
        return _find_all(make_terms(blocks, max_degree, functions), runs.state_columns.names, max_degree)

    outcome = search(allowed)
    doubts = concerning({f"Q{number}": own for number, own in enumerate(outcome.stated.values(), 1)})
    if not allowed and _may_need_functions(outcome):
        doubts += _unless_polynomials_suffice(search(read_functions("auto")), runs.state_columns.names)
    fits = [each.in_user_units for each in outcome.stated]
    series = [[evaluate(expression, X) for expression, _ in fits] for X in states]
    shape = len(states), len(fits)
    return ConservedQuantities(
        _columns=runs.state_columns,
        _expressions=tuple(expression for expression, _ in fits),
        _digits=max(map(_digits, outcome.stated), default=DIGITS),
        _samples=sum(map(len, states)),
        values=np.reshape([[np.mean(each[np.isfinite(each)]) for each in own] for own in series], shape),
        drift=np.reshape([list(map(change_along, own)) for own in series], shape),
        _error_factors=tuple(estimate.error_factor for _, estimate in fits),
        _reports=(*remarks, *outcome.remarks),
        doubts=doubts,
    )


def _find_all(terms: Terms, names: Sequence[str], max_degree: int) -> _Outcome:
    """Find one quantity after another, and have each judged."""
    searches: dict[Quantity, QuantitySearch] = {}
    # A trajectory is a curve, so it keeps at most one quantity fewer than it has states, unless it rests.
    most, blocks = max(len(names) - 1, 1), terms.blocks
    while len(searches) < most and (best := (search := QuantitySearch(terms, list(searches))).best()):
        searches[best] = search
    stated: dict[Quantity, list[Doubt]] = {}
    remarks = []
    for quantity, search in searches.items():
        (expression, estimate), fit, text = quantity.in_user_units, quantity.fit, _text(quantity, names)
        gap = quantity.gap([other for other in searches if other is not quantity])
        if not stands_out(expression, gap, quantity.independence, blocks.turn_back):
            remarks.append(
                f"A sum of {len(expression.terms)} terms is nearly constant, but so many could fit by "
                "chance, so it is not listed; more or longer trajectories would tell."
            )
            return _Outcome(stated, remarks, False)
        if _numbers_the_trajectories(quantity):
            remarks.append(f"{text} only numbers the trajectories, so it is not listed.")
        elif blocks.trajectory[-1] and not quantity.differs:
            remarks.append(f"{text} has the same value on all the trajectories, so it is not listed.")
        else:
            rivals = ((_text(other, names), margin) for other, margin in search.rivals(quantity))
            settings = fit.freedom + fit.constants
            stated[quantity] = [
                *fit.doubts(expression, blocks.turn_back),
                *doubts_of_form(expression, estimate, settings, fit.is_noisy, rivals),
            ]
    if terms.degree < max_degree and len(searches) < most:
        remarks.append(f"The limit of {MAX_MONOMIALS} monomials ended the search at degree {terms.degree}.")
    shortest_first = dict(sorted(stated.items(), key=lambda item: item[0].fit.price))
    return _Outcome(shortest_first, remarks, len(searches) == most)


def _numbers_the_trajectories(quantity: Quantity) -> bool:
    """Whether it is one column, with a whole number of its own on each trajectory."""
    blocks = quantity.terms.blocks
    values = np.unique(evaluate(quantity.in_user_units[0], blocks.samples))
    is_column = len(quantity.support) == quantity.degree == 1 and not quantity.has_function
    return is_column and len(values) == blocks.trajectory[-1] + 1 > 1 and not np.any(values % 1)


def _may_need_functions(outcome: _Outcome) -> bool:
    """Whether the polynomials could be a function's Taylor series, or have left room for another quantity."""
    if any(each.degree > 2 or each.fit.misfit for each in outcome.stated):
        return True
    return not outcome.is_complete and all(each.degree == 1 for each in outcome.stated)


def _unless_polynomials_suffice(wider: _Outcome, names: Sequence[str]) -> tuple[Doubt, ...]:
    """The `wider` search allowed every function, so a function in its answer has beaten the polynomials."""
    sure = [each for each, doubts in wider.stated.items() if each.has_function and not doubts]
    return tuple(unless_best(_text(sure[0], names), -np.inf, 'functions="auto"')) if sure else ()


def _text(quantity: Quantity, names: Sequence[str]) -> str:
    return format_expression(quantity.in_user_units[0], names)


def _complete_rows(runs: Runs) -> tuple[list[np.ndarray], list[np.ndarray], np.ndarray, list[str]]:
    """The numbers and states of each trajectory's usable rows, the least noise, and remarks on repairs."""
    names = runs.state_columns.names
    if len(names) > MAX_STATES:
        raise ValueError(
            f"There are {len(names):,} states, and the limit is {MAX_STATES}; use fewer columns."
        )
    repaired, least_noise, repairs = repair(runs.runs, names)
    rows = [np.flatnonzero(run.complete) for run in repaired]
    for number in [k for k, own in enumerate(rows) if len(own) < 2][:1]:
        raise ValueError(
            f"Trajectory {number} (counted from 0) has under 2 complete rows, so nothing can change along it."
        )
    if (samples := sum(map(len, rows))) < _LEAST_SAMPLES:
        raise ValueError(
            f"There are too few samples: {samples}, where the search needs at least {_LEAST_SAMPLES}."
        )
    remarks = [*runs.remarks, *repairs, *missing_remarks(runs.runs, repaired)]
    return (
        [own.astype(float) for own in rows],
        [run.states[own] for run, own in zip(repaired, rows, strict=True)],
        least_noise * np.any([np.ptp(run.states, axis=0) != 0 for run in repaired], axis=0),
        remarks,
    )


def _digits(quantity: Quantity) -> int:
    """Far from the origin the terms nearly cancel, and need more digits."""
    terms = quantity.terms
    low, high = terms.blocks.samples.min(axis=0), terms.blocks.samples.max(axis=0)
    monomials = [dict(terms.factors[term]) for term in quantity.support if not terms.has_function[term]]
    exponents = (tuple(int(own.get(state, 0)) for state in range(len(low))) for own in monomials)
    return max((digits_for(term, low, high) for term in exponents), default=DIGITS)
