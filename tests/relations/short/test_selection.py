"""Each reason to leave out a law that was found, beside one that says as much."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from polyideal._relations.short.fit import Fit, TermValues
from polyideal._relations.short.selection import fewest_laws
from tests.relations.short.proposed import law_of

ROWS = 600


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def kept(*proposals, **columns):
    """Those of the proposals that are chosen. Each must be a law by itself."""
    laws = [law_of(terms, **columns) for terms in proposals]
    assert None not in laws
    return sorted(proposals[laws.index(law)] for law in fewest_laws(laws))


def test_a_law_is_not_repeated_with_a_near_copy_in_place_of_one_of_its_columns(rng):
    price, last = rng.lognormal(3, 0.5, (2, ROWS))
    columns = {"price": price, "last": last, "change": price - last, "gain": price / last - 1}
    columns["near"] = last * rng.normal(1, 0.002, ROWS)
    exact = ["change gain*last", "change price last"]
    assert kept(*exact, "gain*last price last", "gain*near price last", **columns) == exact


def test_a_law_that_follows_from_two_rounded_constants_is_left_out(rng):
    a, b, c = rng.lognormal(0, 0.5, (3, ROWS))
    columns = {"a": a, "b": b, "c": c, "y": (2.5 * a * b).round(2), "z": (1.7 * a * c).round(2)}
    laws = [law_of(terms, **columns) for terms in ("y a*b", "z a*c", "y*c z*b")]
    # The third says y/z = 1.47*b/c, where the first two give 1.4706.
    fit = laws[2].fit
    ratio = Fraction(-147, 100)
    rounded = replace(
        fit,
        coefficients=np.array([1, ratio], dtype=float) / fit.about(0).term_units,
        exact=(Fraction(1), ratio),
        pivot=0,
    )
    assert fewest_laws([*laws[:2], replace(laws[2], fit=rounded, computed=True)]) == laws[:2]


def test_a_coarsely_rounded_law_may_share_a_derived_column_and_its_input(rng):
    a, b, c = rng.lognormal(0, 0.4, (3, ROWS))
    columns = {"a": a, "b": b, "c": c, "y": (9.87 * c * a / (a + b)).round(1), "total": a + b}
    assert len(kept("total a b", "y*total a*c", **columns)) == 2


def test_a_noisy_sum_is_not_restated_in_a_column_whose_rounding_covers_the_noise(rng):
    a, b, c = rng.lognormal(3, 0.5, (3, ROWS))
    columns = {"a": a, "b": b, "c": c, "y": a + b + rng.normal(0, 0.004, ROWS)}
    columns["w"] = (1.231 * a + 0.457 * b + 1.669 * c).round(1)
    assert "y a b" in kept("y a b", "w a b c", "w y a c", **columns)


def test_a_sum_that_lacks_a_small_part_gives_way_to_the_whole_sum(rng):
    a, b = rng.lognormal(3, 0.5, (2, ROWS))
    c = rng.normal(0, 0.1, ROWS)
    y = a + b + c + rng.normal(0, 0.01, ROWS)
    whole = law_of("y a b c", a=a, b=b, c=c, y=y)
    rough = law_of("y a b", a=a, b=b, c=rng.random(ROWS), y=y)
    assert fewest_laws([rough, whole]) == [whole]


def test_a_rounded_law_times_an_unrelated_factor_is_left_out(rng):
    a, b, mass = rng.normal([[25], [31], [70]], [[1], [1], [5]], (3, ROWS))
    columns = {"a": a.round(2), "b": b.round(2), "y": (a + b).round(2), "mass": mass.round(1)}
    law = law_of("y a b", **columns)
    design = TermValues.of(law.fit.design.sample, ((2, 3), (0, 3), (1, 3), (2,), (0,), (1,)))
    product = Fit(design, np.kron([1, -0.5], [1, -0.5, -0.5]), design.sample.precision)
    assert fewest_laws([law, replace(law, fit=replace(product, exact=(Fraction(1),) * 6), solved_for=3)]) == [
        law
    ]


def test_a_rough_form_within_the_rounding_gives_way_to_the_thin_one(rng):
    count = rng.integers(5, 60, ROWS)
    price, off = rng.uniform(30, 60, ROWS).round(1), rng.uniform(10, 14, ROWS).round(1)
    columns = {"n": count, "price": price, "off": off, "y": (count * price * (1 - off / 100)).round(2)}
    assert kept("n*price y y*off", "y n*price n*price*off", **columns) == ["y n*price n*price*off"]
