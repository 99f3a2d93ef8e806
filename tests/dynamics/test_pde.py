import json
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
import sympy
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import fft

import polyideal
from paper_experiments.pdes import Problem, integrate, largest_error, shared_problems
from polyideal import identify_pde

T, X = np.linspace(0, 1, 40), np.arange(64) * 2 * np.pi / 64
K = fft.fftfreq(64, 1 / 64)
START = np.sin(X) + 0.6 * np.cos(2 * X + 1) + 0.3 * np.sin(3 * X)


def solve(linear, rest=lambda u, u_x, u_xx: 0 * u, start=START):
    def spectral(s):
        return fft.fft(rest(*fft.ifft([s, 1j * K * s, -(K**2) * s])))

    u = fft.ifft(integrate(fft.fft(start), linear, spectral, T, 4))
    return u if np.iscomplexobj(start) else u.real


def noisy(u, share=0.01, seed=0):
    return Problem({"u": u}, T, X, []).noisy(share, seed)["u"]


BURGERS, TRUTH = solve(-0.2 * K**2, lambda u, u_x, _: -u * u_x), ["0.2*u_xx - u*u_x"]


@cache
def burgers():
    return identify_pde(noisy(BURGERS), T, X)


def is_recovered(model, truth=TRUTH):
    return largest_error(model.expressions, truth) < 0.1 and not model.doubtful


@pytest.mark.parametrize(
    ("u", "truth"),
    [
        (BURGERS, TRUTH[0]),
        (solve(-0.2 * K**2, lambda u, u_x, _: 0.5 * u_x**2), "0.2*u_xx + 0.5*u_x**2"),
        (solve(0 * K, lambda u, _, u_xx: 0.05 * u * u_xx, START + 2), "0.05*u*u_xx"),
        (solve(2 - 0.1 * K**2, lambda u, *_: -(u**3)), "2*u + 0.1*u_xx - u**3"),
        (solve(-0.5j * K**2, lambda u, *_: 1j * abs(u) ** 2 * u, START + 0.5j), "0.5*I*u_xx + I*Abs(u)**2*u"),
    ],
)
@pytest.mark.parametrize("share", [0, 0.02])
def test_equations_in_and_out_of_divergence_form(u, truth, share):
    assert is_recovered(identify_pde(noisy(u, share), T, X, max_order=3, max_degree=3), [truth])


def test_hermite_polynomials_remove_the_bias_of_a_cube():
    u = solve(2 - 0.1 * K**2, lambda u, *_: -(u**3))
    fine = fft.irfft(fft.rfft(u), 1024) * 16
    model = identify_pde(noisy(fine, 0.3), T, np.arange(1024) * 2 * np.pi / 1024, max_order=2, max_degree=3)
    # Without them, the coefficient of u would be too high by three times the noise's variance, which is 0.3.
    assert model.constants.value.tolist() == pytest.approx([2, 0.1, -1], abs=0.08)


def test_coupled_fields_on_a_part_of_the_line():
    z = solve(-0.1 * K**2 + 2j, start=START + 1j * np.cos(3 * X))[:, 5:55]
    model = identify_pde({"a": noisy(z.real), "b": noisy(z.imag, seed=1)}, T, X[5:55], max_degree=2)
    assert is_recovered(model, ["0.1*a_xx - 2*b", "0.1*b_xx + 2*a"])


@pytest.mark.parametrize("rates", [(0.1, 0.3), (0.1, 0.3, 0.2)])
def test_diffusion_in_two_and_three_dimensions(rates):
    rng, grids = np.random.default_rng(0), [X[:48:2] / 2] * len(rates)
    t, *x = np.meshgrid(T[::3], *grids, indexing="ij", sparse=True)
    waves = rng.uniform(-3, 3, (12, len(rates)))
    u = sum(
        np.exp(-(k**2 @ rates) * t) * np.sin(sum(map(np.multiply, k, x)) + rng.uniform(0, 6)) for k in waves
    )
    model = identify_pde(noisy(u, 0.001), T[::3], tuple(grids), max_order=2, max_degree=2)
    assert is_recovered(model, [" + ".join(f"{c}*u_{2 * a}" for c, a in zip(rates, "xyz", strict=False))])


def test_xarray_in_any_order_with_dates():
    times = np.datetime64("2020-01-01") + (T * 1e9).astype("timedelta64[ns]")
    field = xr.DataArray(noisy(BURGERS).T, {"place": X, "time": times}, ("place", "time"), name="u")
    for model in identify_pde(field), identify_pde(field.to_dataset(), "time", field.place):
        assert str(model) == str(burgers())


def test_missing_cells_and_a_masked_region_cost_only_their_windows():
    u = noisy(BURGERS)
    u[np.random.default_rng(0).random(u.shape) < 0.01], u[:8, :8] = np.nan, 1e9
    masked, before = np.ma.masked_greater(u, 1e8), u.copy()
    model = identify_pde(masked, T, X)
    assert is_recovered(model) and "Interpolated" in str(model) and "windows with missing" in str(model)
    np.testing.assert_array_equal(masked.data, before)


@settings(max_examples=2)
@given(st.lists(st.integers(-20, 20), min_size=3, max_size=3), st.sampled_from([1, -1]))
def test_units_and_the_direction_of_a_grid_change_only_the_coefficients(powers, sign):
    a, b, c = 10.0 ** np.array(powers)
    model = identify_pde(a * noisy(BURGERS), b * T, sign * c * X)
    assert model.constants.value.to_numpy() == pytest.approx(
        burgers().constants.value * [c**2 / b, sign * c / (a * b)], rel=1e-3, abs=0
    )


def test_standard_errors_match_the_scatter():
    fits = [identify_pde(noisy(BURGERS, 0.05, seed), T, X, max_degree=2).constants for seed in range(12)]
    scores = [(each.value - [0.2, -1]) / each.standard_error for each in fits]
    assert 0.6 < np.sqrt(np.mean(np.square(scores))) < 1.5


def test_relative_noise_and_given_noise():
    u = BURGERS * (1 + 0.03 * np.random.default_rng(0).normal(size=BURGERS.shape))
    for model in identify_pde(u, T, X), identify_pde(u, T, X, noise="3%"):
        assert is_recovered(model) and model.noise == pytest.approx([0.03 * BURGERS.std()], rel=0.1)


@pytest.mark.parametrize("share", [0, 0.02])
def test_one_travelling_wave_is_doubted(share):
    soliton = 2 / np.cosh(2 * (X - 2 - 2 * T[:, None])) ** 2
    assert "travelling wave" in [each.kind for each in identify_pde(noisy(soliton, share), T, X).doubts]


def test_terms_that_only_cancel_noise_are_dropped():
    t, x = np.linspace(0, 2, 100), np.linspace(0, 20, 200)
    model = identify_pde(noisy(2 / np.cosh(x - 5 - 4 * t[:, None]) ** 2, 0.02), t, x, max_degree=2)
    assert largest_error(model.expressions, ["-4*u_x"]) < 0.01 and model.doubts[0].kind == "travelling wave"


def test_a_diffusion_below_the_noise_leaves_a_doubt():
    u = solve(2 - 1e-4 * K**2, lambda u, *_: -(u**3))
    model = identify_pde(noisy(u, 0.05), T, X, max_order=2, max_degree=3)
    assert largest_error(model.expressions, ["2*u - u**3"]) < 0.1
    assert [each.kind for each in model.doubts] == ["uncoupled"]


def test_a_hidden_force_is_doubted():
    force = 3 * np.cos(5 * X) * np.sin(9 * T[:, None]) / 9
    assert identify_pde(noisy(BURGERS + force), T, X).doubts[0].kind == "field misfit"


@pytest.mark.parametrize("u", [np.zeros((40, 64)), np.tile(START, (40, 1)), noisy(np.ones((40, 64)), 1)])
def test_a_field_at_rest_has_no_terms(u):
    assert identify_pde(u, T, X).expressions == (0,)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((BURGERS, T**2, X), "grid t is uneven"),
        ((BURGERS.T, T, X), r"shape \(64, 40\), but its grids have the lengths \(40, 64\)"),
        ((BURGERS, T, None), "grid x must be a list"),
        ((BURGERS[:5], T[:5], X), "grid t has 5 points"),
        ((BURGERS, T, (X,) * 4), "three space dimensions"),
        ((np.broadcast_to(0.0, (40, 3000, 3000)), T, (np.arange(3000),) * 2), "limit is 200,000,000"),
        ((np.full((40, 64), np.nan), T, X), "Only 0 windows"),
        (({}, T, X), "0 fields"),
        (({"u": BURGERS, "u_x": BURGERS}, T, X), "also the name of a derivative"),
    ],
)
def test_bad_input_names_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        identify_pde(*arguments)


def test_names_stay_text_in_every_notation():
    model = identify_pde(noisy(BURGERS), T, X, names=["<b>$"])
    assert "`<b>$`_t = 0.2" in str(model) and "<b>$" not in model._repr_html_() and r"\$" in model.to_latex()
    assert sympy.Symbol("<b>$_xx") in model.expressions[0].free_symbols


def test_it_is_saved_whole_and_plots(tmp_path):
    fields = {"u": noisy(BURGERS), "v": np.random.default_rng(0).normal(size=(40, 64)).cumsum(0).cumsum(1)}
    fields["u"][:5, :5] = np.nan
    model = identify_pde(fields, T, X, max_degree=2)
    model.save(tmp_path / "pde.json")
    again = polyideal.load(tmp_path / "pde.json")
    assert (str(again), again.expressions, again.doubtful) == (str(model), model.expressions, True)
    np.testing.assert_array_equal(again.covariance, model.covariance)
    for ours, theirs in zip(model.plot(), again.plot(), strict=True):
        np.testing.assert_array_equal(ours.collections[0].get_array(), theirs.collections[0].get_array())
    plt.close("all")


@pytest.mark.parametrize(
    "damage", [{"equations": []}, {"windows": [1]}, {"left_out": [10**6]}, {"doubts": "a"}]
)
def test_a_file_of_version_3_opens_unless_damaged(tmp_path, damage):
    saved = Path(__file__).parents[1] / "saved" / "v3" / "pde.json"
    assert is_recovered(polyideal.load(saved))
    (tmp_path / "pde.json").write_text(json.dumps(json.loads(saved.read_text("utf-8")) | damage), "utf-8")
    with pytest.raises(ValueError, match="is damaged"):
        polyideal.load(tmp_path / "pde.json")


def test_a_shock_under_heavy_noise(data):
    problem = dict(shared_problems(data))["wsindy_inviscid_burgers"]
    assert is_recovered(identify_pde(problem.noisy(0.2, 0), problem.t, problem.x), problem.truth)


@pytest.mark.parametrize(
    ("u", "kind"),
    [
        (solve(-0.05 * K**2, lambda u, *_: -u / (2.5 + u), 1 + START / 2), "truncated"),
        (solve(-0.3 * np.abs(K) ** 1.5), "truncated"),
        (solve(-4j * K - 0.3 * K**2, lambda u, *_: 0.02 * np.sin(X) * u), "stretch"),
        (solve(-4j * K - 0.3 * K**2, lambda u, *_: 0.2 * np.sin(X) * u), "inexact"),
    ],
    ids=["a saturating loss", "fractional diffusion", "slight growth in half of the space", "more of that"],
)
def test_an_equation_that_only_stands_in_for_another_is_doubted(u, kind):
    assert kind in [each.kind for each in identify_pde(noisy(u), T, X).doubts]


def test_a_field_of_random_walks_gets_no_equation():
    walks = np.random.default_rng(0).normal(size=(len(T), len(X))).cumsum(axis=0)
    assert identify_pde(walks, T, X).expressions == (sympy.nan,)
