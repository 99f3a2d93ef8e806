"""Conventions of the search by column generation, and of the formulas that it finds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Formulas:
    pass
