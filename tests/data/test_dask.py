import numpy as np
import pandas as pd
import pytest

from polyideal import vanishing_ideal
from polyideal._data.inputs import read_points

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

ANGLES = np.random.default_rng(0).uniform(0, 7, 6000)
X = np.column_stack([3 * np.cos(ANGLES), np.sin(ANGLES), np.random.default_rng(1).random(6000)])
BLOCKS = ((0, 1, 2500, 0, 3000, 499), (2, 1))  # uneven, empty, and split across the columns


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    scheduler = {"dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(**options, scheduler_kwargs=scheduler) as cluster,
        cluster.get_client() as client,
    ):
        yield client


def assert_same(found, expected):
    assert (found.order_ideal, found.leading_terms) == (expected.order_ideal, expected.leading_terms)
    np.testing.assert_allclose(found.evaluate(X), expected.evaluate(X), atol=1e-9)


def test_masked_cells_are_refused_as_in_memory():
    with pytest.raises(ValueError, match="masked values"):
        vanishing_ideal(da.ma.masked_greater(da.from_array(X, chunks=BLOCKS), 2.9), 0.02)
    nothing_masked = da.ma.masked_greater(da.from_array(X, chunks=BLOCKS), 9)
    assert_same(vanishing_ideal(nothing_masked, 0.02), vanishing_ideal(X, 0.02))


def test_a_series_is_one_column():
    series = pd.Series([1.0, 2, 1, 2], name="a")
    assert (
        vanishing_ideal(dd.from_pandas(series, npartitions=2), 0).to_text()
        == vanishing_ideal(series, 0).to_text()
    )


def test_an_array_of_unknown_width_is_refused():
    blocks = da.from_array(X, chunks=BLOCKS)
    with pytest.raises(ValueError, match="number of columns is unknown"):
        vanishing_ideal(blocks[:, blocks[0] > 0], 0.02)


# The tests above run before the cluster starts, since its workers would slow them.
@pytest.mark.parametrize(("psi", "oracle"), [(0.02, "frank-wolfe"), (0.02, "svd"), (1e-9, "lstsq")])
def test_blocks_give_what_memory_gives(client, psi, oracle):
    blocks, options = da.from_array(X, chunks=BLOCKS), {"oracle": oracle, "max_degree": 4}
    ideal = vanishing_ideal(blocks, psi, variable_order="pearson", **options)
    assert_same(ideal, vanishing_ideal(X, psi, variable_order="pearson", **options))
    values = ideal.evaluate(blocks)
    assert isinstance(values, da.Array)
    np.testing.assert_allclose(values.compute(), ideal.evaluate(X), atol=1e-12)
    assert ideal.verify(blocks).ok
    assert not ideal.verify(blocks * 1.5).ok


def test_frames_with_empty_partitions(client):
    frame = pd.DataFrame(X, columns=["u", "v", "w"]).assign(keep=np.arange(6000) // 1000 != 2)
    lazy = dd.from_pandas(frame, npartitions=6)
    lazy, frame = lazy[lazy.keep], frame[frame.keep]
    ideal = vanishing_ideal(lazy[["u", "v", "w"]], 0.02)
    assert_same(ideal, vanishing_ideal(frame[["u", "v", "w"]], 0.02))
    np.testing.assert_allclose(ideal.evaluate(lazy[["w", "keep", "v", "u"]]).compute(), ideal.evaluate(frame))
    np.testing.assert_array_equal(read_points(lazy).sample(50), read_points(frame).sample(50))


def test_faults_are_located(client):
    broken = X.copy()
    broken[4000, 2] = np.nan
    with pytest.raises(ValueError, match="'x3' holds NaN in row 4000"):
        vanishing_ideal(da.from_array(broken, chunks=BLOCKS), 0.02)
    with pytest.raises(ValueError, match="NaN"):
        vanishing_ideal(X, 0.1).evaluate(da.from_array(broken, chunks=BLOCKS)).compute()
    with pytest.raises(ValueError, match="no rows"):
        vanishing_ideal(da.zeros((0, 3)), 0.02)


def test_a_worker_restarts_during_the_fit(client, tmp_path):
    visits = tmp_path / "visits"

    def read(block):
        """Its worker's process ends at the tenth visit to a block, in the middle of a pass."""
        import os

        with visits.open("a") as log:
            log.write(f"{os.getpid()}\n")
        if len(visits.read_text().split()) >= 10 and not (tmp_path / "ended").exists():
            (tmp_path / "ended").touch()
            os._exit(1)
        return block

    before = set(client.run(lambda: __import__("os").getpid()).values())
    blocks = da.from_array(X, chunks=(1500, 3)).map_blocks(read, meta=np.empty((0, 3)))
    assert_same(vanishing_ideal(blocks, 0.02), vanishing_ideal(X, 0.02))
    client.wait_for_workers(1, timeout=60)
    assert set(client.run(lambda: __import__("os").getpid()).values()) != before
