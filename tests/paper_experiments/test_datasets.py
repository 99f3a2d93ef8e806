from urllib.error import URLError

import numpy as np
import pandas as pd
import pytest
from sklearn.utils import Bunch

from paper_experiments import datasets


@pytest.fixture
def no_local_data(monkeypatch, tmp_path):
    monkeypatch.delenv("POLYIDEAL_DATA", raising=False)
    monkeypatch.setattr(datasets, "DEBIAN_FASHION", tmp_path / "absent")


def serve_from_openml(monkeypatch, expected_id, features, target):
    def fetch(data_id, as_frame):
        assert data_id == expected_id and as_frame
        return Bunch(data=pd.DataFrame(features), target=pd.Series(target, name="class", dtype="category"))

    monkeypatch.setattr(datasets, "fetch_openml", fetch)


@pytest.mark.parametrize("name", datasets.SOURCES)
def test_local_tables_are_complete_numbers(name, data):
    X, y = datasets.load(name)
    assert np.isfinite(X.to_numpy()).all() and len(y) == len(X) and y.name not in X


def test_download_from_openml(no_local_data, monkeypatch):
    serve_from_openml(monkeypatch, 1499, np.ones((210, 7)), ["1", "2", "3"] * 70)
    X, y = datasets.load("seeds")
    assert X.shape == (210, 7) and y[:3].tolist() == [1, 2, 3]


def test_download_of_fashion(no_local_data, monkeypatch):
    serve_from_openml(monkeypatch, 40996, np.full((2, 784), 255), ["9", "0"])
    X, y = datasets.load("fashion")
    assert X.shape == (2, 784) and X.iloc[0, 0] == 255 and y.tolist() == [9, 0]


def test_download_of_a_file(no_local_data, monkeypatch, tmp_path):
    pd.DataFrame(np.tile(np.arange(5.0), (9568, 1))).to_csv(tmp_path / "data.csv", index=False)
    monkeypatch.setattr(datasets, "fetch_file", lambda url: tmp_path / "data.csv")
    X, y = datasets.load("power_plant")
    assert X.iloc[0].tolist() == [0, 1, 2, 3] and y[0] == 4


def test_a_download_of_the_wrong_shape_is_refused(no_local_data, monkeypatch):
    serve_from_openml(monkeypatch, 1499, np.ones((3, 7)), ["1", "2", "3"])
    with pytest.raises(ValueError, match=r"\(210, 7\), not \(3, 7\)"):
        datasets.load("seeds")


@pytest.mark.parametrize(
    "name, remedy",
    [("seeds", "uci/seeds.csv"), ("htru2", "POLYIDEAL_DATA"), ("fashion", "dataset-fashion-mnist")],
)
def test_offline_message(no_local_data, monkeypatch, name, remedy):
    def offline(*arguments, **keywords):
        raise URLError("no route")

    monkeypatch.setattr(datasets, "fetch_openml", offline)
    monkeypatch.setattr(datasets, "fetch_file", offline)
    with pytest.raises(ConnectionError, match=f"Could not download {name}.*{remedy}"):
        datasets.load(name)


def test_splits_are_the_papers():
    np.random.seed(3)
    for train, test in datasets.splits(50, 0.6):
        assert len(train) == 30 and [*train, *test] == np.random.permutation(50).tolist()
