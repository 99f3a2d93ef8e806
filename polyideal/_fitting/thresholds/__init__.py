"""The one record of statistical conventions. Each stands beside its reason, in the section that it serves."""

from dataclasses import dataclass

from polyideal._fitting.thresholds.checking import Checking
from polyideal._fitting.thresholds.dynamics import Dynamics
from polyideal._fitting.thresholds.exact import Exact
from polyideal._fitting.thresholds.fitting import Fitting
from polyideal._fitting.thresholds.formulas import Formulas
from polyideal._fitting.thresholds.laws import Laws
from polyideal._fitting.thresholds.learning import Learning
from polyideal._fitting.thresholds.series import Series
from polyideal._fitting.thresholds.shapes import Shapes


@dataclass(frozen=True)
class Thresholds:
    fitting: Fitting = Fitting()
    shapes: Shapes = Shapes()
    laws: Laws = Laws()
    checking: Checking = Checking()
    formulas: Formulas = Formulas()
    dynamics: Dynamics = Dynamics()
    series: Series = Series()
    exact: Exact = Exact()
    learning: Learning = Learning()


thresholds = Thresholds()
