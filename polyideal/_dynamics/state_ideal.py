"""The vanishing ideal of the states, and which of its generators the equations of motion preserve."""

from collections.abc import Callable
from functools import partial

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._fitting.thresholds import thresholds
from polyideal._ideals.invariants import Generator, invariants, leading_terms
from polyideal._terms.polynomials import Polynomials

_HIGHEST_DEGREE = 4
_PROBES = 500


def state_leading_terms(states: np.ndarray, noise: np.ndarray, max_degree: int) -> tuple[Term, ...]:
    """The leading terms of CGAVI at the level of the noise."""
    limits = thresholds.dynamics
    psi = min(limits.invariant_psi_factor * _noise_shares(states, noise).max(), limits.invariant_max_psi)
    return leading_terms(states, psi, min(max_degree, _HIGHEST_DEGREE), "pearson")


def state_invariants(
    states: np.ndarray,
    smoothed: np.ndarray,
    noise: np.ndarray,
    leading: tuple[Term, ...],
    rates: Callable[[np.ndarray], np.ndarray] | None,
) -> Polynomials:
    """The generators that hold to within the noise and, unless they are linear, that `rates` preserve.

    Many polynomials nearly vanish on a curve, so the equations are tested at probes away from the curve.
    """
    limits, shares = thresholds.dynamics, _noise_shares(states, noise)
    # Affine combinations of the points leave the curve, but still obey its linear relations.
    a, b, c = smoothed[np.random.default_rng(0).integers(len(states), size=(3, _PROBES))]
    probes = a + (b - c) / 2
    velocities = None if rates is None else rates(probes)
    drift = partial(
        _drift, probes[:, : len(noise)], velocities, max(limits.invariant_drift, shares.max() / 2)
    )
    if shares.max() >= limits.invariant_max_psi:
        leading = ()
    return invariants(states, dict.fromkeys(leading, limits.invariant_distance * shares), noise, drift)


def _drift(probes: np.ndarray, velocities: np.ndarray | None, allowed: float, generator: Generator) -> float:
    """The generator's net rate of change over the sizes of its parts, as a multiple of `allowed`."""
    if sum(generator.leading) == 1:
        return 0.0
    if velocities is None or not velocities.any():
        return np.inf
    gradient = generator.library.with_gradient(generator.coefficients, probes)[1]
    changes = gradient * velocities / generator.library.scaling.scale
    return float(np.linalg.norm(changes.sum(axis=1)) / (np.linalg.norm(changes) or 1.0) / allowed)


def _noise_shares(states: np.ndarray, noise: np.ndarray) -> np.ndarray:
    return np.maximum(noise / Scaling.standard(states).scale, thresholds.dynamics.invariant_least_noise)
