"""`fit_dynamics`, mostly against systems whose solutions are known in closed form."""

from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.optimize import curve_fit
from sympy.abc import a, b, k, t, u, x, y

from polyideal import BlowUpError, compare, fit_dynamics, load

DECAY = {x: -k * x}
CHAIN = {x: -a * x, y: a * x - b * y}
TIMES = np.repeat(np.linspace(0, 4, 9), 3)


def noisy(values, size, seed=0):
    return values + size * np.random.default_rng(seed).normal(size=np.shape(values))


def kinds(fit):
    return [doubt.kind for doubt in fit.doubts]


def middle(times, first, second):
    return first / (second - first) * (np.exp(-first * times) - np.exp(-second * times))


def replicates():
    return pd.DataFrame({"t": TIMES, "x": noisy(5 * np.exp(-0.7 * TIMES), 0.1), "s": 0.1 + TIMES / 100})


def subjects():
    runs = [("p", 2, 0.0), ("q", 5, 1.0)]
    rows = [(name, t0 + each, size * np.exp(-0.7 * each)) for name, size, t0 in runs for each in TIMES[::3]]
    return pd.DataFrame(rows, columns=["who", "t", "x"]).assign(x=lambda table: noisy(table.x, 0.02))


@cache
def grouped():
    return fit_dynamics(subjects(), "t", DECAY, by="who", shared=[k])


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, 3)], ids=["replicates", "nine times"])
@pytest.mark.parametrize("noise", [None, "s"])
def test_values_and_errors_are_those_of_the_closed_form(rows, noise):
    table = replicates()[rows].sample(frac=1, random_state=0)
    fit = fit_dynamics(table, "t", DECAY, noise=noise)
    weights = {"sigma": table.s, "absolute_sigma": True} if noise else {}
    values, covariance = curve_fit(lambda t, k, x: x * np.exp(-k * t), table.t, table.x, **weights)
    assert fit.constants.value.tolist() == pytest.approx(values, rel=1e-5)
    assert fit.covariance == pytest.approx(covariance, rel=1e-3)
    half_life = np.log(2) / values[0]
    assert fit.derive(sympy.log(2) / k) == pytest.approx(
        (half_life, half_life * covariance[0, 0] ** 0.5 / values[0]), rel=1e-3
    )
    assert not fit.doubtful
    assert (fit.chi_square is None) == (noise is None)


@pytest.mark.parametrize("noise", [None, "3%"])
def test_relative_noise_over_decades_in_other_units(noise):
    times = np.linspace(0, 9e6, 40)
    seen = 3e-9 * np.exp(-1e-6 * times) * noisy(np.ones(40), 0.03)
    fit = fit_dynamics(seen, times, DECAY, names=["x"], noise=noise)
    (slope, _), covariance = np.polyfit(times, np.log(seen), 1, cov=True)
    assert fit.parameters["k"] == pytest.approx(-slope, rel=1e-3)
    assert fit.standard_errors["k"] == pytest.approx(covariance[0, 0] ** 0.5, rel=0.3)


def test_the_plot_has_the_given_error_bars(tmp_path):
    table = replicates()
    fit_dynamics(table, "t", DECAY, noise="s").save(tmp_path / "fit.json")

    def bars(table, **noise):
        (axes,) = load(tmp_path / "fit.json").plot(table, "t", **noise)
        return [np.ptp(ends[:, 1]) / 2 for each in axes.containers[0][2] for ends in each.get_segments()]

    assert bars(table) == pytest.approx(table.s.tolist())
    assert bars(table, noise="10%") == pytest.approx((table.x / 10).tolist())
    assert bars(table[["t", "x"]]) == []
    plt.close("all")


def test_as_few_times_as_parameters():
    fit = fit_dynamics([[0, 8], [3, 1]], "t", DECAY, names=["t", "x"])
    assert fit.parameters["k"] == pytest.approx(np.log(2), rel=1e-5)
    assert kinds(fit) == ["no freedom"]
    assert fit.plot([[0, 8], [3, 1]], "t")[0].get_ylabel() == "x"
    plt.close("all")


def test_a_stiff_system_with_missing_cells():
    times = np.r_[0, np.geomspace(1e-5, 5, 20)]
    table = pd.DataFrame({"x": np.exp(-1e4 * times), "y": middle(times, 1e4, 0.5)})
    table.loc[1::3, "x"] = table.loc[2::4, "y"] = np.nan
    fit = fit_dynamics(table, times, CHAIN, initial={x: 1, y: 0})
    assert fit.parameters == pytest.approx({"a": 1e4, "b": 0.5}, rel=1e-5)
    assert not fit.doubtful


def test_a_hidden_state_leaves_two_solutions_until_bounds_choose():
    table = pd.DataFrame({"y": noisy(middle(TIMES, 2, 0.4), 0.005)})
    assert kinds(fit_dynamics(table, TIMES, CHAIN, initial={y: 0})) == ["mirror"]
    fit = fit_dynamics(table, TIMES, CHAIN, initial={y: 0}, bounds={b: (0, 1), a: (1, None)})
    assert fit.parameters == pytest.approx({"a": 2, "b": 0.4}, rel=0.05)
    assert fit.initial == pytest.approx({"x": 1, "y": 0}, rel=0.05)
    assert not fit.doubtful


@pytest.mark.parametrize("by", [None, "who"])
def test_undetermined_parameters_are_named(by):
    table = subjects() if by else replicates()
    fit = fit_dynamics(table, "t", {x: -(a + b**3) * x}, by=by, shared=[a, b] if by else ())
    assert "cannot determine a, b," in fit.doubts[0]
    assert fit.standard_errors == {"a": np.inf, "b": np.inf}
    value, error = fit.derive(a + b**3)
    assert abs(value - 0.7) < 3 * error < 0.1


def test_groups_share_a_rate_and_start_at_their_own_times():
    fit = grouped()
    assert fit.parameters["k"] == pytest.approx(0.7, rel=0.02)
    assert fit.initial["x"] == pytest.approx({"p": 2, "q": 5}, rel=0.02)
    assert fit.simulate(None, [2, 3], group="q")[:, 0] == pytest.approx(5 * np.exp([-0.7, -1.4]), rel=0.03)
    with pytest.raises(ValueError, match="group="):
        fit.simulate(None, [2, 3])


def test_initial_values_by_label_and_from_a_column():
    table = subjects().assign(u=lambda table: table.who.map({"p": 4, "q": 10}))
    assert fit_dynamics(table, "t", DECAY, by="who", initial={x: {"p": 2, "q": 5}}).parameters == {
        "k": pytest.approx({"p": 0.7, "q": 0.7}, rel=0.03)
    }
    fit = fit_dynamics(table, "t", DECAY, by="who", initial={x: u / a}, shared=[a, k])
    assert fit.parameters == pytest.approx({"a": 2, "k": 0.7}, rel=0.02)


def test_a_control_that_steps_and_the_time():
    times = np.arange(12.0)
    steps = 1.0 * (times >= 4)
    exact = np.exp(-times / 2) + 6 * steps * (1 - np.exp(-(times - 4) / 2)) + 0.2 * (times - 2)
    equations = {x: a * u - k * x + t / 10}
    fit = fit_dynamics(exact, 1, equations, names=["x"], controls=steps)
    assert fit.parameters == pytest.approx({"a": 3, "k": 0.5}, rel=1e-4)
    assert fit.simulate([0.6], times, {u: steps})[:, 0] == pytest.approx(exact, rel=1e-4)


def test_dates_are_seconds():
    dates = pd.date_range("2024-03-01", periods=5, freq="h")
    fit = fit_dynamics(pd.DataFrame({"when": dates, "x": 0.5 ** np.arange(5)}), "when", DECAY)
    assert fit.parameters["k"] == pytest.approx(np.log(2) / 3600, rel=1e-5)
    assert fit.simulate(None, dates[2:])[:, 0] == pytest.approx([1 / 4, 1 / 8, 1 / 16], rel=1e-5)


def test_a_wrong_system_is_doubted_and_loses():
    right, wrong = (fit_dynamics(replicates(), "t", {x: -k * x**power}) for power in (1, 2))
    assert wrong.doubtful
    assert compare([right, wrong]).probability[0] > 0.999
    with pytest.raises(BlowUpError):
        wrong.simulate([-5], [0, 10])


def test_saving_and_plotting(tmp_path):
    grouped().save(tmp_path / "fit.json")
    assert load(tmp_path / "fit.json").to_text() == grouped().to_text()
    saved = load(Path(__file__).parents[1] / "saved/v3/fitted_system.json")
    assert saved.parameters == pytest.approx(grouped().parameters, rel=1e-5)
    assert "x' = -k*x" in saved.to_text()
    (axes,) = saved.plot(subjects(), "t")
    times, line = axes.lines[-1].get_data()
    assert line == pytest.approx(5 * np.exp(-0.7 * (times - 1)), abs=0.05)
    plt.close("all")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"equations": {x: "-k*x"}}, "Text is never parsed"),
        ({"equations": {y: -k * y}}, "No state is a column"),
        ({"t": "hour"}, "no column 'hour' of times"),
        ({"t": [0, 1]}, "one time for each of the 27 rows"),
        ({"t": np.zeros(27)}, "two distinct times"),
        ({"initial": {y: 1}}, "initial names 'y'"),
        ({"initial": {x: np.nan}}, "finite number"),
        ({"start": {k: -1}, "bounds": {k: (0, 1)}}, "outside its bounds"),
        ({"noise": -1}, "noise of 'x'"),
        ({"noise": 0}, "noise of 'x' is 0"),
        ({"controls": np.ones(27)}, "No equation uses the controls"),
        ({"equations": {x: u - k * x}, "controls": np.arange(27)}, "two values at t = 0"),
        ({"equations": {x: sympy.log(-1 - x**2) * k}}, "cannot be solved"),
        ({"X": replicates()[2:4], "equations": {x: a - k * x}}, "2 measurements cannot determine 3"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit_dynamics(**{"X": replicates(), "t": "t", "equations": DECAY} | change)


def test_a_running_total_is_doubted_since_its_errors_add_up():
    times = np.linspace(0, 10, 40)
    expected = np.diff(1000 / (1 + 30 * np.exp(-0.8 * times)), prepend=0)
    table = pd.DataFrame({"x": np.random.default_rng(5).poisson(expected).cumsum()})
    assert kinds(fit_dynamics(table, times, {x: k * x * (1 - x / a)})) == ["drift"]


def test_a_sensor_with_an_offset_is_doubted_though_the_rate_absorbs_most_of_it():
    times = np.linspace(0, 6, 100)
    table = pd.DataFrame({"t": times, "x": noisy(10 * np.exp(-0.7 * times) + 0.12, 0.1, seed=1)})
    assert kinds(fit_dynamics(table, "t", DECAY)) == ["pattern"]
