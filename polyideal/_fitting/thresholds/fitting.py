"""Conventions that every search shares: for noise, term selection and fractions."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FitThresholds:
    # A coefficient may be a fraction that lies within this many standard errors. The true one is missed
    # once in 2,000 times.
    fraction_sigmas: float = 3.5
    # The largest chance of lying so near a whole number by accident. A denominator q divides it by q^2.
    fraction_chance: float = 0.25
    # A fraction with a larger denominator is no easier to read than the decimal.
    max_denominator: int = 1000
