"""The reasons to doubt the quantities, and remarks on what else the search saw, as sentences."""

from collections.abc import Sequence

from polyideal._algebra.expression_printing import format_expression
from polyideal._dynamics.conserved.outcome import FoundQuantities
from polyideal._dynamics.conserved.quantity import Quantity
from polyideal._dynamics.conserved.terms import MAX_MONOMIALS
from polyideal._fitting.thresholds import thresholds


def write_notes(outcome: FoundQuantities, names: Sequence[str]) -> list[str]:
    notes = []
    if outcome.terms.blocks.trajectories == 1:
        notes.append(
            "With one trajectory, a conserved quantity cannot be told from the shape of this one orbit; "
            "give several trajectories with different starts."
        )
    for number, (quantity, rival, stands_out) in enumerate(outcome.found, 1):
        if quantity.drifts_notably:
            notes.append(
                f"Q{number} is only nearly conserved: beyond the noise, the trajectories stray from its "
                f"level sets by {quantity.drift:.1%} of the states' spread."
            )
        if not stands_out:
            notes.append(
                f"Q{number} may only approximate a conserved quantity near these trajectories: other sums "
                "of its degree are nearly as constant."
            )
        elif _may_follow_short_arcs(quantity):
            notes.append(
                f"Q{number} may only approximate a conserved quantity: the trajectories never turn back, and "
                "any flow has sums that are nearly constant along such arcs."
            )
        elif rival:
            notes.append(
                f"The data do not settle the terms of Q{number}: {_text(rival, names)} fits about as well."
            )
    if outcome.rejected and all(each.quantity.is_linear for each in outcome.found):
        notes.append(
            f"A sum of {len(outcome.rejected[0].support)} terms is nearly constant, but so many could fit by "
            "chance, so it is not listed; more or longer trajectories would tell."
        )
    return notes


def _may_follow_short_arcs(quantity: Quantity) -> bool:
    """Two fitted coefficients can match the slope and curvature of any family of arcs, up to some noise."""
    bends = len(quantity.support) > 2 and not quantity.is_linear
    noisy = quantity.thickness > thresholds.series.notable_drift
    return bends and noisy and not quantity.terms.blocks.turn_back


def may_need_functions(outcome: FoundQuantities) -> bool:
    """Whether the polynomials could be a function's Taylor series, or have left room for another quantity."""
    quantities = [each.quantity for each in outcome.found]
    if outcome.rejected or any(each.degree > 2 or not each.is_within_noise for each in quantities):
        return True
    states = outcome.terms.blocks.samples.shape[1]
    return all(each.is_linear for each in quantities) and len(quantities) + len(outcome.shared) < states - 1


def function_notes(with_functions: FoundQuantities, names: Sequence[str]) -> list[str]:
    """The note for a search among polynomials, given what a search with all the functions found."""
    sure = [each.quantity for each in with_functions.found if each.stands_out]
    found = [
        each
        for each in sure
        if each.has_function and not (each.drifts_notably or _may_follow_short_arcs(each))
    ]
    return [f'Polynomials are not enough: functions="auto" finds {_text(each, names)}.' for each in found[:1]]


def write_remarks(outcome: FoundQuantities, names: Sequence[str], max_degree: int) -> list[str]:
    remarks = [
        f"{_text(quantity, names)} has the same value on all the trajectories, so it is not listed."
        for quantity in outcome.shared
        if quantity.is_within_noise
    ]
    if outcome.terms.degree < max_degree and len(outcome.found) + len(outcome.shared) < len(names) - 1:
        remarks.append(
            f"The limit of {MAX_MONOMIALS} monomials ended the search at degree {outcome.terms.degree}."
        )
    return remarks


def _text(quantity: Quantity, names: Sequence[str]) -> str:
    return format_expression(quantity.in_user_units()[0], names)
