"""Conventions of the search for short laws in wide tables.

A law's *thickness* is the chance that a row would be as close to it with another row's value in one cell.
For Gaussian noise in a Gaussian column, that is 1.1 times the ratio of their deviations.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class LawThresholds:
    # --- When a row obeys a law ---
    # The relative error of a number that went through some arithmetic and was written with 15 digits.
    arithmetic_error: float = 2e-14
    # A row breaks a noisy law if the noise would miss by so much with a smaller chance than this.
    holding_level: float = 1e-4
    # Rounding explains a law's residuals if it covers this share of the rows that come close.
    rounding_share: float = 0.98
    # A column may be rounded more coarsely than its digits show, but by at most this share of its spread.
    coarsest_step: float = 0.12
    # Nor by more than so many of a cell's own last digits, unless that is under `fine_thickness` of it.
    coarsest_digits: float = 4.0
    # Noise in all columns, and Gaussian noise, are preferred by so many nats, which chance seldom exceeds.
    shared_noise_bonus: float = 3.0

    # --- How much is looked at ---
    # The search sees so many rows. With 30% of the cells missing, 350 of them still have eight given cells.
    sampled_rows: int = 6000
    # The screen fits so many. A part of a sum of eight equal parts then shows with a chi-square over 50.
    screen_rows: int = 400
    # A proposal is tested on so many, which measure its noise to 2%.
    tested_rows: int = 1000
    # Fewer rows than this agree with some short law by chance.
    min_rows: int = 5
    # The screen takes so many terms, which leaves room for some that stand in for others on the way.
    max_terms: int = 11
    # A law with more terms than this is no longer read as a formula.
    max_found_terms: int = 12
    # The refits of a proposal stop after so many, as they gain a digit or more each where there is a law.
    max_refits: int = 6
    # So many fits through a few random rows are tried as a start. Among 30% strays, one of them is then free
    # of strays 19 times in 20 for a law of nine terms.
    elemental_fits: int = 50
    # Such a start is taken if it is so many times closer to most rows than the usual fit is.
    elemental_gain: float = 3.0

    # --- The screen ---
    # A value that lies this many interquartile ranges beyond the quartiles would dominate a fit.
    gross_value: float = 4.0
    # A feature must explain this share of the residual. One of eight equal parts does among 30% strays.
    min_step_gain: float = 0.04
    # Backward elimination is tried among at most so many features, as its work grows with their fourth power.
    max_backward_features: int = 60
    # It replaces the forward fit if its residual is so many times smaller, which no regression gains by luck.
    backward_gain: float = 10.0
    # A fit is proposed if its residual is under this share of the spread, a little above `max_thickness`.
    max_screen_scale: float = 0.15
    # A fit that leaves less than this share may be near a law, and is tried again without derived columns.
    hopeful_scale: float = 0.4
    # Products in a sum must make the residual this many times smaller than the plain sum leaves it.
    product_gain: float = 2.0
    # An exponent within this distance of a whole number is tried as that number.
    exponent_tolerance: float = 0.2
    # The screen starts again when the laws found show a further share of the rows to be stray. It copes with
    # fewer than this as they are.
    new_stray_share: float = 0.05

    # --- Simplifying ---
    # A column stays in a law if the squared residuals grow by this share without it. Real tables have
    # many weaker influences that are significant, and belong to no law.
    column_gain: float = 0.5
    # The same for a term in columns that the law has anyway.
    term_gain: float = 0.1
    # Round numbers are tried if they make the squared residuals grow by at most this share.
    round_number_loss: float = 0.3
    # The largest chance of lying so near a short decimal, or the inverse of a whole number, by accident.
    round_number_chance: float = 0.05
    # Definitions are written with numbers up to this, and with powers of ten.
    largest_plain_number: int = 12

    # --- What counts as a law ---
    # A law holds on at least this share of the rows, so that two rival laws cannot both pass.
    min_share: float = 0.55
    # Thicker than this, a law is a correlation. The search by degree draws the same line.
    max_thickness: float = 0.12
    # Thicker than this, a noisy law may be a strong correlation, as the lengths of an animal's limbs have.
    wide_thickness: float = 0.06
    # The same for laws whose numbers are fitted and not round, which have less to speak for them.
    narrow_thickness: float = 0.03
    # Measurements of different things are seldom tied more closely than this.
    fine_thickness: float = 0.01
    # Two forms of one law can differ in thickness by this factor, as they pin down different columns best.
    same_thickness: float = 3.0
    # A quotient or a conic follows a smooth curve as closely as a power series with so many more numbers.
    spare_series_terms: int = 2
    # Residuals under this share of the gaps between rows come from a computation, whatever their shape.
    computed_fineness: float = 1e-4
    # Rounding that covers this share of the close rows shows a computed column, with some slips.
    computed_share: float = 0.8
    # A law must save this many nats beyond what its terms cost, for a chance of 1 in 3,000.
    base_cost: float = 8.0
    # A law among columns of few values must hold on this share, because most rows would by chance.
    coarse_share: float = 0.95

    # --- Doubts ---
    # Each column of a noisy law must make its residuals this many times smaller. The terms of a regression
    # gain a little each, and those of a law arrive with a jump.
    min_jump: float = 1.8
    # Under this jump, the law is doubted.
    clear_jump: float = 3.0
    # Residuals of neighbouring rows with a larger correlation than this show a pattern.
    doubtful_misfit: float = 0.15
    # So does a smooth curve in one column that explains this share of the residuals of fitted numbers,
    doubtful_curvature: float = 0.15
    # if noise would show as much with a smaller chance than this.
    curvature_level: float = 1e-3
    # Another column that explains this share of the residuals' variance may belong in the law.
    doubtful_influence: float = 0.05
    # If a pattern or another column explains this share, the residuals are no errors, and there is no law.
    max_explained: float = 0.55
    # Columns that all correlate more than this are near copies of one quantity.
    max_collinearity: float = 0.98
    # Residuals whose long side is this many times as long as the other suggest a term that is left out.
    doubtful_skew: float = 2.0
    # So many distinct rows for each term can show whether noisy residuals have a pattern.
    rows_per_term: int = 8
    # A series of powers, chosen among thousands, is stated only with so many distinct rows for each term.
    rows_per_flexible_term: int = 30
    # A law that holds on a smaller share than this is doubted if its exceptions do not look like slips.
    clear_share: float = 0.9
    # Slips fall on both sides of a law, so no side has more than this share of them.
    max_one_sidedness: float = 0.85

    # --- The other searches ---
    # A law follows from others if its gradient is within this angle of theirs, which may be rounded.
    independent_angle: float = 1e-3
    # A table of up to so many columns is taken for points in the plane or in space, whatever they hold.
    shape_columns: int = 3
    # In up to so many columns the search by degree reaches degree 4, and so can find the short laws again.
    narrow_columns: int = 9
    # A column that has one value on more than this share of the rows is taken for a count or a rating.
    common_value_share: float = 0.1
    # In more columns than this, even its first degree would cost more than the short laws do.
    max_dense_columns: int = 100
    # In more columns than this, the search for exact laws reaches little that the short laws do not.
    max_exact_columns: int = 24
    # Its default degree and number of terms, which take about a second.
    default_degree: int = 6
    default_terms: int = 750
    # It goes to a degree that the user asks for if that has at most so many terms, which takes a minute.
    requested_terms: int = 3000
