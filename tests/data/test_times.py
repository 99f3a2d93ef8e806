import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from polyideal._data.times import even_times, read_times

SECONDS = [0, 2, 4.5]
MOMENTS = [dt.datetime(2024, 2, 28, 23, 59, 58) + dt.timedelta(seconds=s) for s in SECONDS]
SPANS = [dt.timedelta(days=1, seconds=s) for s in SECONDS]


@pytest.mark.parametrize(
    "t",
    [
        MOMENTS,
        np.array(MOMENTS, dtype="datetime64[ms]"),
        pd.DatetimeIndex(MOMENTS).as_unit("ns"),
        pd.Series(MOMENTS, index=[7, 8, 9]).dt.tz_localize("Asia/Tokyo"),
        pl.Series(MOMENTS),
        pa.array(MOMENTS),
        SPANS,
        pd.to_timedelta(SPANS),
        [str(span) for span in pd.to_timedelta(SPANS)],
        [moment.time() for moment in MOMENTS],
        [moment.isoformat() for moment in MOMENTS],
        pd.Series([str(moment) for moment in MOMENTS], dtype="string"),
        ["2024/02/28 23:59:58", "2024/02/29 00:00:00", "2024/02/29 00:00:02.5"],
        ["01.02.2024 23:59:58", "02.02.2024 00:00:00", "2.2.2024 00:00:02.5"],
        ["31/01/2024 23:59:58", "01/02/2024 00:00:00", "01/02/2024 00:00:02.5"],
        ["1/31/2024, 11:59:58 PM", "2/1/2024, 12:00:00 AM", "2/1/2024, 12:00:02.5 AM"],
        ["01/02/2024 10:59:58", "01/02/2024 11:00:00", "01/02/2024 11:00:02.5"],
        ["31 Jan 2024 23:59:58", "1 Feb 2024 00:00:00", "February 1, 2024 00:00:02.5"],
        # Summer time begins between the first two.
        ["2024-03-31T01:59:58+01:00", "2024-03-31T03:00:00+02:00", "2024-03-31T01:00:02.5Z"],
        [" 23:59:58", "0:00:00", "00:00:02,5"],
        ["11:59:58 PM", "12:00:00 AM", "12:00:02.5 am"],
        ["47:59:58", "48:00:00", "48:00:02.5"],
    ],
)
def test_every_way_to_write_times_gives_seconds(t):
    times = read_times(t)
    assert times.values.tolist() == SECONDS and times.label.startswith("seconds since ")


def test_numbers_stay_as_they_are():
    times = read_times([1990, 1991, 1993])
    assert times.values.tolist() == [1990, 1991, 1993] and times.label == "t"


def test_days_months_and_several_midnights():
    assert (read_times(np.array(["2024-02", "2024-03"], dtype="datetime64[M]")).values / 86400).tolist() == [
        0,
        29,
    ]
    assert (read_times([dt.date(1900, 2, 28), dt.date(1900, 3, 1)]).values / 86400).tolist() == [0, 1]
    clock = [f"{hour % 24}:30" for hour in range(0, 72, 6)]
    assert (read_times(clock).values / 3600).tolist() == list(range(0, 72, 6))


@pytest.mark.parametrize(
    "step", [dt.timedelta(seconds=0.5), pd.Timedelta("500ms"), np.timedelta64(500, "ms")]
)
def test_a_step_may_be_a_duration(step):
    assert even_times(step, 3).values.tolist() == [0, 0.5, 1]


@pytest.mark.parametrize(
    ("t", "message"),
    [
        (["10:00:02", "10:00:01"], "runs backwards from 10:00:02 to 10:00:01 in row 1"),
        (["30:00:00", "01:00:00"], "runs backwards"),
        (["10:00:02", "10:00:02"], "repeats 10:00:02 in row 1"),
        (["10:00:02", None], "missing in row 1"),
        (pd.to_datetime(["2024-01-01", None]), "missing in row 1"),
        (["10:00:02", "noon"], "'noon' cannot be read in row 1"),
        (["2024-02-28", "2024-02-30"], "'2024-02-30' cannot be read in row 1"),
        (["01/02/2024", "02/02/2024"], "day or the month first in row 0 .* 2024-03-01"),
        (["30/01/2024", "01/31/2024"], "'01/31/2024' cannot be read in row 1"),
        (["30 Jan 2024 06:00", "06:01"], "'06:01' cannot be read in row 1"),
        (["24:59", "25:01"], "could be hh:mm or mm:ss"),
    ],
)
def test_a_bad_time_is_named_with_its_row(t, message):
    with pytest.raises(ValueError, match=message):
        read_times(t)
