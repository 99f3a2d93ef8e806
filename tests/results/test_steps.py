import numpy as np
import pytest

from polyideal import FrankWolfe, LeastSquares, Solution, TermOrder, vanishing_ideal

X = np.random.default_rng(0).uniform(-1, 1, (80, 2))


class Mine:
    def solve(self, A, y, psi):
        return LeastSquares().solve(A, y)


ORACLES = ["frank-wolfe", "lstsq", "svd", "cvxpy", FrankWolfe(1.5), FrankWolfe(5, "pairwise"), Mine()]


@pytest.mark.parametrize("oracle", ORACLES, ids=lambda oracle: str(oracle)[:40].split(" object")[0])
def test_the_steps_replay_the_fit_and_do_not_change_it(oracle):
    plain, traced = (vanishing_ideal(X, 0.1, oracle=oracle, scale=None, trace=t) for t in (False, True))
    assert traced._to_document() == plain._to_document()
    inside, leading = [(0, 0)], []
    for step in traced.steps:
        assert (step.order_ideal, step.leading_terms) == (tuple(inside), tuple(leading))
        assert step.degree == sum(step.term) and step.term in step.border
        values = np.prod(X[:, None, :] ** np.array([*inside, step.term]), axis=2)
        residuals = step.leading_coefficient * values[:, -1] - step.iterates @ values[:, :-1].T
        np.testing.assert_allclose(np.sqrt(np.mean(residuals**2, axis=1)), step.trace.loss, rtol=1e-8)
        assert step.trace.loss[-1] == pytest.approx(step.loss)
        assert step.loss <= 0.1 if step.decision == "generator" else step.lower_bound > 0.1
        (leading if step.decision == "generator" else inside).append(step.term)
    assert (tuple(inside), tuple(leading)) == (plain.order_ideal, plain.leading_terms)


class Halving:
    """Walks from 0 to the least-squares fit, and gives its iterates but no trace."""

    def solve(self, A, y, psi):
        best = LeastSquares().solve(A, y)
        iterates = [share * best.coefficients for share in (0, 0.5, 1)]
        return Solution(best.coefficients, best.loss, best.lower_bound, iterates=iterates)


def test_a_users_iterates_are_shown_with_their_losses_and_no_invented_gap():
    step = vanishing_ideal(X, 0.1, oracle=Halving(), scale=None, trace=True).steps[2]
    y = X[:, 1] ** 2
    losses = [np.sqrt(np.mean((y - np.c_[np.ones(80), X[:, ::-1]] @ x) ** 2)) for x in step.iterates]
    assert len(losses) == 3 and step.trace.loss == pytest.approx(losses)
    assert np.isnan(step.trace.gap).all() and str(step).splitlines()[2].split()[2:] == ["x2^2"]


def test_a_users_gaps_are_kept():
    class Traced:
        def solve(self, A, y, psi):
            return FrankWolfe().solve(A, y, psi, trace=True)

    ours, theirs = (vanishing_ideal(X, 0.1, oracle=o, trace=True).steps[-1] for o in (FrankWolfe(), Traced()))
    np.testing.assert_allclose(theirs.trace, ours.trace, atol=1e-6)


def test_a_step_plots_its_losses_its_bound_and_psi():
    from matplotlib import pyplot

    step = vanishing_ideal(X, 0.1, names=["x", "y"], trace=True).steps[-1]
    ax = step.plot()
    loss, bound, psi = (line.get_ydata() for line in ax.lines[:3])
    assert (list(loss), bound[0], psi[0]) == (list(step.trace.loss), step.lower_bound, 0.1)
    assert "^" not in ax.get_legend().get_texts()[0].get_text()
    pyplot.close(ax.figure)


def test_steps_show_themselves_and_keep_names_as_text():
    steps = vanishing_ideal(X, 0.2, names=["<b>", "y"], trace=True).steps
    assert str(steps).splitlines()[2].split()[:4] == ["0", "1", "y", "{1}"]
    assert (
        len(steps.to_frame()) == len(steps) == len(steps[:]) and steps[-1].term == steps[len(steps) - 1].term
    )
    for html in (steps._repr_html_(), steps[1]._repr_html_()):
        assert "<table>" in html and "<b>" not in html and "^" not in html
    assert "<i>y</i><sup>2</sup>" in steps._repr_html_()
    with pytest.raises(IndexError, match="no step 99"):
        steps[99]
    with pytest.raises(ValueError, match="trace=True"):
        _ = vanishing_ideal(X, 0.2).steps


def test_a_long_trace_is_shortened_on_screen_only():
    steps = vanishing_ideal(np.random.default_rng(0).random((50, 12)), 0.1, trace=True).steps
    assert f"and {len(steps) - 60} more" in str(steps) and len(steps.to_frame()) == len(steps)


def test_a_steps_degree_is_in_the_grading_of_the_order():
    steps = vanishing_ideal(X, 0.2, order=TermOrder.weighted([2, 3]), trace=True).steps
    assert [step.degree for step in steps[:4]] == [2, 3, 4, 5]


@pytest.mark.parametrize("columns", [1, 2, 3, 4])
def test_the_staircase_at_a_step(columns):
    from matplotlib import pyplot

    ideal = vanishing_ideal(np.random.default_rng(0).uniform(-1, 1, (60, columns)), 0.2, trace=True)
    for number in (0, 2, -1):
        ax, step = ideal.plot_staircase(step=number), ideal.steps[number]
        assert ax.get_legend().get_texts()[-1].get_text().endswith("this step")
        if columns == 2:
            drawn = [collection.get_offsets().tolist() for collection in ax.collections]
            assert drawn[0] == list(map(list, step.order_ideal)) and [list(step.term)] in drawn
        pyplot.close(ax.figure)
