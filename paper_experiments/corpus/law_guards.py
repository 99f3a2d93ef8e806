"""Tables that hide a short law, or suggest one that is not there.

Where the truth is beyond the search, such as a sum with a wave in it, a doubt or no law is a good outcome.
"""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from numpy.random import Generator

from paper_experiments.corpus.case import Case
from paper_experiments.corpus.guards import Draw, guard_cases
from paper_experiments.corpus.relation_scoring import Table

ROWS = 600
Inputs = Callable[[Generator], np.ndarray]  # one row for each of the columns a, b, c, ...
Spoil = Callable[[np.ndarray, Generator], np.ndarray]


def _frame(inputs: np.ndarray, **others: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(dict(zip("abcdefghijkl", inputs, strict=False)) | others)


def computed(
    inputs: Inputs,
    law: Callable[..., np.ndarray],
    spoil: Spoil = lambda y, _: y,
    *,
    rows: int | None = None,
    noise: float | None = None,
) -> Draw:
    """The column y is `law` of the inputs, and then spoiled. The table has the first `rows` rows."""

    def draw(rng: Generator) -> Table:
        columns = inputs(rng)
        y = law(*columns)
        return Table(_frame(columns, y=spoil(y, rng))[:rows], _frame(columns, y=y), noise=noise)

    return draw


def lawless(draw: Draw) -> Draw:
    return lambda rng: Table((table := draw(rng)).rows, noise=table.noise)


def uniform(count: int = 2, low: float = 1, high: float = 9, decimals: int = 15) -> Inputs:
    return lambda rng: rng.uniform(low, high, (count, ROWS)).round(decimals)


def normal(count: int) -> Inputs:
    return lambda rng: rng.normal(size=(count, ROWS))


def skewed(count: int, spread: float) -> Inputs:
    return lambda rng: rng.lognormal(1, spread, (count, ROWS))


def whole(count: int, low: int, high: int) -> Inputs:
    return lambda rng: rng.integers(low, high, (count, ROWS))


def near_copies(rng: Generator) -> np.ndarray:
    return rng.normal(100, 20, ROWS) + rng.normal(0, 2, (2, ROWS))


def last_mostly_zero(count: int, filled: int) -> Inputs:
    def draw(rng: Generator) -> np.ndarray:
        parts = rng.integers(1, 900, (count, ROWS))
        parts[-1, filled:] = 0
        return parts

    return draw


def sparse_parts(rng: Generator) -> np.ndarray:
    present = rng.random((4, ROWS)) < [[0.75], [0.5], [0.2], [0.1]]
    return (rng.lognormal([[3], [2], [2], [6]], 1, (4, ROWS)) * present).astype(np.float32).astype(float)


def prices(rng: Generator) -> np.ndarray:
    """A price, a discount in percent, and a count."""
    return np.array([*rng.uniform([[30], [8]], [[60], [16]], (2, ROWS)).round(1), rng.integers(5, 60, ROWS)])


def additive(size: float) -> Spoil:
    return lambda y, rng: y + rng.normal(0, size, len(y))


def relative(size: float) -> Spoil:
    return lambda y, rng: y * rng.normal(1, size, len(y))


def rounded(decimals: int) -> Spoil:
    return lambda y, _: y.round(decimals)


def single_precision(y: np.ndarray, _: Generator) -> np.ndarray:
    return y.astype(np.float32).astype(float)


def first(count: int) -> np.ndarray:
    return np.arange(ROWS) < count


def signs(rng: Generator) -> np.ndarray:
    return rng.choice([-1, 1], ROWS)


def total(*parts: np.ndarray) -> np.ndarray:
    return np.sum(parts, axis=0)


def plane(a: np.ndarray, b: np.ndarray, *_: np.ndarray) -> np.ndarray:
    return 1.37 * a + 1.13 * b


def wave(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.sin(2 * a) * np.sin(2 * b)


def series(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return b * (0.0273 * a**2 + 0.157 * a + 1.13)


def _several(inputs: np.ndarray, clean: dict[str, np.ndarray], **spoiled: np.ndarray) -> Table:
    return Table(_frame(inputs, **clean | spoiled), _frame(inputs, **clean), len(clean))


def beside_a_near_copy(rng: Generator) -> Table:
    a, b = inputs = rng.lognormal(3, 0.5, (2, ROWS))
    clean = {"change": a - b, "gain": a / b - 1, "near": b}
    return _several(inputs, clean, near=relative(0.002)(b, rng))


def two_rounded_products(rng: Generator) -> Table:
    a, b, c = inputs = rng.lognormal(0, 0.5, (3, ROWS))
    y, z = 2.5 * a * b, 1.7 * a * c
    return _several(inputs, {"y": y, "z": z}, y=y.round(2), z=z.round(2))


def share_of_a_derived_total(rng: Generator) -> Table:
    a, b, c = inputs = rng.lognormal(0, 0.4, (3, ROWS))
    y = 9.87 * c * a / (a + b)
    return _several(inputs, {"y": y, "total": a + b}, y=y.round(1))


def noisy_sum_beside_a_rounded_one(rng: Generator) -> Table:
    a, b, c = inputs = rng.lognormal(3, 0.5, (3, ROWS))
    y, w = a + b, 1.231 * a + 0.457 * b + 1.669 * c
    return _several(inputs, {"y": y, "w": w}, y=additive(0.004)(y, rng), w=w.round(1))


def all_rounded(rng: Generator) -> Table:
    a, b, _ = inputs = rng.normal([[25], [31], [70]], [[1], [1], [5]], (3, ROWS))
    clean = _frame(inputs, y=a + b)
    return Table(clean.round(2), clean)


def strays_far_out(rng: Generator) -> Table:
    a, b, c = inputs = rng.lognormal(0, 0.7, (3, ROWS))
    clean = _frame(inputs, y=a / (a + b + c))
    return Table(clean * np.where(rng.random(clean.shape) < 0.08, 10, 1), clean)


def conic(rng: Generator) -> Table:
    u = rng.uniform(0, 7, ROWS)
    clean = _frame(np.array([3.17 + 1.37 * np.cos(u), 2.71 + np.sin(u)]))
    return Table(clean + rng.normal(0, 0.002, clean.shape), clean)


def mean_of_narrow_columns(rng: Generator) -> Table:
    middle, half = rng.normal(30, 0.4, ROWS), rng.uniform(0, 0.2, ROWS)
    return _several(np.array([middle - half, middle + half]), {"y": middle}, y=additive(0.01)(middle, rng))


def unlisted_fees(rng: Generator) -> Table:
    """The total has one of three fees in it, so no sum is exact."""
    fare, tip = np.round(2 * rng.lognormal(2.3, 0.6, ROWS)) / 2, rng.uniform(0, 6, ROWS).round(2)
    table = _frame(np.array([fare, tip]), y=fare + tip + rng.choice([3.3, 3.8, 4.3], ROWS))
    return Table(table.round(2), table)


def function_of_a_narrow_column(function: Callable[[np.ndarray], np.ndarray]) -> Draw:
    return computed(
        lambda rng: np.r_[rng.lognormal(0, 0.1, (1, ROWS)).round(4), rng.normal(size=(3, ROWS))],
        lambda a, *_: function(a),
        rounded(4),
    )


LAWFUL = {
    # Errors that look like another kind.
    "single-precision": computed(whole(2, 50, 999), lambda a, b: 100 * a / b, single_precision),
    "lost-digits": computed(uniform(), np.multiply, lambda y, _: y + 3e4 - 3e4),
    "fine-noise": computed(uniform(), total, additive(3e-7)),
    "noise-within-a-last-digit": computed(uniform(decimals=1), total, additive(0.015)),
    "coarse-rounding": computed(uniform(), total, rounded(0)),
    "all-rounded": all_rounded,
    "rows-with-fewer-digits": computed(
        uniform(decimals=2), np.multiply, lambda y, _: np.where(first(140), y.round(), y.round(2))
    ),
    "sparse-parts-in-single-precision": computed(sparse_parts, total, single_precision),
    "tiny-systematic-error": computed(uniform(), plane, lambda y, _: y + 1e-6 * np.sin(y**2)),
    "skewed-errors": computed(uniform(), total, lambda y, rng: y + rng.exponential(0.02, ROWS) - 0.014),
    "very-heavy-tails": computed(
        uniform(), lambda a, b: plane(a, b) + 2.71, lambda y, rng: y + 0.02 * rng.standard_t(2, ROWS)
    ),
    "slow-drift": computed(
        uniform(),
        lambda a, b: plane(a, b) + 2.71,
        lambda y, rng: y + np.convolve(rng.normal(0, 0.004, ROWS + 29), np.ones(30), "valid"),
    ),
    "stated-noise": computed(uniform(), total, additive(0.02), noise=0.012),
    # Rows that break the law.
    "slips": computed(
        uniform(decimals=2), np.multiply, lambda y, rng: y.round(2) + 0.3 * signs(rng) * first(40)
    ),
    "flipped-signs": computed(
        uniform(decimals=2), np.multiply, lambda y, _: np.where(first(30), -y, y).round(2)
    ),
    "shifted-points": computed(
        uniform(decimals=2), np.divide, lambda y, _: y.round(3) * np.where(np.arange(ROWS) % 10, 1, 0.1)
    ),
    "exceptions-on-one-side": computed(
        uniform(), total, lambda y, rng: y + rng.uniform(1, 5, ROWS) * first(90)
    ),
    "exceptions-on-both-sides": computed(
        uniform(), total, lambda y, rng: y + signs(rng) * rng.uniform(1, 5, ROWS) * first(90)
    ),
    "four-exceptions-in-thirty": computed(uniform(), total, lambda y, _: y + first(4), rows=30),
    "strays-far-out": strays_far_out,
    # Terms that are easy to lose.
    "part-mostly-zero": computed(last_mostly_zero(3, 8), total),
    "twelve-parts": computed(last_mostly_zero(12, 30), total),
    "small-part": computed(
        lambda rng: np.r_[skewed(2, 0.5)(rng), 0.1 * normal(1)(rng)], total, additive(0.01)
    ),
    "weak-influence": computed(normal(3), lambda a, b, c: plane(a, b) + 0.005 * c, additive(0.01)),
    "weak-influence-in-much-noise": computed(
        normal(3), lambda a, b, c: plane(a, b) + 0.03 * c, additive(0.06)
    ),
    "only-divides": computed(uniform(), lambda a, _: 4.43 + 8.69 / a, relative(0.002)),
    "only-its-square-divides": computed(uniform(), lambda a, _: 0.43 + 8.69 / a**2, relative(0.002)),
    "sum-divides": computed(uniform(), lambda a, b: 28.7 / (a + b), relative(0.002)),
    "small-percentage": computed(uniform(), lambda a, b: a * (1 + b / 100), relative(0.004)),
    # Little evidence.
    "wide-band": computed(normal(2), plane, additive(0.06)),
    "wide-band-round-number": computed(normal(1), lambda a: 2 * a, additive(0.08)),
    "twenty-rows": computed(uniform(), plane, additive(0.04), rows=20),
    "five-numbers-thirty-rows": computed(
        uniform(5), lambda *x: np.dot([1.37, 0.61, 2.93, 1.71, 0.83], x), additive(0.004), rows=30
    ),
    "series": computed(uniform(), series, additive(0.02)),
    "series-on-eighty-rows": computed(uniform(), series, additive(0.02), rows=80),
    "square-of-five-levels": computed(
        lambda rng: np.r_[whole(1, 1, 6)(rng), normal(1)(rng)], lambda a, _: a**2
    ),
    "sum-of-three-levels": computed(
        lambda rng: np.r_[whole(2, 0, 3)(rng), normal(1)(rng)], lambda a, b, _: a + b
    ),
    "mean-of-near-copies": computed(near_copies, lambda a, b: (a + b) / 2, additive(0.2)),
    "mix-of-near-copies": computed(near_copies, lambda a, b: 0.637 * a + 0.413 * b, rounded(1)),
    # Forms that another form imitates.
    "proportion": computed(uniform(1), lambda a: 3 * a),
    "conic": conic,
    "mean-of-narrow-columns": mean_of_narrow_columns,
    "long-product": computed(skewed(2, 0.3), lambda a, b: 3.7 * a * a * b, rounded(1)),
    "product-and-a-term": computed(uniform(), lambda a, b: 1.37 * a * b + 2.71 * a, additive(0.05)),
    "saturation": computed(uniform(1, 0.4, 40, 2), lambda a: 4.69 * a / (a + 2.81), rounded(2)),
    "quotient": computed(uniform(1, 1, 40, 2), lambda a: (7.9 * a + 4.19) / (a + 4.71), rounded(3)),
    "parabola": computed(uniform(1, 0, 10, 2), lambda a: 3.17 + 41.3 * a - 4.91 * a * a, rounded(2)),
    "narrow-harmonic-sum": computed(uniform(2, 9, 10, 3), lambda a, b: a * b / (a + b), rounded(3)),
    "discount": computed(prices, lambda a, b, _: a * (1 - b / 100), rounded(4)),
    "discounted-total": computed(prices, lambda a, b, c: c * a * (1 - b / 100), rounded(2)),
    "luminance": computed(
        lambda rng: rng.normal(110, 20, (3, ROWS)).round(),
        lambda *x: np.dot([0.299, 0.587, 0.114], x),
        rounded(0),
    ),
    # Truths that are no polynomial.
    "weak-wave": computed(uniform(), lambda a, b: plane(a, b) + 0.03 * wave(a, b), additive(0.02)),
    "strong-wave": computed(uniform(), lambda a, b: plane(a, b) + 0.15 * wave(a, b), additive(0.02)),
    "series-with-a-sine": computed(
        uniform(), lambda a, b: b * (0.22 * a**2 + 4 * a + 7 + 0.004 * np.sin(a)), rounded(1)
    ),
    "compound-growth": computed(
        lambda rng: rng.uniform([[100], [0]], [[900], [0.08]], (2, ROWS)), lambda a, b: -a * np.expm1(-b)
    ),
    "real-power": computed(uniform(1, 80, 125, 2), lambda a: a**0.37, rounded(3)),
    "narrow-sine": function_of_a_narrow_column(np.sin),
    "narrow-arctangent": function_of_a_narrow_column(np.arctan),
    "narrow-exponential": function_of_a_narrow_column(np.exp),
    "narrow-entropy": function_of_a_narrow_column(lambda a: a * np.log(9 * a)),
    "unlisted-fees": unlisted_fees,
    # Several laws, which can be restated through each other.
    "beside-a-near-copy": beside_a_near_copy,
    "two-rounded-products": two_rounded_products,
    "share-of-a-derived-total": share_of_a_derived_total,
    "noisy-sum-beside-a-rounded-one": noisy_sum_beside_a_rounded_one,
}


def _unrelated(columns: Inputs) -> Draw:
    return lambda rng: Table(_frame(columns(rng)))


def few_settings(rng: Generator) -> np.ndarray:
    return np.repeat(rng.uniform(1, 9, (3, 4)), 40, axis=1) + rng.normal(0, 0.002, (3, 160))


def often_at_its_bound(rng: Generator) -> np.ndarray:
    bound = rng.integers(100, 900, ROWS)
    return np.array(
        [bound, bound - rng.integers(1, 12, ROWS) * (rng.random(ROWS) < 0.25), rng.normal(size=ROWS)]
    )


def often_equal(rng: Generator) -> np.ndarray:
    a = rng.integers(1, 900, ROWS)
    return np.array([a, np.select([first(450), first(500)], [a, 936 - a], rng.integers(1, 900, ROWS))])


def sum_of_few_values_on_most_rows(rng: Generator) -> np.ndarray:
    a, b, c = rng.integers(0, 3, (3, ROWS))
    return np.array([a, b, a + np.where(first(520), b, c), rng.normal(size=ROWS)])


WITHOUT_LAW = {
    "correlation": lawless(computed(normal(2), plane, additive(0.3))),
    "far-beyond-the-stated-noise": lawless(computed(uniform(), total, additive(0.02), noise=0.001)),
    "sum-on-half-of-the-rows": lawless(
        computed(uniform(), total, lambda y, rng: np.where(first(315), y, rng.permutation(y)))
    ),
    "few-settings": _unrelated(few_settings),
    "often-at-its-bound": _unrelated(often_at_its_bound),
    "often-equal": _unrelated(often_equal),
    "sum-of-few-values-on-most-rows": _unrelated(sum_of_few_values_on_most_rows),
}


def cases() -> Iterator[Case]:
    return guard_cases("laws", LAWFUL, WITHOUT_LAW)
