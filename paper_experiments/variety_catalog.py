"""Varieties by their parametrizations, and their ideals as Singular computes them."""

import itertools
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sympy
from sympy import Rational
from sympy.abc import a, b, c, d, s, t, u

Component = Sequence[sympy.Expr | int]  # the coordinates, as rational functions of some parameters


class Variety(NamedTuple):
    components: Sequence[Component]
    low: float = -1.0  # each parameter is uniform from here to `high`
    high: float = 1.0
    is_whole: bool = False  # whether the parameters are rounded to whole numbers

    def points(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """About equally many on each component, in random order."""
        parts, size = [], -(-count // len(self.components))
        for component in self.components:
            parameters = _parameters(component)
            draws = rng.uniform(self.low, self.high, (len(parameters), size))
            draws = draws.round() if self.is_whole else draws
            parts.append(
                np.transpose(np.broadcast_arrays(*sympy.lambdify(parameters, list(component))(*draws)))
            )
        return rng.permutation(np.vstack(parts))[:count]

    def script(self) -> str:
        """Singular code for the ideal `P` of the projective closure, in x0, x1, ... of the ring `S`."""
        lines = [f"ring S = 0, ({', '.join(f'x{i}' for i in range(len(self.components[0]) + 1))}), dp;"]
        lines.append("ideal P = 1;")
        for number, component in enumerate(self.components):
            denominator = sympy.lcm([sympy.denom(sympy.together(each)) for each in component])
            images = [
                sympy.Poly(sympy.cancel(each * denominator), *_parameters(component))
                for each in (1, *component)
            ]
            texts = (" + ".join(_monomial(image, *term) for term in image.terms()) for image in images)
            lines += [
                f"ring T{number} = 0, (h, {', '.join(map(str, _parameters(component)))}), dp;",
                f"map f = S, {', '.join(f'h*({text})' for text in texts)}; ideal zero = 0;",
                f"setring S; P = intersect(P, preimage(T{number}, f, zero));",
            ]
        return "\n".join(lines)


def _parameters(component: Component) -> list[sympy.Symbol]:
    return sorted(sympy.Tuple(*component).free_symbols, key=str)


def _monomial(polynomial: sympy.Poly, powers: tuple[int, ...], value: Rational) -> str:
    return "*".join(
        [f"({value})", *(f"{x}^{power}" for x, power in zip(polynomial.gens, powers, strict=True))]
    )


def singular(script: str) -> list[str]:
    """The lines that Singular prints."""
    done = subprocess.run(
        ["Singular", "-q"], input=f"{script}\nquit;", capture_output=True, text=True, timeout=120
    )
    if "?" in done.stdout or done.returncode:
        raise RuntimeError(f"Singular failed: {done.stdout}{done.stderr}")
    return done.stdout.splitlines()


def degrees_and_dimension(variety: Variety) -> tuple[list[int], int]:
    """The degrees of the generators that do not follow from lower degrees, and the dimension."""
    ask = "ideal M = minbase(P); dim(std(P)) - 1; for (int i = 1; i <= size(M); i++) {deg(M[i]);}"
    dimension, *degrees = map(int, singular(f"{variety.script()}\n{ask}"))
    return sorted(degrees), dimension


def is_its_ideal(variety: Variety, exported: str) -> bool:
    """Whether the ideal `I` of an exported script, in the variables x1, x2, ..., is that of the variety."""
    if "real" in exported:
        return False
    ask = "ideal J = imap(S, A); size(reduce(I, std(J))) + size(reduce(J, std(I)));"
    return singular(f"{variety.script()}\nideal A = subst(P, x0, 1);\n{exported}\n{ask}") == ["0"]


def _monomial_curve(*powers: int, low: float = -1.0, high: float = 1.0) -> Variety:
    return Variety([[t**power for power in powers]], low, high)


def _low_rank(rows: int, columns: int, rank: int) -> Variety:
    free = sympy.Matrix(rank, columns, sympy.symbols(f"p:{rank * columns}"))
    mixing = sympy.Matrix(rows - rank, rank, sympy.symbols(f"q:{(rows - rank) * rank}"))
    return Variety([list(free.col_join(mixing * free))])


def _grassmannian(size: int) -> Variety:
    """The cone of the Plücker coordinates of the planes in a space of this size."""
    rows = sympy.eye(2).row_join(sympy.Matrix(2, size - 2, sympy.symbols(f"p:{2 * size - 4}")))
    return Variety([[s * rows[:, list(pair)].det() for pair in itertools.combinations(range(size), 2)]])


_COS, _SIN = (1 - t**2) / (1 + t**2), 2 * t / (1 + t**2)
_COS2, _SIN2 = _COS.subs(t, s), _SIN.subs(t, s)
_SPHERE = [_COS * _COS2, _SIN * _COS2, _SIN2]
_HALF = Rational(1, 2)
_ROTATION = list(sympy.Quaternion(d, a, b, c).to_rotation_matrix())

VARIETIES = {
    "twisted cubic": _monomial_curve(1, 2, 3),
    "rational normal quartic": _monomial_curve(1, 2, 3, 4),
    "curve (t, t^3, t^4)": _monomial_curve(1, 3, 4),
    "curve (t^2, t^3)": _monomial_curve(2, 3),
    "curve (t^3, t^4, t^5)": _monomial_curve(3, 4, 5),
    "curve (t^3, t^4, t^5) on [1, 2]": _monomial_curve(3, 4, 5, low=1, high=2),
    "curve (t^4, t^6, t^7)": _monomial_curve(4, 6, 7),
    "nodal cubic": Variety([[t**2 - 1, t**3 - t]], -1.4, 1.4),
    "lemniscate": Variety([[_COS / (1 + _SIN**2), _SIN * _COS / (1 + _SIN**2)]], -4, 4),
    "Viviani's curve": Variety([[2 * _COS**2, 2 * _SIN * _COS, 2 * _SIN]], -4, 4),
    "curve (cos, sin, cos 2, sin 2)": Variety([[_COS, _SIN, _COS**2 - _SIN**2, 2 * _SIN * _COS]], -4, 4),
    "Whitney's umbrella": Variety([[s * t, s, t**2]]),
    "torus": Variety([[(2 + _COS2) * _COS, (2 + _COS2) * _SIN, _SIN2]], -3, 3),
    "cubic scroll": Variety([[t, t**2, s, s * t]]),
    "Veronese surface": Variety([[s, t, s**2, s * t, t**2]]),
    "tangents of the twisted cubic": Variety([[t + s, t**2 + 2 * s * t, t**3 + 3 * s * t**2]]),
    "2 x 3 matrices of rank 1": _low_rank(2, 3, 1),
    "3 x 3 matrices of rank 1": _low_rank(3, 3, 1),
    "3 x 3 matrices of rank 2": _low_rank(3, 3, 2),
    "3 x 4 matrices of rank 2": _low_rank(3, 4, 2),
    "symmetric 3 x 3 matrices of rank 1": Variety([[a * a, a * b, a * c, b * b, b * c, c * c]]),
    "Grassmannian of planes in 4-space": _grassmannian(4),
    "Grassmannian of planes in 5-space": _grassmannian(5),
    "SO(3)": Variety([_ROTATION]),
    "two skew lines": Variety([[t, 0, 0], [0, t, 1]]),
    "three axes": Variety([[t, 0, 0], [0, t, 0], [0, 0, t]]),
    "two crossing circles": Variety([[_COS, _SIN], [_COS + 1, _SIN]], -4, 4),
    "two linked circles": Variety([[_COS, _SIN, 0], [_COS + 1, 0, _SIN]], -4, 4),
    "two planes in 4-space": Variety([[s, t, s + t, s - t], [s, t, -s, 2 * t]]),
    "plane and line": Variety([[s, t, 0], [u, u, u]]),
    "sphere and circle": Variety([_SPHERE, [_HALF * _COS, _HALF * _SIN, 0]], -3, 3),
    "paraboloid and line": Variety([[s, t, s**2 + t**2], [u, 0, u + 1]]),
    "twisted cubic and line": Variety([[t, t**2, t**3], [u, 1 - u, 0]]),
}

# These were added last, and the search was mended once after a first run on them.
FURTHER = {
    "curve (t^3, t^4)": _monomial_curve(3, 4),
    "curve (t^2, t^5, t^7)": _monomial_curve(2, 5, 7),
    "curve (t^4, t^5, t^6)": _monomial_curve(4, 5, 6),
    "curve (t^3, t^7, t^8)": _monomial_curve(3, 7, 8),
    "cross cap (s t, s^2, t + s^3)": Variety([[s * t, s**2, t + s**3]]),
    "surface (s, t^2, t^3, s t)": Variety([[s, t**2, t**3, s * t]]),
    "Plücker's conoid": Variety([[s * _COS, s * _SIN, 2 * _SIN * _COS]], -2, 2),
    "saddle and circle": Variety([[s / 3, t / 3, s * t / 9], [_COS, _SIN, _HALF]], -3, 3),
    "plane and line in 4-space": Variety([[s, t, 0, 0], [0, u, u, 1]]),
    "three concurrent lines": Variety([[t, 2 * t, -t], [t, -t, t], [2 * t, t, t]]),
    "ellipse and line, far from the origin": Variety(
        [[500 + 40 * _COS, 20 * _SIN - 70], [500 + 10 * t, 5 * t - 70]], -4, 4
    ),
    "scroll in other units": Variety([[30 * t + 5, 20 * t**2, 25 * s - 100, 40 * s * t]]),
    "curve (t^3, t^4, t^5) of integers": _monomial_curve(3, 4, 5, low=-12, high=12)._replace(is_whole=True),
    "2 x 3 matrices of rank 1, of integers": _low_rank(2, 3, 1)._replace(low=-9, high=9, is_whole=True),
    "plane and line of integers": Variety([[s, t, s + t], [u, 2 * u, 5]], -30, 30, is_whole=True),
}
