"""Each reason to reject or doubt a proposed law, on a table made to raise it."""

import numpy as np
import pytest

from polyideal._evidence.errors import ErrorModel
from polyideal._relations.short.residuals import Residuals, noise_model
from tests.relations.short.proposed import law_of


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def doubt_of(terms, **columns):
    (doubt,) = law_of(terms, **columns).doubts
    return doubt


def inputs(rng, count=2, rows=600):
    return rng.uniform(1, 9, (count, rows))


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        ("exact", lambda y, noise: y),
        ("rounding", lambda y, noise: y.round(1)),
        ("additive", lambda y, noise: y + 0.01 * noise),
        ("relative", lambda y, noise: y * (1 + 0.01 * noise)),
    ],
)
def test_each_kind_of_error_is_told(rng, kind, spoil):
    a, b = rng.lognormal(1, 1, (2, 600))
    law = law_of("y a*b", a=a, b=b, y=spoil(a * b, rng.normal(size=600)))
    assert (law.fit.errors.kind, law.doubts, law.solved_for) == (kind, (), 2)
    assert law.fit.holds.mean() > 0.99


def test_single_precision_and_lost_digits_are_rounding(rng):
    a, b = rng.integers(50, 999, (2, 300))
    share = (
        np.float32(100) * (a.astype(np.float32) / b.astype(np.float32)) * np.float32(1.1) / np.float32(1.1)
    )
    assert law_of("y*b a", a=a, b=b, y=share).fit.errors.kind == "rounding"
    a, b = inputs(rng)
    assert law_of("y a*b", a=a, b=b, y=a * b + 3e4 - 3e4).fit.errors.kind == "rounding"


def test_fine_noise_in_unrounded_columns_is_no_rounding(rng):
    a, b = inputs(rng)
    assert law_of("y a b", a=a, b=b, y=a + b + rng.normal(0, 3e-7, 600)).fit.errors.kind == "additive"


def test_noise_within_an_inputs_last_digit_is_not_blamed_on_that_input(rng):
    a, b = inputs(rng)
    law = law_of("y a b", a=a.round(1), b=b.round(3), y=a.round(1) + b.round(3) + rng.normal(0, 0.015, 600))
    assert law.solved_for == 2


def test_the_total_takes_the_rounding_that_an_input_would_explain_too(rng):
    a, b = inputs(rng)
    law = law_of("y a b", a=a.round(1), b=b.round(3), y=(a.round(1) + b.round(3)).round(1))
    assert law.fit.errors.steps.tolist() == [0, 0, 0.1]


def test_rows_with_fewer_digits_hold_and_slips_do_not(rng):
    a, b = inputs(rng).round(2)
    y = (a * b).round(2)
    y[:140] = (a * b)[:140].round()
    assert law_of("y a*b", a=a, b=b, y=y).fit.holds.all()
    y = (a * b).round(2)
    y[:40] += 0.3 * rng.choice([-1, 1], 40)
    assert np.sum(~law_of("y a*b", a=a, b=b, y=y).fit.holds) == 40


def test_gross_slips_do_not_change_the_rounding(rng):
    a, b = inputs(rng).round(2)
    y = (a * b).round(2)
    y[:10], y[10:40] = (a * b)[:10].round(), -y[10:40]
    assert np.sum(~law_of("y a*b", a=a, b=b, y=y).fit.holds) == 30


def test_a_part_that_is_mostly_zero_is_added(rng):
    a, b, c = rng.integers(1, 900, (3, 600))
    c[8:] = 0
    assert law_of("y a b", a=a, b=b, c=c, y=a + b + c).fit.columns == [0, 1, 2, 3]


def test_a_flag_is_no_polynomial_in_a_count(rng):
    count = rng.integers(1, 4, 300)
    law = law_of("flag count*count count 1", count=count, flag=count == 2, other=rng.normal(size=300))
    assert law is None or law.solved_for is None


def test_a_common_root_is_taken(rng):
    (a,) = inputs(rng, 1)
    assert law_of("y*y a*a", a=a, y=3 * a).fit.degree == 1


def test_a_term_that_is_zero_on_all_rows_gives_no_law(rng):
    a, b = inputs(rng)
    assert law_of("y a*b 1", a=a, b=b, y=np.zeros(600)) is None


def test_a_square_of_five_levels_is_a_law_and_one_of_two_is_not(rng):
    a, other = rng.integers(1, 6, 200), rng.normal(size=200)
    assert law_of("y a*a", a=a, y=a**2, other=other).doubts == ()
    a = rng.integers(2, 4, 200)
    assert law_of("y a*a", a=a, y=a**2, other=other) is None


def test_a_law_must_fit_the_stated_noise(rng):
    a, b = inputs(rng)
    columns = {"a": a, "b": b, "y": a + b + rng.normal(0, 0.02, 600)}
    assert law_of("y a b", np.full(3, 0.012), **columns)
    assert law_of("y a b", np.full(3, 0.001), **columns) is None


def test_a_few_repeated_settings_give_no_law(rng):
    a, b, y = np.repeat(rng.uniform(1, 9, (3, 4)), 40, axis=1) + rng.normal(0, 0.002, (3, 160))
    assert law_of("y a b a*b", a=a, b=b, y=y) is None


def test_a_correlation_is_no_law_and_a_strong_one_is_doubted(rng):
    a, b, noise = rng.normal(size=(3, 600))
    assert law_of("y a b 1", a=a, b=b, y=1.37 * a + 1.13 * b + 0.3 * noise) is None
    assert "so wide" in doubt_of("y a b 1", a=a, b=b, y=1.37 * a + 1.13 * b + 0.06 * noise)


def test_a_count_that_often_reaches_its_bound_is_no_law(rng):
    bound, other = rng.integers(100, 900, 600), rng.normal(size=600)
    short = rng.integers(1, 12, 600) * (rng.random(600) < 0.25)
    assert law_of("y a", a=bound, y=bound - short, other=other) is None


def test_exceptions_on_one_side_or_on_many_rows_are_doubted(rng):
    a, b = inputs(rng)
    extra = rng.uniform(1, 5, 600)
    assert "one side" in doubt_of("y a b", a=a, b=b, y=a + b + extra * (np.arange(600) < 90))
    extra *= rng.choice([-1, 1], 600)
    assert law_of("y a b", a=a, b=b, y=a + b + extra * (np.arange(600) < 90)).doubts == ()
    assert "many rows" in doubt_of("y a", a=a, y=a + extra * (np.arange(600) < 90))


def test_a_product_whose_factor_vanishes_on_most_rows_is_no_law(rng):
    a = rng.integers(1, 900, 600)
    b = np.where(np.arange(600) < 450, a, rng.integers(1, 900, 600))
    b[450:500] = 936 - a[450:500]
    assert law_of("a*a b*b a b", a=a, b=b) is None


def test_a_weak_influence_is_no_part_of_a_law(rng):
    a, b, c, noise = rng.normal(size=(4, 600))
    y = 1.37 * a + 1.13 * b + 0.01 * noise
    assert law_of("y a b c", a=a, b=b, c=c, y=y + 0.01 * c) is None
    assert "go with c" in doubt_of("y a b", a=a, b=b, c=c, y=y + 0.005 * c)
    assert law_of("y a b", a=a, b=b, c=c, y=y + 0.02 * c) is None


def test_a_pattern_in_the_residuals_is_doubted_and_a_strong_one_rejected(rng):
    a, b = inputs(rng)
    y, wave = 1.37 * a + 1.13 * b + rng.normal(0, 0.02, 600), np.sin(2 * a) * np.sin(2 * b)
    assert "pattern" in doubt_of("y a b", a=a, b=b, y=y + 0.03 * wave)
    assert law_of("y a b", a=a, b=b, y=y + 0.15 * wave) is None


@pytest.mark.parametrize(
    ("errors", "doubt"),
    [
        (lambda rng: rng.standard_t(2, 600), "misses some rows by far"),
        (lambda rng: np.convolve(rng.normal(size=629), np.ones(30) / 5, "valid"), "drift"),
    ],
    ids=["heavy tails", "drifting"],
)
def test_errors_that_are_unlike_noise_are_doubted(rng, errors, doubt):
    a, b = inputs(rng)
    doubts = law_of("y a b 1", a=a, b=b, y=1.37 * a + 1.13 * b + 2.71 + 0.02 * errors(rng)).doubts
    assert any(doubt in each for each in doubts)


def test_skewed_errors_are_doubted(rng):
    a, b = inputs(rng)
    assert "misses lie on one side" in doubt_of(
        "y a b", a=a, b=b, y=a + b + rng.exponential(0.02, 600) - 0.014
    )


def test_few_rows_are_doubted(rng):
    a, b = inputs(rng, rows=20)
    assert "too few" in doubt_of("y a b", a=a, b=b, y=1.37 * a + 1.13 * b + rng.normal(0, 0.04, 20))


def test_one_figure_in_several_years_gives_no_law(rng):
    a = rng.normal(100, 20, 600)
    b, c = a + rng.normal(0, 2, 600), a + rng.normal(0, 2, 600)
    y = 0.637 * b + 0.413 * c + rng.normal(0, 0.2, 600)
    assert law_of("y b c", b=b, c=c, y=y) is None
    assert law_of("y b c", b=b, c=c, y=(0.637 * b + 0.413 * c).round(1)) is None
    assert "near copies" in doubt_of("y b c", b=b, c=c, y=(b + c) / 2 + rng.normal(0, 0.2, 600))


def test_near_copies_that_often_miss_their_mean_give_no_law(rng):
    a = rng.normal(100, 20, 600)
    b, c = a + rng.normal(0, 2, 600), a + rng.normal(0, 2, 600)
    errors = rng.normal(0, 0.05, 600) * np.where(np.arange(600) % 4, 1, 60)
    assert law_of("y b c", b=b, c=c, y=(b + c) / 2 + errors) is None


def test_shifted_decimal_points_do_not_hide_the_last_digit(rng):
    a, b = inputs(rng).round(2)
    y = (a / b).round(3) * np.where(np.arange(600) % 10, 1, 0.1)
    assert law_of("y*b a", a=a, b=b, y=y).fit.errors.steps.tolist() == [0, 0, 0.001]


def test_a_series_is_doubted_and_needs_many_rows(rng):
    a, b = inputs(rng)
    y = b * (0.0273 * a**2 + 0.157 * a + 1.13) + rng.normal(0, 0.02, 600)
    assert "so many fitted terms" in doubt_of("y a*a*b a*b b", a=a, b=b, y=y)
    assert law_of("y a*a*b a*b b", a=a[:80], b=b[:80], y=y[:80]) is None


def test_two_doubts_end_a_law_with_fitted_numbers(rng):
    a, b, c, noise = rng.normal(size=(4, 600))
    assert law_of("y a b", a=a, b=b, c=c, y=1.37 * a + 1.13 * b + 0.06 * noise + 0.03 * c) is None


def test_a_law_needs_most_rows_and_one_among_few_values_needs_nearly_all(rng):
    a, b = inputs(rng)
    assert law_of("y a b", a=a, b=b, y=np.where(np.arange(600) < 315, a + b, rng.permutation(a + b))) is None
    a, b, c = rng.integers(0, 3, (3, 600))
    other = rng.normal(size=600)
    assert law_of("y a b", a=a, b=b, other=other, y=a + b).doubts == ()
    assert law_of("y a b", a=a, b=b, other=other, y=np.where(np.arange(600) < 520, a + b, a + c)) is None
    a, b, c = rng.integers(0, 4, (3, 3000))
    y = np.where(np.arange(3000) < 2880, a + b, a + c)
    assert law_of("y a b", a=a, b=b, other=rng.normal(size=3000), y=y) is None


def test_proposals_that_are_too_long_or_have_too_few_rows_are_passed_over(rng):
    columns = {f"x{place}": column for place, column in enumerate(inputs(rng, 13))}
    assert law_of(" ".join(["y", *columns]), y=sum(columns.values()), **columns) is None
    a, b = inputs(rng, rows=4)
    assert law_of("y a b", a=a, b=b, y=a + b) is None


def test_a_stated_noise_becomes_the_laws_own(rng):
    a, b = inputs(rng)
    law = law_of("y a b", np.array([0, 0, 0.025]), a=a, b=b, y=a + b + rng.normal(0, 0.02, 600))
    assert law.fit.errors.additive.tolist() == [0, 0, 0.025]


def test_numbers_are_fixed_under_rounding_and_stay_estimates_under_gaussian_noise(rng):
    a, b = inputs(rng)
    assert len(law_of("y a b", a=a, b=b, y=(a + 2 * b).round(2)).fit.free) == 0
    assert len(law_of("y a b", a=a, b=b, y=a + 2 * b + rng.normal(0, 0.01, 600)).fit.free) == 2


def test_a_tiny_systematic_error_raises_no_doubt(rng):
    a, b = inputs(rng)
    assert law_of("y a b", a=a, b=b, y=1.37 * a + 1.13 * b + 1e-6 * np.sin(a * b)).doubts == ()


def test_a_coarsely_rounded_column_is_computed_if_its_numbers_are_round(rng):
    a, b = inputs(rng)
    assert law_of("y a b", a=a, b=b, y=(a + b).round()).computed


def test_a_few_rows_on_one_side_raise_no_doubt(rng):
    a, b = inputs(rng, rows=30)
    assert law_of("y a b", a=a, b=b, y=a + b + (np.arange(30) < 4)).doubts == ()


def test_short_decimals_do_not_make_a_series_a_law(rng):
    a, b = inputs(rng)
    y = (b * (0.22 * a**2 + 4 * a + 7 + 0.004 * np.sin(a))).round(1)
    law = law_of("y a*a*b a*b b", a=a, b=b, y=y)
    assert law is None or law.doubts


def test_a_conic_is_no_series(rng):
    u = rng.uniform(0, 7, 600)
    a, b = np.array([3.17 + 1.37 * np.cos(u), 2.71 + np.sin(u)]) + rng.normal(0, 0.002, (2, 600))
    assert law_of("a*a b*b a b 1", a=a, b=b).doubts == ()


def test_the_simpler_a_form_the_more_doubt_it_may_have(rng):
    a, b, c, noise = rng.normal(size=(4, 600))
    assert len(law_of("y a b", a=a, b=b, c=c, y=a + b + 0.09 * noise + 0.04 * c).doubts) == 2
    assert law_of("y a", a=a, y=1.37 * a + 0.06 * noise) is None
    assert law_of("y a", a=a, y=2 * a + 0.08 * noise).doubts == ()
    a, b = inputs(rng)
    y = 1.37 * a * b + 2.71 * a + 0.05 * noise
    assert law_of("y a*b a", a=a, b=b, y=y).doubts == ()
    assert law_of("y a*b a", a=a, b=b, y=y + 0.08 * np.sin(2 * a) * np.sin(2 * b)) is None


def test_a_ratio_of_sums_is_fitted_though_strays_lie_far_out(rng):
    a, b, c = rng.lognormal(0, 0.7, (3, 600))
    y = a / (a + b + c)
    for column in (a, b, c, y):
        column[rng.random(600) < 0.08] *= 10
    law = law_of("y*a y*b y*c a", y=y, a=a, b=b, c=c)
    assert law.fit.errors.kind == "exact" and law.fit.has_plain_numbers


def test_short_decimals_that_were_kept_in_single_precision(rng):
    cigarettes = np.repeat(
        [0, 5, 10, 15, 20, 30, 40, 1, 2, 3, 4, 6], [900, 30, 60, 30, 60, 20, 20, 4, 4, 4, 4, 4]
    )
    law = law_of(
        "packs cigarettes",
        packs=np.float32(cigarettes / 20),
        cigarettes=cigarettes,
        age=rng.random(len(cigarettes)),
    )
    assert law.fit.holds.all() and not law.fit.errors.is_noisy and not law.doubts


def test_a_part_that_is_mostly_zero_does_not_pass_for_the_noise(rng):
    shares = [[0.75], [0.5], [0.2], [0.1]]
    parts = np.float32(rng.lognormal([[3], [2], [2], [6]], 1, (4, 600)) * (rng.random((4, 600)) < shares))
    X = np.column_stack([parts.sum(axis=0), *parts]).astype(float)
    slopes = np.array([1.0, -1, -1, -1, -1])
    residuals = Residuals(X, X @ slopes + 1e-8, np.tile(slopes, (600, 1)), ErrorModel.exact(5))
    assert noise_model(residuals).relative.max() < 1e-5


def test_the_few_rows_of_a_flag_are_not_interpolated(rng):
    a, b, c = inputs(rng, 3, rows=60)
    flag = np.arange(60) < 4
    y = a + flag * rng.uniform(1, 2, 60)
    law = law_of("y a flag flag*a flag*b flag*c", y=y, a=a, b=b, c=c, flag=flag)
    assert law is None or len(law.fit.terms) == 2


def test_a_close_approximation_is_doubted_though_it_is_as_thin_as_rounding(rng):
    stock, growth = rng.uniform(100, 900, 200), rng.uniform(0, 0.08, 200)
    columns = {"stock": stock, "change": stock * -np.expm1(-growth), "growth": growth}
    assert "pattern" in doubt_of("growth*stock growth*change change", **columns)


def test_rounding_shows_no_computation_among_columns_that_nearly_cancel_by_themselves(rng):
    year, a = np.arange(1950, 2100), 3000 * rng.normal(0, 1, 150)
    b, c = a + rng.normal(0, 0.5, 150), rng.normal(0, 40, 150)
    d = (year + rng.uniform(-0.48, 0.48, 150) - 0.73 * c - 0.54 * (b - a)) / 1.37
    law = law_of("year 1 a b c d", year=year, a=a, b=b, c=c, d=d)
    assert law is None or law.doubts


def test_a_product_of_narrow_columns_is_doubted_where_a_sum_fits_as_well(rng):
    middle, half = rng.normal(30, 0.4, 600), rng.uniform(0, 0.2, 600)
    columns = {"mean": middle + rng.normal(0, 0.01, 600), "low": middle - half, "high": middle + half}
    assert "plain sum" in doubt_of("mean*mean low*high", **columns)


def test_many_fitted_numbers_need_many_rows_however_thin_the_law(rng):
    X = inputs(rng, 5, rows=30)
    y = np.array([1.37, 0.61, 2.93, 1.71, 0.83]) @ X + rng.normal(0, 0.004, 30)
    assert "too few" in doubt_of("y a b c d e", y=y, **dict(zip("abcde", X, strict=True)))


def test_no_law_rests_on_the_rows_where_its_columns_are_equal(rng):
    staff, sales = rng.lognormal(3, 1, (2, 600))
    all_staff, all_sales = np.array([staff, sales]) * np.where(np.arange(600) < 540, 1, inputs(rng))
    columns = {"staff": staff, "sales": sales, "all_staff": all_staff, "all_sales": all_sales}
    assert law_of("staff*all_sales sales*all_staff", **columns) is None


def test_a_number_like_any_other_does_not_show_that_a_long_product_was_computed(rng):
    a, b = rng.lognormal(0, 0.3, (2, 600))
    laws = [law_of("y a*a*b", y=(factor * a * a * b).round(1), a=a, b=b) for factor in (4, 3.7)]
    assert [law.computed for law in laws] == [True, False]


def test_a_sum_is_not_cut_short_to_stay_within_the_limit_on_terms(rng):
    parts = rng.integers(1, 99, (12, 600))
    parts[-1, 30:] = 0
    columns = dict(zip("abcdefghijkl", parts, strict=True))
    assert law_of("y a b c d e f g h i j k", y=parts.sum(axis=0), **columns) is None


@pytest.mark.parametrize(
    ("terms", "law"),
    [
        ("y*a a 1", lambda a, b: 4.43 + 8.69 / a),
        ("y*a*a a*a 1", lambda a, b: 0.43 + 8.69 / a**2),
        ("y*a y*b 1", lambda a, b: 28.7 / (a + b)),
    ],
)
def test_a_column_that_only_divides_counts_as_needed(rng, terms, law):
    a, b = inputs(rng)
    assert law_of(terms, y=law(a, b) * rng.normal(1, 0.002, 600), a=a, b=b).doubts == ()


def test_the_rounding_of_one_column_is_no_pattern(rng):
    x = rng.uniform(0.4, 40, 3000).round(2)
    assert law_of("y*x y x", y=(4.69 * x / (x + 2.81)).round(2), x=x).doubts == ()


def test_the_rounding_of_its_inputs_does_not_excuse_a_wrong_form(rng):
    price, off = rng.uniform(30, 60, 600).round(1), rng.uniform(8, 16, 600).round(1)
    law = law_of("price y y*off", price=price, off=off, y=(price * (1 - off / 100)).round(4))
    assert law is None or not law.computed


def test_fractions_may_not_need_more_rounding_than_the_fitted_numbers(rng):
    colours, weights = rng.normal(110, 20, (3, 600)).round(), np.array([0.299, 0.587, 0.114])
    fit = law_of("y r g b", y=(weights @ colours).round(), **dict(zip("rgb", colours, strict=True))).fit
    slopes = fit.coefficients * fit.term_units
    assert -slopes[1:] / slopes[0] == pytest.approx(weights, abs=0.002)
