import shutil

import pytest
import sympy
from sympy.abc import t, x, y

from paper_experiments import implicitization, loop_invariants
from paper_experiments.loops import LOOPS

needs_singular = pytest.mark.skipif(not shutil.which("Singular"), reason="Singular is not installed")


def test_the_known_invariants_hold():
    for loop in LOOPS:
        for invariant in loop.invariants:
            assert all(
                sympy.Poly(invariant, *loop.variables)(*state) == 0 for state in loop.trace(runs=2)[::9]
            )


def test_a_missed_or_inexact_law_is_counted():
    assert loop_invariants.outside([x * (x - y), x + y, 1.5 * (x - y)], [x - y], [x, y]) == 2


def test_quick_loops(capsys):
    loop_invariants.main(["--quick"])
    rows = [line.split(" | ") for line in capsys.readouterr().out.splitlines()[2:]]
    assert len(rows) == 3 and all(row[4:6] == row[7:9] == ["0", "0"] for row in rows)


@needs_singular
def test_quick_implicitization(capsys):
    implicitization.main(["--quick"])
    assert capsys.readouterr().out.count("| yes | yes | yes |") == 3


@needs_singular
def test_a_wrong_equation_differs_from_elimination():
    export = "ring R = 0, (x, y), dp; ideal I = x^3 - 2*y^2;"
    assert not implicitization.eliminated((t**2, t**3), (x, y), export)
