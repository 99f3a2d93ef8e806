"""What new rows say about a fitted law: its limits, a shift of the table, and the rows that it suits."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from scipy import special

from polyideal._evidence import conventions
from polyideal._evidence.errors import ErrorModel

Name = TypeVar("Name")


def chance_per_row(rows: int, laws: int) -> float:
    """The chance of a false alarm on a table, shared among all its rows and laws (Bonferroni's bound)."""
    return conventions.LEVEL / max(rows * laws, 1)


def limits(errors: ErrorModel, X: np.ndarray, gradients: np.ndarray, chance: float) -> np.ndarray:
    """For each row, the residual that the errors exceed with this chance, which may be very small.

    The fitted tail is followed as far as the fitted rows showed it, and the lightest heavy tail from there
    on. Very heavy tails are mostly wrong rows, and extrapolating them would excuse any miss.
    """
    freedom, lightest, usual = errors.degrees_of_freedom, max(conventions.TAILS), conventions.HOLDING_LEVEL
    if freedom < lightest and chance < usual:
        growth = special.stdtrit(lightest, chance / 2) / special.stdtrit(lightest, usual / 2)
        chance = 2 * special.stdtr(freedom, growth * special.stdtrit(freedom, usual / 2))
    return errors.tolerances(X, gradients, chance)


def is_shifted(misses: np.ndarray, deviations: np.ndarray, allowances: np.ndarray, laws: int) -> bool:
    """Whether most rows miss one of so many laws on the same side, by more than chance explains (sign test).

    `allowances` are the errors that all rows may share, as those of the law's constants are.

    >>> noise, ones = np.random.default_rng(0).normal(size=200), np.ones(200)
    >>> [is_shifted(noise + shift, ones, 0 * ones, laws=1) for shift in (0, 1, -1)]
    [False, True, True]
    """
    margins = conventions.MIN_SHIFT * deviations + allowances
    most = max(np.count_nonzero(misses > margins), np.count_nonzero(misses < -margins))
    return bool(2 * laws * special.bdtrc(most - 1, len(misses), 0.5) < conventions.LEVEL)


def unsuited_groups(
    groupings: Mapping[Name, np.ndarray], tested: np.ndarray, failed: np.ndarray, exceptions: float
) -> dict[Name, np.ndarray] | None:
    """For each way to group the rows, a mask of the groups to which a law should not be applied.

    The answer is None if the law does not suit the remaining rows either.

    Args:
        groupings: The code of each entry's group. An entry stands for rows that are in the same groups.
        tested, failed: How many rows of each entry have the law's cells, and how many of those break it.
        exceptions: The share of the fitted rows that broke the law. Until a grouping explains them, that is
            also the chance that a group is one of them, so a group needs rows that vouch for it.
    """
    prior, left, unsuited = min(max(exceptions, conventions.NEW_EXCEPTION), 0.5), np.ones(len(tested)), {}

    def chances(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        failures = np.bincount(codes, failed * left)
        return _chance_of_exception(np.bincount(codes, tested * left), failures, prior), failures

    def explained(name: Name) -> float:
        """The failures in the groups that are likely exceptions. The best explanation is taken first."""
        chance, failures = chances(groupings[name])
        return float(chance @ failures)

    for name in sorted(groupings, key=explained, reverse=True):
        chance, failures = chances(groupings[name])
        unsuited[name] = chance > conventions.MAX_RISK
        left = left * ~unsuited[name][groupings[name]]
        if chance @ failures > failed.sum() / 2:
            prior = conventions.NEW_EXCEPTION
    slip = min(failed @ left, 1)  # one wrong row says nothing of a whole table, however short that is
    chance = _chance_of_exception(tested @ left - slip, failed @ left - slip, prior)
    return None if chance > conventions.MAX_RISK else unsuited


def _chance_of_exception(tested: np.ndarray, failed: np.ndarray, prior: float) -> np.ndarray:
    """The posterior chance that a group's share of broken rows is uniform above that of slips, not below."""
    slips = conventions.SLIP_SHARE
    below = special.betainc(failed + 1, tested - failed + 1, slips)
    for_exception = prior * (1 - below) / (1 - slips)
    return for_exception / (for_exception + (1 - prior) * below / slips)
