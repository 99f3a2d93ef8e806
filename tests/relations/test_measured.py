import numpy as np
import pandas as pd
import pytest
import sympy

from polyideal import find_relations


def coefficients(generator):
    return {term: float(value) for term, value in generator.terms()}


def test_a_pendulum_gives_one_conic(data):
    relations = find_relations(pd.read_csv(data / "series/pendulum_xy.csv")[["x", "y"]])
    assert relations.leading_terms == ((2, 0),)
    center = sympy.solve([relations.generators[0].diff(v).as_expr() for v in relations.variables])
    assert [float(center[v]) for v in relations.variables] == pytest.approx([77.8, 104.1], abs=2)
    assert relations.distance[0] == pytest.approx(0.7, abs=0.05)


def test_a_double_pendulum_gives_its_pivot_and_two_arms(data):
    relations = find_relations(pd.read_csv(data / "series/double_pendulum_markers.csv"))
    assert list(map(sum, relations.leading_terms)) == [1, 1, 2, 2]
    assert relations.dimension == 2
    # Poses with arms of 602 and 461, and with each arm longer by 10.
    a, b = np.random.default_rng(0).uniform(0, 2 * np.pi, (2, 50))
    sizes = []
    for upper, lower in [(602, 461), (612, 461), (602, 471)]:
        pivot = np.tile([1198.5, 1221], (50, 1))
        elbow = pivot + upper * np.c_[np.cos(a), np.sin(a)]
        values = relations.evaluate(np.c_[pivot, elbow, elbow + lower * np.c_[np.cos(b), np.sin(b)]])
        sizes.append(sorted(np.abs(values.mean(axis=0)) / [1, 1, 1000, 1000]))
    assert max(sizes[0]) < 1.5
    assert all(size[-2] < 1.5 and size[-1] > 8 for size in sizes[1:])


def test_buildings_give_their_surface(data):
    relations = find_relations(pd.read_csv(data / "uci/energy_heating.csv")).rationalize()
    surface, wall, roof = sympy.symbols("surface_area wall_area roof_area")
    assert relations.generators[0].as_expr() == surface - wall - 2 * roof


def test_seeds_give_their_compactness(data):
    relations = find_relations(pd.read_csv(data / "uci/seeds.csv")[["area", "perimeter", "compactness"]])
    assert not relations.doubtful
    expected = {(0, 2, 1): 1, (1, 0, 0): -4 * np.pi}
    assert coefficients(relations.generators[0]) == pytest.approx(expected, rel=1e-4)


def test_nine_planets_give_keplers_law(data):
    relations = find_relations(pd.read_csv(data / "series/planets_jpl.csv")[["a_au", "period_years"]])
    assert coefficients(relations.generators[0]) == pytest.approx({(3, 0): 1, (0, 2): -1}, rel=2e-3)
