"""The fewest and shortest laws from which the others follow."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy import linalg

from polyideal._evidence.conventions import RIVAL_MARGIN, ROUNDING_LOSS, SLIP_SHARE
from polyideal._evidence.doubts import Doubt
from polyideal._evidence.errors import ErrorModel
from polyideal._evidence.precision import precision_of
from polyideal._evidence.residuals import TINY
from polyideal._fitting.robust import medians

_MOVED_ROWS, _COMPARED_ROWS = 60, 2000
_NEWTON_STEPS = 6
_LEAST_SLOPE = 0.01  # of gradients of length 1; rounding in the cells leaves less than this of a zero


@dataclass(frozen=True, eq=False)
class Statement:
    """A law that the judge has accepted, as far as the choice among laws needs to know it."""

    columns: list[int]  # positions in the table
    exponents: np.ndarray  # of those columns, with a row for each term
    at: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # its values and gradients on such cells
    errors: ErrorModel  # of those columns
    price: float
    doubts: Sequence[Doubt]
    gives_column: bool  # whether it is solved for one

    @property
    def doubtful(self) -> bool:
        return bool(self.doubts)

    @property
    def form(self) -> tuple[object, ...]:
        """The same for two laws with the same terms."""
        return *self.columns, frozenset(map(tuple, self.exponents.tolist()))

    @property
    def cost(self) -> float:
        """Of two forms that the rows cannot tell apart, the one that also fixes a column's sign says more.

        The charge for a free sign exceeds the price of a small number, so that a mean beats a geometric one.
        """
        return self.price + 2 * RIVAL_MARGIN * int(np.sum(~np.any(self.exponents % 2, axis=0)))

    def on(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Its values, gradients and tolerances on rows of the whole table."""
        cells, gradients = X[:, self.columns], np.zeros(X.shape)
        with np.errstate(all="ignore"):
            values, own = self.at(cells)
            gradients[:, self.columns] = own
            return values, gradients, self.errors.tolerances(cells, own)


class Selection:
    """Chooses among the laws of the rows `X`, in which NaN is a missing cell."""

    def __init__(self, X: np.ndarray) -> None:
        self._X, self._present = X, ~np.isnan(X)
        self._medians = np.nan_to_num(medians(X))
        self._spreads = (
            np.nansum(np.abs(X - self._medians), axis=0) / self._present.sum(axis=0).clip(1) + TINY
        )
        self._step = cache(lambda column: precision_of(X[:, column]).step)
        self._follows = cache(self._follows_by_moves)
        self._gives_way = cache(self._is_worse_form)

    def fewest(self, laws: Sequence[Statement], kept: Sequence[Statement] = ()) -> list[Statement]:
        """After the `kept` laws, take the surest and shortest, and then each one that does not follow."""
        chosen = list(kept)
        for law in sorted((law for law in laws if law not in kept), key=_rank):
            # Skip a law whose columns all lie in a chosen one, if it is doubted, or noisy while that is not.
            around = [other for other in chosen if set(law.columns) <= set(other.columns)]
            if any(law.doubtful or law.errors.is_noisy > other.errors.is_noisy for other in around):
                continue
            if not self.follows(law, chosen) and not any(self._gives_way(law, other) for other in laws):
                chosen.append(law)
        return chosen

    def follows(self, law: Statement, others: Sequence[Statement]) -> bool:
        """Whether the law says no more than the others and the separate columns do."""
        related = _related(law, others)
        return bool(related) and self._follows(law, related)

    def prefers_ideal(
        self, generators: Sequence[Statement], pinned: int, short: Sequence[Statement], is_whole: bool
    ) -> bool:
        """Whether an ideal takes the place of the short laws in its columns, which may be the whole table.

        It fixes `pinned` directions. It must say more than they do, or the same with a noise for each column.
        """
        sure, forms = [law for law in short if not law.doubtful], {law.form for law in generators}
        # Doubted generators may complete the ideal of several sure laws, but fix no further direction.
        known = {law.form for law in sure if not 1 < pinned == len(sure)}
        added = [law for law in generators if law.form not in known] or generators
        if pinned < len(sure) or (sure and all(law.doubtful for law in added)):
            return False
        # A doubted ideal that fixes no further direction must be shorter than the laws that leave no pattern.
        # Beside one that is exact on most rows, it has only been bent to take in some of the others.
        fitting = [law for law in short if all(doubt.kind != "pattern" for doubt in law.doubts)]
        is_contested = pinned <= len(fitting) and all(law.doubtful for law in generators)
        is_noisy = all(law.errors.is_noisy for law in fitting)
        if is_contested and not (is_noisy and self._describe_better(generators, short)):
            return False
        if short and len(forms) == pinned and all(law.form in forms for law in short):
            return True
        if not is_whole and (sure or len(forms) == pinned):
            return False
        # A curve or surface may need more equations than it has dimensions missing, as the twisted cubic
        # does. Columns that were computed and rounded have such equations too, but nobody reads them so.
        is_computed = any(law.errors.kind in ("rounding", "relative") and law.gives_column for law in sure)
        return pinned > len(sure) or (len(forms) > pinned and not is_computed)

    def _describe_better(self, laws: Sequence[Statement], others: Sequence[Statement]) -> bool:
        """Whether the laws, which fix as many directions as the others, do so in fewer nats each."""
        X = self._X[self._present[:, [c for law in (*laws, *others) for c in law.columns]].all(axis=1)]
        own, rival = (
            np.mean([min(self._length(law, X[:_COMPARED_ROWS], c) for c in law.columns) for law in each])
            for each in (laws, others)
        )
        return bool(own < rival)

    def ties(self, laws: Sequence[Statement], columns: Collection[int]) -> bool:
        """Whether some combination of the laws is an equation in these columns alone."""
        if not laws:
            return False
        gradients = np.nan_to_num([law.on(self._middle)[1][0] * self._spreads for law in laws])
        gradients /= np.linalg.norm(gradients, axis=1, keepdims=True) + TINY
        outside = np.delete(gradients, list(columns), axis=1)
        ranks = [
            np.sum(linalg.svdvals(each) > _LEAST_SLOPE) if each.size else 0 for each in (outside, gradients)
        ]
        return bool(ranks[0] < ranks[1])

    @cached_property
    def _middle(self) -> np.ndarray:
        """A typical row among those with the most cells. Medians stand in for its missing ones."""
        distances = np.nan_to_num(np.abs(self._X - self._medians) / self._spreads, nan=self._X.shape[1])
        row = self._X[[np.argmin(distances.sum(axis=1))]]
        return np.where(np.isnan(row), self._medians, row)

    def _follows_by_moves(self, law: Statement, others: tuple[Statement, ...]) -> bool:
        """Move rows that obey the law toward other rows: freely, and along the set that the others define.

        It follows if the second kind of move breaks it less than half as often. So it follows too if it is
        a rough form of them, or only says that one of their terms is small, or often zero.
        """
        columns = sorted({column for each in (law, *others) for column in each.columns})
        X, moves = self._moved_rows((law, *others), columns)
        if not len(X):
            return False
        _, own, tolerances = law.on(X)
        _, gradients, limits = map(np.array, zip(*(other.on(X) for other in others), strict=True))
        own, gradients, moves = own[:, columns], gradients.swapaxes(0, 1)[..., columns], moves[:, columns]
        # One column makes up for the move in each of the other laws: that which it depends on most.
        reach = np.median(np.abs(gradients), axis=0) * self._spreads[columns] * np.sign(gradients[0] + TINY)
        reach /= np.linalg.norm(reach, axis=1, keepdims=True) + TINY
        derived = linalg.qr(np.nan_to_num(reach), mode="r", pivoting=True)[1][: len(others)]
        sizes = np.abs(gradients * self._spreads[columns]).sum(axis=2) + TINY
        blocks = np.nan_to_num(gradients[..., derived] * self._spreads[columns][derived] / sizes[..., None])
        shares = (own[:, None, derived] * self._spreads[columns][derived]) @ np.linalg.pinv(blocks, 1e-9)
        shares = shares[:, 0] / sizes
        outside = own - np.einsum("rl,rlc->rc", shares, gradients)
        slack = np.sum(np.abs(shares) * limits.T, axis=1) + 1e-7 * np.sum(np.abs(own * moves), axis=1)
        freely = np.abs(np.sum(own * moves, axis=1)) > tolerances
        along = np.abs(np.sum(outside * moves, axis=1)) > tolerances + slack
        return bool(2 * along.sum() < freely.sum())

    def _moved_rows(self, laws: Sequence[Statement], columns: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Rows on which the first law holds, with their missing cells solved for, and a move for each."""
        values, gradients, tolerances = laws[0].on(self._X[:_COMPARED_ROWS])
        rows = np.flatnonzero((np.abs(values) <= tolerances) & (np.abs(gradients) > 0).any(axis=1))
        rows = rows[np.argsort(-self._present[rows][:, columns].sum(axis=1), kind="stable")[:_MOVED_ROWS]]
        X, targets = self._X[rows], np.zeros((len(rows), self._X.shape[1]))
        for column in columns:
            cells = np.sort(self._X[self._present[:, column], column])
            targets[:, column] = cells[np.random.default_rng(column).integers(len(cells), size=len(rows))]
        missing = ~self._present[rows]
        X = np.where(missing, targets, X)
        for _ in range(_NEWTON_STEPS * bool(missing[:, columns].any())):
            values, gradients, _ = map(np.array, zip(*(law.on(X) for law in laws[1:]), strict=True))
            slopes = np.nan_to_num(gradients.swapaxes(0, 1) * (missing * self._spreads)[:, None])
            lengths = np.linalg.norm(slopes, axis=2, keepdims=True) + TINY
            steps = np.linalg.pinv(slopes / lengths, 1e-9) @ np.nan_to_num(values.T[..., None] / lengths)
            X = X - steps[..., 0] * self._spreads
        # A gradient holds only near its row, so in a column that spans decades no cell is more than doubled.
        near = np.where(X == 0, np.inf, np.abs(X))
        return X, np.clip(np.roll(targets, 1, axis=0) - X, -near, near)

    def _is_worse_form(self, law: Statement, other: Statement) -> bool:
        """Whether the other law, in the same columns or more, describes the rows better and implies it."""
        if law is other or not set(law.columns) <= set(other.columns):
            return False
        X = self._X[self._present[:, other.columns].all(axis=1)][:_COMPARED_ROWS]
        # A rare sign is most likely a slip, and a law with a square must gain nothing by excusing it.
        negative = X[:, other.columns] < 0
        X = X[~negative[:, negative.sum(axis=0) < SLIP_SHARE * len(X)].any(axis=1)]
        column = law.columns[np.argmin([self._length(law, X, each) for each in law.columns])]
        # Two forms of one inexact law differ a little by chance, and a doubted one has more to make up for.
        is_rough = other.doubtful > law.doubtful or other.errors.is_noisy
        is_rough |= law.columns == other.columns and other.errors.kind != "exact"
        margin = max(ROUNDING_LOSS * len(X) * is_rough, RIVAL_MARGIN * (law.form == other.form))
        is_better = self._length(other, X, column) + margin < self._length(law, X, column)
        return is_better and self.follows(law, [other])

    def _length(self, law: Statement, X: np.ndarray, column: int) -> float:
        """The nats that it takes to state the law, and then this column by it, up to a constant."""
        values, gradients, tolerances = law.on(X)
        with np.errstate(all="ignore"):
            deviations = law.errors.residual_deviations(X[:, law.columns], gradients[:, law.columns])
            widths = deviations / np.abs(gradients[:, column]) / self._spreads[column]
        finest = np.clip(self._step(column) / np.sqrt(12) / self._spreads[column], 1e-9, 1)
        widths = np.where(np.abs(values) <= tolerances, np.nan_to_num(widths, nan=1.0).clip(finest, 1), np.e)
        return float(np.log(widths).sum() + law.cost)


def _rank(law: Statement) -> tuple[object, ...]:
    """A law in the direction of its computation has the rounding of one column only."""
    errors = law.errors
    rounded = min(int(np.count_nonzero(errors.steps)), 2) if errors.kind == "rounding" else 0
    return law.doubtful, errors.is_noisy, errors.kind != "exact", round(law.cost + 2 * rounded, 6)


def _related(law: Statement, others: Sequence[Statement]) -> tuple[Statement, ...]:
    """The laws that could take part in deriving this one.

    Each shares two columns with it, or has no column that it alone uses.
    """
    kept = list(others)
    while True:
        uses = np.bincount([column for each in [law, *kept] for column in each.columns])
        fewer = [
            other
            for other in kept
            if uses[other.columns].min() > 1 or len({*other.columns} & {*law.columns}) > 1
        ]
        if len(fewer) == len(kept):
            return tuple(kept)
        kept = fewer
