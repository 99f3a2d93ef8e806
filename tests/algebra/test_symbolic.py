import sympy
from hypothesis import given
from hypothesis import strategies as st

from polyideal._algebra.symbolic import from_poly, to_poly

polynomials = st.integers(1, 4).flatmap(
    lambda n: st.tuples(
        st.just("wxyz"[:n]), st.dictionaries(st.tuples(*[st.integers(0, 3)] * n), st.fractions())
    )
)


@given(polynomials)
def test_sympy_builds_the_same_polynomial(case):
    names, coefficients = case
    theirs = sympy.Poly.from_dict(dict(coefficients), *map(sympy.Symbol, names), domain="QQ")
    ours = to_poly(coefficients, names, exact=True)
    assert ours == theirs and ours * ours - ours == theirs * theirs - theirs
    assert from_poly(ours, names) == ({term: value for term, value in coefficients.items() if value}, True)
