"""An equation g(x; parameters) = 0 whose form is known."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from polyideal._algebra import expressions


@dataclass(frozen=True, eq=False)
class ParametricEquation:
    """The expression's variables are first the `columns`, and then the parameters."""

    expression: expressions.Sum
    columns: int

    def at(self, X: np.ndarray, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The values of g, its gradients in the columns, and its gradients in the parameters.

        The last axis of `X` holds the columns, and that of `parameters` the parameters. The other axes
        broadcast, so that many sets of parameters can be tried at once.
        """
        shape = np.broadcast_shapes(X.shape[:-1], parameters.shape[:-1])
        parts = [np.broadcast_to(part, (*shape, part.shape[-1])) for part in (X, parameters)]
        variables = np.asfortranarray(
            np.concatenate(parts, axis=-1).reshape(-1, sum(p.shape[-1] for p in parts))
        )
        with np.errstate(all="ignore"):
            values = expressions.evaluate(self.expression, variables).reshape(shape)
            gradients = expressions.gradient(self.expression, variables).reshape(*shape, variables.shape[1])
        return values, gradients[..., : self.columns], gradients[..., self.columns :]

    def with_parameters(self, parameters: np.ndarray) -> Any:
        """A function from points to values and gradients, as a system of one equation."""
        return partial(self._as_system, parameters)

    def _as_system(self, parameters: np.ndarray, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, gradients, _ = self.at(X, parameters)
        return values[:, None], gradients[:, None]
