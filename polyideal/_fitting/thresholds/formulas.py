"""Conventions of the search by column generation, and of the formulas that it finds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Formulas:
    # The costs are description lengths in units of chi-square: a part must lower the chi-square by its cost.
    # A fitted constant costs the logarithm of the rows, as in Schwarz's criterion, and this for its size.
    constant_cost: float = 2.0
    # A column costs twice the logarithm of the number of columns, for the choice, and this for its sign.
    column_cost: float = 2.0
    # There are about as many functions to choose from as e^3.
    function_cost: float = 6.0
    # Each further term of a sum, and each pair of brackets, is one choice among a few.
    operation_cost: float = 2.0
    # Each unit of exponent past the first is about e times rarer in published laws.
    exponent_unit_cost: float = 2.0
    # Halves are rarer than squares, and thirds and quarters rarer still.
    half_cost: float = 3.0
    fraction_cost: float = 8.0
    # Beyond its cost as a constant, so that a real exponent appears only where no simple one fits.
    real_exponent_cost: float = 12.0
    # A relative error below this is rounding, so that fitting more closely earns nothing.
    exact_error: float = 1e-10
    # A constant inside a function or a bracket is taken as exactly 1 if its chi-square is below this ...
    unit_chi_square: float = 7.0
    # ... and its standard error is below this, since any constant is near 1 within a large error.
    unit_error: float = 0.15
