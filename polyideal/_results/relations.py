"""The result of `find_relations`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from polyideal._algebra.notation import HTML, LATEX, TEXT, Notation
from polyideal._algebra.printing import count_of, format_number
from polyideal._algebra.terms import Term
from polyideal._checks import check_integer
from polyideal._evidence.doubts import Doubt, dump_doubts, read_doubts
from polyideal._fitting.estimate import Estimate
from polyideal._results import files
from polyideal._results.base import Result
from polyideal._results.judged import Judged, joined
from polyideal._results.law import Law
from polyideal._results.migration import relations_from_version_1
from polyideal._results.variety import Variety

if TYPE_CHECKING:
    import sympy
    from matplotlib.axes import Axes

_LISTED = 8  # values in a remark; of more, it gives the range


@dataclass(frozen=True, eq=False, repr=False)
class Relations(Variety, Judged, Result):
    """The laws that the rows of a table obey up to their rounding or noise, in ascending degree."""

    _kind = "relations"
    _noun = "relation"

    runner_up: Relations | None  # the next best answer, where this one is doubtful
    _noise: np.ndarray
    _noise_given: bool
    _degree: int  # every polynomial up to this degree was tried, in all columns; 0 if in only some
    _spectra: tuple[np.ndarray, ...]  # by degree, the distances in standard units of the closest polynomials
    _kept: np.ndarray  # the degree and distance of those that passed
    doubts: tuple[Doubt, ...]  # those of the laws, and those about the answer as a whole
    _notes: tuple[str, ...]
    _searched: str  # a sentence on what was searched
    _left_out_columns: tuple[str, ...]
    _two_valued: tuple[str, ...]
    _rows: int

    @property
    def generators(self) -> tuple[sympy.Poly, ...]:
        """Monic, in the user's units; over the rationals if all coefficients are exact."""
        return tuple(law._as_poly(law._fitted) for law in self._generators)

    @property
    def leading_terms(self) -> tuple[Term, ...]:
        """Each generator's largest term in grlex, as exponents in the order of the columns."""
        return tuple(law._fitted.terms[-1] for law in self._generators)

    @property
    def standard_errors(self) -> tuple[dict[Term, float], ...]:
        """For each generator, the standard error of each term's coefficient."""
        return tuple(law.standard_errors for law in self._generators)

    @property
    def noise(self) -> np.ndarray:
        """Each column's standard deviation of noise; NaN for a column that is in no relation."""
        return self._noise.copy()

    @property
    def distance(self) -> np.ndarray:
        """For each generator g as it was fitted, rmse(g) / rms(|grad g|) on the rows that obey it."""
        return np.array([law._distance for law in self._generators])

    def rationalize(self) -> Self:
        """A copy whose generators have round coefficients, where their errors rule out coincidence."""
        runner_up = self.runner_up and self.runner_up.rationalize()
        laws, components = (
            tuple(law._rationalized() for law in self.laws),
            tuple(each.rationalize() for each in self._components),
        )
        return replace(self, laws=laws, runner_up=runner_up, _components=components)

    def plot_distances(self, ax: Axes | None = None) -> Axes:
        """Draw how close the best polynomials of each degree come to the points, with the noise floor."""
        from polyideal._plots.distances import plot_distances

        return plot_distances(self._spectra, self._kept, ax)

    def _on_columns(self, kept: list[int]) -> Self:
        names = self._columns.names
        return replace(
            self,
            runner_up=None,
            _noise=self._noise[kept],
            _degree=0,
            _searched="None follows from the laws of all the columns.",
            _left_out_columns=tuple(name for name in self._left_out_columns if name in names),
            _two_valued=tuple(name for name in self._two_valued if name in names),
        )

    def _fitted_constants(self) -> Estimate:
        estimates = (law._fitted_constants() for law in self.laws)
        return joined(
            [
                replace(each, terms=tuple((f"{term} in law {number}", group) for term, group in each.terms))
                for number, each in enumerate(estimates, 1)
            ]
        )

    @cached_property
    def _shown(self) -> list[Law]:
        """The laws that get lines of their own."""
        return [law for law in self.laws if not law._is_trivial]

    @property
    def _is_shape(self) -> bool:
        """Whether the laws are best read together, as the equations of one set with one noise."""
        return bool(self._shown) and all(law._solved_for is None for law in self._shown)

    def _count(self) -> int:
        return len(self._shown)

    def _heading(self) -> str:
        what = count_of(self._count(), "relation") if self._shown else "No relation"
        if self._degree and (self._is_shape or not self._shown):
            what += f" up to degree {self._degree}"
        searched = set(self._columns.names) - set(self._left_out_columns)
        heading = f"{what} among {count_of(self._rows, 'row')} and {count_of(len(searched), 'column')}"
        if self._is_shape:
            heading += f", on a {'projective ' * self._homogeneous}set of dimension {self.dimension}"
        return heading + (f" (left out: {_names(self._left_out_columns)})" if self._left_out_columns else "")

    def _equation(self, index: int, notation: Notation, *, most: int | None) -> str:
        law = self._shown[index]
        text, lines = law._text(notation, most), law._details()
        if self._is_shape:
            lines = [line for line in lines[1:] if line not in self._shared_doubts]
            if law._has_exceptions:
                lines.insert(0, f"holds on {law._extent()}")
        if notation is HTML:
            return text + "".join(
                f'<br><span style="font: 0.7em sans-serif">{HTML.words(line)}</span>' for line in lines
            )
        return text if notation is LATEX else "\n      ".join([text, *lines])

    def _equations(self, notation: Notation, *, shorten: bool) -> list[str]:
        equations = super()._equations(notation, shorten=shorten)
        if notation is LATEX and not shorten:
            equations += [law._text(LATEX) for law in self.laws if law._is_trivial]
        return equations

    @cached_property
    def _shared_doubts(self) -> list[str]:
        """The lines of doubt that all the equations of a shape have in common."""
        first, *others = (law._details()[1:] for law in self._shown)
        return [line for line in first if all(line in lines for lines in others)]

    def _remarks(self) -> Sequence[str]:
        lines = [self._trivial_facts(), "" if self._shown else self._searched]
        if self._is_shape:
            lines += [*self._shape_remarks(), *self._shared_doubts]
        if self._components:
            dimensions = ", ".join(str(component.dimension) for component in self._components)
            lines.append(
                f"It has {len(self._components)} components, of dimensions {dimensions}; see components()."
            )
        lines += self._notes
        stated = {doubt for law in self._shown for doubt in law.doubts}
        lines += [f"Doubtful: {doubt.rstrip('.')}." for doubt in self.doubts if doubt not in stated]
        if self.runner_up:
            rivals = self.runner_up._shown
            shown = (
                "; ".join(law._text(TEXT, most=24) for law in rivals)
                if len(rivals) <= 3
                else count_of(len(rivals), "relation")
            )
            lines.append(f"Runner-up: {shown or 'no relation'}.")
        return [TEXT.words(line) for line in lines if line]

    def _trivial_facts(self) -> str:
        trivial = [law for law in self.laws if law._is_trivial]
        facts = {
            "constant": [law._text(TEXT) for law in trivial if len(law.columns) == 1],
            "duplicate": [law._text(TEXT) for law in trivial if len(law.columns) == 2],
            "two-valued": [TEXT.name(name) for name in self._two_valued],
        }
        line = "; ".join(f"{kind}: {_shortened(items)}" for kind, items in facts.items() if items)
        return line and f"{line[0].upper()}{line[1:]}."

    def _shape_remarks(self) -> list[str]:
        if not any(law._error.is_noisy for law in self._shown):
            exact = all(law._error.kind == "exact" for law in self._shown)
            return ["The relations are exact." if exact else "The relations are exact to rounding."]
        lines = [
            f"Noise ({'given' if self._noise_given else 'estimated'}): {self._noise_text()}.",
            f"Distance to the points: {_listed(np.array([law._distance for law in self._shown]))}.",
        ]
        errors = [law._uncertainty() for law in self._shown]
        return lines + [f"Coefficients: {'; '.join(filter(None, errors))}."] * (
            any(errors) and len(errors) <= 3
        )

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
            "bulk": self._bulk.tolist(),
            "last_digits": self._last_digits.tolist(),
            "relations": [law._to_document() for law in self._generators],
            "rules": [law._to_document() for law in self.laws[len(self._generators) :]],
            "dimension": self.dimension,
            "degree": self._degree,
            "noise": [None if np.isnan(level) else level for level in self._noise.tolist()],
            "noise_given": self._noise_given,
            "spectra": [spectrum.tolist() for spectrum in self._spectra],
            "kept": self._kept.tolist(),
            "doubts": dump_doubts(self.doubts),
            "notes": self._notes,
            "searched": self._searched,
            "left_out": self._left_out_columns,
            "two_valued": self._two_valued,
            "runner_up": self.runner_up and self.runner_up._to_document(),
            "components": [component._to_document() for component in self._components],
            "homogeneous": self._homogeneous,
        }

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        if document.get("version") == 1 and "bulk" not in document:
            document = relations_from_version_1(document)
        columns = files.read_columns(document)
        count = len(columns.names)
        noise = files.read_floats([level or 0 for level in document["noise"]], count)
        laws = [*document["relations"], *document.get("rules", ())]
        noise[[level is None for level in document["noise"]]] = np.nan
        return cls(
            laws=tuple(Law._from_document(law, columns) for law in laws),
            dimension=check_integer("dimension", document["dimension"], least=0),
            runner_up=None if document["runner_up"] is None else cls._from_document(document["runner_up"]),
            _columns=columns,
            _noise=noise,
            _noise_given=bool(document["noise_given"]),
            _degree=check_integer("degree", document["degree"], least=0),
            _spectra=tuple(files.read_floats(values, len(values)) for values in document["spectra"]),
            _kept=files.read_floats(document["kept"], len(document["kept"]), 2),
            doubts=read_doubts(document["doubts"]),
            _notes=tuple(map(str, document["notes"])),
            _searched=str(document["searched"]),
            _left_out_columns=tuple(map(str, document["left_out"])),
            _two_valued=tuple(map(str, document["two_valued"])),
            _rows=check_integer("points", document["points"]),
            _box=files.read_floats(document["box"], 2, count),
            _bulk=files.read_floats(document["bulk"], 2, count),
            _last_digits=files.read_floats(document["last_digits"], count),
            _components=tuple(map(cls._from_document, document.get("components", ()))),
            _homogeneous=bool(document.get("homogeneous")),
        )


def _names(names: Sequence[str]) -> str:
    return _shortened([TEXT.name(name) for name in names])


def _shortened(items: Sequence[str]) -> str:
    if len(items) <= _LISTED + 4:
        return ", ".join(items)
    return f"{', '.join(items[:_LISTED])} and {len(items) - _LISTED} more"


def _listed(values: np.ndarray) -> str:
    if len(values) > _LISTED:
        return f"{format_number(values.min(), 2)} to {format_number(values.max(), 2)}"
    return ", ".join(format_number(value, 2) for value in values)
