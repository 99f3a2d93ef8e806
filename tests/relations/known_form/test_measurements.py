"""Error bars, groups, intervals and comparisons."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sympy
from scipy import stats
from scipy.optimize import curve_fit
from sympy import Eq, exp
from sympy.abc import K, V, a, b, c, k, x, y

from polyideal import compare, fit_relation, load

LINE, SATURATION = Eq(y, a * x + b), Eq(y, V * x / (K + x))
LIMITS = {"wild": 100, "mutant": 55, "<b>$5": 80}


def enzymes():
    rng, doses = np.random.default_rng(0), np.geomspace(0.2, 30, 12)
    rows = pd.DataFrame([(name, x, top * x / (2 + x)) for name, top in LIMITS.items() for x in doses])
    rows = rows.set_axis(["kind", "x", "y"], axis=1).assign(sigma=rng.uniform(0.5, 2, len(rows)))
    return rows.assign(y=rng.normal(rows.y, rows.sigma)).sample(frac=1, random_state=0).iloc[2:]


ROWS = enzymes()
WILD = ROWS[ROWS.kind == "wild"]


@pytest.fixture(scope="module")
def grouped():
    return fit_relation(ROWS, SATURATION, by="kind", shared=[K], noise={"y": "sigma"})


def test_errors_in_both_columns_give_the_line_of_york():
    """K. Pearson's points (1901) with D. York's weights (1966)."""
    rows = pd.DataFrame(
        {
            "x": [0, 0.9, 1.8, 2.6, 3.3, 4.4, 5.2, 6.1, 6.5, 7.4],
            "y": [5.9, 5.4, 4.4, 4.6, 3.5, 3.7, 2.8, 2.8, 2.4, 1.5],
            "sy": np.array([1, 1.8, 4, 8, 20, 20, 70, 70, 100, 500]) ** -0.5,
        }
    )
    sx = np.array([1000, 1000, 500, 800, 200, 80, 60, 20, 1.8, 1]) ** -0.5
    fit = fit_relation(rows, LINE, noise={"x": sx, "y": "sy"})
    assert fit.parameters == pytest.approx({"a": -0.48053, "b": 5.47991}, abs=1e-5)
    assert fit.standard_errors == pytest.approx({"a": 0.0580, "b": 0.2950}, abs=1e-4)
    assert "Chi-square: 11.9 on 8 degrees" in repr(fit) and not fit.doubtful


@pytest.mark.parametrize("noise", ["sigma", {"y": "sigma"}, {y: WILD.sigma}, WILD.sigma.to_numpy()])
def test_error_bars_agree_with_scipy(noise):
    values, covariance = curve_fit(lambda x, K, V: V * x / (K + x), WILD.x, WILD.y, None, WILD.sigma, True)
    fit = fit_relation(WILD, SATURATION, noise=noise)
    assert fit.constants.value.tolist() == pytest.approx(values, rel=1e-5)
    assert fit.covariance == pytest.approx(covariance, rel=1e-4)
    assert fit.chi_square == pytest.approx(np.sum(((WILD.y - fit.predict(WILD)) / WILD.sigma) ** 2))


def test_a_share_is_taken_of_the_fitted_value():
    across = np.geomspace(1, 1000, 50)
    rows = pd.DataFrame({"x": across, "y": 3 * across * np.random.default_rng(0).normal(1, 0.2, 50)})
    fit = fit_relation(rows, Eq(y, a * x), noise="20%")
    assert fit.parameters["a"] == pytest.approx(np.mean(rows.y / rows.x))
    assert fit.standard_errors["a"] == pytest.approx(0.2 * fit.parameters["a"] / np.sqrt(50))


def test_the_noise_of_an_unnamed_target_is_estimated():
    rng = np.random.default_rng(0)
    true = rng.uniform(0, 10, 2000)
    rows = pd.DataFrame({"x": rng.normal(true, 1), "y": rng.normal(2 * true, 3)})
    fit = fit_relation(rows, LINE, noise={"x": 1})
    assert fit.parameters["a"] == pytest.approx(2, abs=3 * fit.standard_errors["a"])
    assert fit_relation(rows, LINE).parameters["a"] < 1.85 and fit.chi_square is None


def test_shared_parameters_agree_with_one_large_fit(grouped):
    codes = pd.Categorical(ROWS.kind, sorted(LIMITS)).codes

    def model(x, K, *tops):
        return np.array(tops)[codes] * x / (K + x)

    values, covariance = curve_fit(model, ROWS.x, ROWS.y, [1, 50, 50, 50], ROWS.sigma, True)
    assert grouped.constants.value.tolist() == pytest.approx(values, rel=1e-6)
    assert grouped.constants.group.tolist() == [None, *sorted(LIMITS)]
    assert grouped.covariance == pytest.approx(covariance, rel=1e-4)
    assert grouped.parameters["V"] == pytest.approx(LIMITS, rel=0.05) and not grouped.doubtful
    gradient = np.array([-values[3] / values[0] ** 2, 0, 0, 1 / values[0]])
    expected = values[3] / values[0], np.sqrt(gradient @ covariance @ gradient)
    assert grouped.derive(V / K)["wild"] == pytest.approx(expected, rel=1e-4)
    assert grouped.derive(2 * K).standard_error == pytest.approx(2 * grouped.standard_errors["K"])


def test_groups_without_shared_parameters_are_fitted_apart():
    labels = ROWS.kind.map({"wild": 10, "mutant": 9, "<b>$5": 2.5}).to_numpy()
    fit, alone = (
        fit_relation(pl.DataFrame(ROWS[["x", "y"]]), SATURATION, by=labels),
        fit_relation(WILD, SATURATION),
    )
    assert list(fit.parameters["K"]) == [2.5, 9, 10]
    assert fit.parameters["K"][10] == pytest.approx(alone.parameters["K"])
    assert fit.predict([1.0, 2.0], by=[10, 10]) == pytest.approx(alone.predict([1.0, 2.0]))
    with pytest.raises(ValueError, match="label as by="):
        fit.predict([1.0])


def test_labels_and_errors_may_be_columns_of_an_array(grouped):
    X = ROWS.assign(kind=ROWS.kind.str.len()).to_numpy()
    fit = fit_relation(X, SATURATION, names=list(ROWS), by="kind", shared=[K], noise="sigma")
    for rows in X, pd.DataFrame(X, columns=list(ROWS)).drop(columns="y"):
        assert fit.interval(rows) == pytest.approx(grouped.interval(ROWS), rel=1e-5)


def test_ignored_groups_are_doubted():
    assert "differ by kind" in fit_relation(ROWS, SATURATION).doubts[0]


def test_circles_with_one_radius():
    rng, centres = np.random.default_rng(0), np.repeat([[0, 0], [50, 7], [-20, 90]], 15, axis=0)
    angles = rng.uniform(0, 6, 45)
    X = centres + rng.normal(3, 0.01, (45, 1)) * np.c_[np.cos(angles), np.sin(angles)]
    fit = fit_relation(X, (x - a) ** 2 + (y - b) ** 2 - c**2, names=["x", "y"], by=centres[:, 1], shared="c")
    assert fit.parameters["a"] == pytest.approx({0: 0, 7: 50, 90: -20}, abs=0.02)
    assert np.std(fit.distances(X, by=centres[:, 1])) == pytest.approx(0.01, rel=0.3)


def test_a_mirror_solution_is_given_and_bounds_choose(data):
    ka, ke, dose, time, conc = sympy.symbols("ka ke Dose Time conc")
    absorption = Eq(conc, dose * ka / (V * (ka - ke)) * (exp(-ke * time) - exp(-ka * time)))
    rows = pd.read_csv(data / "measured/theoph.csv").query("Subject == 7")
    (mirror,) = (doubt for doubt in fit_relation(rows, absorption).doubts if doubt.kind == "mirror")
    assert "ka = 0.6797" in mirror and "ke = 0.6797" in mirror
    fit = fit_relation(rows, absorption, bounds={ke: (0, 0.3)})
    assert fit.parameters == pytest.approx({"ka": 0.680, "ke": 0.102, "V": 0.505}, abs=1e-3)
    assert not fit.doubtful


def test_like_parts_keep_one_order_in_all_groups(data):
    time, conc = sympy.symbols("time conc")
    equation = Eq(conc, a * exp(-c * time) + b * exp(-k * time))
    fit = fit_relation(pd.read_csv(data / "measured/indometh.csv"), equation, by="Subject")
    assert all(fit.parameters["c"][subject] < fit.parameters["k"][subject] for subject in range(1, 7))
    assert "mirror" not in [doubt.kind for doubt in fit.doubts]


def test_the_intervals_of_a_line_are_the_textbook_ones():
    across = np.arange(10.0)
    rows = pd.DataFrame({"x": across, "y": np.random.default_rng(0).normal(2 * across, 1)})
    fit, line = fit_relation(rows, LINE), stats.linregress(rows.x, rows.y)
    fitted, leverage = line.slope * 12 + line.intercept, 1 / 10 + (12 - 4.5) ** 2 / 82.5
    reach = stats.t.ppf(0.95, 8) * line.stderr * np.sqrt(82.5) * np.array([-1, 1])
    assert fit.interval([12], 0.9)[0] == pytest.approx(fitted + reach * np.sqrt(1 + leverage))
    assert fit.interval([12], 0.9, "confidence")[0] == pytest.approx(fitted + reach * np.sqrt(leverage))


def test_a_prediction_interval_takes_the_errors_of_the_new_rows(grouped):
    new = pd.DataFrame({"kind": "wild", "x": [5, 5, np.nan], "sigma": [0, 30, 1]})
    ends = grouped.interval(new)
    assert ends[0] == pytest.approx(grouped.interval(new, kind="confidence")[0])
    assert np.ptp(ends[1]) == pytest.approx(2 * 1.96 * 30, rel=0.01) and np.isnan(ends[2]).all()


def test_rows_far_outside_the_range_warn_once():
    fit = fit_relation(WILD, SATURATION)
    with warnings.catch_warnings(record=True, action="always") as caught:
        fit.predict([0, 35])
        assert not caught
        fit.predict([500, 900])
    assert len(caught) == 1 and "far outside the fitted range of 'x'" in str(caught[0].message)


def test_a_product_of_undetermined_parameters_is_determined():
    fit, plain = fit_relation(WILD, Eq(y, a * c * x + b)), fit_relation(WILD, LINE)
    assert fit.derive(a * c) == pytest.approx(plain.derive(a), rel=1e-4)
    assert fit.derive(a + b).standard_error == np.inf
    assert fit.interval([3]) == pytest.approx(plain.interval([3]), rel=1e-4)


def test_compare_prefers_the_true_form(grouped):
    fits = {
        "own": fit_relation(ROWS, SATURATION, by="kind", noise="sigma"),
        "shared": grouped,
        "line": fit_relation(ROWS[::-1], LINE, by="kind", noise="sigma"),
    }
    ranking = compare(fits)
    assert ranking.probability["shared"] > 0.9 and ranking.probability.sum() == pytest.approx(1)
    assert ranking.constants.tolist() == [6, 4, 6]
    assert ranking.rmse["shared"] == pytest.approx(np.sqrt(np.mean((ROWS.y - grouped.predict(ROWS)) ** 2)))
    with pytest.raises(ValueError, match="fitted to different data"):
        compare([grouped, fit_relation(WILD, SATURATION)])


def test_a_fit_with_groups_is_saved_whole(grouped, tmp_path):
    grouped.save(tmp_path / "fit.json")
    copy = load(tmp_path / "fit.json")
    assert (copy.to_text(), copy.parameters) == (grouped.to_text(), grouped.parameters)
    np.testing.assert_array_equal(copy.interval(ROWS), grouped.interval(ROWS))
    assert compare([copy, grouped]).probability.tolist() == [0.5, 0.5]
    assert "<b>" not in copy._repr_html_() and r"\$5" in copy.to_latex()


def test_the_plot_has_error_bars_bands_and_residuals(grouped):
    ax = grouped.plot(ROWS)
    ax.figure.canvas.draw()
    assert ax.get_xscale() == "log" and [bars.has_yerr for bars in ax.containers] == [True] * 3
    residuals = np.concatenate([bars.lines[0].get_ydata() for bars in ax.child_axes[0].containers])
    assert sorted(residuals) == pytest.approx(sorted(ROWS.y - grouped.predict(ROWS)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noise": {"y": -ROWS.sigma}}, "at least 0"),
        ({"noise": {"y": ROWS.sigma * np.inf}}, "noise of 'y'"),
        ({"noise": {"y": ROWS.sigma * (ROWS.x > 1)}}, "noise is 0 .* in row"),
        ({"bounds": {K: (1, 3)}, "start": {K: 5}}, "outside its bounds"),
        ({"bounds": {K: (3, 1)}}, "leave it no room"),
        ({"bounds": {K: 3}}, "two numbers or None"),
        ({"bounds": {"q": (0, 1)}}, "bounds names 'q'"),
        ({"shared": [K]}, "needs by="),
        ({"by": "kinds"}, "no column 'kinds'"),
        ({"by": [1, 2]}, "one label for each of the 34 rows"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit_relation(ROWS, SATURATION, **options)


def test_no_interval_is_claimed_from_as_many_rows_as_parameters():
    assert np.isinf(fit_relation(WILD[:2], LINE).interval(WILD[:2])).all()


def test_bad_questions(grouped):
    with pytest.raises(ValueError, match="'other' was not fitted"):
        grouped.predict(ROWS.assign(kind="other"))
    with pytest.raises(ValueError, match="'x' is no fitted constant"):
        grouped.derive(V * x)
    with pytest.raises(ValueError, match="between 0 and 1"):
        grouped.interval(ROWS, 95)
