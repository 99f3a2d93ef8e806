"""The right-hand sides of a dynamical model: all polynomials, or expressions of any form."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from polyideal._algebra import expressions
from polyideal._algebra.expression_printing import format_expression
from polyideal._algebra.notation import Notation
from polyideal._algebra.printing import format_polynomial
from polyideal._algebra.symbolic import to_poly
from polyideal._algebra.terms import Term
from polyideal._results import files
from polyideal._terms.polynomials import Polynomials

if TYPE_CHECKING:
    import sympy


@dataclass(frozen=True, eq=False)
class PolynomialRates:
    """They are kept in scaled variables, so that no unit makes a coefficient overflow."""

    polynomials: Polynomials
    errors: Polynomials  # its coefficients are the standard errors of those of `polynomials`

    def __len__(self) -> int:
        return len(self.polynomials)

    @property
    def scale(self) -> np.ndarray:
        """The standard deviation of each variable in the data."""
        return self.polynomials.scaling.scale

    @property
    def used(self) -> np.ndarray:
        """For each variable, whether some right-hand side has it."""
        return np.asarray(self.polynomials.exponents.any(axis=0))

    def values(self, X: np.ndarray) -> np.ndarray:
        return self.polynomials.values(X)

    def point_function(self) -> Callable[[np.ndarray], np.ndarray]:
        """As `values`, but quick on one point."""
        exponents, scaling = self.polynomials.exponents, self.polynomials.scaling
        coefficients = self.polynomials.coefficients.toarray()
        return lambda x: coefficients @ np.prod(scaling.apply(x) ** exponents, axis=1)

    def equation(self, index: int, names: Sequence[str]) -> sympy.Poly:
        return to_poly(self.polynomials.in_user_units(index), names)

    def standard_errors(self, index: int) -> dict[Any, float]:
        return {term: float(error) for term, error in self.errors.in_user_units(index).items()}

    def text(
        self, index: int, names: Sequence[str], notation: Notation, digits: int, most: int | None
    ) -> str:
        polynomial = self.polynomials.in_user_units(index)
        return format_polynomial(polynomial, names, digits=digits, notation=notation, most=most)

    def to_document(self) -> dict[str, Any]:
        return {
            "rates": files.dump_polynomials(self.polynomials),
            "errors": files.dump_polynomials(self.errors),
        }

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        width = len(document["rates"]["scale"])
        polynomials, errors = (files.read_polynomials(document[key], width) for key in ("rates", "errors"))
        if len(polynomials) != len(errors):
            raise ValueError("the errors do not match the equations")
        return cls(polynomials, errors)


@dataclass(frozen=True, eq=False)
class ExpressionRates:
    """They are in the user's units. Those that are polynomials behave as in `PolynomialRates`."""

    trees: tuple[expressions.Sum, ...]
    errors: tuple[np.ndarray, ...]  # of each tree's constants
    scale: np.ndarray  # the standard deviation of each variable in the data

    def __len__(self) -> int:
        return len(self.trees)

    @property
    def used(self) -> np.ndarray:
        columns = [column for tree in self.trees for column in expressions.variables(tree)]
        return np.isin(np.arange(len(self.scale)), columns)

    def values(self, X: np.ndarray) -> np.ndarray:
        return np.stack([expressions.evaluate(tree, X) for tree in self.trees], axis=-1)

    def point_function(self) -> Callable[[np.ndarray], np.ndarray]:
        return self.values

    def equation(self, index: int, names: Sequence[str]) -> sympy.Poly | sympy.Expr:
        terms = self._terms(self.trees[index])
        return expressions.to_sympy(self.trees[index], names) if terms is None else to_poly(terms, names)

    def standard_errors(self, index: int) -> dict[Any, float]:
        tree, errors = self.trees[index], self.errors[index].tolist()
        terms = self._terms(expressions.with_constants(tree, errors))
        if terms is None:
            return dict(zip(expressions.constants(tree), errors, strict=True))
        return {term: float(error) for term, error in terms.items()}

    def text(
        self, index: int, names: Sequence[str], notation: Notation, digits: int, most: int | None
    ) -> str:
        terms = self._terms(self.trees[index])
        if terms is None:
            return format_expression(self.trees[index], names, notation, digits)
        return format_polynomial(terms, names, digits=digits, notation=notation, most=most)

    def _terms(self, tree: expressions.Sum) -> dict[Term, Fraction] | None:
        """The coefficients by exponent tuple, if the tree is a polynomial."""
        terms = expressions.as_polynomial(tree, len(self.scale))
        if terms is None or any(min(term) < 0 for term in terms):
            return None
        return {term: Fraction(value) for term, value in terms.items()}

    def to_document(self) -> dict[str, Any]:
        return {
            "expressions": [expressions.to_json(tree) for tree in self.trees],
            "errors": [errors.tolist() for errors in self.errors],
            "scale": self.scale.tolist(),
        }

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        scale = files.read_floats(document["scale"], len(document["scale"]))
        if not (scale > 0).all():
            raise ValueError("a scale is not positive")
        trees = tuple(expressions.from_json(each, len(scale)) for each in document["expressions"])
        pairs = zip(trees, document["errors"], strict=True)
        return cls(
            trees, tuple(files.read_floats(e, len(expressions.constants(tree))) for tree, e in pairs), scale
        )
