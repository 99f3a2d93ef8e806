from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy.polys import orderings

from polyideal import border
from polyideal._algebra.orders import TermOrder
from polyideal._algebra.terms import divides

terms = st.tuples(*[st.integers(0, 3)] * 3)
TALK = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 0), (0, 2, 0), (0, 0, 2)]


@given(st.lists(terms, unique=True), st.sampled_from(["grlex", "grevlex", "lex"]), st.permutations(range(3)))
def test_orders_agree_with_sympy(sample, name, ranking):
    theirs = sorted(sample, key=lambda term: getattr(orderings, name)(tuple(term[i] for i in ranking)))
    assert sorted(sample, key=TermOrder(name, tuple(ranking)).key) == theirs


def test_the_border_of_the_talk():
    assert set(border(TALK, 3)) == {(1, 2, 0), (0, 3, 0), (0, 0, 3)}
    assert set(border([*TALK, (0, 1, 1)], 3)) == {(1, 2, 0), (0, 3, 0), (0, 0, 3), (0, 2, 1), (0, 1, 2)}


@given(st.lists(terms, min_size=1, max_size=4), st.sets(terms, max_size=2), st.integers(0, 5))
def test_border_follows_its_definition(tops, holes, degree):
    grid = list(product(range(6), repeat=3))
    inside = {term for term in grid if any(divides(term, top) for top in tops)} - holes or {(1, 1, 1)}
    expected = [
        term
        for term in grid
        if sum(term) == degree
        and term not in inside
        and all(other in inside for other in grid if other != term and divides(other, term))
    ]
    assert list(border(inside, degree)) == expected


@pytest.mark.parametrize("bad", [[], [(0,), (0, 0)], [(-1, 0)], [(0.5, 0)]])
def test_border_refuses_what_is_no_set_of_terms(bad):
    with pytest.raises((ValueError, TypeError), match="exponent"):
        border(bad, 1)
