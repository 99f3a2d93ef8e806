import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt

from polyideal import identify_dynamics, load
from polyideal._results.simulation import BlowUpError

T = np.linspace(0, 10, 120)
FORCED = np.exp(-T) + (np.sin(T) - np.cos(T)) / 2  # solves x' = -x + sin t


@pytest.fixture(scope="module")
def rotation():
    return identify_dynamics(pd.DataFrame({"$a_$": np.cos(T), "<b>": np.sin(T)}), T)


@pytest.fixture(scope="module")
def forced():
    return identify_dynamics(FORCED, T, controls=np.sin(T), names=["x", "force"])


@pytest.fixture(scope="module")
def spring():
    return identify_dynamics(np.cos(2 * T), T, ode_order=2, names=["x"])


@pytest.fixture(scope="module")
def explosive():
    return identify_dynamics(1 / (1 - T / 12), T / 12)


@pytest.fixture(scope="module")
def tank():
    return identify_dynamics((2 - T / 6) ** 2, T, functions=["sqrt"], names=["<h>"])  # h' = -sqrt(h) / 3


@pytest.fixture(scope="module")
def delayed():
    pushes, x = np.random.default_rng(0).uniform(-1, 1, 60), [0.0, 0.1]
    for push in pushes[1:-1]:
        x.append(0.5 * x[-1] - 0.25 * x[-2] ** 2 + push)
    return identify_dynamics(x, controls=pushes, discrete=True, ode_order=2, names=["x", "u"])


def test_a_model_with_a_function_prints_predicts_and_simulates(tank):
    assert "`<h>`' = -0.3333*sqrt(`<h>`)" in str(tank) and r"\sqrt" in tank.to_latex()
    assert "<h>" not in tank._repr_html_() and tank.equations == tank.expressions
    np.testing.assert_allclose(tank.predict([[9], [-1]]), [[-1], [np.nan]], rtol=1e-6)
    np.testing.assert_allclose(tank.simulate([9], [0, 6])[1], 4, rtol=1e-6)
    with pytest.raises(ArithmeticError, match="undefined"):
        tank.simulate([-1], [0, 1])


def test_a_map_prints_predicts_and_iterates(delayed):
    assert "x[n+1] = -0.25*x[n-1]^2 + 0.5*x[n] + u[n]\n" in str(delayed)
    np.testing.assert_allclose(delayed.predict([[4, 2]], controls=[3]), [[4]])
    for steps in (3, [2000, 2010, 2020]):
        np.testing.assert_allclose(delayed.simulate([4, 2], steps, [3, 0, 0]), [[4, 2], [4, 4], [-2, 4]])
    with pytest.raises(BlowUpError):
        delayed.simulate([100, 100], 50, np.zeros(50))


def test_plots_of_a_map_and_of_a_log_with_missing_cells(tank, delayed):
    pushes = np.cos(np.arange(20))
    x = delayed.simulate([0, 0], 20, pushes)[:, 0]
    (ax,) = delayed.plot(x, controls=pushes)
    np.testing.assert_allclose(ax.lines[1].get_ydata(), np.r_[np.nan, np.nan, x[2:]], atol=1e-9)
    levels = (2 - T / 6) ** 2
    (ax,) = tank.plot(np.where(np.arange(120) % 7, levels, np.nan), T)
    np.testing.assert_allclose(ax.lines[1].get_ydata(), np.r_[np.nan, levels[1:]], atol=1e-4)
    plt.close("all")


def test_clock_times_need_a_model_whose_rates_are_per_second(spring, tmp_path):
    clock = pd.date_range("2020-01-01 23:59", periods=60, freq="2s")
    identify_dynamics(np.exp(-np.arange(60) / 25), clock).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    assert model.time_unit == "second" and "per second" in str(model) and model.notes == ()
    assert model.simulate([1], ["23:59:30", "00:00:20"])[1, 0] == pytest.approx(np.exp(-1))
    with pytest.raises(ValueError, match="plain numbers"):
        spring.simulate([1, 0], clock)


def test_text_latex_and_html(rotation, spring):
    assert "x'' = -4*x\n" in str(spring) and r"x'' = -4\,x" in spring.to_latex()
    assert "`<b>`' = `$a_$`\n  `$a_$`^2 + `<b>`^2 - 1 ≈ 0" in str(rotation)
    assert "<b>" not in rotation._repr_html_()


def test_predict(rotation, forced, spring):
    np.testing.assert_allclose(
        rotation.predict(pd.DataFrame({"<b>": [1], "$a_$": [2]})), [[-1, 2]], rtol=1e-6
    )
    for values in (forced.predict([[1, 3]]), forced.predict([1], controls=[3])):
        np.testing.assert_allclose(values, [[2]], rtol=1e-6)
    for values in (spring.predict([[1, 7]]), spring.predict([[1]])):
        np.testing.assert_allclose(values, [[-4]], rtol=1e-4)
    with pytest.raises(ValueError, match="needs its controls: force"):
        forced.predict([[1]])
    with pytest.raises(ValueError, match="without controls"):
        spring.predict([[1]], controls=[1])


def test_simulate(rotation, forced, spring):
    start = pd.Series({"<b>": 0.0, "$a_$": 2.0})
    np.testing.assert_allclose(rotation.simulate(start, T + 50), 2 * np.c_[np.cos(T), np.sin(T)], atol=1e-5)
    np.testing.assert_allclose(forced.simulate(0.5, T, np.sin)[:, 0], FORCED, atol=1e-5)
    np.testing.assert_allclose(forced.simulate([0.5], T, np.sin(T))[:, 0], FORCED, atol=1e-3)
    np.testing.assert_allclose(spring.simulate([0, 2], T), np.c_[np.sin(2 * T), 2 * np.cos(2 * T)], atol=1e-3)
    np.testing.assert_array_equal(spring.simulate([0, 2], [3]), [[0, 2]])
    with pytest.raises(ValueError, match="x0 must hold x, x'"):
        spring.simulate([1], T)
    with pytest.raises(ValueError, match="backwards"):
        spring.simulate([1, 0], [1, 0])


def test_a_blow_up_is_named_with_its_time(explosive):
    with pytest.raises(BlowUpError, match="blows up near t = 1;") as caught:
        explosive.simulate([1], np.linspace(0, 2, 50))
    assert pickle.loads(pickle.dumps(caught.value)).time == pytest.approx(1, abs=1e-4)
    assert explosive.simulate([1], [0, 0.999])[1, 0] == pytest.approx(1000, rel=1e-3)


def test_exponential_growth_is_no_blow_up():
    model = identify_dynamics(np.exp(T / 5), T / 5)
    assert model.simulate([1], [0, 50])[1, 0] == pytest.approx(np.exp(50), rel=1e-4)


def test_the_plot_follows_noisy_data(rotation, spring, explosive):
    clean = np.cos(2 * T)
    (ax,) = spring.plot(clean + 0.1 * np.random.default_rng(0).standard_normal(120), T)
    np.testing.assert_allclose(ax.lines[1].get_ydata(), clean, atol=0.15)
    axes = rotation.plot(np.c_[np.cos(T), np.sin(T)], T)
    axes[0].figure.canvas.draw()
    assert [ax.get_ylabel() for ax in axes] == ["$a_$", "<b>"]
    (ax,) = explosive.plot(1 + T / 5, T / 5)
    assert "blows up" in ax.get_legend().get_texts()[1].get_text()
    plt.close("all")


def test_the_plot_takes_the_list_of_runs_that_the_fit_took():
    runs, times = [np.exp(-T), 2 * np.exp(-T[:50])], [T, T[:50]]
    (ax,) = identify_dynamics(runs, times).plot(runs, times)
    for line, run in zip(ax.lines[1::2], runs, strict=True):
        np.testing.assert_allclose(line.get_ydata(), run, atol=1e-5)
    plt.close("all")


def test_constants_have_names_errors_and_a_covariance(tank):
    cooling = 20 + 60 * np.exp(-T / 2) + np.random.default_rng(0).normal(0, 0.5, 120)
    model = identify_dynamics(cooling, T, names=["T"])
    table = model.constants
    assert list(table.name) == ["T': T", "T': 1"] and list(tank.standard_errors[0]) == list(
        tank.constants.name
    )
    np.testing.assert_array_less(abs(table.value - [-0.5, 10]), 3 * table.standard_error)
    np.testing.assert_allclose(np.sqrt(model.covariance.diagonal()), table.standard_error)
    assert model.covariance[0, 1] < 0 and not model.doubtful
    assert f"Constants of T': {table.value[0]:.4g} ± {table.standard_error[0]:.2g}, " in str(model)


@pytest.mark.parametrize("name", ["rotation", "forced", "spring", "tank", "delayed"])
def test_saving_keeps_every_bit(name, request, tmp_path):
    model = request.getfixturevalue(name)
    model.save(tmp_path / "model.json")
    again = load(tmp_path / "model.json")
    for field in ("equations", "invariants", "standard_errors", "variables", "ode_order", "discrete"):
        assert getattr(again, field) == getattr(model, field)
    assert str(again) == str(model)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("ode_order", 0),
        ("controls", None),
        ("doubts", "text"),
        ("noise", [1, 2]),
        ("error_factors", []),
        ("discrete", 1),
    ],
)
def test_a_damaged_file_is_refused(forced, tmp_path, field, value):
    path = tmp_path / "model.json"
    forced.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {field: value}))
    with pytest.raises(ValueError, match="damaged"):
        load(path)


@pytest.mark.parametrize(
    ("field", "value"), [("error_factors", [[[1, 2]]]), ("expressions", []), ("scale", [0])]
)
def test_a_damaged_file_of_expressions_is_refused(tank, tmp_path, field, value):
    path = tmp_path / "model.json"
    tank.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {field: value}))
    with pytest.raises(ValueError, match="damaged"):
        load(path)


def test_files_of_version_2_open():
    pendulum, henon = (
        load(Path(__file__).parents[1] / f"saved/v2/dynamics_{k}.json") for k in ("functions", "map")
    )
    np.testing.assert_allclose(pendulum.predict([[np.pi / 2, 3]]), [[3, -4]], rtol=1e-6)
    np.testing.assert_allclose(henon.simulate([1, 2], 2), [[1, 2], [0.2, 1]], rtol=1e-6)


def test_a_file_of_version_1_opens():
    model = load(Path(__file__).parents[1] / "saved/v1/dynamics.json")
    assert "S' = -0.5*S*I\n" in str(model) and "S + I + R - 1 ≈ 0" in str(model)
    np.testing.assert_allclose(model.predict([[0.5, 0.4, 0.1]]), [[-0.1, 0, 0.1]], atol=1e-8)


def test_a_file_of_version_3_opens():
    model = load(Path(__file__).parents[1] / "saved/v3/dynamics_forced.json")
    np.testing.assert_allclose(model.predict([[1, np.pi / 4]]), [[2]], rtol=0.02)
    assert model.covariance.shape == (3, 3) and not model.doubtful
