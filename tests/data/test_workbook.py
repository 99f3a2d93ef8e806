import datetime

import openpyxl
import pytest

from polyideal._data.files import workbook
from polyideal._data.files.reading import read_file


@pytest.fixture
def read(tmp_path):
    def read(*sheets, hidden=(), **options):
        book = openpyxl.Workbook()
        for number, rows in enumerate(sheets):
            sheet = book.create_sheet(f"S{number}")
            sheet.sheet_state = "hidden" if number in hidden else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "t.xlsx")
        return read_file(tmp_path / "t.xlsx", **options)

    return read


@pytest.mark.parametrize("decimal", [None, ",", "."])
def test_stored_numbers_have_no_decimal_sign(read, decimal):
    rows = [[1.131, 0.5], [2.25, 1e-7], [3, 1234.567]]
    assert read([["x", "y"], *rows], decimal=decimal).frame.to_numpy().tolist() == rows


def test_numbers_stored_as_text_follow_the_decimal_sign(read):
    assert read([["x"], [1.131], ["1,131"]], decimal=",").frame.x.tolist() == [1.131, 1.131]


def test_hidden_sheets_come_last(read):
    frame, remarks = read([["old"], [1]], [["new"], [2]], hidden=[0])
    assert list(frame) == ["new"] and remarks == ["Read the sheet 'S1', and not 'S0'."]
    assert read([["old"], [1]], hidden=[0]).remarks == ["Read the hidden sheet 'S0'."]


def test_formulas_with_no_stored_value_are_named(read):
    rows, cause = [["x", "y"], [1, "=2*A2"], [2, "=2*A3"]], "2 formulas with no stored value, first in B2"
    assert cause in read(rows).remarks[0]
    with pytest.raises(ValueError, match=cause):
        read(rows, columns=["y"])
    with pytest.raises(ValueError, match="1 formula with no stored value"):
        read([["x"], ["=1+1"]], [["old"], [1]], hidden=[1])


def test_headings_dates_and_booleans(read):
    rows = [["# by Kim"], ["# of cars", "day", "ok"], [1, datetime.datetime(2020, 1, 2, 3, 4), True]]
    frame = read(rows, whole=True).frame
    assert frame.to_dict("index") == {3: {"# of cars": 1, "day": "2020-01-02 03:04:00", "ok": 1}}


def test_a_workbook_past_the_limits_is_refused(read, monkeypatch):
    with pytest.raises(ValueError, match="One row has 16384 cells"):
        read([{16384: 1}, *[[1]] * 100])
    monkeypatch.setattr(workbook, "MAX_BYTES", 10_000)
    with pytest.raises(ValueError, match="unpacked, it passes the limit"):
        read([[1.5] * 20] * 20)
