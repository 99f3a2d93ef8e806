"""Conventions of the classifier and the regressors."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Learning:
    pass
