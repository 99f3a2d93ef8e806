"""The result of the template: generators with float coefficients in scaled coordinates."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from polyideal._algebra.division import remainder
from polyideal._algebra.orders import TermOrder
from polyideal._algebra.quotient import Quotient
from polyideal._algebra.scaling import ROUNDING
from polyideal._algebra.terms import Term, Word, divides
from polyideal._certificates.approximate import check_on_points, check_stored_figures
from polyideal._certificates.floating import Level
from polyideal._checks import check_choice, check_integer, check_number
from polyideal._data.columns import Columns
from polyideal._data.inputs import read_points
from polyideal._fitting.common_zeros import common_zeros
from polyideal._oracles.problem import SOLVER_ERROR
from polyideal._oracles.validation import Rules
from polyideal._results import files
from polyideal._results.ideal import FALSE_ENDINGS, Ideal
from polyideal._results.rounded_generator import RoundedGenerator
from polyideal._results.steps import Steps
from polyideal._results.verification import Verification
from polyideal._terms.library import Library
from polyideal._terms.polynomials import Polynomials

_SAFE_DECADES = 100  # of a term's unit; within them, a change of units in floats cannot overflow


@dataclass(frozen=True, eq=False, repr=False)
class ApproximateIdeal(Ideal):
    _kind = "ideal"
    _exact = False

    _columns: Columns
    _order: TermOrder
    _polynomials: Polynomials
    _inside: np.ndarray  # the places of O among the polynomials' terms
    _leading: np.ndarray  # and of each generator's leading term
    _rmse: np.ndarray
    psi: float
    _rules: Rules
    _cut_at: int | None
    _rows: int
    _box: np.ndarray
    _moments: np.ndarray | None = None  # from which `points` finds the zeros of a small ideal
    _ended_by: str | None = None
    _steps: Steps | None = None  # of a traced fit; they are not saved

    @cached_property
    def leading_terms(self) -> tuple[Term, ...]:  # type: ignore[override]
        return tuple(self._polynomials.terms[place] for place in self._leading)

    @cached_property
    def order_ideal(self) -> tuple[Term, ...]:  # type: ignore[override]
        return tuple(self._polynomials.terms[place] for place in self._inside)

    @property
    def rmse(self) -> np.ndarray:
        return self._rmse.copy()

    @property
    def steps(self) -> Steps:
        return super().steps if self._steps is None else self._steps

    def verify(self, X: Any, *, exact: bool = False) -> Verification:
        points, polynomials = read_points(X, like=self._columns), self._polynomials
        inside = sorted(self.order_ideal, key=self._order.key)
        level = Level(self.psi, polynomials.scaling.rounding(self._box[1] > self._box[0]))
        vanishing, maximality, measured = check_on_points(
            points, polynomials, self.leading_terms, inside, self._rules, level, exact
        )
        generators = [polynomials.scaled(index) for index in range(len(polynomials))]
        arithmetic = "interval arithmetic" if exact else "floating point"
        stored = check_stored_figures(points, measured, self.leading_terms, self._rows, self._box, self._rmse)
        return self._report(vanishing, maximality, stored, generators, points.summary.rows, arithmetic)

    def rationalize(self) -> Ideal:
        return RationalizedIdeal.of(self, [RoundedGenerator.of(self, i) for i in range(self._count())])

    def _generator(self, index: int) -> dict[Term, Fraction]:
        return self._polynomials.in_user_units(index)

    def _with_rows(self, rows: list[dict[Term, float]]) -> Polynomials:
        return Polynomials.of_mappings(rows, self._polynomials.scaling, self._polynomials.terms)

    def _count(self) -> int:
        return len(self._leading)

    def _descending(self, index: int) -> list[tuple[Word, Any]]:
        """With words for terms, the work does not grow with the number of columns."""
        matrix, units, words = self._polynomials.coefficients, self._units, self._words
        entries = slice(*matrix.indptr[index : index + 2])
        places, values = matrix.indices[entries], matrix.data[entries]
        pairs = zip(
            places.tolist(), (values if units is None else values / units[places]).tolist(), strict=True
        )
        polynomial: Mapping[Word, Any] = {words[place]: value for place, value in pairs if value}
        polynomial = self._polynomials.scaling.expand(polynomial) if units is None else polynomial
        return sorted(polynomial.items(), key=lambda item: -self._ranks.get(item[0], 0))

    @cached_property
    def _words(self) -> list[Word]:
        exponents = self._polynomials.exponents
        words: list[Word] = [()] * len(exponents)
        for place, variable in np.argwhere(exponents > 0).tolist():
            words[place] += (variable,) * int(exponents[place, variable])
        return words

    @cached_property
    def _ranks(self) -> dict[Word, int]:
        """The place of each word in the term order."""
        return {word: place for place, word in enumerate(self._words)}

    @cached_property
    def _units(self) -> np.ndarray | None:
        """The scale of each term, or None if dividing by it cannot give the user's units."""
        scaling, exponents = self._polynomials.scaling, self._polynomials.exponents
        if scaling.shift.any() or (exponents @ np.abs(np.log10(scaling.scale))).max() > _SAFE_DECADES:
            return None
        return np.array([scaling.scale[list(word)].prod() for word in self._words])

    def _contains(self, polynomial: dict[Term, Fraction]) -> bool:
        scaling, key = self._polynomials.scaling, self._order.key
        scaled = scaling.inverse().to_user_units(polynomial)
        largest = np.maximum(np.abs(scaling.apply(self._box)).max(axis=0), ROUNDING).tolist()

        def sizes(terms: Mapping[Term, Fraction]) -> list[Fraction]:
            return [abs(value) * Fraction(np.prod(np.power(largest, term))) for term, value in terms.items()]

        @cache
        def generator(lead: Term) -> dict[Term, Fraction]:
            floats = self._polynomials.scaled(self.leading_terms.index(lead))
            return {term: Fraction(value) for term, value in floats.items()}

        # What is left depends on which generator is used first, so each that can start is tried.
        allowed = Fraction(max(self.psi, SOLVER_ERROR)) * max(sizes(scaled), default=0)
        top, leading = max(polynomial, key=key), self.leading_terms
        for first in [lead for lead in leading if divides(lead, top)] or [()]:
            divisors = sorted(leading, key=lambda lead: lead != first)
            left = remainder(scaled, divisors, generator, self._order, ROUNDING)
            if sum(sizes(left)) <= allowed:
                return True
        if left.keys() - set(self.order_ideal):
            self._require_whole("Whether this polynomial vanishes")
        return False

    @cached_property
    def _quotient(self) -> Quotient:  # type: ignore[override]
        generators = list(map(self._polynomials.scaled, range(self._count())))
        return Quotient(self.order_ideal, generators, self._order, 1.0)

    @cached_property
    def _matrices(self) -> np.ndarray:  # type: ignore[override]
        scaling, identity = self._polynomials.scaling, np.eye(len(self._inside))
        library, offsets = Library(self.order_ideal, scaling), scaling.shift / scaling.scale
        units = np.prod(scaling.scale ** np.array(self.order_ideal), axis=1)
        # Column j of each holds term j of O, expanded in the terms of O in the other coordinates.
        to_user, to_scaled = library.shifted(identity, -offsets) / units[:, None], library.plain * units
        moved = self._quotient.matrices + np.multiply.outer(offsets, identity)
        return scaling.scale[:, None, None] * (to_user @ moved @ to_scaled)

    def _points(self, exact: bool) -> np.ndarray:
        if exact:
            raise ValueError("Only an exact ideal has exact points; use exact_ideal, or leave out `exact`.")
        matrices = self._quotient.matrices if self._moments is None else self._moments
        return common_zeros(matrices, self._polynomials, self.psi, are_moments=self._moments is not None)

    def _heading(self) -> str:
        return self._describe("Vanishing ideal", f"psi = {self.psi:g}, {self._rules.name}")

    def _to_document(self) -> dict[str, Any]:
        radius = self._rules.radius if self._rules.radius < math.inf else None
        return {
            **super()._to_document(),
            "psi": self.psi,
            "oracle": self._rules._asdict() | {"radius": radius},
            "ended_by": self._ended_by,
            "low": self._box[0].tolist(),
            "high": self._box[1].tolist(),
            "order_ideal": self._inside.tolist(),
            "leading_terms": self._leading.tolist(),
            "rmse": self._rmse.tolist(),
            "moments": None if self._moments is None else self._moments.tolist(),
            "polynomials": files.dump_polynomials(self._polynomials),
        }

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        columns = files.read_columns(document)
        variables = len(columns.names)
        polynomials = files.read_polynomials(document["polynomials"], variables)
        terms, oracle, cut_at = len(polynomials.exponents), document["oracle"], document["cut_at_degree"]
        moments, ended_by = document.get("moments"), document.get("ended_by")  # since versions 2 and 3
        check_choice("ended_by", ended_by, (None, *FALSE_ENDINGS))
        size = 0 if moments is None else len(moments[0])
        order = TermOrder._from_document(document, variables)
        order._grading()  # refuses an order that the template cannot have used
        return cls(
            _columns=columns,
            _order=order,
            _polynomials=polynomials,
            _inside=files.read_integers(document["order_ideal"], terms, len(document["order_ideal"])),
            _leading=files.read_integers(document["leading_terms"], terms, len(polynomials)),
            _rmse=files.read_floats(document["rmse"], len(polynomials)),
            psi=check_number("psi", document["psi"]),
            _rules=Rules.checked(oracle["name"], oracle["normalization"], oracle["radius"]),
            _cut_at=None if cut_at is None else check_integer("cut_at_degree", cut_at),
            _ended_by=ended_by,
            _rows=check_integer("points", document["points"]),
            _box=np.array([files.read_floats(document[end], variables) for end in ("low", "high")]),
            _moments=None if moments is None else files.read_floats(moments, variables, size, size),
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RationalizedIdeal(ApproximateIdeal):
    """A fitted ideal whose generators were made monic, and had some coefficients replaced by fractions."""

    _kind = "rationalized ideal"

    _fit: ApproximateIdeal
    _rounded: list[RoundedGenerator]

    @classmethod
    def of(cls, fit: ApproximateIdeal, rounded: list[RoundedGenerator]) -> Self:
        own = {field.name: getattr(fit, field.name) for field in fields(fit)}
        own["_polynomials"] = fit._with_rows([each.scaled(monic=True) for each in rounded])
        own["_rmse"] = np.array([each.rmse for each in rounded])
        return cls(**own, _fit=fit, _rounded=rounded)

    def verify(self, X: Any, *, exact: bool = False) -> Verification:
        """Vanishing is checked on the rounded generators, and the other guarantees on the fit."""
        # Psi applies with the fit's leading coefficients.
        rows = self._fit._with_rows([each.scaled(monic=False) for each in self._rounded])
        vanishing = replace(self._fit, _polynomials=rows).verify(X, exact=exact).vanishing
        return replace(self._fit.verify(X, exact=exact), vanishing=vanishing)

    def rationalize(self) -> Self:
        return self

    def _points(self, exact: bool) -> np.ndarray:
        return self._fit._points(exact)

    def _generator(self, index: int) -> dict[Term, Fraction]:
        return self._rounded[index].coefficients

    def _is_rational(self, index: int) -> bool:
        return self._generator(index).keys() <= self._rounded[index].fractions.keys()

    _descending = Ideal._descending  # from `_generator`, with its fractions

    def _heading(self) -> str:
        return super()._heading().replace("Vanishing", "Rationalized", 1)

    def _to_document(self) -> dict[str, Any]:
        return {"fit": self._fit._to_document(), "rounded": [each.to_document() for each in self._rounded]}

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        fit = ApproximateIdeal._from_document(document["fit"])
        rows = zip(range(fit._count()), document["rounded"], strict=True)
        return cls.of(fit, [RoundedGenerator.from_document(fit, index, row) for index, row in rows])
