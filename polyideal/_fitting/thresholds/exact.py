"""Conventions of the search for laws that hold exactly, or to the rounding of floats."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ExactThresholds:
    # The points beyond those that fix a law's coefficients must confirm it by this many bits more than it
    # takes to name its terms. Otherwise small whole numbers obey one of the many candidates by chance.
    spare_bits: float = 8.0
    # A polynomial that only interpolates has determinants for coefficients, which are many times longer than
    # the values of its terms. The coefficients of a law may be at most this many times as long.
    coefficient_length_ratio: float = 1.25
    # Floats of at most this many digits were written down, and stand for decimals. Longer ones were computed.
    written_digits: int = 12
    # A polynomial vanishes to rounding if it is this small beside its terms. That leaves some thousands of
    # units in the last place for the arithmetic that made the table.
    rounding: float = 1e-12
    # Such a polynomial is a power of a noisy relation if the points are further than this from its zero set,
    # in units of the columns' sizes. Its multiples would follow by the hundred, so the search ends there.
    noisy_distance: float = 1e-7
    # Any smooth curve is that close to some polynomial, but then one with a term less is nearly as close. A
    # law must be this many times closer to the points than any combination of fewer of its terms.
    gap: float = 1e5
    # On a very short arc each term brings an approximation that much closer. So coefficients that are not
    # simple fractions must also be determined to this relative error, which a short arc does not allow.
    float_coefficient_error: float = 1e-9
    # Terms are dropped from a law while its residual grows by less than this factor.
    pruning_growth: float = 4.0
    # Indicator columns that add up to 1 have no spare point, so they need this many rows for each column.
    rows_per_indicator: int = 5
