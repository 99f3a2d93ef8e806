"""Conventions of the search by degree, which finds dense shapes in a few columns.

Distances are in standard units, in which each column has a spread of 1. docs/shapes.md defines the
distance, the band, the contrast, the misfit and the isolation of a polynomial.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class ShapeThresholds:
    # --- The rows that are searched

    # Rows further than this from a column's median are left out. At a high degree, the few rows in a long
    # tail would outweigh all the others.
    max_deviation: float = 4.0
    # A cluster is one setting if its radius must grow by this factor to take in `cluster_growth` more rows.
    # On a curve that factor would triple their number.
    cluster_gap: float = 3.0
    cluster_growth: float = 0.25
    # It must also be this narrow in every column. A flag splits a table into two clusters that are not.
    max_cluster_radius: float = 0.4
    # The chance that a few neighbours on a curve pass for a cluster. That only makes the count cautious.
    cluster_chance: float = 0.05
    # Repeats of a setting show the noise, but would outweigh the other rows. So the settings share this many
    # rows, and each keeps at least a few.
    repeated_rows: int = 300
    min_rows_per_setting: int = 3
    # The chance that any two groups of independent columns are searched as one. That only costs time.
    dependence_level: float = 1e-3

    # --- The band about a zero set

    # A band up to this width is too thin to be the shape of an ordinary cloud.
    thin_band: float = 0.12
    # A wider band, up to this width, passes only if its residuals look like Gaussian noise.
    max_band: float = 0.2
    # A correlated Gaussian cloud is a plane with noise. It counts as a plane only within this distance,
    # which takes a correlation over 0.996.
    max_plane_distance: float = 0.06
    # Shuffling the columns must widen the band by this factor. Skewed and discrete columns lie near some
    # zero sets with no relation at all.
    min_contrast: float = 2.5
    # Under this contrast even a thin band must look like Gaussian noise.
    clear_contrast: float = 4.0
    # A polynomial depends on a column that has this share of the largest mean squared slope.
    min_slope_share: float = 0.01
    # Polynomials within this factor of one distance may be mixtures of each other, and are tested together.
    tier_ratio: float = 2.0
    # Before mixtures are separated, the limits on the band and the contrast are looser by this factor.
    screening_slack: float = 1.5
    # Two distances with a smaller ratio belong to one continuum.
    min_gap: float = 1.25
    # A thin cloud can be cut into thinner sheets, so a polynomial is better than another only if it is
    # this many times closer.
    clear_gap: float = 1.5
    # Two distances or noise levels within this factor may come from one instrument.
    same_noise_ratio: float = 3.0
    # A user states the noise to one or two digits, so it may be too low by this share.
    stated_noise_error: float = 0.05
    # No relation may lie further off than this multiple of the stated noise.
    max_over_stated_noise: float = 2.0

    # --- The pattern in the residuals

    # The chance that a test rejects a true relation with independent Gaussian noise.
    level: float = 1e-3
    # With many rows any real measurement shows some pattern. A misfit this small is let pass.
    negligible_misfit: float = 0.2
    # Up to this misfit, a polynomial is an approximate relation if nothing better is known.
    approximate_misfit: float = 0.5
    # A polynomial this isolated may have a misfit as large as the noise: a higher degree could only model
    # a systematic error of the instrument.
    systematic_isolation: float = 30.0
    # A polynomial this isolated passes with any misfit, as the drift of a numerical integrator has.
    overwhelming_isolation: float = 300.0
    # The squared residuals are predictable to a share of 1/3 for Gaussian noise, 5/9 for uniform noise, and
    # 1 for a zero set that runs between two sheets of points.
    max_predictable_share: float = 0.6
    # Within this much of 1/3 they look Gaussian.
    gaussian_share_error: float = 0.1
    # A residual's variance is at least this share of the mean. It does not vanish where the gradient does.
    variance_floor: float = 0.1
    # A test function must change over this many distances, so that it cannot follow the noise. Where the
    # noise is large, the second number is enough for functions that change over `smooth_length`.
    smoothness: float = 5.0
    least_smoothness: float = 2.0
    smooth_length: float = 0.15

    # --- Many columns

    # The columns of a real table have trends of every strength. So from this many columns on, or one fewer
    # at degree 3 and above, a polynomial is a candidate only if a gap in the spectrum follows it.
    many_columns: int = 5
    # In public tables, the trends were followed by gaps of up to 1.6.
    min_gap_many_columns: float = 1.75
    # Where the terms are too many or the rows too few to test the residuals, the gap must be wider.
    min_gap_untested: float = 3.0
    # The narrower gap is enough again beside known relations that are closer than this.
    fine_distance: float = 0.005
    # A relation before a narrower gap than this is doubtful.
    clear_gap_many_columns: float = 4.0
    # A noisy relation needs this many settings for each term of its degree, and 4 more, to show reliably.
    settings_per_term: float = 1.5
    # More exact polynomials than this at degree 3 or above end the search if they interpolate some row.
    # Shortening each of them, only to find it an accident, would take minutes.
    max_interpolants: int = 8

    # --- Several relations

    # A gradient under this many distances counts as zero in the rank of the Jacobian.
    zero_gradient: float = 10.0
    # A component of the zero set counts if it holds this share of the rows. Fewer may be singular points.
    min_component: float = 0.25
    # A relation that pins down no new direction must be this isolated. On a short arc, a known relation
    # times a rational function passes the other tests too, but does not stand out.
    cutting_isolation: float = 8.0
    # Relations whose distances differ by more than this factor are not mixed to shorten them.
    max_mixing_ratio: float = 10.0

    # --- Stray rows

    # The trimmed fit uses this share of the rows, which leaves a margin below the 70% that must be enough.
    trimmed_share: float = 0.55
    # Rows are set aside only where there are this many settings for each term.
    trimmed_settings: int = 4
    # A relation must hold on this share of the rows. It is over a half, so that one of two equal components
    # is not taken for the whole shape.
    min_share: float = 0.6
    # The chance that a row with Gaussian noise is taken for a stray.
    stray_level: float = 2e-4
    # Rows are set aside only if some lie this many deviations off. Real noise has longer tails than Gaussian.
    gross_deviations: float = 7.0
    # A higher degree can pass through a few strays, but not through many. So an answer without doubts gives
    # way to a lower degree only if that keeps this share of its rows.
    min_kept_share: float = 0.95
    # Each degree costs this share of a relation's information, so that the lower degree wins if both fit.
    degree_cost: float = 0.1
    # Rows are set aside only for a gain of this many nats a row.
    min_gain: float = 0.01

    # --- Accidents and doubts

    # The evidence for a law, in nats, must exceed the cost of stating it by this much: odds of 1,000 to 1.
    min_evidence: float = 7.0
    # Shuffling the columns must break a law on this many rows, and on `broken_per_term` more for each term.
    # Otherwise the columns' own values explain it, as two columns of mostly zeros explain x*y = 0.
    min_broken_rows: int = 10
    broken_per_term: int = 2
    # With fewer degrees of freedom than this, noise cannot be told from misfit.
    min_freedom: int = 10
    # "No relation" is doubtful if the settings were too few to reach this degree, which most shapes are
    # within, and fewer than it takes to reach it in three columns.
    usual_degree: int = 4
    enough_settings: int = 57
    # Under this distance a pattern is the error of a computation, and no reason for doubt.
    computed_distance: float = 1e-5
    # A law with arbitrary coefficients is trusted if all other polynomials are as far off as they are from a
    # whole ellipse, or if its distance is under this power of theirs. On arcs of nine curves such as the
    # sine and the logarithm, the best conic stayed above that power.
    far_distance: float = 0.25
    approximation_order: float = 4.0
    # Failing that, a law gets only a note if it has this many terms, or one more as a quadric that is linear
    # in some column, and the lower degree is `clear_bend` times further off. Any weaker bend fits a parabola.
    simple_terms: int = 3
    clear_bend: float = 10.0
    # A doubtful law of more terms is not stated, unless it is a thin shape in `max_doubtful_columns` columns
    # or fewer. In public tables such a law has always been a trend or an interpolation.
    max_doubtful_terms: int = 12
    max_doubtful_columns: int = 3
    # Errors drift if each correlates with the next by this much. The standard errors are then a third too
    # small.
    min_serial_correlation: float = 0.3
    # The correlation must also be this many standard errors, which chance gives once in 4,000 times.
    serial_sigmas: float = 3.5
    # A column may stand for time if it has a distinct value in this share of the rows.
    continuous_share: float = 0.8

    # --- The final fit

    # This share of the mean variance is added to each row's, so that singular points decide no fit.
    weight_floor: float = 0.2

    # --- Dropping terms

    # The chance that the relations keep any term that is truly zero.
    pruning_level: float = 0.01
    # With no more degrees of freedom than this, that level is used for each term. Shared among the terms,
    # it would drop some that the fit needs.
    few_rows: int = 30
