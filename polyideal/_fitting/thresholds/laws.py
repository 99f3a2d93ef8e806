"""Conventions of the search for short laws in wide tables."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Laws:
    pass
