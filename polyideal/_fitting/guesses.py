"""Random values for the parameters of a form, of the sizes that the rows suggest in whatever units they have.

The expression is walked from its root, and each parameter is set so that the part it stands in matters. The
terms of a sum get like sizes. The argument of a function changes by about 1 between two rows. A constant term
beside a column puts the zero of its sum near a row, which places a peak, a step or a break. A wave gets a
frequency from the periodogram.
"""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from polyideal._algebra.expressions import (
    COMPARISONS,
    OPERATORS,
    Call,
    Product,
    Sum,
    all_powers,
    evaluate,
    operands,
    sum_of,
    variables,
)
from polyideal._terms.parametric import WAVES, ParametricForm, negated

_SIZED = ("", "log", "abs", "sign")  # the functions whose argument has no natural unit
_OVERSAMPLING, _MAX_BINS = 8, 16_384  # of a periodogram


@np.errstate(all="ignore")
def draw_guesses(
    form: ParametricForm,
    X: np.ndarray,
    target: np.ndarray,
    signal: np.ndarray,
    known: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """A copy of `known`, which has the shape (groups, guesses, parameters), with a guess for each NaN.

    `X` holds (groups, rows, columns) points, and `target` what the form should equal there. `signal` is the
    part of the target that is still to be explained: peaks are put where it is large.
    """
    # The centre of a shape lies amid its rows, and that of a peak seldom does.
    drawing = _Drawing(form, X, signal, known, 0.1 if target.any() else 0.5, rng)
    drawing.sum(form.expression, np.take_along_axis(target, drawing.rows[0], axis=1))
    return drawing.points[0, ..., form.columns :]


class _Drawing:
    """Each guess looks at two rows: its anchor, and one other."""

    def __init__(
        self,
        form: ParametricForm,
        X: np.ndarray,
        signal: np.ndarray,
        known: np.ndarray,
        central: float,
        rng: np.random.Generator,
    ) -> None:
        self.columns = form.columns
        self.X = X
        self.signal = signal
        self.rng = rng
        self.shape = known.shape[:2]
        self.open = set(range(form.columns, form.columns + form.count))
        self.middle = np.broadcast_to(X.mean(axis=1, keepdims=True), (*self.shape, form.columns))
        self.is_central = rng.random(self.shape) < central
        self.rows = self.choose(signal**2), rng.integers(X.shape[1], size=self.shape)
        self.points = np.array(
            [np.dstack([X[np.arange(len(X))[:, None], rows], known]) for rows in self.rows]
        )

    def sum(self, expression: Sum, size: np.ndarray, function: str = "") -> None:
        """Give the terms about this size, or for a function's argument about this change between the rows."""
        varying = [term for term in expression.terms if self.varies(sum_of(term))]
        settled = [term for term in expression.terms if not self.is_open(sum_of(term))]
        by_change = function not in _SIZED and bool(varying)
        if settled and not by_change:
            size = self.size(sum_of(*(settled if size.all() else settled[:1])), size)
        for term in (term for term in varying if self.is_open(sum_of(term))):
            if function in WAVES:
                self.product(term, self.phase_change(variables(sum_of(term))[0]), True)
            else:
                self.product(term, size * self.factor(), by_change)
            if not size.all():  # an expression that should be zero takes its size from its first term
                size = self.size(sum_of(term), np.ones(self.shape))
        for term in (term for term in expression.terms if self.is_open(sum_of(term))):
            anchor, other = evaluate(sum_of(*varying), self.points)
            middle = evaluate(sum_of(*varying), np.dstack([self.middle, self.points[0, ..., self.columns :]]))
            # The zero of the sum lies at the anchor, among the other rows, anywhere, or amid the rows.
            offsets = [-anchor, (other - anchor) * self.factor() - anchor, (anchor + other) * self.factor()]
            chosen = np.choose(self.rng.choice([0, 0, 1, 2], self.shape), offsets)
            chosen = np.where(self.is_central, (other - middle) * self.factor() / 10 - middle, chosen)
            self.product(term, chosen if varying else size * self.factor(), False, signed=bool(varying))

    def product(self, term: Product, wanted: np.ndarray, by_change: bool, signed: bool = False) -> None:
        """Settle the factors from the inside out. The last one gives the term its wanted value or change."""
        powers = sorted(term.powers, key=lambda power: -_nesting(power[0]))
        for place, (base, exponent) in enumerate(powers):
            if not self.is_open(sum_of(Product(1, ((base, 1),)))):
                continue
            rest = sum_of(Product(term.coefficient, (*powers[:place], *powers[place + 1 :])))
            if self.is_open(rest):
                own = self.factor() if isinstance(base, int) else np.ones(self.shape)
            else:
                anchor, other = evaluate(rest, self.points)
                scale = np.abs(other - anchor) if by_change and self.varies(rest) else anchor
                ratio = wanted / (scale if signed else np.abs(scale))
                own = np.abs(ratio) ** (1 / float(exponent)) * (np.sign(ratio) if exponent in (1, -1) else 1)
            own = np.where(np.isfinite(own) & (signed | (own != 0)), own, self.factor())
            if isinstance(base, int):
                self.open.remove(base)
                np.copyto(self.points[..., base], own, where=np.isnan(self.points[..., base]))
            else:
                self.call(base, own)

    def call(self, call: Call, wanted: np.ndarray) -> None:
        parts, one = operands(call), np.ones(self.shape)
        if call.function in COMPARISONS:
            self.equate(parts[0], parts[1], one)
            for part in parts[2:]:
                self.sum(part, wanted)
        elif call.function == "pow":
            self.sum(parts[0], one)
            self.sum(parts[1], one, "pow")
        elif call.function in OPERATORS:
            self.equate(parts[0], parts[1], wanted)
        elif call.function in _SIZED:
            self.sum(call.argument, one if call.function == "log" else wanted)
        else:
            # A narrow peak or a fast decay changes by far more than 1 between two rows.
            self.sum(call.argument, self.rng.lognormal(0.5, 1.5, self.shape), call.function)

    def equate(self, left: Sum, right: Sum, size: np.ndarray) -> None:
        """Make the two sides cross among the rows."""
        self.sum(sum_of(*left.terms, *negated(right).terms), size)

    def phase_change(self, column: int) -> np.ndarray:
        """Between the two rows, for frequencies in this column as likely as their power in the signal."""
        x = self.X[..., column]
        span = np.ptp(x, axis=1, keepdims=True)
        # The close pairs of rows set the fastest wave. On an even grid that is Nyquist's limit.
        gaps = np.diff(np.sort(x)) / span
        steps = np.round(1 / np.quantile(gaps[gaps > 0], 0.2)) if (gaps > 0).any() else 1
        count = int(min(steps + 1, max(x.shape[1], _MAX_BINS // len(x))))
        length = _OVERSAMPLING * count
        bins = np.nan_to_num((x - x.min(axis=1, keepdims=True)) / span * (count - 1)).round().astype(int)
        series = np.zeros((len(x), length))
        np.add.at(series, (np.arange(len(x))[:, None], bins), self.signal)
        power = np.abs(fft.rfft(series)) ** 2
        cycles = (self.choose(power**2) + self.rng.random(self.shape) - 0.5) * (count - 1) / length
        anchor, other = self.points[..., column]
        return 2 * np.pi * np.abs(cycles * (other - anchor)) / span

    def choose(self, weights: np.ndarray) -> np.ndarray:
        """Positions along each group's weights: half of them as likely as those, and half of them uniform."""
        shares = np.nan_to_num(weights / weights.mean(axis=1, keepdims=True), nan=1, posinf=1) + 1
        totals = np.cumsum(shares / shares.sum(axis=1, keepdims=True))
        groups = np.arange(len(weights))[:, None]
        places = np.searchsorted(totals, groups + self.rng.random(self.shape)) - groups * weights.shape[1]
        return places.clip(0, weights.shape[1] - 1)

    def factor(self) -> np.ndarray:
        """Numbers of the order of 1, most of them positive."""
        return self.rng.lognormal(0, 1, self.shape) * self.rng.choice([1, 1, 1, -1], self.shape)

    def size(self, expression: Sum, otherwise: np.ndarray) -> np.ndarray:
        found = np.abs(evaluate(expression, self.points[1]))
        return np.where(np.isfinite(found) & (found > 0), found, otherwise)

    def varies(self, expression: Sum) -> bool:
        return any(place < self.columns for place in variables(expression))

    def is_open(self, expression: Sum) -> bool:
        return not self.open.isdisjoint(variables(expression))


def _nesting(base: int | Call) -> int:
    """2 for a factor with a function in it, 1 for another bracket, and 0 for a variable."""
    if isinstance(base, int):
        return 0
    inside: Sequence[int | Call] = [base, *(inner for inner, _ in all_powers(base.argument))]
    return 1 + any(isinstance(each, Call) and each.function for each in inside)
