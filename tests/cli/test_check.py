from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from polyideal import find_relations

A, B = np.random.default_rng(0).integers(100, 900, (2, 80))
TABLE = pd.DataFrame({"name": "n", "a": A, "b": B, "both": A + B})


@pytest.fixture
def files(tmp_path):
    find_relations(TABLE).save(tmp_path / "laws.json")
    TABLE.to_csv(tmp_path / "clean.csv", index=False)
    TABLE.assign(a=np.where(np.arange(80) == 4, -A, A)).to_csv(tmp_path / "dirty.csv", index=False)
    return tmp_path


def test_the_exit_status_says_whether_a_row_breaks_a_law(run, files):
    assert run("check", files / "laws.json", files / "clean.csv")[0] == 0
    status, out, _ = run("check", files / "laws.json", files / "dirty.csv", "--output", files / "found.csv")
    assert status == 1
    assert "Row 6 misses" in out  # the line of the file
    (finding,) = pd.read_csv(files / "found.csv").itertuples()
    assert (finding.row, finding.column, finding.suggestion) == (6, "a", A[4])


@pytest.mark.parametrize("name", ["laws.json", "dirty.csv"])
def test_never_overwrites_its_input(run, files, name):
    before = (files / name).read_bytes()
    (files / "link").symlink_to(files / name)
    status, _, err = run("check", files / "laws.json", files / "dirty.csv", "--output", files / "link")
    assert (status, (files / name).read_bytes()) == (2, before)
    assert "would overwrite" in err


def test_only_relations_can_be_checked(run, files):
    status, _, err = run("check", Path(__file__).parents[1] / "saved/v1/dynamics.json", files / "clean.csv")
    assert status == 2
    assert "only relations" in err
