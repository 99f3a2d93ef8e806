import numpy as np
import pytest

from paper_experiments import conserved
from paper_experiments.orbits import DEVELOPED, UNSEEN


def points_of(system):
    return np.random.default_rng(0).uniform(system.low, system.high, (20, len(system.low)))


@pytest.mark.parametrize("name", [name for name, system in (DEVELOPED | UNSEEN).items() if system.quantities])
def test_the_stated_quantities_are_conserved(name):
    system = (DEVELOPED | UNSEEN)[name]
    for quantity in system.parse(system.quantities):
        assert conserved.is_exact(system, quantity.expand(), points_of(system))


@pytest.mark.parametrize("text", ["v**2 + x**2", "v**2 + x**2 + x**4", "v**2 + x**2 + x**4/2 + x/1000"])
def test_a_missing_term_a_far_coefficient_and_an_extra_term_are_wrong(text):
    system = DEVELOPED["Duffing"]
    assert not conserved.is_exact(system, system.parse(text)[0], points_of(system))


def test_quick(capsys):
    conserved.main(["--quick"])
    assert "| All, of 2 | 2 | 0 | 0 | 0 |" in capsys.readouterr().out
