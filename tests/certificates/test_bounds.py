import math

import numpy as np
import pytest
from scipy.stats import binom

from polyideal import vanishing_ideal
from polyideal._certificates.bounds import held_out_bound


def true_rmse(generator):
    """Under the uniform distribution on [-1, 1]^n, from its moments."""
    return math.sqrt(
        sum(c * math.prod(0 if p % 2 else 1 / (p + 1) for p in t) for t, c in (generator**2).terms())
    )


def test_the_formula():
    angles = np.random.default_rng(0).uniform(0, 7, 5000)
    ideal = vanishing_ideal(np.column_stack([np.cos(angles), np.sin(angles)]), 1e-9, scale=None, max_degree=2)
    bound = ideal.generalization_bound(0.1)
    # x^2 + y^2 - 1 has L1 norm 3, there are 15 terms up to degree 4, and degree 2 gets a sixth of delta.
    assert bound.rmse[0] ** 2 == pytest.approx(9 * math.sqrt(2 * math.log(2 * 15 * 6 / 0.1) / 5000))
    assert not bound.vacuous.any() and "acuous" not in str(bound)


def test_the_bounds_hold_in_simulation():
    rng, misses, overfitted = np.random.default_rng(0), np.zeros(2), 0
    for _ in range(40):
        ideal = vanishing_ideal(rng.uniform(-1, 1, (25, 2)), 0.1, scale=None)
        truth = np.array(list(map(true_rmse, ideal.generators)))
        uniform = ideal.generalization_bound(0.1)
        sharp = ideal.generalization_bound(0.1, held_out=rng.uniform(-1, 1, (2000, 2)))
        misses += [(truth > uniform.rmse).any(), (truth > sharp.rmse).any()]
        overfitted += (truth > ideal.rmse).any()
        assert (sharp.rmse < uniform.rmse / 2).all()
        assert uniform.vacuous.any() and "Vacuous" in str(uniform)
    assert misses.max() <= 4 and overfitted > 30


@pytest.mark.parametrize("chance", [0.002, 0.05, 0.5])
def test_the_held_out_bound_is_valid_and_nearly_tight_at_its_worst_case(chance):
    """A square that is either 0 or its ceiling; the chance of a miss is summed exactly."""
    hits = np.arange(2001)
    bounds = np.array([held_out_bound(np.sqrt([h / 2000]), np.ones(1), 2000, 0.05)[0] for h in hits[:1001]])
    assert 0.002 < binom.pmf(hits[:1001], 2000, chance)[bounds**2 < chance].sum() <= 0.05


def test_points_beyond_the_box_widen_it():
    X = np.random.default_rng(0).uniform(-1, 1, (100, 1))
    ideal = vanishing_ideal(X, 0.1)
    far = ideal.generalization_bound(held_out=10 * X)
    assert (far.rmse > np.sqrt(np.mean(ideal.evaluate(10 * X) ** 2, axis=0))).all()
    with pytest.raises(ValueError, match="delta"):
        ideal.generalization_bound(1.0)
