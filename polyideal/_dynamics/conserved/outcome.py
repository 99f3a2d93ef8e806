"""Find one quantity after another, and sort the laws from sums that merely fit the trajectories."""

from typing import NamedTuple

from polyideal._dynamics.conserved.quantity import Quantity
from polyideal._dynamics.conserved.search import QuantitySearch
from polyideal._dynamics.conserved.terms import Terms
from polyideal._fitting.thresholds import thresholds


class Found(NamedTuple):
    quantity: Quantity
    rival: Quantity | None  # another form that fits about as well
    stands_out: bool  # from the other sums that are as simple


class FoundQuantities(NamedTuple):
    terms: Terms
    found: list[Found]  # the quantities that differ between the trajectories
    shared: list[Quantity]  # those that have one value on all of them
    rejected: list[Quantity]  # nearly constant sums that are too long for the evidence

    @property
    def refutes_noise(self) -> bool:
        """Whether a sum is far more constant than the measured noise allows, so that it was signal."""
        blocks, limits = self.terms.blocks, thresholds.series
        quantities = [*(each.quantity for each in self.found), *self.shared, *self.rejected]
        noisy = bool((blocks.noise * blocks.measured).max() > limits.notable_drift)
        return noisy and any(
            each.variance < limits.refuted_noise and not each.is_linear for each in quantities
        )


def find_all(terms: Terms) -> FoundQuantities:
    states, single = terms.blocks.samples.shape[1], terms.blocks.trajectories == 1
    quantities: list[Quantity] = []
    rivals: list[Quantity | None] = []
    # A trajectory is a curve, so it keeps at most one quantity fewer than it has states, unless it rests.
    while len(quantities) < max(states - 1, 1):
        search = QuantitySearch(terms, quantities)
        if (quantity := search.best()) is None:
            break
        quantities, rivals = [*quantities, quantity], [*rivals, search.rival(quantity)]

    outcome = FoundQuantities(terms, [], [], [])
    for quantity, rival in zip(quantities, rivals, strict=True):
        stands_out = _stands_out(quantity, [other for other in quantities if other is not quantity])
        # After a rejected sum, the gap is measured in the directions that it left, and so means nothing.
        unproved = outcome.rejected and len(quantity.support) > thresholds.series.safe_terms
        if unproved or not (stands_out or _is_worth_a_doubt(quantity, outcome)):
            outcome.rejected.append(quantity)
        elif single or quantity.separation >= thresholds.series.least_separation:
            outcome.found.append(Found(quantity, rival, stands_out))
        elif stands_out:
            outcome.shared.append(quantity)
    return outcome


def _stands_out(quantity: Quantity, others: list[Quantity]) -> bool:
    limits, size = thresholds.series, len(quantity.support)
    if size <= limits.safe_terms:
        return True
    families = set(quantity.terms.families[list(quantity.support)]) - {""}
    flexible = quantity.degree >= limits.flexible_degree or len(families) > (1 if _is_short(quantity) else 0)
    flexible |= quantity.independence < limits.clear_independence
    return quantity.gap(others) >= (limits.least_gap_of_flexible_sums if flexible else limits.least_gap)


def _is_short(quantity: Quantity) -> bool:
    """Whether it has at most one term for each state and a few more, as most energies do."""
    return len(quantity.support) <= quantity.terms.blocks.samples.shape[1] + thresholds.series.safe_terms


def _is_worth_a_doubt(quantity: Quantity, outcome: FoundQuantities) -> bool:
    """Whether to list a doubtful sum with a note. A long one, or a second one, is more likely chance."""
    likely = (
        _is_short(quantity)
        and quantity.is_within_noise
        and quantity.degree < thresholds.series.flexible_degree
    )
    return likely and all(each.quantity.is_linear for each in outcome.found)
