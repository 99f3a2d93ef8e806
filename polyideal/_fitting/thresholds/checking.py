"""Conventions for checking rows against a law, and for fitting a known form."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Checking:
    pass
