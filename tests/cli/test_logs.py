"""Time series as loggers write them, through the command line."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

SECONDS = 2 * np.arange(300)
MOMENTS = pd.Timestamp("2024-12-31 23:58:00") + pd.to_timedelta(SECONDS, "s")
COOLING = 20 + 60 * np.exp(-SECONDS / 100)
CLOCK = MOMENTS.strftime("%H:%M:%S")


@pytest.mark.parametrize(
    ("times", "suffix"),
    [
        (CLOCK, "csv"),
        (MOMENTS, "csv"),
        (MOMENTS.strftime("%Y-%m-%dT%H:%M:%SZ"), "csv"),
        (MOMENTS - MOMENTS[0], "csv"),
        (MOMENTS.strftime("%Y-%m-%d %H:%M:%S UTC"), "csv"),
        (MOMENTS, "xlsx"),
        (MOMENTS.time, "xlsx"),
    ],
)
def test_dates_clocks_and_durations_give_rates_per_second(run, tmp_path, times, suffix):
    table, path = pd.DataFrame({"time": times, "T": COOLING}), tmp_path / f"log.{suffix}"
    {"csv": table.to_csv, "xlsx": table.to_excel}[suffix](path, index=False)
    status, out, _ = run("dynamics", path, "--time", "time")
    assert status == 0 and "T' = -0.01*T + 0.2\n" in out and "rates are per second" in out


def test_offsets_count_across_the_change_of_clocks(run, tmp_path):
    moments = pd.date_range("2024-03-30 12:00", periods=60, freq="h", tz="Europe/Berlin")
    times = moments.strftime("%a %b %d %Y %H:%M:%S GMT%z (Central European Time)")
    table = pd.DataFrame({"time": times, "c": np.exp(-np.arange(60) * 3600 / 1e5)})
    table.to_csv(tmp_path / "log.csv", index=False)
    assert "c' = -1e-05*c\n" in run("dynamics", tmp_path / "log.csv", "--time", "time")[1]


@pytest.mark.parametrize(
    ("start", "step", "form"),
    [
        (0.5, 0.0005, "hh:mm:ss.000"),
        (45352.5, 0.0005, "yyyy-mm-dd hh:mm:ss.000"),
        (0, 2000, "[h]:mm:ss"),
        (0.5, 2000, "h:mm:ss"),
    ],
)
def test_a_workbooks_times_may_be_fast_or_pass_24_hours(run, tmp_path, start, step, form):
    book = openpyxl.Workbook()
    book.active.append(["time", "c"])
    for n in range(100):
        book.active.append([start + n * step / 86400, np.exp(-n / 20)])
        book.active.cell(n + 2, 1).number_format = form
    book.save(tmp_path / "log.xlsx")
    _, out, _ = run("dynamics", tmp_path / "log.xlsx", "--time", "time")
    assert float(out.splitlines()[1].removeprefix("  c' = ").removesuffix("*c")) == pytest.approx(
        -0.05 / step
    )


def test_every_repair_is_reported(run, tmp_path):
    readings = np.round(COOLING * 4) / 4
    readings[[20, 70, 71, 150, 200, 260]], readings[[40, 100, 101]] = -999, np.nan
    pd.DataFrame({"rownames": np.arange(300) + 1, "time": CLOCK, "T": readings}).to_csv(
        tmp_path / "log.csv", index=False
    )
    status, out, err = run("dynamics", tmp_path / "log.csv", "--time", "time")
    rate, offset = out.splitlines()[1].removeprefix("  T' = ").split("*T + ")
    assert status == 0 and (float(rate), float(offset)) == pytest.approx((-0.01, 0.2), rel=0.01)
    for words in (
        "rownames",
        "-999 in 'T' as missing (6 cells)",
        "steps of 0.25 in T",
        "9 rows with missing",
    ):
        assert words in out + err


def test_a_time_that_cannot_be_read_is_named_with_its_line(run, tmp_path):
    table = pd.DataFrame({"time": [*CLOCK[:9], "noon", *CLOCK[10:]], "T": COOLING})
    table.to_csv(tmp_path / "log.csv", index=False)
    status, _, err = run("dynamics", tmp_path / "log.csv", "--time", "time")
    assert status == 2 and "line 11" in err and "'noon' cannot be read" in err


def test_conserved_quantities_of_a_log(run, tmp_path):
    runs = [
        pd.DataFrame({"run": r, "time": CLOCK, "x": r * np.cos(SECONDS / 30), "v": r * np.sin(SECONDS / 30)})
        for r in (1, 2, 3)
    ]
    runs[0].loc[50, "x"], runs[1].loc[60, "v"] = 99, np.nan
    pd.concat(runs).to_csv(tmp_path / "log.csv", index=False)
    status, out, _ = run("conserved", tmp_path / "log.csv", "--time", "time", "--trajectory", "run")
    assert status == 0 and all(
        words in out for words in ("Q1 = x^2 + v^2\n", "1 spike", "1 row with missing")
    )
