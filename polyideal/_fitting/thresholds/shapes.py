"""Conventions of the search by degree, which finds dense shapes in a few columns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Shapes:
    pass
