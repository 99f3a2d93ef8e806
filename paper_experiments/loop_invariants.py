"""Find the invariants of classic integer loops from their traces, and compare them with the known ones.

`find_relations` is given the trace alone. `exact_ideal` is also given the highest degree of an invariant.
"""

import time
from collections.abc import Callable, Sequence

import sympy

from paper_experiments.loops import LOOPS, Loop
from paper_experiments.report import argument_parser, markdown_table, publish
from polyideal import exact_ideal, find_relations


def outside(polynomials: Sequence, generators: Sequence, variables: Sequence[sympy.Symbol]) -> int:
    """How many of the polynomials do not follow exactly from the generators, by SymPy's Gröbner basis."""
    exact = [each for each in (sympy.Poly(each, *variables) for each in generators) if each.domain.is_Exact]
    if not exact:
        return len(polynomials)
    basis = sympy.groebner(exact, *variables, order="grevlex", domain="QQ")
    polys = (sympy.Poly(each, *variables) for each in polynomials)
    return sum(not (each.domain.is_Exact and basis.contains(each.as_expr())) for each in polys)


def score(loop: Loop, find: Callable[[], object]) -> list[object]:
    """The numbers of invariants missed and of false ones, and the CPU seconds."""
    start = time.process_time()
    result = find()
    seconds, found = time.process_time() - start, result.generators
    missed, false = (
        outside(loop.invariants, found, loop.variables),
        outside(found, loop.invariants, loop.variables),
    )
    return [missed, false, f"{seconds:.2f}"]


def row(loop: Loop, seed: int) -> list[object]:
    trace, names = loop.trace(seed), list(map(str, loop.variables))
    degree = max(sympy.total_degree(invariant) for invariant in loop.invariants)
    return [
        loop.name.replace("_", " "),
        f"{len(trace):,} x {len(names)}",
        len(loop.invariants),
        degree,
        *score(loop, lambda: find_relations(trace, names=names)),
        *score(loop, lambda: exact_ideal(trace, names=names, max_degree=int(degree))),
    ]


def main(argv: list[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seed", type=int, default=2024, help="of the loops' inputs")
    arguments = parser.parse_args(argv)
    find_relations([(n, n * n) for n in range(20)])  # loading the code is not part of any figure
    rows = [row(loop, arguments.seed) for loop in (LOOPS[::9] if arguments.quick else LOOPS)]
    header = ["Loop", "Trace", "Invariants", "Degree"]
    for function in ("find_relations", "exact_ideal"):
        header += [f"`{function}`: missed", "false", "s"]
    publish("loop_invariants", markdown_table(header, rows), quick=arguments.quick)


if __name__ == "__main__":
    main()
