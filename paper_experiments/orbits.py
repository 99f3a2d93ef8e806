"""Systems with known conserved quantities, and with none, for the experiment `conserved`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import sympy
from scipy.integrate import solve_ivp


class System(NamedTuple):
    states: str
    rates: str
    quantities: str  # a complete independent set, as far as the functions allowed can write it
    low: list[float]  # the corners of the box of starts
    high: list[float]
    duration: float
    functions: str | None = None

    @property
    def symbols(self) -> list[sympy.Symbol]:
        return sympy.symbols(self.states.split())

    def parse(self, text: str) -> list[sympy.Expr]:
        return sympy.sympify(f"[{text}]", {symbol.name: symbol for symbol in self.symbols})

    def orbits(
        self, rng: np.random.Generator, count: int, samples: int, noise: float, tolerance: float = 1e-9
    ) -> list[np.ndarray]:
        """Trajectories from random starts. The noise is a share of each state's overall deviation."""
        rates: Callable = sympy.lambdify([self.symbols], self.parse(self.rates), "math")
        t = np.linspace(0, self.duration, samples)
        options = {
            "t_eval": t,
            "rtol": tolerance,
            "atol": tolerance / 1000,
            "method": "LSODA" if tolerance < 1e-6 else "RK45",
        }
        starts = rng.uniform(self.low, self.high, (count, len(self.low)))
        clean = [solve_ivp(lambda _, x: rates(x), t[[0, -1]], start, **options).y.T for start in starts]
        return [X + noise * np.vstack(clean).std(axis=0) * rng.normal(size=X.shape) for X in clean]


_KEPLER = "u, v, -x/(x**2 + y**2)**1.5, -y/(x**2 + y**2)**1.5"
_KEPLER_BOX = [0.8, -0.4, -0.3, 0.8], [1.2, 0.4, 0.3, 1.1]
_DOUBLE = "/(2 - cos(a - b)**2)"
DEVELOPED = {
    "Duffing": System("x v", "v, -x - x**3", "v**2 + x**2 + x**4/2", [0.3, -1], [2, 1], 20),
    "Double well": System("x v", "v, x - x**3", "v**2 - x**2 + x**4/2", [-2, -0.5], [2, 0.5], 20, "auto"),
    "Pendulum": System("x v", "v, -9.81*sin(x)", "v**2 - 19.62*cos(x)", [0.3, -1], [2.6, 1], 8, "auto"),
    "Kepler, polynomials": System("x y u v", _KEPLER, "x*v - y*u", *_KEPLER_BOX, 20),
    "Kepler": System(
        "x y u v",
        _KEPLER,
        "x*v - y*u, u**2 + v**2 - 2/sqrt(x**2 + y**2), v*(x*v - y*u) - x/sqrt(x**2 + y**2)",
        *_KEPLER_BOX,
        20,
        "auto",
    ),
    "Lotka-Volterra": System(
        "x y",
        "x - 0.1*x*y, 0.075*x*y - 1.5*y",
        "0.075*x - 1.5*log(x) + 0.1*y - log(y)",
        [8, 4],
        [18, 9],
        20,
        "auto",
    ),
    "Rigid body": System("a b c", "-b*c, a*c, -a*b/3", "a**2 + b**2, b**2 + 3*c**2", [-1] * 3, [1] * 3, 40),
    "Hénon-Heiles": System(
        "x y u v",
        "u, v, -x - 2*x*y, -y - x**2 + y**2",
        "u**2 + v**2 + x**2 + y**2 + 2*x**2*y - 2*y**3/3",
        [-0.2, -0.2, 0.15, -0.25],
        [0.2, 0.2, 0.35, 0.25],
        100,
    ),
    "SIR": System(
        "S I R",
        "-0.5*S*I, 0.5*S*I - 0.2*I, 0.2*I",
        "S + I + R, R + 0.4*log(S)",
        [0.6, 0.02, 0],
        [1, 0.2, 0.2],
        25,
        "auto",
    ),
    "Damped oscillator": System("x v", "v, -x - 0.1*v", "", [-2, -2], [2, 2], 20),
    "Damped pendulum": System("x v", "v, -sin(x) - 0.05*v", "", [0.3, -0.5], [2, 0.5], 20, "auto"),
    "Damped, half a turn": System("x v", "v, -x - 0.3*v", "", [-2, -2], [2, 2], 3),
    "Van der Pol": System("x v", "v, (1 - x**2)*v - x", "", [-2, -2], [2, 2], 20, "auto"),
    "Lorenz": System("x y z", "10*(y - x), x*(28 - z) - y, x*y - 8*z/3", "", [-10, -10, 15], [10, 10, 35], 5),
    "Morse oscillator": System(
        "x v",
        "v, 2*exp(-2*x) - 2*exp(-x)",
        "v**2 + 2*exp(-2*x) - 4*exp(-x)",
        [0.1, -0.5],
        [1, 0.5],
        25,
        "auto",
    ),
    "Bead on a turning hoop": System(
        "x v",
        "v, 2*sin(x)*cos(x) - sin(x)",
        "v**2 - 2*sin(x)**2 - 2*cos(x)",
        [0.3, -0.7],
        [2.3, 0.7],
        25,
        "auto",
    ),
    "Sextic well": System("x v", "v, -x - x**5", "v**2 + x**2 + x**6/3", [0.3, -1], [1.6, 1], 20),
    "Quartic coupling": System(
        "x y u v",
        "u, v, -x - x*y**2, -2*y - x**2*y",
        "u**2 + v**2 + x**2 + 2*y**2 + x**2*y**2",
        [-2] * 4,
        [2] * 4,
        40,
    ),
    "Double pendulum": System(
        "a b u v",
        f"u, v, (-2*sin(a) + sin(b)*cos(a - b) - sin(a - b)*(v**2 + u**2*cos(a - b))){_DOUBLE},"
        f"(2*sin(a)*cos(a - b) - 2*sin(b) + sin(a - b)*(2*u**2 + v**2*cos(a - b))){_DOUBLE}",
        "2*u**2 + v**2 + 2*u*v*cos(a - b) - 4*cos(a) - 2*cos(b)",
        [0.8, -2, -0.3, -0.3],
        [2, 2, 0.3, 0.3],
        30,
        "auto",
    ),
    "Elastic pendulum": System(
        "x y u v",
        "u, v, -4*x + 4*x/sqrt(x**2 + y**2), -4*y + 4*y/sqrt(x**2 + y**2) - 1",
        "u**2 + v**2 + 4*x**2 + 4*y**2 - 8*sqrt(x**2 + y**2) + 2*y",
        [0.3, -1.5, -0.3, -0.3],
        [1, -0.7, 0.3, 0.3],
        40,
        "auto",
    ),
    "Kepler, polar": System(
        "r v w",
        "v, r*w**2 - 1/r**2, -2*v*w/r",
        "r**2*w, v**2 + r**2*w**2 - 2/r",
        [0.8, -0.3, 0.8],
        [1.1, 0.3, 1.1],
        20,
        "auto",
    ),
    "Rock-paper-scissors": System(
        "a b c", "a*(b - c), b*(c - a), c*(a - b)", "a + b + c, a*b*c", [0.2] * 3, [1.5] * 3, 20
    ),
    "Enzyme": System(
        "E S C P",
        "-2*E*S + 1.5*C, -2*E*S + 0.5*C, 2*E*S - 1.5*C, C",
        "E + C, S + C + P",
        [0.3, 1, 0, 0],
        [1, 3, 0.2, 0.5],
        8,
    ),
    "Charge in a magnetic field": System(
        "x y u v", "u, v, 2*v, -2*u", "u - 2*y, v + 2*x, u**2 + v**2", [-1] * 4, [1] * 4, 10
    ),
    "Damped Duffing": System("x v", "v, x - x**3 - 0.05*v", "", [-2, -1], [2, 1], 25, "auto"),
    "Brusselator": System("x y", "1 - 4*x + x**2*y, 3*x - x**2*y", "", [0.5, 0.5], [3, 4], 20, "auto"),
    "Rössler": System("x y z", "-y - z, x + 0.2*y, 0.2 + z*(x - 5.7)", "", [-8, -8, 0], [8, 8, 1], 30),
}

# These played no part in the design of the method, or in the choice of its constants.
UNSEEN = {
    "Predators, other rates": System(
        "x y",
        "x*(0.6 - 0.3*y), y*(0.5*x - 1.1)",
        "0.5*x - 1.1*log(x) + 0.3*y - 0.6*log(y)",
        [0.7, 0.7],
        [1.8, 1.6],
        25,
        "auto",
    ),
    "Heavy top": System(
        "p q r a b c",
        "-q*r + b, (2*p*r - a)/2, -p*q/3, r*b - q*c, p*c - r*a, q*a - p*b",
        "a**2 + b**2 + c**2, p*a + 2*q*b + 3*r*c, p**2 + 2*q**2 + 3*r**2 + 2*c",
        [-1] * 6,
        [1] * 6,
        25,
    ),
    "Toda oscillator": System(
        "x v", "v, 1 - exp(x)", "v**2 + 2*exp(x) - 2*x", [0.4, -1], [1.8, 1], 25, "auto"
    ),
    "Central quartic force": System(
        "x y u v",
        "u, v, -x*(x**2 + y**2), -y*(x**2 + y**2)",
        "x*v - y*u, u**2 + v**2 + (x**2 + y**2)**2/2",
        [0.5, -0.5, -0.5, 0.2],
        [1.5, 0.5, 0.5, 1],
        25,
    ),
    "Coupled pendulums": System(
        "a b u v",
        "u, v, -sin(a) - 0.7*sin(a - b), -sin(b) + 0.7*sin(a - b)",
        "u**2 + v**2 - 2*cos(a) - 2*cos(b) - 1.4*cos(a - b)",
        [0.6, -1, -0.3, -0.3],
        [1.6, 1, 0.3, 0.3],
        40,
        "auto",
    ),
    "Spring with a barrier": System(
        "x v", "v, 1/x**3 - x", "v**2 + x**2 + 1/x**2", [1.2, -0.8], [2.4, 0.8], 12, "auto"
    ),
    "Maxwell-Bloch": System("x y z", "y, x*z, -x*y", "y**2 + z**2, x**2 + 2*z", [-1.5] * 3, [1.5] * 3, 25),
    "Projectile": System(
        "x y u v", "u, v, 0, -9.81", "u, v**2 + 19.62*y, u*v + 9.81*x", [0, 0, 2, 6], [5, 5, 10, 14], 2
    ),
    "SEIR": System(
        "S E I R",
        "-0.9*S*I, 0.9*S*I - 0.4*E, 0.4*E - 0.3*I, 0.3*I",
        "S + E + I + R, R + log(S)/3",
        [0.6, 0, 0.02, 0],
        [1, 0.1, 0.1, 0.2],
        25,
        "auto",
    ),
    "SIRS": System(
        "S I R",
        "-0.8*S*I + 0.07*R, 0.8*S*I - 0.25*I, 0.25*I - 0.07*R",
        "S + I + R",
        [0.6, 0.02, 0],
        [1, 0.2, 0.2],
        40,
        "auto",
    ),
    "Dimers and a ligand": System(
        "A B C D",
        "-2*A**2 + 0.6*B, A**2 - 0.3*B - B*C + 0.2*D, -B*C + 0.2*D, B*C - 0.2*D",
        "A + 2*B + 2*D, C + D",
        [1, 0, 0.3, 0],
        [3, 0.5, 1.5, 0.3],
        5,
    ),
    "Rigid body with friction": System(
        "a b c", "-b*c - 0.02*a, a*c - 0.033*b, -a*b/3 - 0.047*c", "", [-1] * 3, [1] * 3, 40
    ),
    "Selkov": System(
        "x y", "-x + 0.08*y + x**2*y, 0.6 - 0.08*y - x**2*y", "", [0.1, 0.1], [2, 2.5], 30, "auto"
    ),
    "Quadratic drag": System("x v", "v, -x - 0.1*v*sqrt(v**2)", "", [0.5, -1], [2, 1], 20, "auto"),
}
