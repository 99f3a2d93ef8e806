from itertools import combinations

import dask.array
import numpy as np
import pytest
from matplotlib import pyplot as plt

from paper_experiments.shape_catalog import STANDARD
from polyideal import exact_ideal, find_relations, plot_psi_path, vanishing_ideal

NAMES = [r"$\frac{$", "_50% <b>", "größe$"]
CIRCLE = STANDARD["circle"].sample(0.01, 0, 300)[0]
SPHERE = (normal := np.random.default_rng(0).normal(size=(200, 3))) / np.linalg.norm(normal, axis=1)[:, None]


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_the_curve_is_the_zero_set():
    ax = plt.figure().add_subplot()
    assert find_relations(CIRCLE, names=NAMES[:2]).plot(CIRCLE, ax) is ax
    ax.figure.canvas.draw()
    assert np.hypot(*np.vstack(ax.collections[0].get_segments()).T) == pytest.approx(1, abs=0.01)
    assert ax.get_xlabel() == NAMES[0]


def test_the_surface_is_the_zero_set():
    ax = find_relations(SPHERE, names=NAMES, max_degree=2).plot(SPHERE)
    ax.figure.canvas.draw()
    assert np.linalg.norm(np.vstack(ax.collections[0]._segments3d), axis=1) == pytest.approx(1, abs=0.01)


def test_of_many_columns_those_in_use_are_drawn():
    X = np.c_[np.random.default_rng(0).random((300, 2)), CIRCLE]
    assert find_relations(X, max_degree=2).plot(X).get_xlabel() == "x3"
    with pytest.raises(ValueError, match="two or three variables"):
        vanishing_ideal(X, 0.1).plot(X)


@pytest.mark.parametrize("wrap", [np.asarray, dask.array.from_array])
def test_of_many_points_a_sample_is_drawn_in_the_box_of_all(wrap):
    X = np.vstack([np.tile(CIRCLE, (200, 1)), [3, 0]])
    for result in (vanishing_ideal(CIRCLE, 0.03, max_degree=2), find_relations(CIRCLE)):
        ax = result.plot(wrap(X))
        assert len(ax.collections[-1].get_offsets()) == 5000
        assert ax.get_xlim()[1] > 3


def test_axes_of_the_wrong_kind_are_refused():
    with pytest.raises(ValueError, match='projection="3d"'):
        find_relations(SPHERE, max_degree=2).plot(SPHERE, plt.figure().add_subplot())


def test_distances_show_the_floor_at_the_noise():
    ax = find_relations(CIRCLE).plot_distances()
    assert ax.lines[1].get_xdata().tolist() == [2]
    assert ax.lines[2].get_ydata()[0] == pytest.approx(0.01 / CIRCLE.std(), rel=0.15)


def test_the_staircase_holds_the_terms():
    ideal = vanishing_ideal(CIRCLE, 0.03, max_degree=2, names=NAMES[:2])
    ax = ideal.plot_staircase()
    ax.figure.canvas.draw()
    drawn = [set(map(tuple, dots.get_offsets().tolist())) for dots in ax.collections[:3]]
    assert drawn == [set(ideal.order_ideal), {(2, 0)}, {(0, 3), (1, 2)}]


@pytest.mark.parametrize("variables", [1, 3, 5])
def test_staircases_in_other_dimensions(variables):
    ax = exact_ideal(np.random.default_rng(0).integers(0, 9, (6, variables)).tolist()).plot_staircase()
    ax.figure.canvas.draw()
    assert [text.get_text().strip() for text in ax.get_legend().get_texts()] == ["O", "border: leading terms"]


def test_the_psi_path_counts_terms_and_generators():
    terms, generators = plot_psi_path(CIRCLE, [0.01, 0.1], oracle="lstsq").lines
    ideals = [vanishing_ideal(CIRCLE, psi, oracle="lstsq") for psi in terms.get_xdata()]
    assert list(terms.get_ydata()) == [len(ideal.order_ideal) for ideal in ideals]
    assert list(generators.get_ydata()) == [len(ideal.leading_terms) for ideal in ideals]


def test_the_psi_path_ends_at_the_limit_on_terms():
    with pytest.warns(UserWarning, match="ends before psi = 1e-06"):
        ax = plot_psi_path(CIRCLE, [0.1, 1e-6], max_terms=30)
    assert list(ax.lines[0].get_xdata()) == [0.1]


@pytest.mark.parametrize("psis", [[], [0], 0.1])
def test_bad_psis(psis):
    with pytest.raises((ValueError, TypeError), match="psi"):
        plot_psi_path(CIRCLE, psis)


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_legends_show_mathematics_and_fit_into_a_grid(layout):
    X = np.random.default_rng(0).uniform(-1, 1, (60, 2))
    ideal = vanishing_ideal(X, 0.25, oracle="lstsq", names=["x", "y"])
    figure, grid = plt.subplots(2, 3, figsize=(9, 8), layout=layout)
    for row in grid:
        ideal.plot(X, row[0]), ideal.plot_staircase(row[1]), ideal.plot(X, row[2])
    figure.draw_without_rendering()
    boxes = [part.get_window_extent() for ax in grid.flat for part in (ax, ax.get_legend())]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert "y³" in grid[0, 0].get_legend().get_texts()[0].get_text()
    plt.close(figure)
