import pickle
from pathlib import Path
from unittest.mock import Mock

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


def lines_of(table):
    return table.to_csv(index=False, lineterminator="\n")


@pytest.mark.parametrize(
    "text",
    [
        lines_of(TABLE.rename(columns={"both": "sum"})),
        lines_of(TABLE.assign(both=None)),
        lines_of(TABLE.assign(both=TABLE.both.astype(str).where(TABLE.index % 2 == 0, "#REF!"))),
        lines_of(TABLE.assign(both=TABLE.both.astype(str).where(TABLE.index != 9, "#N/A!?"))),
        lines_of(TABLE).rpartition(",")[0],
    ],
    ids=["renamed", "empty", "half unreadable", "one unreadable", "cut short"],
)
def test_what_was_not_checked_has_its_own_status(run, files, text):
    (files / "new.csv").write_text(text)
    status, out, _ = run("check", files / "laws.json", files / "new.csv")
    assert status == 3 and "could not be fully checked" in out


def test_saved_laws_that_hold_no_law_pass_nothing(run, files):
    find_relations(TABLE[["a", "b"]]).save(files / "none.json")
    assert run("check", files / "none.json", files / "clean.csv")[0] == 3


@pytest.mark.parametrize("name", ["#1 Auto Parts", "a note\n# with a second line"])
def test_a_hash_sign_hides_no_row(run, files, name):
    wrong = TABLE.index == 14
    table = TABLE.assign(name=np.where(wrong, name, "n"), both=TABLE.both + wrong)
    (files / "new.csv").write_text(lines_of(table))
    status, out, _ = run("check", files / "laws.json", files / "new.csv")
    assert status == 1 and "1 of 80 rows breaks" in out


@pytest.mark.parametrize("error", [pickle.UnpicklingError("damaged cache"), EOFError("damaged cache")])
def test_an_unexpected_error_is_not_taken_for_a_broken_row(run, files, monkeypatch, error):
    monkeypatch.setattr("polyideal.load", Mock(side_effect=error))
    status, _, err = run("check", files / "laws.json", files / "clean.csv")
    assert status == 70 and "damaged cache" in err


def test_a_long_file_gives_the_findings_of_all_its_blocks(run, files, monkeypatch):
    monkeypatch.setattr("polyideal._data.files.reading.BLOCK", 2**12)
    rows = lines_of(TABLE).splitlines()[1:] * 50
    rows[7], rows[3000], rows[3900] = "n,200,300,501", "n,200,#REF!,500", "n,200,300,499"
    (files / "long.csv").write_text("\n".join(["name,a,b,both", *rows]))
    status, out, _ = run("check", files / "laws.json", files / "long.csv", "--output", files / "found.csv")
    assert status == 1 and "2 of 4,000 rows" in out and "first in row 3002" in out
    assert pd.read_csv(files / "found.csv").row.tolist() == [9, 3902]
