"""What every result of a search or a fit shows of its evidence: its doubts and its constants."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import linalg

from polyideal._algebra.printing import format_number
from polyideal._evidence.doubts import Doubt
from polyideal._fitting.estimate import Estimate

if TYPE_CHECKING:
    import pandas as pd


class Judged(ABC):
    """`doubts` holds the reasons to doubt the result, each a sentence with a `kind`."""

    doubts: tuple[Doubt, ...]

    @abstractmethod
    def _fitted_constants(self) -> Estimate:
        """The fitted constants. Each of its `terms` is a name, and the label of a group or None."""

    @property
    def doubtful(self) -> bool:
        """Whether there is any reason for doubt."""
        return bool(self.doubts)

    @property
    def constants(self) -> pd.DataFrame:
        """The fitted constants, with the columns `name`, `group`, `value` and `standard_error`."""
        import pandas as pd

        estimate = self._fitted_constants()
        names, groups = (pd.Series([term[part] for term in estimate.terms], dtype=object) for part in (0, 1))
        return pd.DataFrame(
            {
                "name": names,
                "group": groups,
                "value": estimate.coefficients,
                "standard_error": estimate.standard_errors,
            }
        )

    @property
    def covariance(self) -> np.ndarray:
        """Of the fitted constants, in the order of the rows of `constants`, given the form."""
        return self._fitted_constants().covariance


def joined(estimates: Sequence[Estimate]) -> Estimate:
    """One estimate for the constants of several equations, which were fitted apart."""
    return Estimate(
        tuple(term for estimate in estimates for term in estimate.terms),
        np.concatenate([np.empty(0), *(estimate.coefficients for estimate in estimates)]),
        linalg.block_diag(np.empty((0, 0)), *(estimate.error_factor for estimate in estimates)),
    )


def error_remarks(subject: str, estimate: Estimate, digits: int) -> list[str]:
    """A line with the constants and their standard errors, unless those are below the last printed digit."""
    if np.all(estimate.standard_errors <= 10.0**-digits * np.abs(estimate.coefficients)):
        return []
    pairs = zip(estimate.coefficients, estimate.standard_errors, strict=True)
    listed = (f"{format_number(value, digits)} ± {format_number(error, 2)}" for value, error in pairs)
    return [f"Constants of {subject}: {', '.join(listed)}."]
