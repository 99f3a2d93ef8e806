import numpy as np
import pandas as pd
import pytest

from polyideal import identify_dynamics

T = np.linspace(0, 3, 30)
X = np.c_[np.exp(-T), np.cos(T)]


def changed(array, place, value):
    copy = array.copy()
    copy[place] = value
    return copy


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"t": changed(T, 7, T[6])}, "repeats .* in row 7"),
        ({"t": changed(T, 7, 0)}, "runs backwards .* in row 7"),
        ({"t": changed(T, 3, np.nan)}, "'t' holds NaN in row 3"),
        ({"t": T[1:]}, "29 times for the 30 rows"),
        ({"t": None}, "Give t"),
        ({"t": -0.1}, "t must be finite and above 0"),
        ({"t": "time"}, "not the text 'time'"),
        ({"X": [X, X], "t": [T, pd.date_range("2020", periods=30)]}, "Trajectory 1 .* mixes plain numbers"),
        ({"X": changed(X, (4, 1), np.inf)}, "'x2' holds .* in row 4"),
        ({"X": changed(X, slice(8, None), np.nan)}, "too few samples between"),
        (
            {"X": [pd.DataFrame(X, columns=["a", "b"]), pd.DataFrame({"a": T})]},
            "Trajectory 1 .* 'b' is missing",
        ),
        ({"controls": pd.DataFrame({"u": T, "mode": "on"})}, "In controls: .* 'mode'"),
        ({"X": X[:3], "t": T[:3]}, "too few samples: 3"),
        ({"X": X[:8], "t": T[:8]}, "too few samples: 8"),
        ({"X": [X, X], "t": [T, T[::-1]]}, "Trajectory 1 .* runs backwards"),
        ({"X": [X, X[:, :1]]}, "Trajectory 1 .* Expected 2 columns"),
        ({"X": [X, X[:2]], "t": 0.1}, "Trajectory 1 .* too few"),
        ({"X": [X, X], "t": [T, T, T]}, "2 trajectories, so t must"),
        ({"X": [X, X], "controls": T}, "2 trajectories, so controls must"),
        ({"X": [X, X], "controls": [T, None]}, "Trajectory 1 .* controls"),
        ({"X": []}, "no rows"),
        ({"derivatives": X[1:]}, "derivatives has 29 rows"),
        ({"derivatives": X[:, 0]}, "In derivatives: Expected 2 columns"),
        ({"controls": changed(T, 5, np.inf)}, "In controls: .* row 5"),
        ({"controls": T, "names": ["u", "v"]}, "'u' is repeated"),
        ({"noise": -1}, "noise of 'x1' must be finite"),
        ({"noise": [1, 2, 3]}, "3 levels for 2 columns"),
        ({"noise": {"x1": 1, "v": 2}}, "names 'v', but .* x1, x2"),
        ({"ode_order": 0}, "ode_order must be at least 1"),
        ({"ode_order": 9}, "ode_order must be at most"),
        ({"max_degree": 1.5}, "max_degree must be a whole number"),
        ({"X": np.ones((30, 2500))}, "limit is 1,999"),
    ],
)
def test_bad_input_names_the_place(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        identify_dynamics(**{"X": X, "t": T, **arguments})


DECAY = np.exp(-T)


@pytest.mark.parametrize(
    ("states", "t"),
    [
        (DECAY.tolist(), T.tolist()),
        (DECAY[:, None].tolist(), T[1]),
        (pd.Series(DECAY), pd.Index(T)),
        ([DECAY, 2 * DECAY[:20]], T[1]),
        ([DECAY, 2 * DECAY], T),
        ([k * DECAY[:6] for k in range(1, 9)], T[:6]),
        ((DECAY.tolist(), DECAY[:20].tolist()), (T, T[:20])),
        (np.array([DECAY, 2 * DECAY])[:, :, None], np.array([T, T])),
    ],
)
def test_the_forms_of_trajectories(states, t):
    np.testing.assert_allclose(identify_dynamics(states, t).predict([[1], [3]]), [[-1], [-3]], rtol=1e-6)


@pytest.mark.parametrize(
    "noise",
    [
        pd.Series({"b": 2e-4, "a": 1e-4}),
        pd.Series([1e-4, 2e-4]),
        {"q": 2e-4, "p": 1e-4},
    ],
)
def test_noise_levels_are_matched_by_label_name_or_place(noise):
    frame = pd.DataFrame({"a": DECAY, "b": np.exp(-0.3 * T)})
    assert identify_dynamics(frame, T, noise=noise, names=["p", "q"]).noise.tolist() == [1e-4, 2e-4]


def test_frames_are_matched_by_name():
    first = pd.DataFrame({"a": DECAY, "b": DECAY**2})
    second = (first * [2, 3])[["b", "a"]]
    rates = [(frame * pd.Series({"a": -1, "b": -2}))[["b", "a"]] for frame in (first, second)]
    for derivatives in (None, rates):
        assert "a' = -a\n  b' = -2*b\n" in str(identify_dynamics([first, second], T, derivatives=derivatives))
