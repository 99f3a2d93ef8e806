import json
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations_with_replacement, count

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy.polys import orderings

from polyideal import (
    SVD,
    ConvergenceWarning,
    Cvxpy,
    FrankWolfe,
    LeastSquares,
    Solution,
    cross_check,
    exact_ideal,
    load,
    vanishing_ideal,
)
from polyideal._algebra.orders import TermOrder
from polyideal._algebra.terms import divides
from polyideal._ideals import template


def textbook(X, psi, normalization="monic", order="grlex", max_degree=None):
    """The template term by term on the points themselves: a slow second opinion."""
    inside, leading, polynomials = [(0,) * X.shape[1]], [], []
    columns = [np.ones(len(X))]
    for degree in count(1):
        words = combinations_with_replacement(range(X.shape[1]), degree)
        terms = sorted(tuple(map(word.count, range(X.shape[1]))) for word in words)
        border = [t for t in terms if not any(divides(lead, t) for lead in leading)]
        if not border or degree > (max_degree or degree):
            return tuple(inside), tuple(leading), np.array(polynomials).T
        for term in sorted(border, key=getattr(orderings, order)):
            A, y = np.column_stack(columns), np.prod(X**term, axis=1)
            if normalization == "monic":
                values = y - A @ np.linalg.lstsq(A, y, rcond=None)[0]
            else:
                vector = np.linalg.svd(np.column_stack([A, y]))[2][-1]
                values = np.column_stack([A, y]) @ vector * np.sign(vector[-1])
            if np.sqrt(np.mean(values**2)) <= psi:
                leading.append(term)
                polynomials.append(values)
            else:
                inside.append(term)
                columns.append(y)


def cloud(seed, rows=60, columns=3):
    return np.random.default_rng(seed).uniform(-1, 1, (rows, columns))


@given(
    st.integers(0, 10**6),
    st.integers(1, 4),
    st.sampled_from([0.2, 0.05, 1e-3, 1e-7]),
    st.sampled_from(["grlex", "grevlex"]),
    st.sampled_from(["lstsq", "svd"]),
)
def test_the_engine_agrees_with_the_textbook(seed, columns, psi, order, oracle):
    X = cloud(seed, 30, columns)
    inside, leading, values = textbook(X, psi, "monic" if oracle == "lstsq" else "unit", order, 12)
    ideal = vanishing_ideal(X, psi, oracle=oracle, order=order, scale=None, max_degree=12)
    assert (ideal.order_ideal, ideal.leading_terms) == (inside, leading)
    np.testing.assert_allclose(ideal.evaluate(X), values.reshape(30, len(leading)), atol=1e-8)


@pytest.mark.parametrize("oracle", ["lstsq", "frank-wolfe"])
def test_a_border_wider_than_a_panel(oracle):
    X = np.random.default_rng(0).random((150, 25))
    inside, leading, _ = textbook(X, 0.07, max_degree=2)
    ideal = vanishing_ideal(X, 0.07, oracle=oracle, scale=None, max_degree=2)
    assert (ideal.order_ideal, ideal.leading_terms) == (inside, leading)
    assert len(inside) > 40 and len(leading) > 256
    np.testing.assert_allclose(np.sqrt(np.mean(ideal.evaluate(X) ** 2, axis=0)), ideal.rmse, rtol=1e-8)


@pytest.mark.parametrize("oracle", ["lstsq", "frank-wolfe", "cvxpy", "svd"])
def test_reference_answers(data, oracle):
    answers = list(map(json.loads, (data / "reference" / "ideals.jsonl").read_text().splitlines()))
    assert len(answers) == 28
    for answer in answers:
        if (answer["normalization"] == "unit") == (oracle == "svd"):
            table = pd.read_csv(data / answer["file"]).to_numpy()
            X = (table[:, :-1] - table[:, :-1].min(axis=0)) / np.ptp(table[:, :-1], axis=0)
            ideal = vanishing_ideal(
                X[table[:, -1] == answer["label"]], answer["psi"], oracle=oracle, scale=None
            )
            assert list(map(list, ideal.order_ideal)) == answer["order_ideal"]
            assert list(map(list, ideal.leading_terms)) == answer["leading_terms"]


@pytest.mark.parametrize("radius", [1, 2, 3])
def test_frank_wolfe_and_cvxpy_agree_under_an_active_ball(radius):
    X = np.abs(cloud(0, 12, 2))
    ours, theirs = (vanishing_ideal(X, 1e-3, oracle=kind(radius)) for kind in (FrankWolfe, Cvxpy))
    assert ours.order_ideal == theirs.order_ideal
    assert ours.order_ideal != vanishing_ideal(X, 1e-3, oracle="lstsq").order_ideal
    assert radius > 1 or len(ours.order_ideal) > len(X)  # more terms than points: the factor is singular


@pytest.mark.parametrize("variant", ["vanilla", "away-step", "pairwise", "blended-pairwise"])
def test_every_variant_finds_the_same_terms(variant):
    X = cloud(0, 200, 2)
    ideal = vanishing_ideal(X, 0.05, oracle=FrankWolfe(10, variant))
    assert ideal.order_ideal == vanishing_ideal(X, 0.05, oracle="lstsq").order_ideal
    assert ideal.verify(X).ok


def test_a_small_ball_is_searched_from_zero_and_not_from_the_dense_fit():
    steps = vanishing_ideal(cloud(1, 120, 6), 0.02, oracle=FrankWolfe(5), max_degree=4, trace=True).steps
    longest = max(steps, key=lambda step: len(step.iterates))
    assert len(longest.order_ideal) > 64 and len(longest.iterates) > 40
    assert np.diff(longest.trace.nonzeros).max() == 1


def test_a_solver_that_runs_out_decides_nothing():
    X = cloud(0, 200, 2)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        ideal = vanishing_ideal(X, 0.02, oracle=FrankWolfe(variant="pairwise", max_iterations=1))
    assert ideal.order_ideal == vanishing_ideal(X, 0.02, oracle="lstsq").order_ideal
    assert ideal.verify(X).ok


def test_an_oracle_of_the_users():
    class Mine:
        def solve(self, A, y, psi):
            x = np.linalg.lstsq(A, y, rcond=None)[0]
            loss = np.sqrt(np.mean((y - A @ x) ** 2))
            return Solution(x, loss, lower_bound=loss)

    X = cloud(1)
    mine, ours = vanishing_ideal(X, 0.05, oracle=Mine()), vanishing_ideal(X, 0.05, oracle="lstsq")
    assert mine.leading_terms == ours.leading_terms
    np.testing.assert_allclose(mine.rmse, ours.rmse)


@pytest.mark.parametrize(
    ("owner", "name"),
    [(FrankWolfe, "solve"), (FrankWolfe, "solve_many"), (TermOrder, "key"), (template, "run_template")],
)
def test_a_default_fit_calls_the_template_the_oracle_and_the_term_order(monkeypatch, owner, name):
    def fail(*_):
        raise RuntimeError("It was called.")

    monkeypatch.setattr(owner, name, fail)
    with pytest.raises(RuntimeError, match="It was called"):
        vanishing_ideal(cloud(0), 0.1)


@pytest.mark.parametrize("kind", [FrankWolfe, LeastSquares, SVD])
@pytest.mark.parametrize("psi", [0.05, 1e-3, 1e-6])
def test_solve_many_agrees_with_a_loop_over_solve(kind, psi):
    calls = []

    class OneByOne(kind):
        def solve(self, A, y, psi):
            calls.append(A.shape[1])
            return super().solve(A, y, psi)

    X = cloud(5, 40)
    together, alone = (
        vanishing_ideal(X, psi, oracle=oracle, max_degree=5) for oracle in (kind(), OneByOne())
    )
    assert (together.order_ideal, together.leading_terms) == (alone.order_ideal, alone.leading_terms)
    assert len(calls) == len(alone.order_ideal) - 1 + len(alone.leading_terms)
    np.testing.assert_allclose(together.evaluate(cloud(6)), alone.evaluate(cloud(6)), atol=1e-6)


class Batched:
    def solve(self, A, y, psi):
        raise AssertionError("solve_many should have been called.")

    def solve_many(self, panel, psi):
        A, Y = panel.matrices()
        for y in Y.T:
            solution = LeastSquares().solve(A, y)
            A = np.column_stack([A, y]) if solution.loss > psi else A
            yield solution


def test_a_users_solve_many_is_called_and_checked():
    class Boastful(Batched):
        def solve_many(self, panel, psi):
            return [replace(s, loss=0.0) for s in super().solve_many(panel, psi)]

    class Short(Batched):
        def solve_many(self, panel, psi):
            return list(super().solve_many(panel, psi))[1:]

    X = cloud(1)
    expected = vanishing_ideal(X, 0.05, oracle="lstsq").rmse
    for oracle in (Batched(), Boastful()):
        np.testing.assert_allclose(vanishing_ideal(X, 0.05, oracle=oracle).rmse, expected)
    with pytest.raises(ValueError, match="must return 3 solutions"):
        vanishing_ideal(X, 0.05, oracle=Short())


@pytest.mark.parametrize("scale", ["maxabs", "minmax", None])
@pytest.mark.parametrize("oracle", ["frank-wolfe", "svd"])
def test_generators_are_in_the_users_units(scale, oracle):
    X = cloud(2, 40, 2) * [1.2, 0.5] + [0.3, -0.2]
    ideal = vanishing_ideal(X, 0.03, oracle=oracle, scale=scale)
    values = np.array([[float(generator(*point)) for generator in ideal.generators] for point in X])
    np.testing.assert_allclose(ideal.evaluate(X), values, atol=1e-9)
    np.testing.assert_allclose(ideal.rmse, np.sqrt(np.mean(values**2, axis=0)), rtol=1e-6)
    assert 0 < ideal.rmse.max() <= 0.03
    assert tuple(generator.LM("grlex").exponents for generator in ideal.generators) == ideal.leading_terms


def test_variable_orders():
    frame = pd.DataFrame(cloud(3), columns=["a", "b", "c"]).assign(d=lambda f: f.a + f.b + 0.5 * f.c)
    assert vanishing_ideal(frame, 1e-9, max_degree=1).leading_terms == ((1, 0, 0, 0),)
    by_name = vanishing_ideal(frame, 0.05, variable_order=["c", "a", "d", "b"])
    moved = vanishing_ideal(frame[["c", "a", "d", "b"]], 0.05)
    assert by_name.leading_terms == tuple((a, b, c, d) for c, a, d, b in moved.leading_terms)
    assert by_name.leading_terms == vanishing_ideal(frame, 0.05, variable_order=[2, 0, 3, 1]).leading_terms
    ranking = frame.corr().abs().sum().sort_values(ascending=False).index
    pearson = vanishing_ideal(frame, 0.05, variable_order="pearson")
    assert pearson.leading_terms[0] == (0, 0, 0, 1)
    assert pearson.order_ideal == vanishing_ideal(frame, 0.05, variable_order=ranking).order_ideal


def test_a_weighted_order_finds_a_quasi_homogeneous_relation_first():
    s = np.linspace(-1, 1, 200)
    X, order = np.column_stack([s**3, s**5]), TermOrder.weighted([3, 5])
    ideal = vanishing_ideal(X, 0, order=order, max_degree=5, names=["x", "y"])
    assert ideal.to_text().splitlines()[1].strip() == "x^5 - y^3 ≈ 0"
    assert ideal.verify(X).ok and ideal.stop_reason == "max_degree"
    assert max(map(sum, ideal.order_ideal)) == 5


@given(st.integers(0, 10**6), st.sampled_from(["lstsq", "frank-wolfe", "svd"]), st.permutations(range(3)))
def test_weighted_orders_agree_with_the_exact_ideal(seed, oracle, ranking):
    rng = np.random.default_rng(seed)
    X = rng.integers(-3, 4, (7, 3))
    weights = rng.choice([1, 2, 3, 7, 40_000], 3).tolist()
    options = {"order": TermOrder.weighted(weights, ["lex", "grevlex"][seed % 2]), "variable_order": ranking}
    ideal, exact = vanishing_ideal(X, 1e-9, oracle=oracle, **options), exact_ideal(X, **options)
    if oracle != "frank-wolfe" or ideal.order_ideal == exact.order_ideal:  # its ball may be active
        assert (ideal.order_ideal, ideal.leading_terms) == (exact.order_ideal, exact.leading_terms)
    assert ideal.verify(X).ok


def test_a_weighted_order_is_saved_and_verified(tmp_path):
    X, path = cloud(0), tmp_path / "ideal.json"
    ideal = vanishing_ideal(X, 0.1, order=TermOrder.weighted([1, 2, 3]))
    ideal.save(path)
    assert load(path).to_text() == ideal.to_text() and load(path).verify(X).ok
    document = json.loads(path.read_text())
    path.write_text(json.dumps(document | {"order_rows": [[3, 2, 1]]}))
    assert load(path).verify(X).leading_terms.status == "failed"
    path.write_text(json.dumps(document | {"order": "lex"}))
    with pytest.raises(ValueError, match="No positive weighted degree"):
        load(path)


@pytest.mark.parametrize("oracle", ["svd", "gradient"])
@pytest.mark.parametrize("points", [np.arange(1, 21), 1e8 + np.arange(4)], ids=["1..20", "offset"])
def test_a_generator_that_rounding_decided_is_named(oracle, points):
    with pytest.warns(ConvergenceWarning, match="Rounding may have decided.*exact_ideal"):
        ideal = vanishing_ideal(points[:, None], 0, oracle=oracle)
    assert len(ideal.order_ideal) < len(points) and ideal.stop_reason == "rounding"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [5, 10, 15])
def test_exact_interpolation_draws_no_warning(count):
    assert vanishing_ideal(np.arange(1, count + 1)[:, None], 0, oracle="lstsq").leading_terms == ((count,),)


@pytest.mark.parametrize("psi", [1e-8, 0])
@pytest.mark.filterwarnings("ignore:Rounding may have decided")
def test_a_tiny_psi_gives_sparse_generators_that_verify(psi):
    X = np.random.default_rng(0).random((1000, 2))
    sparse, dense = (vanishing_ideal(X, psi, oracle=oracle) for oracle in (FrankWolfe(), "lstsq"))
    report = sparse.verify(X)
    assert report.vanishing.ok and report.ball.ok
    if psi:
        assert sparse.order_ideal == dense.order_ideal
        assert sparse._polynomials.coefficients.nnz < 0.6 * dense._polynomials.coefficients.nnz


@settings(max_examples=15)
@given(
    st.integers(0, 10**6), st.sampled_from(["frank-wolfe", "svd", "gradient"]), st.sampled_from([0.05, 1e-6])
)
def test_shuffling_rescaling_and_jitter_change_no_term(seed, oracle, psi):
    rng, X = np.random.default_rng(seed), cloud(seed, 200, 2)
    other = rng.permutation(X) * [1e3, 1e-4] * (1 + 1e-15 * rng.normal(size=X.shape))
    a, b = (vanishing_ideal(points, psi, oracle=oracle, max_degree=8)._polynomials for points in (X, other))
    assert a.terms == b.terms
    np.testing.assert_array_equal(a.coefficients.indices, b.coefficients.indices)


def test_fits_in_threads_leave_warnings_and_precision_alone(monkeypatch):
    import cvxpy  # noqa: F401  (importing it is not part of the test)
    from flint import ctx

    def work(seed):
        X = cloud(seed, 40, 2)
        ideal = vanishing_ideal(X, 0.1, oracle="cvxpy", progress=False)
        return ideal.leading_terms, ideal.verify(X, exact=True).ok, cross_check(X, 0.3, progress=False).ok

    expected, precision = list(map(work, range(4))), ctx.prec
    filters = []
    monkeypatch.setattr(warnings, "simplefilter", lambda *arguments, **_: filters.append(arguments))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == expected
    assert ctx.prec == precision and ("ignore",) not in filters
    assert all(verified and agreed for _, verified, agreed in expected)


def test_stop_reasons():
    X = cloud(4)
    whole = vanishing_ideal(X, 0.1)
    top = sum(whole.leading_terms[-1])
    assert whole.stop_reason == vanishing_ideal(X, 0.1, max_degree=top).stop_reason == "border_exhausted"
    assert vanishing_ideal(X, 0.1, max_degree=top - 1).stop_reason == "max_degree"


@pytest.mark.parametrize("oracle", ["frank-wolfe", "svd"])
def test_an_offset_that_hides_a_column_is_named(oracle):
    frame = pd.DataFrame({"year": np.arange(1990, 2020), "y": np.linspace(-1, 1, 30) ** 2, "fixed": 7.0})
    with pytest.warns(UserWarning, match="column 'year' counts as constant.*minmax"):
        vanishing_ideal(frame, 0.01, oracle=oracle)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert (1, 0, 0) in vanishing_ideal(frame, 0.01, oracle=oracle, scale="minmax").order_ideal
        vanishing_ideal(frame.assign(twice=2 * frame.year), 1e-4, oracle=oracle)


def test_a_shift_keeps_exact_relations_readable():
    angles = np.linspace(0, 6, 50)
    X = np.column_stack([np.cos(angles) + 10_000, np.sin(angles)])
    ideal = vanishing_ideal(X, 0, scale="minmax", max_degree=2, names=["x", "y"])
    assert "x^2 + y^2 - 20000*x + 99999999 ≈ 0" in str(ideal)
    assert ideal.verify(X).ok


def test_reduce():
    ideal = vanishing_ideal([(a, 2 * a, a * a) for a in range(1, 9)], 0, names=["a", "b", "c"])
    a, b, c = ideal.variables
    polynomial = a**5 - 3 * a * c + sympy.Rational(1, 3)
    reduced = ideal.reduce(polynomial)
    assert set(reduced.monoms()) <= set(ideal.order_ideal)
    for value in range(1, 9):
        point = {a: value, b: 2 * value, c: value**2}
        assert float(reduced.eval(point)) == pytest.approx(float(polynomial.subs(point)), rel=1e-8)
    assert ideal.reduce(ideal.generators[1] * (a + c)).is_zero
    for bad, cause in [
        ("a + b", "SymPy expression"),
        (sympy.Symbol("z"), "z is not among"),
        (1 / a, "polynomial"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            ideal.reduce(bad)
    cut = vanishing_ideal(cloud(0), 0.01, max_degree=1)
    with pytest.raises(ValueError, match="max_degree=1"):
        cut.reduce(cut.variables[0] ** 2)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"psi": -0.1}, "psi must be finite and at least 0"),
        ({"psi": float("nan")}, "psi"),
        ({"psi": "0.1"}, "psi must be a number"),
        ({"psi": 1.5, "oracle": "svd"}, "below 1"),
        ({"oracle": "newton"}, "oracle must be one of"),
        ({"oracle": FrankWolfe}, "instance"),
        ({"order": "lex"}, "No positive weighted degree"),
        ({"order": "degree"}, "order must be one of"),
        ({"order": TermOrder.block(1, 2)}, "No positive weighted degree"),
        ({"trace": "yes"}, "trace"),
        ({"scale": "standard"}, "scale must be one of"),
        ({"max_degree": 0}, "max_degree"),
        ({"max_terms": 5}, "max_terms=5"),
        ({"variable_order": [0, 0, 1]}, "variable_order"),
        ({"names": ["a", "b"]}, "2 names for 3 columns"),
        ({"names": ["a", "b", "a"]}, "'a' is repeated"),
        ({"progress": "yes"}, "progress"),
    ],
)
def test_bad_arguments(options, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        vanishing_ideal(cloud(0), **{"psi": 0.1, **options})


def test_searches_that_cannot_end_are_refused():
    with pytest.raises(ValueError, match="radius"):
        vanishing_ideal([[1.0]], 0.01, oracle=FrankWolfe(0.5))
    with pytest.raises(ValueError, match="overflow"):
        vanishing_ideal(cloud(0) * 1e100, 0.1, scale=None)


def test_rounding_errors_above_psi_are_not_passed_off_as_vanishing():
    X = cloud(2, 40, 2) * [3, 0.5] + [1, -0.2]
    with pytest.warns(ConvergenceWarning, match="Rounding errors exceed psi"):
        ideal = vanishing_ideal(X, 0.03, scale=None)
    assert not ideal.verify(X).vanishing.ok


def test_progress(capsys):
    vanishing_ideal(cloud(0), 0.1)
    assert capsys.readouterr() == ("", "")
    vanishing_ideal(cloud(0), 0.1, progress=True)
    out, err = capsys.readouterr()
    assert not out and "Degree 2" in err
