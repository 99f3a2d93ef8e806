"""Files as instruments write them. In each case → is a tab and / a new line."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polyideal._data.files.reading import read_file

POINTS = [[0.6, 0.8], [1.0, 0.0], [-0.28, 0.96], [0.0, -1.0]]


def rows(form):
    return " / ".join(form.format(*point, n=n) for n, point in enumerate(POINTS))


DATA = rows("{},{}")
SETTINGS = " / ".join(f"Setting {n},{n}" for n in range(30))


@pytest.fixture
def read(tmp_path):
    def read(content, *arguments, **options):
        (tmp_path / "t.csv").write_text(content.replace("→", "\t").replace(" / ", "\n"), "utf-8")
        return read_file(tmp_path / "t.csv", *arguments, **options)

    return read


LAYOUTS = {
    "settings as wide as the table": "Channels→2→ / Samples→300→300 / X0→0→0 / End of header→→ / "
    + "X_Value→a→b / "
    + rows("→{}→{}"),
    "a heading for comments": "Samples→4→4 / X_Value→a→b→Comment / " + rows("→{}→{}"),
    "labelled rows under settings": "Gain,1,1 / Offset,0,0 / time,a,b / " + rows("12:00:0{n},{},{}"),
    "settings with a header": "Setting,Left,Right / Gain,1,1 /  / name,a,b / " + rows("p,{},{}"),
    "settings right under a title": "Model,DS1,v2 / Gain,1,1 / name,a,b / " + rows("p,{},{}"),
    "settings above clock times": "Model,DS1,v2 / Gain,1,1 / time,a,b / -,V,V / " + rows("12:0{n},{},{}"),
    "settings that an end line closes": "Key,L,R / Gain,1,1 / [Data] / name,a,b / " + rows("p,{},{}"),
    "a small table of settings": "rate,gain / 100,2 /  / a,b / " + DATA,
    "more settings than points": f"{SETTINGS} / a,b / {DATA}",
    "settings without separators": f"{SETTINGS.replace(',', ': ')} / a;b / " + rows("{};{}"),
    "settings wider than the table": "Range,1,2,3,4 / a,b / " + DATA,
    "a count of the rows": "4 / a,b / " + DATA,
    "words above the header": "Operator,Kim / a,b / " + DATA,
    "the same unit twice": "a,b / Volt,Volt / " + DATA,
    "an unknown unit twice": "a,b / Torr,Torr / " + DATA,
    "units as words": "Model,DS1054 / a,b / Second,Volt / " + DATA,
    "a known unit beside an unknown one": "a,b / Torr,Oersted / " + DATA,
    "rare units": "a,b / kOe,emu / " + DATA,
    "unknown units per volume": "a,b / CFU/mL,Bubnoff / " + DATA,
    "unknown units beside a column of text": "name,a,b / ,Bubnoff,Smoot / " + rows("p,{},{}"),
    "units with signs": "a,b / °C,%RH / " + DATA,
    "a comment after two slashes": "a,b / " + DATA.replace("0.8", "0.8 // checked"),
    "numbers inside labels": "name→a→b / " + rows("site {n}→{}→{}"),
    "numbers inside labels under two words": "site name→a→b / " + rows("site {n}→{}→{}"),
    "numbers inside dates": "day,a,b / " + rows("1{n} May 2024 at 12:00,{},{}"),
    "units under an empty line": "a,b /  / V,V / " + DATA,
    "one unit": "a,b / ,mV / " + DATA,
    "a logger's four rows": "TOA5,site,CR1000,1234,v3 / TIME,a,b / TS,Volts,Deg C / ,Avg,Avg / "
    + rows("2020-01-01 10:0{n},{},{}"),
    "settings beside the units": "a,b,Start,Increment / Volt,Volt,-6e-3,1e-5 / " + DATA,
    "a rule under the header": "a b / ---- ---- / " + rows("{} {}"),
    "groups above the header": "Position, / a,b / " + DATA,
    "a closing line and settings": f"a,b / {DATA} / End of data / Checksum,1234",
    "results under a gap": f"a,b / {DATA} /  / Peak,0.6 / Width,3",
    "a comment after a row": "a,b / " + DATA.replace("0.8", "0.8  # checked, twice"),
    "comments after all rows": "a,b / " + rows("{},{} # run {n}"),
    "comments among spaces": "a b / " + rows("{} {} # run {n}, checked"),
    "a comment in its own cell": "a→b / " + rows("{}→{}").replace("0.8", "0.8→#checked"),
    "a # inside text": "flat,a,b,colour / " + rows("3 # 4,{},{},#ff0000"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_table_is_found(read, layout):
    frame, remarks = read(LAYOUTS[layout])
    assert (list(frame), frame.to_numpy().tolist()) == (["a", "b"], POINTS)
    assert remarks


@pytest.mark.parametrize("above", ["Rate,100,Hz", "Rate,100 / Gain,2 / ", "Run 7"])
def test_settings_above_a_table_with_no_header(read, above):
    assert read(f"{above} / {DATA}").frame.to_numpy().tolist() == POINTS


def test_closed_settings_as_wide_as_a_table_with_no_header(read):
    content = "Channels→2→ / Samples→300→300 / End of header→→ / " + rows("→{}→{}")
    assert read(content, drop_bad_rows=True).frame.to_numpy().tolist() == POINTS


@pytest.mark.parametrize(
    ("content", "row"),
    [
        ("a,b / 1,2 / over,flow / " + DATA, 3),
        ("a,b / 1,2 /  / a,b / " + DATA, 4),
        ("name,a / p,1 / q,broken / r,2 / s,3 / t,4", 3),
        ("name,a,b / p,1,2 / q,#REF!,#VALUE! / " + rows("r,{},{}"), 3),
        ("name,a,b / " + "p,1,2 / " * 6 + "q,see,note / " + "r,3,4 / " * 9, 8),
        ("a / 1 / oops / 2 / 3 / 4", 3),
        ("time,a / 12:00,#DIV/0! / 12:01,1 / 12:02,2 / 12:03,3", 2),
        ("1,2 / over,flow / " + DATA, 2),
        ("oops,2 / " + DATA, 1),
        (f"a,b / {DATA} / oops,2", 6),
        (f"a,b / {DATA} / paused / 1,2", 6),
        ("a,b / 1,1.#INF / " + DATA, 2),
        ("name,a,b / p,, / " + rows("q,{},{}"), 2),
    ],
)
def test_a_bad_row_is_not_taken_for_a_header_or_a_note(read, content, row):
    with pytest.raises(ValueError, match=f"Row {row}, column"):
        read(content)


@pytest.mark.parametrize("name", ["% fat", "% CO2", "# of cars", '"a, m"', '"# of cars"', "#"])
@pytest.mark.parametrize("units", ["", "kg,m / "])
def test_headings_are_kept_whole_and_can_be_picked(read, name, units):
    for header in (f"{name},y", f"y,{name}"):
        assert name.strip('"') in read(f"{header} / {units}{DATA}").frame
        assert list(read(f"{header} / {units}{DATA}", f"y,{name}".split(",")).frame) == ["y", name.strip('"')]


@pytest.mark.parametrize("title", ["Operator,Kim,Lee", "Run 7"])
def test_letters_under_a_title_of_another_width_are_names(read, title):
    assert list(read(f"{title} / m,g / {DATA}").frame) == ["m", "g"]


def test_a_mark_before_plain_names_is_a_comments(read):
    assert list(read(f"% Model: 7 / % time,y / {DATA}").frame) == ["time", "y"]
    assert list(read(f"# cars,y / {DATA}", ["# cars"]).frame) == ["cars"]
    assert list(read(f"# cars,# bikes / {DATA}").frame) == ["# cars", "# bikes"]
    assert len(read(f"x,y / {DATA} / % paused, briefly / 1,2").frame) == 5


@given(
    st.lists(st.lists(st.sampled_from(["1.5", "", "NA"]), min_size=3, max_size=3), max_size=12), st.booleans()
)
def test_no_number_is_lost_among_missing_cells(tmp_path_factory, cells, labelled):
    path, cells = tmp_path_factory.mktemp("gaps") / "t.csv", [*cells, ["1.5", "", ""]]
    path.write_text("\n".join(",".join(["p"] * labelled + row) for row in [list("abc"), *cells]))
    frame = read_file(path, whole=True).frame
    assert (frame[list("abc")] == 1.5).sum().tolist() == [
        column.count("1.5") for column in zip(*cells, strict=True)
    ]


@pytest.mark.parametrize(("above", "header"), [("# Run 7 / ", "% fat,y"), ("", "# cars,% fat")])
def test_other_marks_do_not_cut_a_heading(read, above, header):
    assert list(read(f"{above}{header} / {DATA}").frame) == header.split(",")


@pytest.mark.parametrize("header", ["count,weight", "min,max"])
def test_names_that_are_also_units_stay_names(read, header):
    assert list(read(f"Operator,Kim / {header} / {DATA}").frame) == header.split(",")


def test_two_rows_that_could_both_be_the_header_are_named(read):
    frame, remarks = read(f"a,b / Bubnoff,Smoot / {DATA}")
    assert list(frame) == ["Bubnoff", "Smoot"] and "if it holds units, put them in brackets" in remarks[0]
    assert list(read(f"a,b / (Bubnoff),(Smoot) / {DATA}").frame) == ["a", "b"]


def test_a_heading_may_look_like_the_labels_under_it(read):
    assert list(read("Title / x1,y / " + rows("x{n},{}")).frame) == ["y"]


def test_every_row_may_start_with_a_mark(read):
    assert read("#id,a,b / " + rows("#{n},{},{}")).frame.to_dict("split")["data"] == POINTS


def test_years_can_be_a_header(read):
    assert list(read("country,2019,2020,2021 / " + rows("c{n},{},{},7.5")).frame) == ["2019", "2020", "2021"]
    assert len(read("2019,2020,2021 / 2001,2005,2011 / 1990,1991,1999").frame) == 3
