"""The linear model of an expression near its fit, which scores thousands of new columns at once."""

from typing import Any

import numpy as np

from polyideal._search.generation.least_squares import ConstantsFit

_DEPENDENT = 1e-11  # the share of its square that a column must keep outside the span of the derivatives


class Linearization:
    """The residual of a fit, and the span of its derivatives, which a refit of the constants could use.

    A new column is scored by how much it lowers the residual once both are projected off that span. This is
    the linear oracle of a fully corrective conditional gradient method.
    """

    def __init__(self, solution: ConstantsFit) -> None:
        self.problem = problem = solution.problem
        jacobian = solution.jacobian
        unit = jacobian / (np.linalg.norm(jacobian, axis=1, keepdims=True) + 1e-150)
        eigenvalues, vectors = np.linalg.eigh(np.nan_to_num(unit @ unit.T))
        kept = eigenvalues > _DEPENDENT
        basis = (vectors[:, kept] / np.sqrt(eigenvalues[kept])).T @ unit
        residual = solution.residual - (basis @ solution.residual) @ basis
        self.squares = float(residual @ residual)
        self._directions = np.vstack([residual, basis])
        weighted = residual * problem.weights
        # The residual as it falls on the rows of X: the gradient of the loss with respect to their values.
        self.row_residual = weighted if problem.transform is None else problem.transform.T @ weighted

    def left(self, gains: Any) -> Any:
        """The squares after these gains. The linear model is not trusted to remove them all."""
        return np.maximum(self.squares - gains, 1e-3 * self.squares)

    def project(self, columns: np.ndarray, squares: np.ndarray, factor: Any) -> tuple[np.ndarray, np.ndarray]:
        """For each row of `columns * factor`: its products with the residual and the span; its square."""
        if self.problem.transform is None:
            factor = factor * self.problem.weights
            return columns @ (self._directions * factor).T, squares @ (factor * factor)
        observed = self.problem.observe(columns * factor)
        return observed @ self._directions.T, np.einsum("ij,ij->i", observed, observed)

    def gains(self, columns: np.ndarray, squares: np.ndarray, factor: Any) -> tuple[np.ndarray, np.ndarray]:
        """How much each row of `columns` times `factor` would lower the squares, and its coefficient then."""
        products, lengths = self.project(columns, squares, factor)
        outside = lengths - np.einsum("ij,ij->i", products[:, 1:], products[:, 1:])
        usable = (outside > _DEPENDENT * lengths) & (lengths < np.inf)
        coefficients = np.where(usable, products[:, 0] / outside, 0.0)
        return np.where(usable, coefficients * products[:, 0], 0.0), coefficients

    def pair_gains(
        self, columns: np.ndarray, squares: np.ndarray, factor: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `gains`, for row i of the first half and row i of the second half together.

        The gains have three rows: of the first alone, of the second alone, and of both. The coefficients
        have the shape (3, 2, pairs).
        """
        products, lengths = self.project(columns, squares, factor)
        half = len(columns) // 2
        outside = lengths - np.einsum("ij,ij->i", products[:, 1:], products[:, 1:])
        (a, b), (p, q) = (outside + 1e-6 * lengths).reshape(2, half), products[:, 0].reshape(2, half)
        if self.problem.transform is None:
            shared = (columns[:half] * columns[half:]) @ (factor * self.problem.weights) ** 2
        else:
            observed = self.problem.observe(columns * factor)
            shared = np.einsum("ij,ij->i", observed[:half], observed[half:])
        shared -= np.einsum("ij,ij->i", products[:half, 1:], products[half:, 1:])
        both = np.array([b * p - shared * q, a * q - shared * p]) / (a * b - shared**2)
        coefficients = np.nan_to_num(np.array([[p / a, 0 * q], [0 * p, q / b], both]))
        return coefficients[:, 0] * p + coefficients[:, 1] * q, coefficients
