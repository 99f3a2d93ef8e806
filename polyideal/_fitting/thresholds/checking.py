"""Conventions for checking rows against a law, and for fitting a known form."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CheckThresholds:
    # The chance that a whole clean table raises any alarm. A daily check then errs once in three years.
    false_alarm: float = 1e-3
    # Very heavy tails are mostly wrong rows, and extrapolating them would excuse any miss. So past the limit
    # at which a law holds, its tails count as no heavier than Student's t with these degrees of freedom.
    min_tail_freedom: float = 8.0
    # The level of every other test: whether a mended row obeys a law, or whether a fit deserves a note.
    test_level: float = 1e-3
    # The chance that a solved cell is further off than its stated error: about three deviations.
    cell_level: float = 0.003
    # A cell whose error is over this share of its column's range is not determined by the laws.
    max_cell_error: float = 0.25
    # New rows may exceed the range of the fitted ones by this share of it and still be plausible.
    range_margin: float = 0.1
    # A value that lies further outside than this share of the range is not filled in.
    far_outside: float = 0.5
    # A miss of this share of the sum of a law's terms means that one term is twenty times all the others.
    dwarfing_share: float = 0.9
    # A value must be known to this share of itself before its match with a slip, such as a factor of 10,
    # counts as evidence. A random wrong value then matches one about once in ten times.
    slip_precision: float = 0.1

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
