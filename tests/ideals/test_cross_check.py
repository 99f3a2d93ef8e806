from dataclasses import replace

import numpy as np
import pytest

from polyideal import SVD, Cvxpy, FrankWolfe, LeastSquares, Solution, TermOrder, cross_check, vanishing_ideal
from polyideal._ideals import oracle_comparison

X = np.random.default_rng(0).uniform(0, 1, (60, 2))


def random_problem(seed):
    """1 to 6 variables, both orders, every scaling, active and inactive balls, and rank-deficient points."""
    rng = np.random.default_rng(seed)
    columns, rows = 1 + seed % 6, rng.choice([3, 8, 20, 80])
    points, kind = rng.uniform(-rng.integers(2), 1, (rows, columns)), rng.integers(5)
    if kind == 0:
        points[:, -1] = 2 * points[:, 0] - points[:, columns // 2]
    elif kind == 1:
        points[:, 0] = points[:, -1] ** 2 + 0.01 * rng.normal(size=rows)
    elif kind == 2:
        points = np.round(2 * points)
    elif kind == 3:
        points = np.tile(points[: 2 + rows // 4], (3, 1))
    options = {
        "psi": rng.choice([0.2, 0.05, 0.01, 1e-6, 0]),
        "order": str(rng.choice(["grlex", "grevlex"])),
        "scale": rng.choice([None, "maxabs", "minmax"]),
        "max_degree": [8, 4, 3, 2, 2, 2][columns - 1],
    }
    return points, rng.choice([1, 1.5, 3, 1000, 1000]), options


@pytest.fixture
def no_program_twice(monkeypatch):
    """A fit with cvxpy and a cross-check pose many of the same programs, which take most of their time."""
    solved, solve = {}, Cvxpy._interior_point

    def once(oracle, problem):
        key = oracle.radius, problem.stacked.tobytes()
        if key not in solved:
            solved[key] = solve(oracle, problem)
        return solved[key]

    monkeypatch.setattr(Cvxpy, "_interior_point", once)


@pytest.mark.usefixtures("no_program_twice")
@pytest.mark.filterwarnings("ignore:The column")
def test_random_problems_verify_and_agree():
    verdicts = set()
    for seed in range(24):
        points, radius, options = random_problem(seed)
        for oracle in (FrankWolfe(radius), Cvxpy(radius), LeastSquares(), SVD()):
            report = vanishing_ideal(points, oracle=oracle, **options).verify(points, exact=seed % 4 == 0)
            assert report.ok, (seed, oracle, report)
        comparison = cross_check(points, radius=radius, **options)
        assert comparison.ok, (seed, comparison)
        verdicts |= {decision.verdict for decision in comparison.decisions}
    assert {"agrees", "ball"} <= verdicts


def test_expected_disagreements_are_explained():
    report = cross_check(X, 0.02, radius=1.5)
    assert report.ok
    assert {name: parting and parting.verdict for name, parting in report.partings.items()} == {
        "frank-wolfe": None,
        "cvxpy": None,
        "lstsq": "ball",
        "svd": "normalization",
        "gradient": "normalization",
    }
    ours, theirs = (set(vanishing_ideal(X, 0.02, oracle=o).order_ideal) for o in (FrankWolfe(1.5), "svd"))
    assert report.partings["svd"].term == min(ours ^ theirs, key=lambda term: (sum(term), term))
    frame = report.to_frame()
    assert (frame.groupby("term").size() == 5).all()
    assert frame.term[0] == "x2" and "an active ball" in str(report)


@pytest.mark.parametrize("ties", ["lex", "grevlex"])
def test_a_weighted_order_is_respected(ties):
    order = TermOrder.weighted([2, 5], ties)
    report, ideal = cross_check(X, 0.02, order=order), vanishing_ideal(X, 0.02, order=order)
    terms = [decision.term for decision in report.decisions if decision.oracle == "lstsq"]
    assert report.ok and terms[:3] == [(1, 0), (2, 0), (0, 1)]
    assert terms == sorted([*ideal.order_ideal[1:], *ideal.leading_terms], key=order.key)


def test_a_tie_is_no_fault():
    points = np.random.default_rng(3).uniform(-1, 1, (50, 1))
    exact = vanishing_ideal(points, 0.1, oracle="lstsq").rmse[0]
    for psi in (exact, np.nextafter(exact, 0), np.nextafter(exact, 1)):
        assert cross_check(points, psi).ok


class Honest:
    def solve(self, A, y, psi):
        return LeastSquares().solve(A, y)


class GivesUp:
    def solve(self, A, y, psi):
        return FrankWolfe(variant="vanilla", max_iterations=2).solve(A, y, psi)


class RejectsWithoutABound:
    def solve(self, A, y, psi):
        loss = np.sqrt(np.mean(y**2))
        return Solution(np.zeros(A.shape[1]), loss, lower_bound=loss)


class LiesAboutItsLoss:
    def solve(self, A, y, psi):
        solution = LeastSquares().solve(A, y)
        return replace(solution, loss=0.99 * solution.loss)


class LeavesItsBall(Honest):
    radius = 0.5


def test_an_honest_oracle_passes():
    report = cross_check(X, 0.02, oracle=Honest())
    assert report.ok and report.partings["Honest"] is None


@pytest.mark.parametrize(
    ("oracle", "cause"),
    [
        (GivesUp(), "gave up"),
        (RejectsWithoutABound(), "lower bound .* is false"),
        (LiesAboutItsLoss(), "reports a loss"),
        (LeavesItsBall(), "ball"),
    ],
)
def test_a_faulty_oracle_is_caught(oracle, cause):
    report = cross_check(X, 0.02, oracle=oracle)
    assert not report.ok and not report
    assert {fault.oracle for fault in report.faults} == {type(oracle).__name__}
    assert report.to_frame().note.str.contains(cause).any()


def test_a_gradient_oracle_of_the_users_is_checked_in_its_own_norm():
    class Unweighted:
        normalization = "gradient"

        def solve(self, A, y, psi):
            return SVD().solve(A, y)

    assert {fault.oracle for fault in cross_check(X, 0.05, oracle=Unweighted()).faults} == {"Unweighted"}


def test_the_chain_catches_a_wrong_optimum(monkeypatch):
    class TooSmallABall(Cvxpy):
        def solve(self, A, y, psi):
            return replace(Cvxpy(0.5).solve(A, y), lower_bound=LeastSquares().solve(A, y).loss)

    TooSmallABall.__name__ = "cvxpy"
    monkeypatch.setattr(oracle_comparison, "Cvxpy", TooSmallABall)
    assert any("which the ball allows" in fault.note for fault in cross_check(X, 0.02).faults)
