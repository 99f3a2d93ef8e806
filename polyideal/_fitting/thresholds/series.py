"""Conventions for the quantities that time series conserve."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SeriesThresholds:
    # Conserved quantities. Distances and noise are shares of a state's deviation over all trajectories.

    # Differences of order 8 measure the noise if they are still this share of those of order 6.
    noise_plateau: float = 0.85
    # Second differences that are this share of a state's motion may be the motion itself, sampled too seldom.
    mostly_noise: float = 0.35
    # Where the noise cannot be measured, it is taken to be at most this.
    unmeasured_noise: float = 0.03
    # A block spans this share of its trajectory's radius, so the gradient at its middle stands for all of it.
    block_length: float = 0.25
    # Within this many deviations of the noise from zero, a positive state has no reliable logarithm.
    positive_sigmas: float = 5
    # An accurate solver may drift this far, so a smaller change is no evidence.
    solver_drift: float = 1e-4
    # No block is taken to have under this share of the median variance, as noise also acts to second order.
    least_variance_share: float = 0.05
    # Random residuals may have this many times the variance expected, as when noise grows with the signal.
    noise_allowance: float = 3
    # Residuals are noise if their variance is at most this factor above that of their random part, ...
    correlation_allowance: float = 1.1
    # ... give or take this many standard errors.
    chance_sigmas: float = 3
    # An error that is not random counts as only this many observations.
    systematic_rows: float = 30
    # A quantity may drift this far beyond the noise, as it does under `solve_ivp` at its default tolerance.
    max_drift: float = 0.01
    # A drift above this is named in a note.
    notable_drift: float = 0.001
    # The errors of one solver or instrument make two quantities drift within this factor of each other.
    drift_ratio: float = 5
    # A sum that drifts this far is not worth improving.
    hopeless_drift: float = 0.1
    # A new quantity must have this share of its gradient outside the span of the known ones' gradients.
    least_independence: float = 0.05
    # Values differ between trajectories if they spread over this many times their errors.
    least_separation: float = 3
    # Errors in the coefficients move a quantity's values by a variance of about this share of a block's.
    level_error_share: float = 0.05
    # A function costs this chi-square more than a monomial with as many rivals, so that polynomials win ties.
    function_cost: float = 6
    # Some term must vary this many times as much overall as the sum does along the trajectories.
    least_cancellation: float = 10
    # So few terms cannot bend themselves to several trajectories by chance.
    safe_terms: int = 3
    # A longer sum is a law if the next best sum of its degree varies this many times as much.
    least_gap: float = 4
    # A series fits almost anything with high degrees or many functions, so there it takes this many.
    least_gap_of_flexible_sums: float = 1000
    # Degrees from this one on are that flexible.
    flexible_degree: int = 5
    # So is a sum with less independence than this. It may be a series for a known quantity, plus an error.
    clear_independence: float = 0.2
    # Trajectories turn back if they retrace this share of their greatest distance from the start.
    least_return: float = 0.25
    # A quantity that varies under this share of what the noise should cause shows that the noise is less.
    refuted_noise: float = 0.2
