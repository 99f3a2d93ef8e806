"""Time series as loggers write them, through `identify_dynamics`."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from paper_experiments.systems import STANDARD, recovered, terms_of, with_noise
from polyideal import identify_dynamics, load

SECONDS = 2 * np.arange(150)
MOMENTS = pd.Timestamp("2024-12-31 23:58:00") + pd.to_timedelta(SECONDS, "s")
COOLING = pd.DataFrame({"T": 20 + 60 * np.exp(-SECONDS / 100)})

PREY = STANDARD["Lotka-Volterra"]
T = np.linspace(0, 30, 600)
CLEAN = PREY.solve(T)
NOISY = with_noise(CLEAN, 0.01, 0)


def is_right(model):
    return recovered(list(map(terms_of, model.equations)), PREY.equations, 0.03) and not model.notes


@pytest.mark.parametrize(
    "t",
    [
        MOMENTS,
        MOMENTS - MOMENTS[0],
        pd.Timedelta(seconds=2),
        [moment.isoformat() for moment in MOMENTS],
        list(MOMENTS.strftime("%H:%M:%S")),
        MOMENTS.to_period("s"),
        pl.Series(MOMENTS.to_numpy()),
        pa.table({"t": MOMENTS})["t"],
    ],
    ids=["datetimes", "timedeltas", "step", "ISO text", "clock", "periods", "Polars", "Arrow"],
)
def test_dates_clocks_and_durations_give_rates_per_second(t):
    model = identify_dynamics(COOLING, t, max_degree=1)
    assert "T' = -0.01*T + 0.2\n" in str(model) and "rates are per second" in str(model)
    assert model.time_unit == "second" and model.notes == ()


def test_plain_numbers_claim_no_unit():
    model = identify_dynamics(COOLING, SECONDS)
    assert model.time_unit is None and "second" not in str(model)


def test_row_numbers_are_no_state():
    model = identify_dynamics(pd.DataFrame({"rownames": np.arange(150) + 1, "T": COOLING["T"]}), 2)
    assert len(model.equations) == 1 and "Left out the column rownames (row numbers)." in str(model)


def test_a_thermometer_that_reads_half_degrees():
    t = np.arange(1800)
    model = identify_dynamics(np.round(2 * (21 + 60 * np.exp(-t / 900))) / 2, t, names=["T"])
    assert terms_of(model.equations[0]) == pytest.approx({(1,): -1 / 900, (0,): 21 / 900}, rel=0.01)
    assert model.notes == () and "quantized, in steps of 0.5 in T" in str(model)


def test_spikes_are_set_aside_counted_and_saved(tmp_path):
    X, rng = NOISY.copy(), np.random.default_rng(1)
    X.flat[rng.choice(X.size, 24, replace=False)] += rng.choice([-1, 1], 24) * rng.uniform(10, 100, 24)
    model = identify_dynamics(X, T)
    assert is_right(model) and "Set aside 24 spikes, in x1, x2." in str(model)
    model.save(tmp_path / "m.json")
    assert str(load(tmp_path / "m.json")) == str(model)


def test_a_tenth_of_stray_rows_is_set_aside():
    X, rng = NOISY.copy(), np.random.default_rng(0)
    X[rng.permutation(600)[:60]] = rng.uniform(CLEAN.min(axis=0), CLEAN.max(axis=0), (60, 2))
    model = identify_dynamics(X, T, max_degree=2)
    assert recovered(list(map(terms_of, model.equations)), PREY.equations, 0.03)


def test_among_many_strays_a_longer_run_of_them_is_set_aside_too():
    X, rng = NOISY.copy(), np.random.default_rng(0)
    rows = np.union1d(rng.permutation(600)[:55], np.arange(100, 105))
    X[rows] = rng.uniform(CLEAN.min(axis=0), CLEAN.max(axis=0), (len(rows), 2))
    assert is_right(identify_dynamics(X, T, max_degree=2))


def test_a_clean_log_has_no_remark():
    assert str(identify_dynamics(NOISY, T)).splitlines()[-1].startswith("Noise is up to")


def test_missing_cells_and_an_outage():
    X = NOISY.copy()
    X[::7, 0], X[300:380] = np.nan, np.nan
    model = identify_dynamics(X, T)
    assert is_right(model) and f"Left out {np.isnan(X).any(axis=1).sum()} rows with missing" in str(model)


def test_spikes_gaps_and_coarse_steps_at_once():
    X, rng, step = NOISY.copy(), np.random.default_rng(2), CLEAN.std(axis=0) / 10
    X += (rng.random(X.shape) < 0.02) * rng.choice([-1, 1], X.shape) * rng.uniform(5, 50, X.shape) * step
    X[rng.random(X.shape) < 0.1], X[200:230] = np.nan, np.nan
    model = identify_dynamics(np.round(X / step) * step, T)
    assert recovered(list(map(terms_of, model.equations)), PREY.equations)


def test_rows_that_were_never_logged():
    kept = np.r_[:250, 330:600]
    assert is_right(identify_dynamics(NOISY[kept], T[kept]))


def test_sensors_that_take_turns_are_interpolated():
    X = NOISY.copy()
    X[::2, 0], X[1::2, 1] = np.nan, np.nan
    model = identify_dynamics(X, T)
    assert is_right(model) and "Interpolated 598 missing values, in x1, x2." in str(model)


def test_the_jumps_of_a_control_cause_no_spikes():
    t = np.linspace(0, 20, 401)
    u, x = np.repeat([1.0, -1, 2, 0, 1], 81)[:401], [0.0]
    for held in u[:-1]:
        x.append(held + (x[-1] - held) * np.exp(-0.05))
    assert "spike" not in str(identify_dynamics(x, t, controls=u))
