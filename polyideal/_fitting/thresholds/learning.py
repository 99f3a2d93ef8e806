"""Conventions of the classifier and the regressors."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Learning:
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
