"""A last fit of all first-order equations at once: they share the noise, so each sharpens the others."""

import numpy as np
from scipy.linalg import block_diag

from polyideal._dynamics.banded import Covariance
from polyideal._dynamics.weak import WeakForm
from polyideal._fitting.estimate import Estimate
from polyideal._search.equations import Stage
from polyideal._search.likelihood import error_variance

_MOST_STATES = 12  # the work grows with the cube of their number
_ROUNDS = 2


def refit_jointly(form: WeakForm, stage: Stage) -> Stage:
    """The same terms, with the coefficients and errors of the Gauss-Helmert model.

    Each round moves the states, by the likeliest noise, onto a solution of the equations. Terms of the moved
    states no longer correlate with the residual, and serve as instruments.
    """
    library, equations, propagation = stage.library, stage.equations, form.propagation
    count, windows = len(equations), len(form.targets)
    supports = [list(equation.support(library)) for equation in equations]
    if form.track.order > 1 or not 1 < count <= _MOST_STATES or not any(supports):
        return stage
    by_window = np.arange(count * windows).reshape(count, windows).T.ravel()  # the order that is banded

    def design(columns: np.ndarray) -> np.ndarray:
        return block_diag(*(columns @ library.plain[:, support] for support in supports))[by_window]

    A, y = design(form.columns(library)), form.targets.ravel()
    coefficients = stage.coefficients
    used, group = coefficients != 0, list(range(count))
    for _ in range(_ROUNDS):
        models = [form.error_model(library, i, row) for i, row in enumerate(coefficients)]
        slopes = np.stack([model.slopes for model in models], axis=1)
        per_sample = np.transpose(
            [form.fit_misfit(i, model)[0] + model.scatter for i, model in enumerate(models)]
        )
        per_window = np.transpose([model.quadrature for model in models])
        covariance = Covariance(propagation.covariance(group, slopes, per_sample, per_window))
        noise = propagation.likeliest_noise(group, slopes, covariance.solve(y - A @ coefficients[used]))
        moved = form.track.points.copy()
        moved[:, :count] -= noise * form.track.noise / form.track.roughness
        instruments = np.linalg.qr(covariance.whiten(design(form.averages(library.terms, moved))))[0]
        influence = np.linalg.inv(instruments.T @ covariance.whiten(A))
        coefficients[used] = influence @ (covariance.whiten(y) @ instruments)
        variance = np.sum(covariance.whiten(y - A @ coefficients[used]) ** 2) / (len(y) - used.sum())
    factor = np.sqrt(error_variance(1, variance)) * influence
    factors = np.split(factor, np.cumsum([len(support) for support in supports])[:-1])
    refitted = [
        old._replace(estimate=Estimate(old.estimate.terms, row[support], errors))
        for old, row, support, errors in zip(equations, coefficients, supports, factors, strict=True)
    ]
    return stage._replace(equations=refitted)
