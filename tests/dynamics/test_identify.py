from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.integrate import solve_ivp
from scipy.ndimage import gaussian_filter1d

from paper_experiments import fput
from paper_experiments.corpus import dynamics as corpus
from paper_experiments.maps_and_rings import duffing_ring
from paper_experiments.systems import STANDARD, System, recovered, terms_of, with_noise
from polyideal import identify_dynamics

SIR = System(lambda s, i, r: (-0.5 * s * i, 0.5 * s * i - 0.25 * i, 0.25 * i), (0.99, 0.01, 0), 60)
VAN_DER_POL = STANDARD["Van der Pol"]


def found(model):
    return [terms_of(equation) for equation in model.equations]


def kinds(model):
    return {doubt.kind for doubt in model.doubts}


def sampled(system, rows=300):
    t = np.linspace(0, system.end, rows)
    return system.solve(t), t


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("name", STANDARD)
def test_the_standard_systems_are_recovered(name, noise):
    t, X = (each[:2000] for each in STANDARD[name].sample(noise, seed=0))
    model = identify_dynamics(X, t)
    assert recovered(found(model), STANDARD[name].equations, 0.1 if noise else 1e-6)
    assert model.invariants == () and model.notes == ()
    np.testing.assert_allclose(model.noise / STANDARD[name].clean[1].std(axis=0), noise, atol=0.004)


def jittered(X, seed):
    return X * (1 + 1e-15 * np.random.default_rng(seed).standard_normal(X.shape))


def sloppy_epidemic(end, rows):
    t = np.linspace(0, end, rows)
    return solve_ivp(lambda _, x: SIR.rates(*x), (0, end), SIR.start, t_eval=t).y.T, t


@pytest.mark.parametrize(("end", "rows"), [(60, 300), (100, 500)])
def test_an_invariant_settles_what_a_sloppy_solver_blurs(end, rows):
    X, t = sloppy_epidemic(end, rows)
    assert recovered(found(identify_dynamics(jittered(X, rows), t)), SIR.equations, 0.05)


def test_mixed_units():
    X, t = sampled(System(lambda x, y: (-0.1 * x + 2 * y, -2 * x - 0.1 * y), (2, 0), 25))
    model = identify_dynamics(X * [0.01, 100], t)
    assert recovered(found(model), [{(1, 0): -0.1, (0, 1): 2e-4}, {(1, 0): -2e4, (0, 1): -0.1}], 1e-6)


@pytest.mark.parametrize(("size", "time"), [(1e-30, 1e-9), (1e30, 1e9)])
def test_extreme_units_and_a_late_clock(size, time):
    t = np.linspace(0, 4, 80)
    model = identify_dynamics(size / (1 + t), (t + 1000) * time)
    assert recovered(found(model), [{(2,): -1 / size / time}], 1e-5)


@pytest.mark.parametrize(("order", "noise"), [("SIR", 0), ("RSI", 0.02)])
def test_a_conserved_total_is_an_invariant_and_no_obstacle(order, noise):
    X, t = sampled(SIR)
    frame = pd.DataFrame(with_noise(X, noise, 0), columns=list("SIR"))[list(order)]
    model = identify_dynamics(frame, t)
    symbols = [sympy.Symbol(name) for name in "SIR"]
    equations = [terms_of(model.equations[order.index(name)].reorder(*symbols)) for name in "SIR"]
    assert recovered(equations, SIR.equations, 0.02)
    total = {(1, 0, 0): 1, (0, 1, 0): 1, (0, 0, 1): 1, (0, 0, 0): -1}
    assert recovered([terms_of(invariant) for invariant in model.invariants], [total], 0.02)


def test_small_coefficients_keep_their_digits():
    X, t = sampled(SIR)
    text = str(identify_dynamics(X * 10_000, t, names=list("SIR")))
    assert "S' = -5e-05*S*I\n" in text and "S + I + R - 10000 ≈ 0" in text


def test_energy_is_an_invariant_but_the_shape_of_a_limit_cycle_is_not():
    X, t = sampled(System(lambda x, v: (v, -x - x**3), (1, 0), 20))
    (energy,) = identify_dynamics(X, t).invariants
    assert terms_of(energy) == pytest.approx({(4, 0): 1, (2, 0): 2, (0, 2): 2, (0, 0): -3}, rel=1e-5)
    X, t = sampled(System(VAN_DER_POL.rates, (2, 0), 30))
    assert identify_dynamics(with_noise(X, 0.02, 0), t).invariants == ()


@pytest.mark.parametrize(("noise", "even"), [(0, True), (0.02, True), (0.02, False)])
def test_second_order_from_positions_alone(noise, even):
    t = np.linspace(0, 30, 1000) if even else np.sort(np.random.default_rng(0).uniform(0, 30, 1000))
    X = VAN_DER_POL.solve(t)
    model = identify_dynamics(with_noise(X[:, 0], noise, 0), t, ode_order=2, names=["x"])
    assert [str(symbol) for symbol in model.variables] == ["x", "x'"]
    assert recovered(found(model), VAN_DER_POL.equations[1:], 0.03)


def test_third_order():
    t = np.linspace(0, 12, 400)
    model = identify_dynamics(np.exp(-t / 2) + np.cos(t), t, ode_order=3)  # (D + 1/2)(D^2 + 1) x = 0
    assert recovered(found(model), [{(1, 0, 0): -0.5, (0, 1, 0): -1, (0, 0, 1): -0.5}], 1e-3)


def test_constant_and_zero_rates():
    t = np.linspace(0, 5, 50)
    model = identify_dynamics(t + 2, t)
    assert recovered(found(model), [{(0,): 1}], 1e-9)
    np.testing.assert_allclose(model.predict([[0], [5], [9]]), np.ones((3, 1)))
    assert found(identify_dynamics(np.full(50, 3.0), t)) == [{}]


def test_an_offset():
    t = np.linspace(0, 5, 60)
    kelvin = 293 + 60 * np.exp(-0.7 * t) + 0.1 * np.random.default_rng(0).standard_normal(60)
    assert recovered(found(identify_dynamics(kelvin, t)), [{(1,): -0.7, (0,): 0.7 * 293}], 0.02)


def test_a_control_over_two_unequal_trajectories():
    times = [np.linspace(0, 10, 200), np.linspace(0, 12, 300)]
    states = [np.exp(-t) + (np.sin(w * t) - w * np.cos(w * t)) / (1 + w**2) for w, t in enumerate(times, 1)]
    model = identify_dynamics(states, times, controls=[np.sin(w * t) for w, t in enumerate(times, 1)])
    assert [str(symbol) for symbol in model.variables] == ["x1", "u"]
    assert recovered(found(model), [{(1, 0): -1, (0, 1): 1}], 1e-6)


def test_a_parabola_through_three_settings_of_a_control_is_doubted():
    t, levels, rng = np.linspace(0, 5, 60), np.array([0.0, 1, 3]), np.random.default_rng(0)
    runs = [
        end + (3 - end) * np.exp(-0.8 * t) + rng.normal(0, 0.01, 60) for end in 4 * levels / (1.3 + levels)
    ]
    assert "few values" in kinds(identify_dynamics(runs, t, controls=[np.full(60, u) for u in levels]))


def test_random_times_with_a_long_gap():
    t = np.sort(np.random.default_rng(0).uniform(0, 30, 900))
    X, kept = with_noise(VAN_DER_POL.solve(t), 0.02, 0), (t < 12) | (t > 17)
    assert recovered(found(identify_dynamics(X[kept], t[kept])), VAN_DER_POL.equations, 0.03)


def test_many_short_trajectories():
    rng, t, duffing = np.random.default_rng(0), np.linspace(0, 1, 15), STANDARD["Duffing"]
    runs = [duffing.solve(t, rng.uniform(-2, 2, 2)) + 0.01 * rng.standard_normal((15, 2)) for _ in range(25)]
    assert recovered(found(identify_dynamics(runs, t)), duffing.equations)


def test_the_errors_of_a_loose_solver_or_of_differences_bring_no_terms():
    t = np.linspace(0, 30, 1000)
    loose = solve_ivp(lambda _, x: VAN_DER_POL.rates(*x), (0, 30), VAN_DER_POL.start, t_eval=t).y.T
    assert recovered(found(identify_dynamics(loose, t)), VAN_DER_POL.equations, 0.02)
    X = VAN_DER_POL.solve(t)
    model = identify_dynamics(X, t, derivatives=np.gradient(X, t, axis=0))
    assert recovered(found(model), VAN_DER_POL.equations, 0.02)


def test_standard_errors_match_the_scatter():
    system = STANDARD["Lotka-Volterra"]
    (X, t), scores = sampled(system, 300), []
    for seed in range(8):
        model = identify_dynamics(with_noise(X, 0.05, seed), t, max_degree=2)
        for ours, errors, true in zip(found(model), model.standard_errors, system.equations, strict=True):
            scores += [(ours[term] - true[term]) / errors[term] for term in true]
    assert 0.6 < np.sqrt(np.mean(np.square(scores))) < 1.5


def test_proportional_noise_gives_honest_errors_and_no_spikes():
    t, within = np.linspace(0, 10, 40), 0
    for seed in range(30):
        c = 10 * np.exp(-0.5 * t) * (1 + 0.05 * np.random.default_rng(seed).standard_normal(40))
        model = identify_dynamics(c, t, max_degree=1)
        assert "spike" not in str(model)
        within += abs(found(model)[0][1,] + 0.5) < 2 * model.standard_errors[0][1,]
    assert within >= 27


@pytest.mark.parametrize("kind", ["column", "array", "share"])
def test_noise_is_given_per_row_or_as_a_share(kind):
    t = np.linspace(0, 10, 100)
    errors = 0.03 * 10 * np.exp(-0.5 * t)
    log = pd.DataFrame(
        {"c": errors * (1 / 0.03 + np.random.default_rng(0).standard_normal(100)), "s": errors}
    )
    noise = {"column": "s", "array": errors, "share": "3%"}[kind]
    model = identify_dynamics(log if kind == "column" else log[["c"]], t, noise={"c": noise})
    assert recovered(found(model), [{(1,): -0.5}], 0.01) and not model.doubtful
    assert model.noise == pytest.approx(np.sqrt(np.mean(errors**2)), rel=0.03)
    # The rate is the slope of a line through the logarithms.
    assert model.constants.standard_error[0] == pytest.approx(0.03 / t.std() / 10, rel=0.25)


def test_heavy_tails():
    X, t = sampled(VAN_DER_POL)
    model = identify_dynamics(X + 0.02 * np.random.default_rng(0).standard_t(2.5, X.shape), t)
    assert recovered(found(model), VAN_DER_POL.equations, 0.03) and not model.doubtful


def test_ten_oscillators_with_noise_on_the_accelerations_alone():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1200, 10))
    noisy = fput.accelerations(X) + 0.1 * rng.standard_normal(X.shape)
    model = identify_dynamics(X, derivatives=noisy, ode_order=2)
    assert recovered(found(model), fput.true_equations(10))
    assert not model.noise.any()


def test_counts_whose_total_is_exact_though_each_is_noisy():
    X, t = sampled(SIR, 300)
    X[:, :2] = with_noise(X[:, :2], 0.02, 0)
    X[:, 2] = 1 - X[:, 0] - X[:, 1]
    assert recovered(found(identify_dynamics(X, t)), SIR.equations, 0.03)


def test_a_degree_cap_says_so():
    misfit, higher, *_ = identify_dynamics(*sampled(VAN_DER_POL), max_degree=2).doubts
    assert misfit.kind == "misfit" and misfit.startswith("x2': ")
    assert higher.startswith("x2': ") and "x1^2*x2" in higher and higher.endswith("try max_degree=3.")


def test_a_hidden_state_is_a_poor_fit():
    t, X = STANDARD["Lorenz"].clean
    misfit = identify_dynamics(X[:2500:5, :2], t[:2500:5]).doubts[0]
    assert misfit.kind == "misfit" and misfit.startswith("x2': ")
    assert "ode_order" in misfit and "fit_dynamics" in misfit


def test_noise_alone_gives_no_terms_and_says_so():
    model = identify_dynamics(np.random.default_rng(0).standard_normal((300, 2)), 0.1)
    assert found(model) == [{}, {}] and model.invariants == ()
    assert kinds(model) == {"weak"}


LAWLESS = {
    "walk": lambda steps: steps.cumsum(axis=0),
    "walk with drift": lambda steps: (steps + 1).cumsum(axis=0),
    "integrated walk": lambda steps: steps.cumsum(axis=0).cumsum(axis=0),
    "smoothed noise": lambda steps: gaussian_filter1d(steps, 3, axis=0),
}


@pytest.mark.parametrize("kind", LAWLESS)
def test_a_series_that_only_drifts_gets_a_constant_rate_and_a_doubt(kind):
    model = identify_dynamics(LAWLESS[kind](np.random.default_rng(0).normal(size=(60, 1))), 0.1, max_degree=3)
    assert not any(each.free_symbols for each in model.expressions) and "misfit" in kinds(model)


def corpus_model(name, draw):
    case = next(case for case in corpus.cases() if case.name == f"dynamics/{name}")
    return case.run(replace(case, draw=draw).generator())[1]


@pytest.mark.parametrize(("kind", "seed"), [("integrated thrice", 1), ("smoothed widely", 2)])
def test_a_polynomial_that_follows_one_smooth_arc_is_not_stated(kind, seed):
    steps = np.random.default_rng([seed, 30, 1]).normal(size=30)
    X = steps.cumsum().cumsum().cumsum() if kind == "integrated thrice" else gaussian_filter1d(steps, 8)
    assert not identify_dynamics(X, 0.1).expressions[0].free_symbols


@pytest.mark.parametrize("draw", [10, 11])
def test_strays_among_zeros_are_no_fast_transients(draw):
    assert not any(each.free_symbols for each in corpus_model("lawless/mostly-zeros/4", draw).expressions)


def test_a_term_that_follows_drifting_errors_on_few_samples_is_doubted():
    assert kinds(corpus_model("errors/drift/10/decay", 11)) == {"rival"}


def test_noise_that_few_samples_understate_is_no_misfit():
    model = corpus_model("guards/proportional-noise/1", 2)
    assert recovered(found(model), [{(1,): -0.5}], 0.1) and not model.doubtful


def test_a_walk_beside_a_decay_takes_nothing_from_it():
    t, rng = np.linspace(0, 5, 100), np.random.default_rng(0)
    model = identify_dynamics(np.c_[with_noise(np.exp(-t), 0.01, 0), rng.normal(1, 1, 100).cumsum()], t)
    assert recovered(found(model)[:1], [{(1, 0): -1}], 0.02) and not model.expressions[1].free_symbols


def test_too_little_data_says_so():
    X, t = sampled(VAN_DER_POL, 40)
    assert identify_dynamics(X, t).doubtful
    t = np.linspace(0, 0.05, 15)
    assert "rival" in kinds(identify_dynamics(with_noise(np.exp(t), 0.05, 0), t))


def test_a_weak_term_of_exact_data_brings_no_note():
    t = np.linspace(0, 20, 1000)
    model = identify_dynamics(np.exp(-1e-4 * t)[:, None] * np.c_[np.cos(2 * t), np.sin(2 * t)], t)
    assert recovered(found(model), [{(1, 0): -1e-4, (0, 1): -2}, {(1, 0): 2, (0, 1): -1e-4}], 1e-4)
    assert model.notes == ()


def test_an_invariant_that_is_zero_on_the_data_and_decays_elsewhere():
    t = np.linspace(0, 10, 200)
    a, b = np.exp(-0.5 * t), 2 * np.exp(-0.2 * t)
    model = identify_dynamics(np.c_[a, b, a * b], t, names=list("abc"))
    assert "a*b - c ≈ 0" in str(model) and len(model.invariants) == 1 and model.notes == ()


@pytest.mark.parametrize(("size", "text"), [(1e160, "1e-320"), (1e-300, "1e+600")])
def test_units_whose_squares_are_no_floats(size, text):
    t = np.linspace(0, 10, 100)
    X = size * np.c_[np.cos(t), np.sin(t)]
    assert f"x' = -y\n  y' = x\n  {text}*x^2 + {text}*y^2 - 1 ≈ 0" in str(
        identify_dynamics(X, t, names=["x", "y"])
    )
    with pytest.raises(ValueError, match="change their units"):
        identify_dynamics(X, t, functions="auto")


def test_limits_are_checked_before_any_fit(monkeypatch):
    monkeypatch.setattr("polyideal._dynamics.identify.propose", None)
    X = np.random.default_rng(0).standard_normal((12, 1500))
    with pytest.raises(ValueError, match="1,500 variables but only 12 samples"):
        identify_dynamics(X, 0.1)
    with pytest.raises(ValueError, match="300 variables but only"):
        identify_dynamics(X[:, :100], 0.1, ode_order=3)
    with pytest.raises(ValueError, match="51 variables, and the limit with functions is 50"):
        identify_dynamics(X[:, :51], 0.1, functions="auto")
    with pytest.raises(ValueError, match=r"noise of 'x1' is given as 1e\+300"):
        identify_dynamics(X[:, 0], 0.1, noise=1e300)


def test_very_many_variables_get_linear_terms_and_a_note_where_those_fall_short():
    U = np.random.default_rng(0).standard_normal((400, 210))
    rates = np.c_[U[:, 200] - 2 * U[:, 0], U[:, 0] + U[:, 1] ** 2]
    model = identify_dynamics(U[:, :2], derivatives=rates, controls=U[:, 2:])
    assert sorted(found(model)[0].values()) == pytest.approx([-2, 1])
    assert "x2': The search ended at linear terms" in str(model)


def test_cubic_terms_are_found_among_more_variables_than_a_library_holds():
    system = System(duffing_ring, tuple(np.random.default_rng(0).standard_normal(22)), 20)
    X, t = sampled(system, 400)
    assert recovered(found(identify_dynamics(with_noise(X, 0.01, 0), t)), system.equations)


def test_a_measured_oscillator(data):
    table = pd.read_csv(data / "series/oscillator.csv")
    (equation,) = found(identify_dynamics(table[["x"]], table.t, ode_order=2))
    assert equation[1, 0] == pytest.approx(-6.03, rel=0.05)


def test_lynx_and_hare_give_the_terms_of_lotka_and_volterra(data):
    table = pd.read_csv(data / "series/lynx_hare.csv")
    model = identify_dynamics(table[["hare", "lynx"]], table.year)
    assert recovered(found(model), STANDARD["Lotka-Volterra"].equations, 0.25) and "coarse" in kinds(model)


@pytest.mark.parametrize("seed", [0, 1])
def test_friction_that_the_noise_lets_either_equation_hold_is_doubted(seed):
    X, t = sampled(System(lambda x, v: (v, -x - 0.03 * v), (1, 0), 100), 200)
    loud, quiet = (identify_dynamics(with_noise(X, share, seed), t) for share in (0.2, 0.01))
    assert "rival" in kinds(loud) and "the same with -0.0" in " ".join(loud.doubts)
    assert recovered(found(quiet), [{(0, 1): 1}, {(1, 0): -1, (0, 1): -0.03}], 0.1) and not quiet.doubtful


def test_motion_that_passes_for_noise_between_distant_samples_is_doubted():
    t = 0.14 * np.arange(200)
    X = replace(STANDARD["Lorenz"], end=t[-1]).solve(t)
    assert "coarse" in kinds(identify_dynamics(with_noise(X, 0.01, 0), t))


def test_twenty_samples_of_logistic_growth_give_its_equation():
    """These draws make the noise look a third smaller than it is."""
    X, t = sampled(System(lambda x: (0.7 * x - 0.7 / 300 * x**2,), (5,), 14), 20)
    model = identify_dynamics(X + 0.02 * X.std() * np.random.default_rng(0).normal(size=X.shape), t)
    assert recovered(found(model), [{(1,): 0.7, (2,): -0.7 / 300}], 0.1)
