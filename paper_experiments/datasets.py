"""The public data sets of the experiments, and the splits that all methods share.

The tables belong to the UCI Machine Learning Repository (CC BY 4.0). They are read from
``$POLYIDEAL_DATA/uci/`` when that variable is set, and are downloaded otherwise. Breast cancer
ships with scikit-learn. Fashion-MNIST (H. Xiao, K. Rasul, R. Vollgraf) comes from Debian's package
``dataset-fashion-mnist`` when that is installed, and is downloaded otherwise.
"""

import gzip
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import fetch_file, fetch_openml, load_breast_cancer

DEBIAN_FASHION = Path("/usr/share/datasets/fashion-mnist")

Split = tuple[np.ndarray, np.ndarray]


class Source(NamedTuple):
    """Where a table is found. In every copy the target is the last column."""

    file: str
    public: int | str  # an OpenML data id, or the address of a CSV file
    shape: tuple[int, int]  # of the complete rows' features


_UCI = "https://archive.ics.uci.edu/static/public/{}/data.csv"
SOURCES = {
    "banknote": Source("banknote.csv", 1462, (1372, 4)),  # V. Lohweg
    "concrete": Source("concrete.csv", _UCI.format(165), (1030, 8)),  # I-C. Yeh
    "credit": Source("credit_default.csv", 42477, (30000, 23)),  # I-C. Yeh
    "htru2": Source("htru2.csv", _UCI.format(372), (17898, 8)),  # R. Lyon and others
    "mpg": Source("auto_mpg.csv", 196, (392, 7)),  # StatLib; R. Quinlan
    "power_plant": Source("power_plant.csv", _UCI.format(294), (9568, 4)),  # P. Tüfekci, H. Kaya
    "seeds": Source("seeds.csv", 1499, (210, 7)),  # M. Charytanowicz and others
    "skin": Source("skin.csv", 1502, (245057, 3)),  # R. Bhatt, A. Dhall
    "spambase": Source("spambase.csv", 44, (4601, 57)),  # M. Hopkins and others
}


def load(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """Return the features and the target of "cancer", "fashion" or a data set in `SOURCES`.

    Mpg loses its six incomplete rows and the cars' names. Fashion has its 60,000 training images
    first, then its 10,000 test images.
    """
    if name == "cancer":
        return load_breast_cancer(return_X_y=True, as_frame=True)
    if name == "fashion":
        return _fashion()
    if name not in SOURCES:
        known = ", ".join(sorted(["cancer", "fashion", *SOURCES]))
        raise ValueError(f"There is no data set {name!r}; choose one of {known}.")
    source = SOURCES[name]
    if folder := os.environ.get("POLYIDEAL_DATA"):
        table = pd.read_csv(Path(folder, "uci", source.file))
    else:
        remedy = f"set POLYIDEAL_DATA to a folder that holds uci/{source.file}"
        table = _download(name, source.public, remedy)
    table = table.drop(columns=["car_name", "id"], errors="ignore").dropna(ignore_index=True)
    X, y = table.iloc[:, :-1].astype(float), pd.to_numeric(table.iloc[:, -1].astype(object))
    if X.shape != source.shape:
        raise ValueError(f"The features of {name} should have shape {source.shape}, not {X.shape}.")
    return X, y


def splits(n_rows: int, train_share: float, count: int = 10) -> list[Split]:
    """Return (train, test) row numbers, drawn as in Wirth, Kera and Pokutta (2023)."""
    random = np.random.RandomState(3)
    cut = int(train_share * n_rows)
    orders = [random.permutation(n_rows) for _ in range(count)]
    return [(order[:cut], order[cut:]) for order in orders]


def _download(name: str, public: int | str, remedy: str) -> pd.DataFrame:
    try:
        if isinstance(public, int):
            bunch = fetch_openml(data_id=public, as_frame=True)
            return pd.concat([bunch.data, bunch.target], axis=1)
        return pd.read_csv(fetch_file(public))
    except OSError as error:
        raise ConnectionError(
            f"Could not download {name} ({error}); connect to the internet, or {remedy}."
        ) from error


def _fashion() -> tuple[pd.DataFrame, pd.Series]:
    if not DEBIAN_FASHION.is_dir():
        table = _download("fashion", 40996, "install Debian's package dataset-fashion-mnist")
        return table.iloc[:, :-1].astype(np.uint8), table.iloc[:, -1].astype(np.uint8)

    def read(kind: str, header_bytes: int) -> np.ndarray:
        files = [DEBIAN_FASHION / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k")]
        content = b"".join(gzip.decompress(file.read_bytes())[header_bytes:] for file in files)
        return np.frombuffer(content, np.uint8)

    pixels = pd.DataFrame(read("images-idx3", 16).reshape(-1, 28 * 28))
    return pixels.rename(columns=lambda i: f"pixel{i + 1}"), pd.Series(read("labels-idx1", 8))
