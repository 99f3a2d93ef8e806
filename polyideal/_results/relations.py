"""The result of `find_relations`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from polyideal._algebra.notation import TEXT, Notation
from polyideal._algebra.printing import count_of, digits_for, format_number, format_polynomial
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.symbolic import to_poly
from polyideal._algebra.terms import Term
from polyideal._checks import check_integer
from polyideal._data.columns import Columns
from polyideal._data.inputs import read_points
from polyideal._results import files
from polyideal._results.base import Result
from polyideal._results.law import Law, as_polynomials
from polyideal._terms.polynomials import Polynomials

if TYPE_CHECKING:
    import sympy
    from matplotlib.axes import Axes

_LISTED = 8  # values in a remark; of more, it gives the range


@dataclass(frozen=True, eq=False, repr=False)
class Relations(Result):
    """The equations that the points satisfy up to their noise, in ascending degree."""

    _kind = "relations"
    _noun = "relation"

    dimension: int  # of the largest part of the set that the relations define
    runner_up: Relations | None  # the next best answer, where this one is doubtful
    _columns: Columns
    _laws: tuple[Law, ...]
    _scaling: Scaling
    _noise: np.ndarray
    _noise_given: bool
    _distance: np.ndarray
    _degree: int  # the search was complete up to here
    _spectra: tuple[np.ndarray, ...]  # by degree, the distances in standard units of the closest polynomials
    _kept: np.ndarray  # the degree and distance of those that passed
    _doubts: tuple[str, ...]
    _notes: tuple[str, ...]
    _rows: int
    _box: np.ndarray

    @cached_property
    def generators(self) -> tuple[sympy.Poly, ...]:
        """Monic, in the user's units; over the rationals if all coefficients are exact."""
        names = self._columns.names
        return tuple(to_poly(law.coefficients, names, exact=None not in law.rationals) for law in self._laws)

    @property
    def leading_terms(self) -> tuple[Term, ...]:
        """Each generator's largest term in grlex, as exponents in the order of the columns."""
        return tuple(law.terms[-1] for law in self._laws)

    @property
    def standard_errors(self) -> tuple[dict[Term, float], ...]:
        """For each generator, the standard error of each term's coefficient."""
        return tuple(dict(zip(law.terms, law.standard_errors.tolist(), strict=True)) for law in self._laws)

    @property
    def noise(self) -> np.ndarray:
        """Each column's standard deviation of noise; NaN for a column that is in no relation."""
        return self._noise.copy()

    @property
    def distance(self) -> np.ndarray:
        """For each generator g as it was fitted, rmse(g) / rms(|grad g|) in the user's units."""
        return self._distance.copy()

    @property
    def doubtful(self) -> bool:
        """Whether another answer fits almost as well, or the points are too few. Printing says why."""
        return bool(self._doubts)

    def evaluate(self, X: Any) -> Any:
        """The values of the generators, one row per point."""
        return self._polynomials.evaluate(read_points(X, like=self._columns))

    def rationalize(self) -> Self:
        """A copy with coefficients snapped to small fractions, where their errors rule out coincidence."""
        runner_up = self.runner_up and self.runner_up.rationalize()
        return replace(self, _laws=tuple(law.rationalized() for law in self._laws), runner_up=runner_up)

    def plot(self, X: Any, ax: Axes | None = None) -> Axes:
        """Draw the zero sets over the points `X`, if the relations use two or three variables."""
        from polyideal._plots.zero_sets import plot_zero_sets

        labels = [self._equation(index, TEXT, most=6) for index in range(self._count())]
        return plot_zero_sets(self._polynomials, read_points(X, like=self._columns), labels, ax)

    def plot_distances(self, ax: Axes | None = None) -> Axes:
        """Draw how close the best polynomials of each degree come to the points, with the noise floor."""
        from polyideal._plots.distances import plot_distances

        return plot_distances(self._spectra, self._kept, ax)

    @cached_property
    def _polynomials(self) -> Polynomials:
        return as_polynomials(self._laws, self._scaling)

    def _count(self) -> int:
        return len(self._laws)

    def _heading(self) -> str:
        what = count_of(self._count(), "relation") if self._laws else "No relation"
        if self._degree:
            what += f" up to degree {self._degree}"
        where = f"{count_of(self._rows, 'point')} in {count_of(len(self._columns.names), 'variable')}"
        return f"{what} among {where}" + (f", on a set of dimension {self.dimension}" if self._laws else "")

    def _equation(self, index: int, notation: Notation, *, most: int | None) -> str:
        law = self._laws[index]
        digits = digits_for(law.terms[-1], *self._box) if None in law.rationals else None
        text = format_polynomial(
            law.coefficients, self._columns.names, digits=digits, notation=notation, most=most
        )
        return text + (f" {notation.approximately} 0")

    def _remarks(self) -> Sequence[str]:
        lines = []
        if self._laws:
            lines.append(f"Noise ({'given' if self._noise_given else 'estimated'}): {self._noise_text()}.")
            lines.append(f"Distance to the points: {_listed(self._distance)}.")
        lines += [*self._notes, *(f"Doubtful: {reason}." for reason in self._doubts)]
        if self.runner_up:
            equations = self.runner_up._equations(TEXT, shorten=True)
            shown = (
                "; ".join(equations) if len(equations) <= 3 else count_of(self.runner_up._count(), "relation")
            )
            lines.append(f"Runner-up: {shown or 'no relation'}.")
        return lines

    def _noise_text(self) -> str:
        levels = {
            TEXT.name(name): format_number(level, 2)
            for name, level in zip(self._columns.names, self._noise, strict=True)
            if not np.isnan(level)
        }
        if len(levels) == len(self._noise) and len(set(levels.values())) == 1:
            return f"{levels.popitem()[1]} in every column"
        if len(levels) > _LISTED:
            return f"{format_number(np.nanmin(self._noise), 2)} to {format_number(np.nanmax(self._noise), 2)}"
        return ", ".join(f"{level} in {name}" for name, level in levels.items())

    def _to_document(self) -> dict[str, Any]:
        return {
            **files.dump_columns(self._columns),
            "points": self._rows,
            "box": self._box.tolist(),
            **files.dump_scaling(self._scaling),
            "relations": [law.to_document() for law in self._laws],
            "dimension": self.dimension,
            "degree": self._degree,
            "noise": [None if np.isnan(level) else level for level in self._noise.tolist()],
            "noise_given": self._noise_given,
            "distance": self._distance.tolist(),
            "spectra": [spectrum.tolist() for spectrum in self._spectra],
            "kept": self._kept.tolist(),
            "doubts": self._doubts,
            "notes": self._notes,
            "runner_up": self.runner_up and self.runner_up._to_document(),
        }

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        columns = files.read_columns(document)
        variables = len(columns.names)
        laws = tuple(Law.from_document(law, variables) for law in document["relations"])
        noise = files.read_floats([level or 0 for level in document["noise"]], variables)
        noise[[level is None for level in document["noise"]]] = np.nan
        return cls(
            dimension=check_integer("dimension", document["dimension"], least=0),
            runner_up=None if document["runner_up"] is None else cls._from_document(document["runner_up"]),
            _columns=columns,
            _laws=laws,
            _scaling=files.read_scaling(document, variables),
            _noise=noise,
            _noise_given=bool(document["noise_given"]),
            _distance=files.read_floats(document["distance"], len(laws)),
            _degree=check_integer("degree", document["degree"], least=0),
            _spectra=tuple(files.read_floats(values, len(values)) for values in document["spectra"]),
            _kept=files.read_floats(document["kept"], len(document["kept"]), 2),
            _doubts=tuple(map(str, document["doubts"])),
            _notes=tuple(map(str, document["notes"])),
            _rows=check_integer("points", document["points"]),
            _box=files.read_floats(document["box"], 2, variables),
        )


def _listed(values: np.ndarray) -> str:
    if len(values) > _LISTED:
        return f"{format_number(values.min(), 2)} to {format_number(values.max(), 2)}"
    return ", ".join(format_number(value, 2) for value in values)
