"""Learn polynomial relations from noisy points, and verify them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# A name's module loads on first use, so that `import polyideal` pays for no solver or plotting library.
_HOMES = {
    "border": "_algebra.border",
    "ConvergenceWarning": "_checks",
    "Oracle": "_oracles.protocol",
    "Solution": "_oracles.protocol",
    "SVD": "_oracles.svd",
    "LeastSquares": "_oracles.least_squares",
    "Cvxpy": "_oracles.convex",
    "FrankWolfe": "_oracles.frank_wolfe",
    "Ideal": "_results.ideal",
    "Relations": "_results.relations",
    "Dynamics": "_results.dynamics",
    "load": "_results.loading",
    "vanishing_ideal": "_ideals.template",
    "exact_ideal": "_ideals.exact",
    "cross_check": "_ideals.cross_check",
    "plot_psi_path": "_ideals.psi_path",
    "find_relations": "_relations",
    "identify_dynamics": "_dynamics",
    "VanishingFeatures": "_estimators.features",
    "VanishingClassifier": "_estimators.classifier",
    "CGLRegressor": "_estimators.regressors",
    "CGIEDRegressor": "_estimators.regressors",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'polyideal' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"polyideal.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
