"""Find the laws in a table of numbers, and verify them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.3.0"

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
    "BlowUpError": "_results.simulation",
    "load": "_results.loading",
    "vanishing_ideal": "_ideals.template",
    "exact_ideal": "_ideals.exact",
    "cross_check": "_ideals.cross_check",
    "plot_psi_path": "_ideals.psi_path",
    "find_relations": "_relations.find",
    "identify_dynamics": "_dynamics",
    "VanishingFeatures": "_estimators.features",
    "VanishingClassifier": "_estimators.classifier",
    "CGLRegressor": "_estimators.regressors",
    "CGIEDRegressor": "_estimators.regressors",
    "TermOrder": "_algebra.orders",
    "find_formula": "_formulas",
    "FormulaRegressor": "_estimators.formula_regressor",
    "conserved_quantities": "_dynamics.conserved",
    "identify_pde": "_dynamics.pde",
    "fit_relation": "_relations.known_form",
    "compare": "_results.ranking",
    "fit_dynamics": "_dynamics.known_system",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from polyideal._algebra.border import border as border
    from polyideal._algebra.orders import TermOrder as TermOrder
    from polyideal._checks import ConvergenceWarning as ConvergenceWarning
    from polyideal._dynamics import identify_dynamics as identify_dynamics
    from polyideal._dynamics.conserved import conserved_quantities as conserved_quantities
    from polyideal._dynamics.known_system import fit_dynamics as fit_dynamics
    from polyideal._dynamics.pde import identify_pde as identify_pde
    from polyideal._estimators.classifier import VanishingClassifier as VanishingClassifier
    from polyideal._estimators.features import VanishingFeatures as VanishingFeatures
    from polyideal._estimators.formula_regressor import FormulaRegressor as FormulaRegressor
    from polyideal._estimators.regressors import CGIEDRegressor as CGIEDRegressor
    from polyideal._estimators.regressors import CGLRegressor as CGLRegressor
    from polyideal._formulas import find_formula as find_formula
    from polyideal._ideals.cross_check import cross_check as cross_check
    from polyideal._ideals.exact import exact_ideal as exact_ideal
    from polyideal._ideals.psi_path import plot_psi_path as plot_psi_path
    from polyideal._ideals.template import vanishing_ideal as vanishing_ideal
    from polyideal._oracles.convex import Cvxpy as Cvxpy
    from polyideal._oracles.frank_wolfe import FrankWolfe as FrankWolfe
    from polyideal._oracles.least_squares import LeastSquares as LeastSquares
    from polyideal._oracles.protocol import Oracle as Oracle
    from polyideal._oracles.protocol import Solution as Solution
    from polyideal._oracles.svd import SVD as SVD
    from polyideal._relations.find import find_relations as find_relations
    from polyideal._relations.known_form import fit_relation as fit_relation
    from polyideal._results.dynamics import Dynamics as Dynamics
    from polyideal._results.ideal import Ideal as Ideal
    from polyideal._results.loading import load as load
    from polyideal._results.ranking import compare as compare
    from polyideal._results.relations import Relations as Relations
    from polyideal._results.simulation import BlowUpError as BlowUpError
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'polyideal' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"polyideal.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
