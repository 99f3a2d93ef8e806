"""Tables that obey no law, in ways that tempt a search to state one."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.random import Generator

from paper_experiments import hard_tables
from paper_experiments.corpus.relation_scoring import frame
from paper_experiments.planted_tables import planted_table
from paper_experiments.shape_catalog import solid_cloud


def _size(rng: Generator) -> tuple[int, int]:
    return rng.choice([30, 100, 300, 2000]), rng.choice([2, 3, 5, 8])


def correlated(rng: Generator) -> np.ndarray:
    return planted_table(rng.integers(2**32), rng.choice([4, 8, 15]), 0, 0, _size(rng)[0], count=0).X


def near_copies(rng: Generator) -> np.ndarray:
    """One figure in several years, with correlations from 0.9 to 0.96."""
    rows, columns = _size(rng)
    return rng.normal(100, 20, (rows, 1)) + rng.normal(0, rng.uniform(4, 7), (rows, columns))


def heavy_tails(rng: Generator) -> np.ndarray:
    size = _size(rng)
    return rng.standard_cauchy(size) if rng.random() < 0.5 else rng.lognormal(0, 3, size)


def few_rows(rng: Generator) -> np.ndarray:
    return rng.uniform(1, 9, (rng.choice([6, 10, 15]), rng.choice([2, 3, 6, 10]))).round(
        rng.choice([0, 1, 3])
    )


def codes(rng: Generator) -> np.ndarray:
    """Answers on a scale, and measurements, with a code for missing that often fills a whole row."""
    size = _size(rng)
    X = np.where(rng.random(size[1]) < 0.5, rng.integers(1, 6, size), rng.normal(50, 10, size).round(1))
    missing = (rng.random((size[0], 1)) < rng.choice([0.05, 0.3, 0.6])) | (rng.random(size) < 0.05)
    return np.where(missing, rng.choice([-999, 9999, 0]), X)


def messy(rng: Generator) -> np.ndarray:
    """Correlated columns that are skewed, heavy-tailed or rounded, as those of real tables are."""
    rows, columns = rng.choice([30, 100, 300]), rng.choice([2, 2, 3, 6])
    X = rng.normal(size=(rows, 1)) + rng.choice([0.3, 1]) * rng.standard_t(3, (rows, columns))
    for column in X.T:
        column[:] = [column, np.exp(column.clip(max=5)), np.round(column).clip(0), column**2][rng.integers(4)]
    return X


def labels_and_dates(rng: Generator) -> pd.DataFrame:
    """A log of daily measurements, whose levels differ widely between sites."""
    rows, columns = _size(rng)
    site = rng.integers(rng.choice([2, 3, 6]), size=rows)
    X = rng.uniform(10, 90, (6, columns))[site] + rng.normal(0, rng.choice([0.5, 3]), (rows, columns))
    days = pd.Timestamp("2021-03-01") + pd.to_timedelta(np.cumsum(rng.integers(1, 4, rows)), "D")
    return frame(X.round(2)).assign(site=np.array(list("ABCDEF"))[site], date=days)


def _framed(draw: Callable[[Generator], np.ndarray]) -> Callable[[Generator], pd.DataFrame]:
    return lambda rng: frame(draw(rng))


def _hard(draw: Callable[[Generator], hard_tables.Table]) -> Callable[[Generator], pd.DataFrame]:
    return lambda rng: frame(draw(rng)[0])


# As a spreadsheet holds them.
RECORDS = {
    "correlated": _framed(correlated),
    "near-copies": _framed(near_copies),
    "heavy-tails": _framed(heavy_tails),
    "few-rows": _framed(few_rows),
    "codes": _framed(codes),
    "messy": _framed(messy),
    "labels-and-dates": labels_and_dates,
}
# As an instrument gives them.
CLOUDS = {
    "solid": _framed(lambda rng: solid_cloud(int(rng.integers(2**32)), _size(rng)[0])),
    "clusters": _hard(hard_tables.clusters),
    "repeated-settings": _hard(hard_tables.repeated_settings),
    "factorial": _hard(hard_tables.factorial_designs),
    "mostly-zeros": _hard(hard_tables.mostly_zeros),
    "random-walks": _hard(hard_tables.random_walks),
}
