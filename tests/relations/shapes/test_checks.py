"""Each table here gets a worse answer from the search by degree if one of its checks is taken away."""

import numpy as np
import pytest
from numpy import cos, pi, sin
from numpy.random import default_rng

from paper_experiments import hard_tables
from paper_experiments.hard_tables import SHAPES, noisy, with_strays
from polyideal._relations.shapes import find_shapes
from polyideal._relations.shapes.candidates import Candidate, candidates
from polyideal._relations.shapes.grading import Grade, grade
from polyideal._relations.shapes.residuals import Pattern
from polyideal._relations.shapes.sample import ShapeSample
from polyideal._relations.shapes.search import search
from polyideal._search.spectrum import spectrum


def find(X, noise=None):
    return find_shapes(X, noise, 6, 750)


def degrees(shapes):
    return tuple(sum(law.terms[-1]) for law in shapes.laws)


def shape(name, share, seed, count):
    return SHAPES[name].sample(share, seed, count)[0]


def drawn(kind, seed):
    return kind(default_rng(seed))[0]


def sphere(rng, count, columns):
    normal = rng.normal(size=(count, columns))
    return normal / np.linalg.norm(normal, axis=1, keepdims=True)


def circle(rng, count=300, noise=0.01):
    u = rng.uniform(0, 2 * pi, count)
    return noisy(rng, np.c_[cos(u), sin(u)], noise)


def messy_table(rng):
    """Correlated columns that are skewed, heavy-tailed or rounded, as those of real tables are."""
    rows, columns = rng.choice([30, 100, 300]), rng.choice([2, 2, 3, 6])
    X = rng.normal(size=(rows, 1)) + rng.choice([0.3, 1]) * rng.standard_t(3, (rows, columns))
    for column in X.T:
        column[:] = [column, np.exp(column.clip(max=5)), np.round(column).clip(0), column**2][rng.integers(4)]
    return X, ()


def wobbling_circle(rng, wobble):
    X = circle(rng, 1000, 0)
    return noisy(rng, X * (1 + wobble * (4 * X[:, :1] ** 3 - 3 * X[:, :1])), 0.001)


def helix(rng):
    t = rng.uniform(0, rng.choice([12, 19]), 800)
    return noisy(rng, np.c_[cos(t), sin(t), t / 6], 0.003)


def trends(rng):
    t, columns = np.linspace(0, 1, rng.choice([40, 130]))[:, None], rng.choice([3, 6])
    return 0.02 * np.cumsum(rng.normal(size=(len(t), columns)), axis=0) + t ** rng.uniform(
        0.5, 3, columns
    ), ()


def line_through_half(rng):
    X = rng.normal(size=(400, 2))
    X[:220, 1] = noisy(rng, X[:220, 0], 0.01)
    return X


def sine_surface(rng):
    a, b, c = rng.uniform(0, 3, (3, 1500))
    return noisy(rng, np.c_[a, b, c, sin(a + b) * c], 0.005)


def bent_sheet(rng):
    X = rng.uniform(size=(600, 4))
    return np.c_[X, noisy(rng, (X @ rng.uniform(size=4)) ** 2, 0.01)]


def parallel_lines(rng):
    return noisy(rng, np.c_[rng.integers(2, size=300), rng.uniform(size=300)], 0.001)


def orbit(rng):
    t = np.linspace(0, 6, 300) + rng.uniform()
    return np.c_[cos(t), sin(t)] * (1 + 1e-7 * t[:, None])


NO_LAW = {
    "a correlation of 0.99": lambda rng: rng.multivariate_normal([0, 0], [[1, 0.99], [0.99, 1]], 1000),
    "a solid ring": lambda rng: circle(rng, 2000, 0) * rng.uniform(0.8, 1.2, (2000, 1)),
    "a line through half of the rows": line_through_half,
    "a long polynomial near a sine": sine_surface,
    "many trending columns": lambda _: drawn(trends, 0),
    "trends on too few rows to test": lambda _: drawn(trends, 7),
    "walks that a third column predicts": lambda _: drawn(hard_tables.random_walks, 102),
    "fewer clusters than terms": lambda _: drawn(hard_tables.clusters, 124),
    "a plane through few settings": lambda _: drawn(hard_tables.repeated_settings, 107),
    "cubics that pin down nothing new": lambda _: drawn(hard_tables.repeated_settings, 113),
    "two levels among repeats": lambda _: drawn(hard_tables.factorial_designs, 120),
    "zeros that survive a shuffle": lambda _: drawn(hard_tables.mostly_zeros, 114),
    "a row that any value would fit": lambda _: drawn(hard_tables.mostly_zeros, 112),
    "the common values of a count": lambda _: drawn(messy_table, 86),
    "a line through chosen settings": lambda _: drawn(messy_table, 118),
    "a term that only seems to vanish": lambda _: drawn(messy_table, 213),
    "an ellipsoid that cannot be tested": lambda rng: (
        noisy(rng, sphere(rng, 800, 16), 0.01) * rng.uniform(1, 2, 16)
    ),
}


@pytest.mark.parametrize("name", NO_LAW)
def test_no_law(name):
    assert find(NO_LAW[name](default_rng(0))).laws == ()


SURE = {
    "a small circle among far strays": (
        lambda rng: np.r_[circle(rng), rng.uniform(-1e3, 1e3, (100, 2))],
        (2,),
    ),
    "a torus beside unrelated columns": (
        lambda rng: np.c_[shape("torus", 0.005, 0, 600), rng.normal(size=(600, 8))],
        (4,),
    ),
    "a sensor at rest": (lambda _: drawn(hard_tables.resting_sensor, 111), (4,)),
    "parallel lines": (parallel_lines, (2,)),
    "close rings": (
        lambda rng: noisy(rng, circle(rng, 1000, 0) * rng.choice([0.9, 1], (1000, 1)), 0.003),
        (4,),
    ),
    "a cardioid of few points": (lambda _: shape("cardioid", 0.001, 16, 60), (4,)),
    "a rose, of which a quintic fits most": (lambda _: shape("four-leaved rose", 0.01, 100, 2000), (6,)),
    "three axes": (lambda _: shape("three axes", 0.001, 101, 2000), (2, 2, 2)),
    "a negligible misfit": (lambda _: shape("Whitney's umbrella", 0.03, 6, 1000), (3,)),
    "the drift of an integrator": (orbit, (2,)),
    "the cylinder of a helix": (helix, (2,)),
    "a quadric in five columns": (bent_sheet, (2,)),
    "a sphere in 16 columns": (lambda rng: noisy(rng, sphere(rng, 800, 16), 0.01), (2,)),
    "a narrow column that is no noise": (lambda rng: np.c_[circle(rng), rng.uniform(3, 3.04, 300)], (2,)),
    "columns in other units": (lambda rng: np.c_[circle(rng) * [1, 1000], rng.normal(3, 10, 300)], (2,)),
}


@pytest.mark.parametrize("name", SURE)
def test_laws_without_doubt(name):
    table, expected = SURE[name]
    found = find(table(default_rng(0)))
    assert (degrees(found), any(found.law_doubts)) == (expected, False)


DOUBTED = {
    "few points": (lambda _: shape("circle and triple product", 0.001, 30, 30), (2,), "too few points"),
    "a cusp": (lambda rng: shape("cusp", 0.03, rng.integers(99), 500), (3,), "fit equally well"),
    "a flat curve": (lambda _: shape("curve (t, t^3, t^4)", 0.01, 25, 60), (2, 2), "one more relation"),
    "a wide ring beside a narrow column": (
        lambda rng: np.c_[circle(rng, 2000, 0.09), rng.normal(0, 0.1, 2000)],
        (2,),
        "so wide",
    ),
    "a circle that is out of round": (lambda rng: wobbling_circle(rng, 0.0015), (2,), "pattern"),
    "the same in a plane": (
        lambda rng: noisy(rng, wobbling_circle(rng, 0.0012)[:, [0, 1, 0]], [0, 0, 0.001]),
        (1, 2),
        "pattern",
    ),
    "a weak pattern under much noise": (
        lambda rng: noisy(rng, wobbling_circle(rng, 0.012), 0.025),
        (2,),
        "pattern",
    ),
    "a long quartic": (
        lambda rng: shape("trifolium", 0.01, 0, 600) @ rng.normal(size=(2, 2)) + [0.3, 0.7],
        (4,),
        "approximate",
    ),
    "a weak bend": (lambda _: drawn(hard_tables.transcendental_curves, 102), (2,), "approximate"),
    "a long helix": (lambda _: helix(default_rng(2)), (2, 4), "approximate"),
    "a plane among five noisy columns": (
        lambda rng: noisy(
            rng, rng.uniform(size=(500, 4)) @ np.c_[np.eye(4), np.ones(4)] @ (np.eye(5) + 1), 0.12
        ),
        (1,),
        "almost as constant",
    ),
}


@pytest.mark.parametrize("name", DOUBTED)
def test_laws_with_a_doubt(name):
    table, expected, reason = DOUBTED[name]
    found = find(table(default_rng(0)))
    assert degrees(found) == expected
    assert reason in " ".join(sum(found.law_doubts, ()))


def test_strays_that_are_nested_in_clusters():
    rng = default_rng(1)
    found = find(np.r_[circle(rng), rng.uniform(-1e3, 1e3, (100, 2))])
    assert (degrees(found), found.holds.mean()) == ((2,), 0.75)


def test_long_tails_are_no_strays():
    rng = default_rng(2)
    assert find(circle(rng, 1000, 0) + 0.005 * rng.standard_t(8, (1000, 2))).holds.all()
    rng = default_rng(0)
    a, b = rng.lognormal(0, 1, (2, 300))
    found = find(noisy(rng, np.c_[a, b, a * a * b], 0.01))
    assert degrees(found) == (3,) and found.holds.all()


def test_rows_that_the_first_fit_missed_are_taken_back():
    found = find(with_strays(default_rng(0), shape("deltoid", 0.003, 0, 500)))
    assert (degrees(found), any(found.law_doubts)) == ((4,), False)


def test_two_axes_and_two_rows_beside_them_are_no_cubic():
    X = default_rng(0).exponential(size=(80, 2))
    X[:39, 0] = X[39:78, 1] = 0
    assert find(X).laws == ()


def test_a_relation_that_pins_down_no_new_direction_may_still_be_needed():
    # These are the degrees of the minimal generators of the projective curve, by Singular's mstd.
    assert degrees(find(np.linspace(-1, 1, 200)[:, None] ** [1, 2, 5, 6])) == (2, 2, 2, 3, 3, 3, 4)


def test_a_stated_noise_rejects_a_band_that_is_thin_but_far_off():
    X = circle(default_rng(0), 300, 0.01)
    assert (degrees(find(X, np.full(2, 0.003))), degrees(find(X, np.full(2, 0.01)))) == ((), (2,))


def test_quadrics_as_close_as_the_known_planes_need_only_a_narrow_gap(data):
    X = np.loadtxt(data / "series/cyclooctane.csv", delimiter=",", skiprows=1)[:, :21]
    assert search(ShapeSample(X, None), 2, 750).degrees.tolist() == [1] * 3 + [2] * 16


def test_a_stated_noise_allows_a_wide_band():
    X = circle(default_rng(0), 1000, 0.16)
    assert (degrees(find(X)), degrees(find(X, np.full(2, 0.16)))) == ((), (2,))


def test_errors_that_drift_widen_the_standard_errors():
    rng, t = default_rng(0), np.linspace(0, 1, 1000)
    errors = 0.002 * np.repeat(rng.normal(size=50), 20)
    drifting, mixed = (
        find(np.c_[t, 1.3 * t + 0.7 + e]).laws[0].estimate for e in (errors, rng.permutation(errors))
    )
    assert drifting.standard_errors[0] > 3 * mixed.standard_errors[0]


def test_skewed_columns_give_no_candidates():
    sample = ShapeSample(default_rng(0).exponential(size=(2000, 2)) ** 2, None)
    assert not list(candidates(sample, 6, spectrum(sample.design(6)), None, 0.2))


def test_a_thin_band_of_low_contrast_must_look_gaussian():
    sample, even = ShapeSample(circle(default_rng(0)), None), Pattern(0, 0.5, 1, 5 / 9)
    grades = [
        grade(Candidate(2, np.ones(6), 0.05, 1000, 5, 0.05, contrast, 0, even), sample) for contrast in (3, 9)
    ]
    assert grades == [Grade.REJECTED, Grade.CLEAN]


def test_the_search_ends_where_many_polynomials_interpolate():
    rng = default_rng(0)
    X = rng.exponential(size=(300, 5)) * (rng.random((300, 5)) > 0.85)
    assert len(search(ShapeSample(X, None), 6, 750).relations) < 9


def test_columns_that_have_a_few_huge_values():
    rng = default_rng(0)
    X = rng.uniform(1, 2, (45, 2))
    X[:3] *= 10 ** rng.uniform(12, 14, (3, 1))
    assert find(X).laws == ()
