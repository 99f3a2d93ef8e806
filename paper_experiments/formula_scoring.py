"""Data from a known formula, and the rule by which a found expression counts as recovering it."""

import json
import os
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import sympy
from scipy.optimize import least_squares

from paper_experiments.formula_catalog import OTHER_SCIENCES, Ranges

EXACT = 1e-7  # the relative rmse below which a refitted expression is the truth
MAX_MOVE = 0.25  # the share by which the refit may move a constant


@dataclass(frozen=True)
class Case:
    name: str
    formula: str
    ranges: Ranges

    @property
    def expression(self) -> sympy.Expr:
        """In x1, x2 and so on."""
        return sympy.parse_expr(self.formula, dict(zip(self.ranges, symbols(len(self.ranges)), strict=True)))

    def sample(
        self, rows: int, noise: float = 0.0, unrelated: int = 0, seed: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Uniform rows, with Gaussian noise as a share of the target's root mean square.

        The unrelated columns come last, and are uniform from 1 to 5.
        """
        generator = np.random.default_rng([zlib.crc32(self.name.encode()), seed])
        X = generator.uniform(*np.transpose(list(self.ranges.values())), (rows, len(self.ranges)))
        y = sympy.lambdify(symbols(len(self.ranges)), self.expression)(*X.T)
        y = y + noise * np.sqrt(np.mean(y**2)) * generator.normal(size=rows)
        return np.column_stack([X, generator.uniform(1, 5, (rows, unrelated))]), y


def symbols(count: int) -> list[sympy.Symbol]:
    return [sympy.Symbol(f"x{place + 1}") for place in range(count)]


def feynman() -> list[Case]:
    if "POLYIDEAL_DATA" not in os.environ:
        raise SystemExit("Set POLYIDEAL_DATA to the folder that holds benchmarks/feynman.jsonl.")
    lines = (
        (Path(os.environ["POLYIDEAL_DATA"]) / "benchmarks" / "feynman.jsonl").read_text("utf-8").splitlines()
    )
    return [Case(entry["name"], entry["formula"], entry["ranges"]) for entry in map(json.loads, lines)]


def other_sciences() -> list[Case]:
    return [Case(name, *entry) for name, entry in OTHER_SCIENCES.items()]


def is_recovered(expression: sympy.Expr, case: Case, unrelated: int = 0) -> bool:
    """Whether refitting the decimal constants on fresh clean rows makes it exact, and moves none far.

    The expression is in x1, x2 and so on. Exponents are not refitted, so an extra term or a real exponent
    in place of a simple one is a miss.
    """
    error, move = refit(expression, *case.sample(400, unrelated=unrelated, seed=1000))
    return error < EXACT and move <= MAX_MOVE


def free_constants(
    expression: sympy.Expr, variables: Sequence[sympy.Symbol], *, exponents: bool = False
) -> tuple[Callable[..., np.ndarray], np.ndarray]:
    """The expression as a function of the variables and then of its decimal constants, and their values."""
    found: dict[sympy.Symbol, float] = {}

    def with_parameters(node: sympy.Expr) -> sympy.Expr:
        if node.is_Float:
            found[parameter := sympy.Dummy()] = float(node)
            return parameter
        if node.is_Pow and node.exp.is_number and not exponents:
            return with_parameters(node.base) ** node.exp
        return node.func(*map(with_parameters, node.args)) if node.args else node

    general = with_parameters(expression)
    return sympy.lambdify([*variables, *found], general), np.array(list(found.values()))


def minimize(
    errors: Callable[[np.ndarray], np.ndarray], start: np.ndarray, evaluations: int = 60
) -> tuple[np.ndarray, float]:
    """The errors at the best constants near `start`, and the largest share by which a constant moved."""

    def residuals(ratios: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.clip(np.nan_to_num(np.real(errors(start * ratios)), nan=1e3), -1e3, 1e3)

    ratios = np.ones(len(start))
    if len(start):
        ratios = least_squares(residuals, ratios, xtol=1e-14, ftol=1e-14, gtol=1e-14, max_nfev=evaluations).x
    return residuals(ratios), float(np.abs(ratios - 1).max(initial=0))


def refit(
    expression: sympy.Expr, X: np.ndarray, y: np.ndarray, evaluations: int = 60, *, exponents: bool = False
) -> tuple[float, float]:
    """The relative rmse once the decimal constants are refitted, and the largest share by which one moved."""
    function, start = free_constants(expression, symbols(X.shape[1]), exponents=exponents)
    size = np.linalg.norm(y)
    errors, move = minimize(lambda constants: (function(*X.T, *constants) - y) / size, start, evaluations)
    return float(np.linalg.norm(errors)), move
