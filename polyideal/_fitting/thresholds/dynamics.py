"""Conventions for identifying differential equations."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Dynamics:
    pass
