"""The vanishing ideal of the states, and which of its generators the equations of motion preserve."""

from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._evidence.conventions import SOLVER_ERROR
from polyideal._ideals.invariants import InvariantCandidate, invariants, leading_terms
from polyideal._terms.polynomials import Polynomials

_HIGHEST_DEGREE = 4
_MOST_GENERATORS = 40  # of one degree above 1; more of them only trace the curve of the trajectory
_PROBES = 500
# CGAVI runs at this many times the noise, which a generator's gradient magnifies, but at no higher psi than
# this. At 1, every standardized state would vanish.
_PSI_FACTOR, _MAX_PSI = 4, 0.5
_DISTANCE = 1.25  # the points lie on an invariant if they are within this many times the noise of it
_DRIFT = 0.02  # a conserved quantity's net change is at most this share of what each state adds to it
# A quantity that grows or decays in proportion to itself must do so this many times more closely, since a
# polynomial that only approximates a conserved quantity nearly does so too.
_DARBOUX_STRICTNESS = 10


def state_leading_terms(states: np.ndarray, noise: np.ndarray, max_degree: int) -> tuple[Term, ...]:
    """The leading terms of CGAVI at the level of the noise."""
    psi = min(_PSI_FACTOR * _noise_shares(states, noise).max(), _MAX_PSI)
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
    shares = _noise_shares(states, noise)
    # Affine combinations of the points leave the curve, but still obey its linear relations.
    a, b, c = smoothed[np.random.default_rng(0).integers(len(smoothed), size=(3, _PROBES))]
    probes = a + (b - c) / 2
    velocities = None if rates is None else rates(probes)
    if velocities is not None:
        defined = np.isfinite(velocities).all(axis=1)
        probes, velocities = probes[defined], velocities[defined]
    drift = partial(_drift, probes[:, : len(noise)], velocities, max(_DRIFT, shares.max() / 2))
    counts = Counter(map(sum, leading))
    leading = tuple(term for term in leading if sum(term) == 1 or counts[sum(term)] <= _MOST_GENERATORS)
    if shares.max() >= _MAX_PSI:
        leading = ()
    return invariants(states, dict.fromkeys(leading, _DISTANCE * shares), noise, drift)


def _drift(
    probes: np.ndarray, velocities: np.ndarray | None, allowed: float, generator: InvariantCandidate
) -> float:
    """How far the equations lead off the generator's zero set, as a multiple of the share `allowed`.

    The net rate of change g' is compared with the sizes of its parts. The zero set is preserved if g' = 0,
    and also if g' = k g for a constant k (Darboux). That is easier to meet, so it must hold more closely.
    """
    if sum(generator.leading) == 1:
        return 0.0
    if velocities is None or not velocities.any():
        return np.inf
    scaling = generator.library.scaling
    values, gradient = generator.library.with_gradient(generator.coefficients, probes)
    changes = gradient * (velocities / scaling.scale)
    net = changes.sum(axis=1)
    left = net - values * (values @ net) / (values @ values or 1.0)
    miss = min(np.linalg.norm(net), np.linalg.norm(left) * _DARBOUX_STRICTNESS)
    return float(miss / (np.linalg.norm(changes) or 1.0) / allowed)


def _noise_shares(states: np.ndarray, noise: np.ndarray) -> np.ndarray:
    return np.maximum(noise / Scaling.standard(states).scale, SOLVER_ERROR)
