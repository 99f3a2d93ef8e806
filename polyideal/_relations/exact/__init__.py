"""Laws that hold on every row: exactly for integers and fractions, and to rounding for computed floats."""

from polyideal._relations.exact.find import ExactLaws, find_exact_laws

__all__ = ["ExactLaws", "find_exact_laws"]
