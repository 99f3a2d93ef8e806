"""Conventions of the search by column generation, and of the formulas that it finds."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FormulaThresholds:
    # The costs are description lengths in units of chi-square: a part must lower the chi-square by its cost.
    # A fitted constant costs the logarithm of the rows, as in Schwarz's criterion, and this for its size.
    constant_cost: float = 2.0
    # A column costs twice the logarithm of the number of columns, for the choice, and this for its sign.
    column_cost: float = 2.0
    # There are about as many functions to choose from as e^3.
    function_cost: float = 6.0
    # Each further term of a sum, and each pair of brackets, is one choice among a few.
    operation_cost: float = 2.0
    # Times the logarithm of an exponent's size: a prior under which exponent n is n^2 times rarer than 1.
    exponent_size_cost: float = 4.0
    # A negative exponent is a little rarer than a positive one, which decides between exp(c*x) and exp(c/x).
    division_cost: float = 1.0
    # Halves are rarer than squares, and thirds and quarters rarer still. Twelfths cost three times that.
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
    # Two coefficients that differ by less than this share are equal by design: few are so close by chance.
    same_size: float = 0.01
    # Noise is taken as additive unless relative noise lowers the deviance by this much.
    relative_cost: float = 2.0
    # The chance that Gaussian noise makes any row of a table look stray.
    stray_level: float = 0.01
    # With a larger share of stray rows, the formula may describe only a part of the table.
    max_stray_share: float = 0.25
    # The chance that any unrelated column is searched. That costs time, and little else.
    column_level: float = 0.01
    # The chance that the residuals of the true formula are taken for misfit.
    misfit_level: float = 0.001
    # Residuals are rounding if their mean square is at most this multiple of the rounding's variance.
    rounding_excess: float = 1.5
    # Among approximations, more rows would only buy more terms, so they are ranked as if on this many.
    approximation_rows: int = 50
    # A different formula whose score is within this of the best is at least a twentieth as likely.
    rival_margin: float = 6.0
    # An alternative must leave at most this share of the squares of each shorter one.
    front_gain: float = 0.9
    # A constant whose standard error is a larger share of it may well be a quarter off.
    max_constant_error: float = 0.12
    # Residuals that keep this share of the target's spread leave too little signal to tell forms apart.
    max_unexplained: float = 0.7
    # Noisy data need this many distinct settings per constant, beyond one each, to test a form.
    spare_settings: float = 1.5
    # With functions and more constants than this, a formula bends to almost any smooth curve.
    # Each unusual exponent counts as a constant, and so does a mixture of different functions.
    max_flexible_constants: int = 5
    # (1 + u/n)^n is within a few percent of exp(u) for larger n, so the data seldom tell which is meant.
    max_bracket_exponent: int = 4
