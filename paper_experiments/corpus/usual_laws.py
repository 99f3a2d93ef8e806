"""Public measurements, each with the law that is usually fitted to it."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import sympy
from scipy.optimize import least_squares

from paper_experiments.formula_scoring import symbols


class UsualLaw(NamedTuple):
    file: str  # in the folder of public data sets
    target: str
    formula: str  # in the file's columns, and the constants k0, k1, ...
    start: tuple[float, ...]
    rows: str = ""  # a query that picks one curve

    def fitted(self, folder: Path) -> tuple[np.ndarray, np.ndarray, sympy.Expr, float]:
        """The inputs, the target, the law in x1, x2, ... as least squares fits it, and the noise."""
        table = pd.read_csv(folder / self.file)
        table = table.query(self.rows) if self.rows else table
        law = sympy.parse_expr(self.formula, {name: sympy.Symbol(name) for name in table})
        inputs = [name for name in table if sympy.Symbol(name) in law.free_symbols]
        variables, constants = symbols(len(inputs)), sympy.symbols(f"k:{len(self.start)}")
        law = law.xreplace(dict(zip(map(sympy.Symbol, inputs), variables, strict=True)))
        X, y = table[inputs].to_numpy(float), table[self.target].to_numpy(float)
        function = sympy.lambdify([*variables, *constants], law)
        fit = least_squares(lambda ratios: function(*X.T, *ratios * self.start) - y, np.ones(len(constants)))
        truth = law.xreplace(dict(zip(constants, map(sympy.Float, fit.x * self.start), strict=True)))
        return X, y, truth, float(np.sqrt(2 * fit.cost / (len(y) - len(constants))))


_LOGISTIC = "k0/(1 + exp(k1 - k2*{}))"
USUAL_LAWS = {
    "hubble": UsualLaw("measured/hubble.csv", "v", "k0*D", (450,)),
    "leavitt": UsualLaw("measured/leavitt.csv", "M", "k0 + k1*logP", (15, -2)),
    "tully_fisher": UsualLaw("measured/tully_fisher.csv", "M", "k0 + k1*log(DV)", (-3, -3)),
    "kepler": UsualLaw("measured/kepler.csv", "P", "k0*a**(3/2)", (365,)),
    "bode": UsualLaw("measured/bode.csv", "a", "k0 + k1*exp(k2*n)", (0.4, 0.3, 0.7)),
    "newton": UsualLaw("measured/newton.csv", "log_F", "k0 + log(m1*m2/r**2)", (-23,)),
    "planck": UsualLaw(
        "measured/planck.csv", "log_B", "k0 + 3*log(nu) - k1*nu/T - log(1 - exp(-k1*nu/T))", (-115, 4.8e-11)
    ),
    "schechter": UsualLaw("measured/schechter.csv", "log_n", "k0 + k1*log(L) + k2*L", (-2, -1.2, -4e-9)),
    "ideal_gas": UsualLaw("measured/ideal_gas.csv", "log_P", "k0 + log(n*T/V)", (2,)),
    "rydberg": UsualLaw("measured/rydberg.csv", "log_lambda", "k0 - log(1/n_1**2 - 1/n_2**2)", (-16,)),
    "absorption": UsualLaw(
        "measured/absorption.csv",
        "absorption",
        "-log(k0 + exp(-k1*concentration))",
        (0.03, 0.2),
        "solution == 'A'",
    ),
    "supernova": UsualLaw(
        "measured/supernovae.csv", "flux", "k0/(k1*exp(k2*t) + exp(-k3*t))", (1, 1, 0.05, 0.2), "curve == 'A'"
    ),
    "theoph": UsualLaw(
        "measured/theoph.csv", "conc", "k0*(exp(-k1*Time) - exp(-k2*Time))", (11, 0.05, 1.8), "Subject == 1"
    ),
    "indometh": UsualLaw(
        "measured/indometh.csv",
        "conc",
        "k0*exp(-k1*time) + k2*exp(-k3*time)",
        (2, 1.8, 0.2, 0.17),
        "Subject == 1",
    ),
    "dnase": UsualLaw("measured/dnase.csv", "density", "k0/(1 + k1*conc**k2)", (2.3, 4, -0.96), "Run == 1"),
    "orange": UsualLaw("measured/orange.csv", "circumference", _LOGISTIC.format("age"), (190, 2, 0.003)),
    "rat42": UsualLaw("nist/nonlinear/Rat42.csv", "y", _LOGISTIC.format("x"), (72, 2.6, 0.067)),
    "puromycin": UsualLaw(
        "tables/puromycin.csv", "rate", "k0*conc/(k1 + conc)", (212, 0.06), "state == 'treated'"
    ),
    "trees": UsualLaw("tables/trees.csv", "Volume", "k0*Girth**2*Height", (0.002,)),
}
