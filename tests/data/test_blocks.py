"""A long file is read in blocks, with the result that it would give in one piece."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polyideal._data.columns import Columns
from polyideal._data.files import reading
from polyideal._data.files.remarks import Remarks
from polyideal._data.table import read_table

ODD_ROWS = [
    "",
    "||||",
    "# a comment",
    "#1 Auto|1~5|2|true|",
    '"two\n# lines"|1~5|2|true|',
    '"a|b"|1~5|2|true|',
    "007|NA|#REF!|false|",
    "kim|1~5",
    "flat #3|1~5|2|true|",
    "kim|1~5|2|true| # checked",
    "kim|0~30000000000000004|1~7976931348623157e8|true|",
    "kim|1e400|True|maybe|",
    "kim|$1~50|9007199254740992|true|",
    "kim|0~1234567890123456789|-3e-7||4~5",
]


@settings(max_examples=12, phases=["generate"])
@given(
    st.dictionaries(st.integers(60, 180), st.sampled_from(ODD_ROWS), max_size=4),
    st.sampled_from([",.", ";,", "\t."]),
    st.sampled_from(["", "Total|1|2||\n", "\nSource: our own data\n", "||||\n" * 500]),
    st.booleans(),
)
def test_blocks_give_the_same_table(tmp_path_factory, odd, signs, end, drop):
    rows = [odd.get(n, f"item {n}|{n}~25|{n * n}|{n % 2 == 0}|") for n in range(200)]
    text = "\n".join(["A title", "name|x|y|ok|late", *rows, end]).translate(str.maketrans("|~", signs))
    path = tmp_path_factory.getbasetemp() / "long.csv"
    path.write_text(text, newline="\r\n")
    whole = reading.read_file(path, whole=True, drop_bad_rows=drop, exclude=["late"] * drop)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "BLOCK", 1200)
        parts = reading.read_file(path, whole=True, drop_bad_rows=drop, exclude=["late"] * drop)
    pd.testing.assert_frame_equal(parts.frame, whole.frame, check_exact=True, check_index_type=False)
    assert sorted(parts.remarks) == sorted(whole.remarks)


def test_memory_does_not_grow_with_the_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "BLOCK", 2**14)
    monkeypatch.setattr("polyideal._data.files.text.BUFFER_BYTES", 2**14)
    monkeypatch.setattr(reading, "BUFFER_BYTES", 2**14)
    peaks = []
    for rows in (3_000, 40_000):
        (tmp_path / "t.csv").write_text("a,b,c,d,e,f\n" + "1.5,2.5,3,4,5,6\n" * rows)
        tracemalloc.start()
        assert sum(map(len, reading.read_blocks(tmp_path / "t.csv", Remarks()))) == rows
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@pytest.mark.parametrize(("last", "lost"), [("Acme,5", [[1], [3]]), ("Ac", [[1, 3], [3]])])
def test_dirty_and_lost_cells_stay_unreadable(tmp_path, last, lost):
    (tmp_path / "t.csv").write_text(f"name,a,b\nAcme,1,2\nBolt,#REF!,\nAcme,3,4\n{last}")
    (frame,) = reading.read_blocks(tmp_path / "t.csv", Remarks(), whole=True, keep_unreadable=True)
    table = read_table(frame, like=Columns(("a", "b")), lenient=True)
    assert [np.flatnonzero(table.unreadable(i)).tolist() for i in range(2)] == lost
