"""Conventions that every search shares: for noise, term selection and fractions."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fitting:
    pass
