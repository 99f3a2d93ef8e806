import json
from itertools import product

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy.abc import x, y, z
from sympy.polys import orderings

from polyideal._algebra.orders import TermOrder, resolve_order
from polyideal._algebra.terms import divides

GRID = list(product(range(4), repeat=3))
PRODUCT = orderings.ProductOrder((orderings.lex, lambda m: m[:1]), (orderings.grevlex, lambda m: m[1:]))
KINDS = [
    TermOrder("lex"),
    TermOrder("grevlex"),
    TermOrder.weighted([3, 1, 2]),
    TermOrder.weighted([0.5, 1, 1], ties="grevlex"),
    TermOrder.block(("grlex", 2), 1),
    TermOrder.block(1, TermOrder.weighted([1, 2])),
    TermOrder.matrix([[1, 1, 1], [0, 0, -1], [1, 0, 0]]),
]


@pytest.mark.parametrize("order", KINDS, ids=repr)
def test_each_kind_is_a_term_order_and_is_saved(order):
    ascending = sorted(GRID, key=order.key)
    assert ascending[0] == (0, 0, 0) and len(set(map(order.key, GRID))) == len(GRID)
    shifted = [(a + 2, b, c + 1) for a, b, c in ascending]
    assert sorted(shifted, key=order.key) == shifted
    ranked = resolve_order(order, (2, 0, 1))
    assert sorted(GRID, key=ranked.key) == [(b, c, a) for a, b, c in ascending]
    assert TermOrder._from_document(json.loads(json.dumps(ranked._to_document())), 3) == ranked


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (TermOrder.weighted([2, 2, 2]), orderings.grlex),
        (TermOrder.weighted([3, 1, 2]), lambda m: (3 * m[0] + m[1] + 2 * m[2], m)),
        (TermOrder.block(("lex", 1), ("grevlex", 2)), PRODUCT),
        (TermOrder.block(("lex", 1), (sympy.grevlex, 2)), PRODUCT),
        (TermOrder.matrix(np.array([[1, 1, 1], [0, 0, -1], [0, -1, 0]])), orderings.grevlex),
        (TermOrder.matrix(sympy.eye(3)), orderings.lex),
        (TermOrder(sympy.grevlex), orderings.grevlex),
    ],
)
def test_it_agrees_with_sympy_and_reads_its_orders(ours, theirs):
    expected = sorted(GRID, key=theirs)
    assert sorted(GRID, key=ours.key) == sorted(GRID, key=resolve_order(theirs, range(3)).key) == expected


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: TermOrder.matrix([[1, 1], [2, 2]]), "rank 1"),
        (lambda: TermOrder.matrix([[1, 0], [0, -1]]), "variable 2 smaller than 1"),
        (lambda: TermOrder.matrix([[1, 0], [1]]), "one number for each"),
        (lambda: TermOrder.matrix([]), "one number for each"),
        (lambda: TermOrder.weighted([1, 0]), "positive"),
        (lambda: TermOrder.weighted([1, np.nan]), "finite"),
        (lambda: TermOrder.weighted("12"), "finite"),
        (lambda: TermOrder.weighted([1, 2**0.5]), "too many digits"),
        (lambda: TermOrder.block(), "at least one"),
        (lambda: TermOrder("weighted"), "one of"),
        (lambda: TermOrder.weighted([1, 2]).key((1, 2, 3)), "for 2 variables"),
        (lambda: resolve_order(TermOrder.weighted([1, 2]), range(3)), "3 columns"),
        (lambda: resolve_order(orderings.ilex, range(2)), "smaller than 1"),
        (lambda: resolve_order(lambda m: (max(m), m), range(2)), "weighted degrees"),
        (lambda: resolve_order("deglex", range(2)), "'deglex'"),
        (lambda: resolve_order("lex", range(2))._grading(), "exact_ideal"),
        (lambda: TermOrder.block(1, 1)._grading(), "exact_ideal"),
    ],
)
def test_refusals(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_an_array_of_terms_sorts_like_its_tuples():
    order = resolve_order(TermOrder.weighted([30_000, 1, 2], ties="grevlex"), (1, 0, 2))
    places = np.lexsort(order.key(np.array(GRID, np.int16).T)[::-1])
    assert [GRID[place] for place in places] == sorted(GRID, key=order.key)


def test_sympy_terms_in_and_out():
    polynomial = 2 * x * z + y**2 + 3 * x
    assert TermOrder("grlex").leading_term(polynomial) == x * z
    assert TermOrder("grevlex").leading_term(polynomial) == y**2
    assert TermOrder("lex").leading_term(sympy.Poly(polynomial, y, x, z)) == y**2
    assert TermOrder("lex").leading_term({(1, 0): 0, (0, 2): 1.5}) == (0, 2)
    assert TermOrder().leading_term(sum(sympy.symbols("x10 x2"))) == sympy.Symbol("x2")
    assert TermOrder().border([1, y], [x, y]) == (x, y**2)
    assert TermOrder("lex").border([1, y], [x, y], full=True) == (y**2, x, x * y)
    assert sympy.Poly(polynomial).monoms(order=TermOrder.weighted([1, 5, 1]))[0] == (0, 2, 0)


@given(st.lists(st.sampled_from(GRID), min_size=1, max_size=4))
def test_borders_follow_their_definitions(tops):
    inside = {term for term in GRID if any(divides(term, top) for top in tops)}
    outside = sorted(set(product(range(5), repeat=3)) - inside)
    full = [t for t in outside if any(divides(s, t) and sum(t) == sum(s) + 1 for s in inside)]
    assert TermOrder("lex").border(inside, full=True) == tuple(full)
    minimal = [t for t in full if not any(s != t and divides(s, t) for s in full)]
    assert TermOrder("lex").border(inside) == tuple(minimal)
