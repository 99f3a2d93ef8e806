"""The public entry: from the user's trajectories to a `ConservedQuantities`."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from polyideal._algebra.expressions import evaluate
from polyideal._algebra.printing import DIGITS, digits_for
from polyideal._checks import check_integer
from polyideal._data.trajectories import is_several
from polyideal._dynamics.conserved.blocks import make_blocks
from polyideal._dynamics.conserved.notes import function_notes, may_need_functions, write_notes, write_remarks
from polyideal._dynamics.conserved.outcome import FoundQuantities, find_all
from polyideal._dynamics.conserved.terms import make_terms
from polyideal._dynamics.repairs import missing_remarks, repair
from polyideal._dynamics.runs import Runs, read_runs
from polyideal._results.conserved import ConservedQuantities, change_along
from polyideal._terms.base_columns import read_functions

MAX_STATES = 30
_LEAST_SAMPLES = 10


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

    def search(functions: Sequence[str], measure: bool = True) -> FoundQuantities:
        blocks = make_blocks(times, states, least_noise, positive=bool(functions), measure=measure)
        outcome = find_all(make_terms(blocks, max_degree, functions))
        return search(functions, measure=False) if outcome.refutes_noise else outcome

    outcome, names = search(allowed), runs.state_columns.names
    notes = write_notes(outcome, names)
    if not allowed and may_need_functions(outcome):
        notes += function_notes(search(read_functions("auto")), names)
    remarks += write_remarks(outcome, names, max_degree)
    fits = [each.quantity.in_user_units() for each in outcome.found]
    series = [[evaluate(expression, X) for expression, _ in fits] for X in states]
    shape = len(states), len(fits)
    return ConservedQuantities(
        _columns=runs.state_columns,
        _expressions=tuple(expression for expression, _ in fits),
        _digits=_digits(outcome),
        _samples=sum(map(len, states)),
        values=np.reshape([[np.mean(each[np.isfinite(each)]) for each in own] for own in series], shape),
        drift=np.reshape([list(map(change_along, own)) for own in series], shape),
        _errors=tuple(errors for _, errors in fits),
        _reports=tuple(remarks),
        notes=tuple(notes),
    )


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
        least_noise,
        remarks,
    )


def _digits(outcome: FoundQuantities) -> int:
    """Far from the origin the terms nearly cancel, and need more digits."""
    terms = outcome.terms
    low, high = terms.blocks.samples.min(axis=0), terms.blocks.samples.max(axis=0)
    monomials = [
        dict(terms.factors[term])
        for each in outcome.found
        for term in each.quantity.support
        if not terms.has_function[term]
    ]
    exponents = (tuple(int(own.get(state, 0)) for state in range(len(low))) for own in monomials)
    return max((digits_for(term, low, high) for term in exponents), default=DIGITS)
