"""Find the equations of rational curves and surfaces from samples, and compare with Singular."""

import random
import subprocess
import time
from collections.abc import Callable, Sequence
from fractions import Fraction
from inspect import signature

import numpy as np
import sympy

from paper_experiments.loop_invariants import outside
from paper_experiments.report import argument_parser, markdown_table, publish
from polyideal import exact_ideal, find_relations

SAMPLES = 400
# Each has the highest degree of its equations, and its coordinates as functions of the parameters.
SHAPES: dict[str, tuple[int, Callable[..., tuple]]] = {
    "circle": (2, lambda t: ((1 - t**2) / (1 + t**2), 2 * t / (1 + t**2))),
    "nodal cubic": (3, lambda t: (t**2 - 1, t**3 - t)),
    "folium of Descartes": (3, lambda t: (3 * t / (1 + t**3), 3 * t**2 / (1 + t**3))),
    "witch of Agnesi": (3, lambda t: (2 * t, 2 / (1 + t**2))),
    "lemniscate": (4, lambda t: ((t + t**3) / (1 + t**4), (t - t**3) / (1 + t**4))),
    "cardioid": (4, lambda t: (2 * (1 - t**2) / (1 + t**2) ** 2, 4 * t / (1 + t**2) ** 2)),
    "astroid": (6, lambda t: (((1 - t**2) / (1 + t**2)) ** 3, (2 * t / (1 + t**2)) ** 3)),
    "Chebyshev curve": (5, lambda t: (8 * t**4 - 8 * t**2 + 1, 16 * t**5 - 20 * t**3 + 5 * t)),
    "monomial curve": (3, lambda t: (t**3, t**4, t**5)),
    "Viviani's curve": (
        2,
        lambda t: (
            (1 - t**2) ** 2 / (1 + t**2) ** 2,
            2 * t * (1 - t**2) / (1 + t**2) ** 2,
            2 * t / (1 + t**2),
        ),
    ),
    "Whitney's umbrella": (3, lambda s, t: (s * t, s, t**2)),
    "Roman surface": (4, lambda s, t: tuple(each / (1 + s**2 + t**2) for each in (s, t, s * t))),
    "Enneper's surface": (9, lambda s, t: (s - s**3 / 3 + s * t**2, t**3 / 3 - t - s**2 * t, s**2 - t**2)),
}


def eliminated(coordinates: Sequence[sympy.Expr], variables: Sequence[sympy.Symbol], export: str) -> bool:
    """Whether Singular's elimination of the parameters gives the ideal that the script `export` defines."""
    tops, bottoms = zip(*(sympy.fraction(sympy.together(each)) for each in coordinates), strict=True)
    graph = [variable * bottom - top for variable, top, bottom in zip(variables, tops, bottoms, strict=True)]
    graph.append(1 - sympy.Symbol("w") * sympy.lcm(bottoms))  # no denominator is 0
    script = f"""{export}
        ring S = 0, (w, s, t, {", ".join(map(str, variables))}), dp;
        ideal J = eliminate(ideal({", ".join(map(str, graph))}), w*s*t);
        setring R; ideal J = imap(S, J);
        size(reduce(I, std(J))) + size(reduce(J, std(I))); quit;"""
    done = subprocess.run(["Singular", "-q"], input=script, text=True, capture_output=True, check=True)
    return done.stdout.strip() == "0"


def row(name: str) -> list[object]:
    degree, shape = SHAPES[name]
    parameters, draw = sympy.symbols(list(signature(shape).parameters)), random.Random(0)
    points = [
        shape(*(Fraction(draw.randrange(-1500, 1500), 997) + Fraction(1, 1009) for _ in parameters))
        for _ in range(SAMPLES)
    ]
    names = list("xyz")[: len(points[0])]
    start = time.process_time()
    ideal = exact_ideal(points, names=names, max_degree=degree)
    seconds = time.process_time() - start
    agrees = [eliminated(shape(*parameters), ideal.variables, ideal.to_singular())]
    for table in (points, np.array(points, dtype=float)):
        laws = find_relations(table, names=names).rationalize().generators
        agrees.append(
            not (
                outside(laws, ideal.generators, ideal.variables)
                or outside(ideal.generators, laws, ideal.variables)
            )
        )
    terms = ", ".join(str(len(generator.terms())) for generator in ideal.generators)
    return [name, degree, terms, f"{seconds:.2f}", *("yes" if each else "NO" for each in agrees)]


def main(argv: list[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(argv).quick
    header = ["Shape", "Degree", "Terms", "`exact_ideal`, s", "Equals elimination"]
    header += ["So does `find_relations` on fractions", "and on floats"]
    publish(
        "implicitization", markdown_table(header, map(row, list(SHAPES)[:: 5 if quick else 1])), quick=quick
    )


if __name__ == "__main__":
    main()
