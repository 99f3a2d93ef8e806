"""A polynomial that only imitates a smooth function is doubted, and a true law of the same form is not."""

import numpy as np
import pytest

from polyideal import find_relations
from tests.relations.short.proposed import law_of

QUOTIENT = "x*y x y 1"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_a_quotient_that_imitates_a_power_is_doubted(rng):
    x = rng.uniform(80, 125, 500).round(2)
    assert "power series" in law_of(QUOTIENT, x=x, y=(x**0.37).round(3)).doubts[0]


def test_a_true_quotient_is_not_doubted(rng):
    x = rng.uniform(1, 40, 500).round(2)
    assert law_of(QUOTIENT, x=x, y=((7.9 * x + 4.19) / (x + 4.71)).round(3)).doubts == ()


def test_a_parabola_is_no_rival_to_itself(rng):
    x = rng.uniform(0, 10, 500).round(2)
    assert law_of("y x*x x 1", x=x, y=(3.17 + 41.3 * x - 4.91 * x * x).round(2)).doubts == ()


def test_plain_numbers_need_no_wide_range(rng):
    x, z = rng.uniform(9, 10, (2, 500)).round(3)
    assert law_of("y*x y*z x*z", x=x, z=z, y=(x * z / (x + z)).round(3)).doubts == ()


@pytest.mark.parametrize("function", [np.sin, np.arctan, np.exp, lambda x: x * np.log(9 * x)])
def test_a_computed_function_of_a_column_gives_no_law_without_a_doubt(rng, function):
    x = rng.lognormal(0, 0.1, 1000).round(4)
    table = np.column_stack([x, function(x).round(4), rng.normal(size=(1000, 3))])
    assert all(law.doubts for law in find_relations(table).laws)


def test_round_numbers_under_noise_need_no_wide_range(rng):
    x, z = rng.uniform(1, 9, (2, 2500))
    assert law_of("y x x*z", x=x, z=z, y=x * (1 + z / 100) * rng.normal(1, 0.004, 2500)).doubts == ()
