"""Conventions for checking rows against a law, and for fitting a known form."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CheckThresholds:
    # The level of every other test: whether a mended row obeys a law, or whether a fit deserves a note.
    test_level: float = 1e-3

    # A robust fit sets aside the rows beyond this many deviations: one good row in 2,000.
    stray_sigmas: float = 3.5
    # A plain fit may have this share of its rows so far off before it suggests a robust one.
    far_share: float = 0.002
    # At this many spare rows per parameter, the sandwich and the pooled variance have equal weight.
    sandwich_rows: float = 10.0
    # People round the noise that they state, so distances may exceed it by this factor without a note.
    noise_excess: float = 1.5
    # A standard error over this share of its parameter is checked against the fit's curvature.
    vague_share: float = 0.2
    # With many rows any real measurement shows some pattern. Under this correlation of neighbouring
    # residuals, the misfit is less than half the noise.
    min_correlation: float = 0.2
    # A curve laid through a solid cloud leaves the rows about 0.4 of the columns' spread away, or more.
    max_scatter: float = 0.3
