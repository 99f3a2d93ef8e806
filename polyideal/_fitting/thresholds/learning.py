"""Conventions of the classifier and the regressors."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LearningThresholds:
    # The classifier tries these values of psi in turn. On [0, 1] every coordinate vanishes at the first
    # one, so the first candidate is always small.
    psis: tuple[float, ...] = (0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0003, 0.0001)
    # It tries these values of the SVM's C in turn. The error changes little between neighbours.
    penalties: tuple[float, ...] = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)
    # Five folds train on four fifths of the rows, which is close to what the last fit sees.
    folds: int = 5
    # Validation uses a sample of this many rows, since more rows seldom change which candidate is best.
    max_validation_rows: int = 20_000
    # This many held-out rows rank the candidates well enough, so no further folds are fitted.
    held_out_rows: int = 1500
    # A richer model must lower the held-out loss to this share of the best; a smaller gain may be chance.
    required_loss_ratio: float = 0.99
    # A held-out loss this many times the best shows overfitting, which a smaller psi only makes worse.
    overfit_loss_ratio: float = 1.2
    # One value of psi may bring no gain by chance, so the search ends at the second.
    max_trials_without_gain: int = 2
    # A candidate with so few generators costs little and says little about smaller psi, so it ends no search.
    few_generators: int = 100
    # Dense generators overfit unless there are this many rows per class and column.
    rows_for_dense_generators: int = 30
    # Polynomials say nothing far from their points, so a new point is clipped to the training range,
    # widened on both sides by this share.
    box_margin: float = 0.25
    # A value this many ranges away from the bulk of its column is a gross error, such as 9999 for "missing".
    # Heavy tails seldom reach so far, and a nearer value leaves the bulk enough room.
    gross_error_ranges: float = 10.0
    # The bulk is what remains without this share of the rows at each end, so it allows so many errors.
    gross_error_share: float = 0.02
    # Fewer rows do not show where the bulk of a column lies.
    min_rows_for_gross_errors: int = 20
    # A target holds measurements if it has more distinct values than this, and fewer than
    # `min_rows_per_class` rows for each. Nothing can be learned about a class from a single row.
    plausible_classes: int = 50
    min_rows_per_class: int = 2

    # The regressors validate degrees up to this one. Higher powers swing wildly between the points.
    max_degree: int = 6
    # They try these radii in turn, from a fit that is nearly constant to one that is nearly unconstrained.
    radii: tuple[float, ...] = tuple(2 ** (k / 2) for k in range(-6, 21))
    # The held-out error is not smooth in the radius, so the search goes on for this many radii past the best.
    radii_past_best: int = 3
    # Each degree makes a term weigh this much more in the ball, since there are more terms of that degree.
    weight_per_degree: float = 2.0
    # A residual below this share of the target's deviation is rounding, and needs no validation.
    exact_residual: float = 1e-6
    # A short equation has levelled off when two more degrees leave this share of its residual,
    levelled_residual_ratio: float = 0.8
    # unless the residual is still this share of the target, as when only a term of high degree explains it.
    unexplained_residual: float = 0.5
    # A longer polynomial is harder to read, so it must lower the mean square error by this share.
    worthwhile_gain: float = 0.02
    # Ignoring a relation among the columns must lower the error by this many standard errors, or be chance.
    gain_standard_errors: float = 2.0
    # On standardized columns, a relation within this rmse holds up to the digits that tables keep.
    exact_psi: float = 1e-5
    # Exact relations are sought up to this degree. Higher ones seldom remove a term that a fit would use.
    exact_relation_degree: int = 3
    # A relation within this rmse makes its terms so nearly dependent that their coefficients are unstable.
    noisy_psi: float = 0.03
    # Past this degree, nearly every table of skewed or discrete columns has such near relations.
    noisy_relation_degree: int = 2
