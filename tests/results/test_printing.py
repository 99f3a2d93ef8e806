import io
import re
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.mathtext import MathTextParser

from polyideal import cross_check, vanishing_ideal
from polyideal._algebra.notation import LATEX
from polyideal._algebra.printing import format_number, format_polynomial

AWKWARD = ["S", "I", "E", "N", "lambda", "beta", "a b", "x_1_2", "<b>", "50%", "größe", r"$\x{^~#&", "x'"]


@pytest.fixture(scope="module")
def points():
    return np.random.default_rng(0).uniform(-1, 1, (4, len(AWKWARD)))


def test_names_are_plain_symbols(points):
    ideal = vanishing_ideal(points, 0, names=AWKWARD)
    assert ideal.variables == tuple(map(sympy.Symbol, AWKWARD)) == ideal.generators[0].gens
    assert "`a b`" in str(ideal) and "größe" in str(ideal)
    assert ideal.reduce(ideal.generators[0]).is_zero


def test_names_stay_text_in_latex_and_html(points):
    ideal = vanishing_ideal(points[:, 6:], 0, names=AWKWARD[6:])
    latex = ideal.to_latex()
    for shown in (r"\mathrm{a\ b}", r"\mathrm{x\_1\_2}", r"\mathrm{50\%}"):
        assert shown in latex
    assert not re.search(r"(?<!\\)[%$#~]", latex)
    few = {"psi": 0.1, "names": ["<b>", "$a$"]}
    small = vanishing_ideal(points[:, :2], **few)
    reports = [
        small.verify(points[:, :2] + 1),
        small.generalization_bound(),
        cross_check(points[:, :2], **few),
    ]
    for result in (ideal, small, *reports):
        assert "<b>" not in result._repr_html_() and "$a$" not in result._repr_html_()
    assert "&lt;b&gt;" in small._repr_html_()


@pytest.mark.parametrize("name", [name for name in AWKWARD if "&" not in name])
def test_latex_names_can_be_typeset(name):
    assert MathTextParser("path").parse(f"${LATEX.name(name)}^{{2}}$").width > 0


@given(st.floats(allow_nan=False, allow_infinity=False, min_value=-1e300, max_value=1e300))
def test_numbers_round_like_printf(value):
    assert float(format_number(value)) == float(f"{value:.4g}")


def test_polynomials_read_as_people_write_them():
    polynomial = {(0, 0): -1.0, (1, 1): -5e-5, (2, 0): -1.00001, (0, 1): 2.0, (1, 0): 0.0}
    assert format_polynomial(polynomial, "SI") == "-S^2 - 5e-05*S*I + 2*I - 1"
    assert format_polynomial(polynomial, "SI", notation=LATEX) == r"-S^{2} - 5 \cdot 10^{-5}\,S\,I + 2\,I - 1"
    assert format_polynomial(polynomial, "SI", most=1) == "-S^2 + ... (3 more terms)"
    assert format_number(Fraction(1, 10**400)) == "1e-400"


def test_long_lists_are_shortened_with_a_count():
    ideal = vanishing_ideal(np.random.default_rng(0).random((300, 5)), 0.02, oracle="lstsq")
    count = len(ideal.generators)
    assert f"and {count - 20} more generators" in str(ideal)
    assert f"and {count - 20} more generators" in ideal._repr_html_()
    assert f"and {count - 20} more generators" in ideal._repr_latex_()
    lines = ideal.to_text().splitlines()[1:]
    assert [len(re.split(" [+-] ", line)) for line in lines] == [len(g.terms()) for g in ideal.generators]


def test_prints_on_a_console_of_narrow_encoding(monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True)
    monkeypatch.setattr("sys.stdout", console)
    print(vanishing_ideal([[1, 2], [2, 4], [3, 6]], 0, names=["λ", "größe"]))
    assert r"\u03bb - 0.5*größe ~= 0" in console.buffer.getvalue().decode("cp1252")
