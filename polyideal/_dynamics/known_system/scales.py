"""The sizes that the constants of a system are likely to have, whatever the units of the data."""

from typing import NamedTuple, Self

import numpy as np

from polyideal._algebra.expressions import COMPARISONS, Call, Sum, operands
from polyideal._dynamics.known_system.equations import Equations

_FIRM, _FAINT = 10.0, 0.01  # the weights of a measured size, and of a size that is only a last resort


class Balance(NamedTuple):
    """The logarithms of the variables' sizes are about `centre + responses @ logarithms of rates`.

    There is one rate for each term of the right-hand sides: that at which it changes its state. The sizes
    come from least squares on the rules of dimensional analysis: the terms of a sum are alike, and the
    argument of a function is about 1.
    """

    centre: np.ndarray
    responses: np.ndarray

    @classmethod
    def of(cls, equations: Equations, sizes: np.ndarray) -> Self:
        """`sizes` are those of the states, the controls and the time. They are NaN or 0 where unknown."""
        # A size is a row of exponents of the variables, with the logarithm of a factor at its end.
        unit = np.eye(len(sizes) + len(equations.constants) + 1)
        rules: list[np.ndarray] = []

        def of_base(base: int | Call) -> np.ndarray:
            if not isinstance(base, Call):
                return unit[base]
            parts = operands(base)
            if base.function in COMPARISONS:
                alike(parts[:2])
                return alike(parts[2:])
            if base.function in ("", "abs", "max", "min"):
                return alike(parts)
            if base.function != "sign":
                rules.extend(of_terms(parts[-1]))
            return alike(parts[:1]) if base.function == "pow" else 0 * unit[-1]

        def of_terms(tree: Sum) -> list[np.ndarray]:
            return [
                sum((float(n) * of_base(base) for base, n in powers), np.log(abs(float(factor))) * unit[-1])
                for factor, powers in tree.terms
                if factor
            ]

        def alike(trees: list[Sum]) -> np.ndarray:
            terms = [term for tree in trees for term in of_terms(tree)] or [0 * unit[-1]]
            rules.extend(term - np.mean(terms, axis=0) for term in terms)
            return np.mean(terms, axis=0)

        rates = [term - unit[state] for state, tree in enumerate(equations.rates) for term in of_terms(tree)]
        for state, tree in enumerate(equations.starts):
            rules.extend(term - unit[state] for term in of_terms(tree))
        states, given = len(equations.states), np.abs(equations.offsets).max(axis=0)
        usual = np.log([*(size for size in sizes[:states] if size > 0)] or [1]).mean()
        for place in range(len(unit) - 1):
            if place < len(sizes) and sizes[place] > 0:
                rules.append(_FIRM * (unit[place] - np.log(sizes[place]) * unit[-1]))
            elif place < states and given[place]:
                rules.append(unit[place] - np.log(given[place]) * unit[-1])
            else:
                rules.append(
                    _FAINT * (unit[place] - usual * unit[-1] if place < states else unit[place] / 10)
                )
        rows = np.array([*rates, *rules])
        inverse = np.linalg.pinv(rows[:, :-1])
        return cls(-inverse @ rows[:, -1], inverse[:, : len(rates)])

    def sizes(self, rates: np.ndarray | float) -> np.ndarray:
        """For the logarithms of the terms' rates, along the last axis."""
        return np.exp(self.centre + (rates * np.ones(self.responses.shape[1])) @ self.responses.T)
