"""The partial differential equations of some fields."""

from __future__ import annotations

import math
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from polyideal._algebra.notation import TEXT, Notation
from polyideal._algebra.printing import DIGITS, count_of, format_number
from polyideal._data.columns import Columns
from polyideal._fitting.estimate import Estimate
from polyideal._results import files
from polyideal._results.findings import Findings

if TYPE_CHECKING:
    import sympy
    from matplotlib.axes import Axes


class Summand(NamedTuple):
    """A product without its coefficient. A factor is a field, whether it is conjugated, and its orders."""

    imaginary: bool
    factors: tuple[tuple[int, bool, tuple[int, ...]], ...]

    def powers(self) -> list[tuple[int, str, str, int]]:
        """Each field, its derivative's letters, "abs", "conj" or "", and its exponent."""
        counts, powers = Counter(self.factors), []
        for field, orders in dict.fromkeys((field, orders) for field, _, orders in self.factors):
            plain, conjugated = counts[field, False, orders], counts[field, True, orders]
            letters, pairs = "".join(map(str.__mul__, "xyz", orders)), min(plain, conjugated)
            parts = ("abs", 2 * pairs), ("", plain - pairs), ("conj", conjugated - pairs)
            powers += [(field, letters, function, exponent) for function, exponent in parts if exponent]
        return powers

    def format(self, names: Sequence[str], notation: Notation = TEXT, number: str = "1") -> str:
        texts = [number] * (number != "1") + [notation.name("i")] * self.imaginary
        for field, letters, function, exponent in self.powers():
            text = notation.derivative(names[field], letters)
            text = notation.call(function, text) if function else text
            texts.append(notation.power(text, str(exponent)) if exponent > 1 else text)
        return notation.times.join(texts) or "1"


def format_side(side: Estimate | None, names: Sequence[str], notation: Notation = TEXT) -> str:
    if side is None:
        return "?"
    text = ""
    for summand, value in zip(side.terms, side.coefficients, strict=True):
        signs = (" + ", f" {notation.minus} ") if text else ("", notation.minus)
        size = format_number(abs(value), DIGITS, notation)
        text += signs[int(value < 0)] + summand.format(names, notation, size)
    return text or "0"


@dataclass(frozen=True, eq=False, repr=False)
class PartialDifferentialEquations(Findings):
    """The equations that `identify_pde` found, one for each field.

    Attributes:
        noise: The standard deviation of each field's noise; for a complex field, that of each part.
        doubts: The reasons to doubt the answer, as sentences. There are none if it is good.
    """

    _kind = "partial differential equations"
    _columns: Columns
    _sides: tuple[Estimate | None, ...]  # the coefficients of each equation's `Summand`s, if one was found
    _shape: tuple[int, ...]
    _centres: tuple[np.ndarray, ...]  # of the windows, along each axis
    _means: np.ndarray  # (fields, windows along each axis): the real part, or NaN in a window with a gap
    _scores: np.ndarray  # in the same shape: the residuals over their deviations
    noise: np.ndarray

    @cached_property
    def expressions(self) -> tuple[sympy.Expr, ...]:
        """The rate of each field, in symbols such as u, u_x and u_xy; or `sympy.nan` if none was found."""
        import sympy

        functions = {"": sympy.Id, "abs": sympy.Abs, "conj": sympy.conjugate}

        def product(summand: Summand) -> sympy.Expr:
            return sympy.I ** int(summand.imaginary) * math.prod(
                functions[function](sympy.Symbol(self._columns.names[field] + "_" * bool(letters) + letters))
                ** exponent
                for field, letters, function, exponent in summand.powers()
            )

        def total(side: Estimate) -> sympy.Expr:
            return sympy.Add(*map(sympy.Mul, side.coefficients.tolist(), map(product, side.terms)))

        return tuple(total(side) if side else sympy.nan for side in self._sides)

    def plot(self, ax: Sequence[Axes] | None = None) -> list[Axes]:
        """Draw each field and its equation's residuals, by window. In 2D and 3D it is the middle slice."""
        from polyideal._plots.pde import plot_fields

        titles = self._equations(TEXT, shorten=False)
        return plot_fields(self._centres, self._means, self._scores, self._columns.names, titles, ax)

    @cached_property
    def _estimates(self) -> dict[str, Estimate]:
        names = self._columns.names
        return {
            TEXT.derivative(name, "t"): replace(side, terms=tuple(each.format(names) for each in side.terms))
            for name, side in zip(names, self._sides, strict=True)
            if side
        }

    def _heading(self) -> str:
        grid = " x ".join(map(str, self._shape[1:]))
        equations = count_of(self._count(), "partial differential equation")
        return f"{equations} from {self._shape[0]} times on {grid} points"

    def _count(self) -> int:
        return len(self._sides)

    def _equation(self, index: int, notation: Notation, *, most: int | None) -> str:
        right = format_side(self._sides[index], self._columns.names, notation)
        return f"{notation.derivative(self._columns.names[index], 't')} = {right}"

    def _remarks(self) -> Sequence[str]:
        levels = zip(self._columns.names, self.noise, strict=True)
        noise = (f"{format_number(size, 2)} in {TEXT.name(name)}" for name, size in levels)
        return [*self._error_remarks(), f"The noise is {', '.join(noise)}.", *self._reports, *self.doubts]

    def _to_document(self) -> dict[str, Any]:
        windows = np.array([self._means, self._scores])
        return {
            "fields": files.dump_columns(self._columns),
            "equations": [own and {"terms": own.terms, "matrix": own.matrix.tolist()} for own in self._sides],
            "shape": self._shape,
            "centres": [each.tolist() for each in self._centres],
            "windows": np.nan_to_num(windows).tolist(),
            "left_out": np.flatnonzero(np.isnan(self._means[0])).tolist(),
            "noise": self.noise.tolist(),
            **super()._to_document(),
        }

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        columns = files.read_columns(document["fields"])
        centres = tuple(files.read_floats(each, len(each)) for each in document["centres"])
        if len(document["equations"]) != (count := len(columns.names)) or not 2 <= len(centres) <= 4:
            raise ValueError("the equations or the grids do not fit the fields")

        def factor(field: Any, conjugate: Any, orders: Any) -> tuple[int, bool, tuple[int, ...]]:
            orders = files.read_integers(orders, 5, len(centres) - 1)
            return int(files.read_integers(field, count)), bool(conjugate), tuple(orders.tolist())

        def side(entry: dict[str, Any]) -> Estimate:
            terms = [Summand(bool(unit), tuple(factor(*f) for f in own)) for unit, own in entry["terms"]]
            width = len(entry["matrix"][0]) if terms else 1
            return Estimate.of_matrix(terms, files.read_floats(entry["matrix"], len(terms), width))

        sides = [None if entry is None else side(entry) for entry in document["equations"]]
        windows = files.read_floats(document["windows"], 2, count, *map(len, centres))
        left_out = files.read_integers(document["left_out"], windows[0, 0].size, len(document["left_out"]))
        windows.reshape(2, count, -1)[..., left_out] = np.nan
        shape = tuple(files.read_integers(document["shape"], sys.maxsize, len(centres)).tolist())
        noise, shared = files.read_floats(document["noise"], count), cls._read_fields(document)
        return cls(columns, tuple(sides), shape, centres, windows[0], windows[1], noise, **shared)
