"""The result of the template."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from polyideal._algebra.orders import TermOrder
from polyideal._certificates.approximate import check_on_points, check_stored_figures
from polyideal._certificates.floating import Level
from polyideal._checks import check_choice, check_integer, check_number
from polyideal._data.columns import Columns
from polyideal._data.inputs import read_points
from polyideal._oracles.validation import NORMALIZATIONS, Rules
from polyideal._results import files
from polyideal._results.float_ideal import FloatIdeal
from polyideal._results.ideal import FALSE_ENDINGS
from polyideal._results.rationalized_ideal import RationalizedIdeal
from polyideal._results.steps import Steps
from polyideal._results.verification import Verification
from polyideal._terms.polynomials import Polynomials


@dataclass(frozen=True, eq=False, repr=False)
class ApproximateIdeal(FloatIdeal):
    _kind = "ideal"

    _columns: Columns
    _order: TermOrder
    _polynomials: Polynomials
    _inside: np.ndarray
    _leading: np.ndarray
    _rmse: np.ndarray
    psi: float
    _rules: Rules
    _cut_at: int | None
    _rows: int
    _box: np.ndarray
    _moments: np.ndarray | None = None
    _ended_by: str | None = None
    _steps: Steps | None = None  # of a traced fit; they are not saved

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

    def rationalize(self) -> RationalizedIdeal:
        return RationalizedIdeal.of(self)

    def _heading(self) -> str:
        return self._describe("Vanishing ideal", f"psi = {self.psi:g}, {self._rules.name}")

    def _to_document(self) -> dict[str, Any]:
        name, normalization, radius = self._rules
        return {
            **super()._to_document(),
            "psi": self.psi,
            "oracle": {
                "name": name,
                "normalization": normalization,
                "radius": radius if radius < math.inf else None,
            },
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
        check_choice("normalization", oracle["normalization"], NORMALIZATIONS)
        radius = (
            math.inf if oracle["radius"] is None else check_number("radius", oracle["radius"], positive=True)
        )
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
            _rules=Rules(str(oracle["name"]), oracle["normalization"], radius),
            _cut_at=None if cut_at is None else check_integer("cut_at_degree", cut_at),
            _ended_by=ended_by,
            _rows=check_integer("points", document["points"]),
            _box=np.array([files.read_floats(document[end], variables) for end in ("low", "high")]),
            _moments=None if moments is None else files.read_floats(moments, variables, size, size),
        )
