"""The right-hand sides of a dynamical model, with the errors of their constants."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from polyideal._algebra import expressions
from polyideal._algebra.expression_printing import format_expression
from polyideal._algebra.notation import Notation
from polyideal._algebra.printing import format_polynomial
from polyideal._algebra.symbolic import symbols, to_poly
from polyideal._algebra.sympy_equations import to_tree
from polyideal._algebra.terms import Term
from polyideal._results import files

if TYPE_CHECKING:
    import sympy


@dataclass(frozen=True, eq=False)
class RightHandSides:
    trees: tuple[expressions.Sum, ...]  # in the user's units; after the variables come the left sides
    factors: tuple[np.ndarray, ...]  # the diagonal blocks of F, where F F' is the constants' covariance
    scale: np.ndarray  # the standard deviation of each variable in the data

    def __len__(self) -> int:
        return len(self.trees)

    @cached_property
    def solved(self) -> tuple[expressions.Sum, ...]:
        """The trees in the variables alone. Those with a mass matrix are solved by Cramer's rule."""
        if all(max(expressions.variables(tree), default=0) < len(self.scale) for tree in self.trees):
            return self.trees
        import sympy

        names = [f"x{place}" for place in range(len(self.scale) + len(self))]
        left = sympy.Matrix(symbols(names)[len(self.scale) :])
        relations = left - sympy.Matrix([expressions.to_sympy(tree, names) for tree in self.trees])
        mass, forces = sympy.linear_eq_to_matrix(relations, list(left))
        return tuple(to_tree(each, names) for each in mass.adjugate() * forces / mass.det("berkowitz"))

    @property
    def used(self) -> np.ndarray:
        """For each variable, whether some right-hand side has it."""
        columns = [column for tree in self.trees for column in expressions.variables(tree)]
        return np.isin(np.arange(len(self.scale)), columns)

    def values(self, X: np.ndarray) -> np.ndarray:
        return np.stack([expressions.evaluate(tree, X) for tree in self.solved], axis=-1)

    def monomials(self, index: int) -> dict[Term, Fraction] | None:
        """The coefficients by exponent tuple, if the tree is a polynomial in the variables."""
        if expressions.polynomial_degree(tree := self.trees[index]) is None or tree != self.solved[index]:
            return None
        terms = expressions.as_polynomial(tree, len(self.scale)) or {}
        return {term: Fraction(value) for term, value in terms.items()}

    def equation(self, index: int, names: Sequence[str]) -> sympy.Poly | sympy.Expr:
        terms = self.monomials(index)
        return expressions.to_sympy(self.solved[index], names) if terms is None else to_poly(terms, names)

    def text(
        self, index: int, names: Sequence[str], notation: Notation, digits: int, most: int | None
    ) -> str:
        if (terms := self.monomials(index)) is None:
            return format_expression(self.trees[index], names, notation, digits)
        return format_polynomial(terms, names[: len(self.scale)], digits=digits, notation=notation, most=most)

    def to_document(self) -> dict[str, Any]:
        return {
            "expressions": [expressions.to_json(tree) for tree in self.trees],
            "error_factors": [factor.tolist() for factor in self.factors],
            "scale": self.scale.tolist(),
        }

    @classmethod
    def from_document(cls, document: dict[str, Any]) -> Self:
        if "error_factors" not in document:
            document = document | _from_version_2(document)
        scale = files.read_floats(document["scale"], len(document["scale"]))
        width = len(scale) + len(document["expressions"])
        trees = tuple(expressions.from_json(each, width) for each in document["expressions"])
        factors = tuple(
            files.read_floats(each, len(each), len(each)) for each in document["error_factors"] if each
        )
        count = sum(len(expressions.constants(tree)) for tree in trees)
        if not (scale > 0).all() or sum(map(len, factors)) != count:
            raise ValueError("the scales or the errors do not match the equations")
        return cls(trees, factors, scale)


def _from_version_2(document: dict[str, Any]) -> dict[str, Any]:
    """Earlier versions hold only standard errors, and most often polynomials in scaled variables."""
    if "expressions" in document:
        return {"error_factors": [np.diag(errors).tolist() for errors in document["errors"]]}
    scale = document["rates"]["scale"]
    rates, errors = (files.read_polynomials(document[key], len(scale)) for key in ("rates", "errors"))
    trees, factors = [], []
    for index in range(len(rates)):
        terms, own = rates.in_user_units(index), errors.in_user_units(index)
        trees.append(expressions.to_json(expressions.polynomial(terms)))
        factors.append(np.diag([float(own.get(term, 0)) for term in terms]).tolist())
    return {"expressions": trees, "error_factors": factors, "scale": scale}
