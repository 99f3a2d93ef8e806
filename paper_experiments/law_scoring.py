"""Whether a known law follows from the laws that were found, decided without the package's own code."""

import numpy as np

from polyideal import Relations

Polynomial = dict[tuple[int, ...], float]  # the coefficient of each term, by its exponents


def stated_laws(relations: Relations) -> list[tuple[Polynomial, bool]]:
    """Each polynomial law, and whether it is doubted."""
    return [
        ({term: float(value) for term, value in law.polynomial.terms()}, bool(law.doubts))
        for law in relations._generators
        if law.polynomial is not None
    ]


def term_values(polynomial: Polynomial, X: np.ndarray) -> np.ndarray:
    """The (rows, terms) values of the terms with their coefficients."""
    return np.prod(X[:, None] ** np.array(list(polynomial)), axis=2) * list(polynomial.values())


def follows(law: Polynomial, others: list[Polynomial], X: np.ndarray) -> bool:
    """Whether its gradient lies within 1% of the span of theirs, on most of the rows `X`.

    The gradients are taken with respect to relative changes, so that the units do not matter.
    """
    if not others:
        return False
    gradients = np.stack([term_values(each, X) @ np.array(list(each)) for each in [law, *others]], axis=2)
    gradients /= np.linalg.norm(gradients, axis=1, keepdims=True) + 1e-300
    outside = [np.linalg.norm(g[:, 0] - g[:, 1:] @ np.linalg.lstsq(g[:, 1:], g[:, 0])[0]) for g in gradients]
    return bool(np.median(outside) < 0.01)
