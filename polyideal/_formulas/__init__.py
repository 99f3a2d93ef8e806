"""The formula for one column of a table in terms of the others."""

from polyideal._formulas.find import find_formula

__all__ = ["find_formula"]
