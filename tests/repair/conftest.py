import numpy as np
import pandas as pd
import pytest

from paper_experiments.shape_catalog import STANDARD
from polyideal import find_relations


def _orders(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"item": "bolt", "count": rng.integers(20, 90, rows)}, index=range(100, 100 + rows))
    table["price"] = rng.uniform(2, 9, rows).round(2)
    table["net"] = (table["count"] * table.price).round(2)
    table["freight"] = rng.uniform(15, 60, rows).round(2)
    table["total"] = (table.net + table.freight).round(2)
    table["shelf"] = rng.normal(size=rows)
    return table


@pytest.fixture
def orders():
    """New rows with net = count * price and total = net + freight, labelled from 100."""
    return _orders(50, 1)


@pytest.fixture(scope="session")
def order_laws():
    return find_relations(_orders(400, 0))


@pytest.fixture(scope="session")
def circle():
    """The unit circle, learned from points with noise 0.01."""
    return find_relations(STANDARD["circle"].sample(0.01, 0)[0], names=["x", "y"], max_degree=2).rationalize()


def _invoices(rows, seed):
    rng = np.random.default_rng(seed)
    net, tax = rng.integers(1000, 200_000, rows), rng.integers(100, 20_000, rows)
    return pd.DataFrame({"net": net / 100, "tax": tax / 100, "gross": (net + tax) / 100})


@pytest.fixture
def invoices():
    """New rows in cents with gross = net + tax."""
    return _invoices(40, 1)


@pytest.fixture(scope="session")
def invoice_law():
    return find_relations(_invoices(300, 0))


@pytest.fixture(scope="session")
def fastfood(data):
    """The table and its laws."""
    table = pd.read_csv(data / "tables/fastfood.csv")
    return table, find_relations(table)
