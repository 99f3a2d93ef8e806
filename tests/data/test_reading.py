import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polyideal._data.files import grid, reading
from polyideal._data.files.reading import read_file

NAMES = ["größe", "y", "z"]
VALUES = [[1.5, -2.0, 1200.25], [0.125, 4.0, 3e-7], [3.0, 6.5, 0.0], [4.75, 8.0, -1.0]]
CLEAN = "größe,y,z\n1.5,-2,1200.25\n0.125,4,3e-7\n3,6.5,0\n4.75,8,-1\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, *arguments, **options):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(tmp_path / "t.csv", *arguments, **options)

    return read


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "doubled tabs": CLEAN.replace(",", "\t").replace("4\t", "4\t\t"),
    "spaces": "  " + CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": GERMAN,
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "decimal commas in quotes": '"' + GERMAN.strip().replace(";", '","').replace("\n", '"\n"') + '"',
    "grouped digits": GERMAN.replace("1200", "1.200"),
    "grouped digits in quotes": CLEAN.replace("1200.25", '"1,200.25"'),
    "a minus sign": CLEAN.replace("-2", "\u22122"),
    "full-width digits": CLEAN.replace("6.5", "\uff16\uff0e\uff15"),
    "a negative in brackets": CLEAN.replace("-2", "(2.00)"),
    "a trailing minus": CLEAN.replace("-2", "2.0-"),
    "dashes as units": CLEAN.replace("z\n", "z\n-,-,-\n"),
    "a byte order mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": GERMAN.encode("cp1252"),
    "padding with zero bytes": CLEAN.replace("z\n", "z\0\0\n"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "empty rows": "\n,,\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "empty columns": "," + CLEAN.strip().replace("\n", ",,\n,") + ",,",
    "comments": '# made in 2020, by "us\n' + CLEAN.replace("3,6.5", "# 1,2,3\n3,6.5"),
    "a commented header": "# " + CLEAN.replace(",", " "),
    "a title": "Run 7, of March 2020\n\n" + CLEAN,
    "a title among spaces": "Results of the 2 runs in May\n" + CLEAN.replace(",", " "),
    "settings above": "sep=;\nSamples;4;\nRate;0,5;\n" + GERMAN,
    "units": CLEAN.replace("z\n", "z\nm,[s],kg\n"),
    "a note below": CLEAN + "\nSource: our own data\n",
    "an index": pd.DataFrame(VALUES, columns=NAMES).to_csv(),
    "row names": '"größe" "y" "z"\n'
    + "".join(f'"{i + 1}" {a} {b} {c}\n' for i, (a, b, c) in enumerate(VALUES)),
    "a text column": pd.DataFrame(VALUES, columns=NAMES)
    .assign(note=["a, b", "x\ny", "", "5"])
    .to_csv(index=False),
}


@pytest.mark.parametrize("form", SAME)
def test_the_usual_ways_of_saving(read, form):
    frame = read(SAME[form]).frame
    assert (list(frame.columns), frame.to_numpy().tolist()) == (NAMES, VALUES)


def test_a_workbook(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame([["Read me"]]).to_excel(book, sheet_name="About", header=False, index=False)
        rows = [["Run 7", None, None], [None] * 3, NAMES, *VALUES]
        pd.DataFrame(rows).to_excel(book, sheet_name="Data", header=False, index=False, startcol=1)
        pd.DataFrame([[1, 2]]).to_excel(book, sheet_name="Old")
    frame, remarks = read_file(tmp_path / "t.xlsx")
    assert (list(frame.columns), frame.to_numpy().tolist(), list(frame.index)) == (
        NAMES,
        VALUES,
        [4, 5, 6, 7],
    )
    assert "'Old'" in remarks[0]


@given(
    st.lists(st.tuples(*[st.floats(allow_nan=False, allow_infinity=False)] * 2), min_size=1, max_size=5),
    st.sampled_from([",", ";", "\t", " "]),
    st.booleans(),
)
def test_floats_keep_every_bit(tmp_path_factory, rows, separator, header):
    path = tmp_path_factory.mktemp("floats") / "t.csv"
    pd.DataFrame([(0.5, 0.25), *rows], columns=["a", "b"]).to_csv(
        path, sep=separator, header=header, index=False
    )
    assert read_file(path).frame.to_numpy().tolist()[1:] == list(map(list, rows))


@pytest.mark.parametrize(
    ("content", "remark", "values"),
    [
        ("1,2\n3,4\n", "no header", [[1, 2], [3, 4]]),
        ("My data\n1.5,2\n3,4\n", "text above the table", [[1.5, 2], [3, 4]]),
        ("0,1\n0.5,2\n3,4\n", "numbers of the columns", [[0.5, 2], [3, 4]]),
        ("name,x\nkim,1\nlee,2\n", "text column 'name'", [[1], [2]]),
        ("x,y,z\n1,,2\n3,,4\n", "empty column 'y'", [[1, 2], [3, 4]]),
        ("x\n1\n# 2\n3\n", "comments in row 3", [[1], [3]]),
    ],
)
def test_what_is_left_out_or_assumed_is_said(read, content, remark, values):
    table = read(content)
    assert table.frame.to_numpy().tolist() == values
    assert remark in " ".join(table.remarks)


BAD_ROWS = [
    ("1.5,-2,1200.25", "1.5,,1200.25", "Row 2, column 'y': the value is missing"),
    ("0.125,4,", "#N/A,4,", "Row 3, column 'größe': the value is missing"),
    ("0.125,4,", "#DIV/0!,4,", "Row 3, column 'größe': '#DIV/0!'"),
    ("3,6.5,0", "3,6.5 kg,0", "Row 4, column 'y': '6.5 kg'"),
    ("3,6.5,0", "3,1e999,0", "Row 4, column 'y': '1e999' is not a finite"),
    ("3,6.5,0", "3,6,5,0", "Row 4 has 4 cells, not 3"),
    ("3,6.5,0", "größe,y,z", "Row 4, column 'größe'"),
    ("4.75,8,-1", "4.75", "Row 5, column 'y': the value is missing"),
    ("1.5,-2,1200.25", "?,?,?", "Row 2, column 'größe'"),
]


@pytest.mark.parametrize(("good", "bad", "cause"), BAD_ROWS)
def test_a_bad_row_is_named_or_dropped_on_request(read, good, bad, cause):
    with pytest.raises(ValueError, match=cause):
        read(CLEAN.replace(good, bad))
    frame, remarks = read(CLEAN.replace(good, bad), drop_bad_rows=True)
    assert len(frame) == 3 and all(row in VALUES for row in frame.to_numpy().tolist())
    assert re.fullmatch(r"Dropped for missing or dirty cells: row \d\.", remarks[-1])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("x,y\n", "no numbers"),
        (b"\x89PNG\r\n\x1a\n\0\0\0", "neither a text table"),
        (b"PK\x03\x04junk", "no readable .xlsx"),
        ('x,y\n1,"2\n3,4\n', "never closed"),
        ("1,?,3\n4,5,6\n7,8,9\n", "Row 1, column 'x2'"),
        ("x y z\n1 2 3\n4 6\n7 8 9\n", "Row 3 has 2 cells"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "2 names but the rows have 4 cells"),
        ("x\n1,5\n2,5\n", "decimal signs"),
        ("x;y\n1,234;5\n2,500;6\n", "--decimal"),
        ("x;y\n0,5;1\n1.234;2\n0,7;3\n", "--decimal"),
        ("x;y\n0,5;1\n1.5;2\n0,7;3\n", "Row 3, column 'x': '1.5' has another decimal sign"),
        ("name,x\na,1\nb,2\nTotal,3\n", "Row 4 looks like a total"),
    ],
)
def test_what_is_in_doubt_is_an_error(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content)


def test_options(read):
    assert read("x;y\n1,234;5\n", decimal=",").frame.x.tolist() == [1.234]
    assert read("x;y\n1,234;5\n", decimal=".").frame.x.tolist() == [1234]
    assert list(read(CLEAN.replace("6.5", "?"), ["Z", "1"]).frame.columns) == ["z", "größe"]
    with pytest.raises(ValueError, match="no column 'w'; the columns are größe, y, z"):
        read(CLEAN, ["w"])


@pytest.mark.parametrize(
    ("found", "clean"),
    [
        ("as-found/ENB2012_data.xlsx", "uci/energy_heating.csv"),
        ("as-found/banknote_authentication.csv", "uci/banknote.csv"),
        ("as-found/seeds_dataset.csv", "uci/seeds.csv"),
        ("as-found/hudson-bay-lynx-hare.csv", "series/lynx_hare.csv"),
    ],
)
def test_files_as_found(data, found, clean):
    expected = pd.read_csv(data / clean)
    np.testing.assert_allclose(
        read_file(data / found).frame.iloc[:, : expected.shape[1]], expected, atol=0.005
    )


def test_the_cars_as_found(data):
    with pytest.raises(ValueError, match="Row 34, column 'horsepower'"):
        read_file(data / "as-found/auto-mpg.data")
    frame, remarks = read_file(data / "as-found/auto-mpg.data", drop_bad_rows=True)
    np.testing.assert_array_equal(frame, pd.read_csv(data / "uci/auto_mpg.csv").dropna()[frame.columns])
    assert frame.shape == (392, 8) and "'car_name'" in remarks[0]


def test_a_whole_table_keeps_text_and_missing_cells(read):
    rows = ["kim,1.5,TRUE,1,", "NA,,false,2,", "lee,n.d.,,3+,", "max,2,TRUE,4+,", "Total,3.5,,5,"]
    frame, remarks = read("name,x,ok,size,gap\n" + "\n".join(rows), whole=True)
    assert frame.astype(object).fillna("-").to_dict("list") == {
        "name": ["kim", "-", "lee", "max"],
        "x": [1.5, "-", "-", 2],
        "ok": [1, 0, "-", 1],
        "size": ["1", "2", "3+", "4+"],
        "gap": ["-"] * 4,
    }
    assert list(frame.index) == [2, 3, 4, 5]
    assert "total or mean, in row 6" in remarks[0] and "Row 4, column 'x': 'n.d.'" in remarks[1]
    assert list(read("name,x\na,1\n,2\nb,\n", whole=True, drop_bad_rows=True).frame.x) == [1, 2]
    with pytest.raises(ValueError, match="Row 4 has 3 cells"):
        read("x,y\n1,\n2,3\n4,5,6\n7,8\n", whole=True)


def test_columns_are_excluded_and_kept(read):
    assert list(read(CLEAN.replace("6.5", "?"), exclude=["Y"]).frame) == ["größe", "z"]
    assert list(read(CLEAN, ["z", "y"], exclude=["y"], keep=["1", "z"]).frame) == ["z", "größe"]
    with pytest.raises(ValueError, match="leaves no column"):
        read(CLEAN, exclude=["1", "2", "3"])


def test_columns_with_one_heading_are_told_apart(read):
    frame, remarks = read("v,v,v_1\n1,2,3\n4,5,6\n", ["2", "1"])
    assert frame.to_dict("list") == {"v_2": [2, 5], "v_1_": [1, 4]} and "named 'v'" in remarks[0]
    with pytest.raises(ValueError, match="Several columns are named 'v'"):
        read("v,v\n1,2\n", ["v"])


def test_large_integers_keep_every_digit(read):
    assert read(f"n,m\n1,{2**53 + 1}\n2,{10**30 + 1}\n").frame.m.tolist() == [2**53 + 1, 10**30 + 1]


def test_an_assumed_encoding_is_named_and_can_be_overridden(read):
    content = "масса,y\n1,2\n".encode("cp1251")
    assert "Windows-1252" in read(content).remarks[0] and not read(CLEAN).remarks
    frame, remarks = read(content, encoding="cp1251")
    assert list(frame) == ["масса", "y"] and not remarks
    for encoding in ("utf-8", "no such"):
        with pytest.raises(ValueError, match=f"cannot be read with --encoding {encoding}"):
            read(content, encoding=encoding)


def test_a_file_past_the_limits_is_refused(read, monkeypatch):
    with pytest.raises(ValueError, match="100,000 columns"):
        read("1," * 100_001)
    monkeypatch.setattr(grid, "MAX_CELLS", 10)
    with pytest.raises(ValueError, match="limit of 10 cells"):
        read(CLEAN)
    monkeypatch.setattr(reading, "MAX_BYTES", 10)
    with pytest.raises(ValueError, match="limit of 10 bytes"):
        read(CLEAN)


PIECES = [
    *'\n\n\n,,;\t |"#%-.e\r\x1b²',
    "1",
    "2.5",
    "1,234",
    "0",
    "x",
    "NA",
    "Total",
    "true",
    "V",
    "# of ",
    "% fat",
]


@settings(max_examples=300)
@given(st.one_of(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.binary()), st.booleans())
def test_any_file_gives_a_table_or_a_clear_error(tmp_path_factory, content, whole):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    try:
        frame = read_file(path, whole=whole).frame
    except ValueError as error:
        assert re.fullmatch(rf"{re.escape(str(path))}: (It|No|Row|The|A|One) .*[.,]", str(error), re.DOTALL)
    else:
        assert frame.size and frame.columns.is_unique
        assert whole or np.isfinite(frame.to_numpy(float)).all()
