"""The relations among the states that are laws, and not just the shape of one trajectory."""

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._ideals.invariants import Generator, leading_terms, sparse_relations
from polyideal._terms.polynomials import Polynomials

_DEGREE = 4
_LEAST_NOISE = 1e-4  # as a share of a state's deviation: the drift of a solver that made the data
_PSI = 4  # in units of the noise, which a generator's gradient magnifies
_MOST_PSI = 0.5  # at 1, every state would vanish
_NEAR = 1.25  # the largest distance of the points from a relation, in units of the noise
_DRIFT = 0.02  # the largest net change of a conserved quantity, as a share of what each state adds to it
_PROBES = 500


def state_ideal(states: np.ndarray, noise: np.ndarray, max_degree: int) -> tuple[Term, ...]:
    """The leading terms of CGAVI at the level of the noise."""
    return leading_terms(
        states, min(_PSI * _shares(states, noise).max(), _MOST_PSI), min(max_degree, _DEGREE), "pearson"
    )


def invariants(
    states: np.ndarray,
    smoothed: np.ndarray,
    noise: np.ndarray,
    leading: tuple[Term, ...],
    flow: Polynomials | None,
) -> Polynomials:
    """The generators that hold to within the noise and, unless they are linear, that `flow` conserves.

    Many polynomials nearly vanish on a curve. A conserved one also stays constant on the solutions nearby.
    """
    shares = _shares(states, noise)
    # Affine combinations of the points leave the curve, but still obey its linear relations.
    a, b, c = smoothed[np.random.default_rng(0).integers(len(states), size=(3, _PROBES))]
    probes = a + (b - c) / 2
    rates = None if flow is None else flow.values(probes)

    def drift(generator: Generator) -> float:
        if sum(generator.leading) == 1:
            return 0.0
        if rates is None or not rates.any():
            return np.inf
        gradient = generator.library.with_gradient(generator.coefficients, probes[:, : len(noise)])[1]
        changes = gradient * rates / generator.library.scaling.scale
        share = np.linalg.norm(changes.sum(axis=1)) / (np.linalg.norm(changes) or 1.0)
        return float(share / max(_DRIFT, shares.max() / 2))

    return sparse_relations(
        states,
        leading if shares.max() < _MOST_PSI else (),
        noise,
        lambda generator: max(generator.distance(states, _NEAR * shares), drift(generator)),
    )


def _shares(states: np.ndarray, noise: np.ndarray) -> np.ndarray:
    return np.maximum(noise / Scaling.standard(states).scale, _LEAST_NOISE)
