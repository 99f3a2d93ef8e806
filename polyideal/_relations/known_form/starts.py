"""The optima of a known form, from starts that are found on a sample of its rows."""

from dataclasses import replace
from functools import partial

import numpy as np

from polyideal._fitting.guesses import draw_guesses
from polyideal._fitting.mirrors import NEAR, STEPS, arrange, distinct_tables, with_least_phases
from polyideal._fitting.multistart import Multistart, best_first, descend_all, ties
from polyideal._fitting.nonlinear import Solution, count_values, regression, rows_of, solve
from polyideal._fitting.robust import near_rows
from polyideal._relations.known_form.problem import Measurements

_SEARCHED_ROWS = 600  # of all groups together
_GROUP_ROWS = 150  # of one group, however many there are
_ROWS_PER_PARAMETER = 10  # tell a shape. A curve may have narrow peaks, which take many rows to see
_TRIAL_ROWS = 3000  # on which the finalists are compared
_FINALISTS = 4
_SUBSETS = 400  # of a robust search, over all groups
_SURVIVORS = 24  # of those, whose number is then halved while they are refitted
_MISSED_PEAK = 6.0  # deviations; a row so far off may show a peak that the sample did not hold


@np.errstate(all="ignore")  # a guess may overflow, or leave the form's domain
def optima(data: Measurements, known: np.ndarray, shared: np.ndarray, robust: bool) -> list[Solution]:
    """The local optima that were found, the best first. `known` is NaN where the user gave no start.

    The losses of a robust search are those of the nearest half of the rows.
    """
    found = _optima_on_sample(data, data.target - np.median(data.target), known, shared, robust)
    if found and data.is_vertical and len(data.X) > _SEARCHED_ROWS and not robust:
        misses = np.nan_to_num(data.misses(found[0].values)[0], posinf=0, neginf=0)
        if np.abs(misses).max() > _MISSED_PEAK * np.sqrt(np.mean(misses**2)):
            found += _optima_on_sample(data, misses, known, shared, robust)[:1]
            return best_first(data.problem(), [data.solve(each.values, shared) for each in found])
    return found


def _optima_on_sample(
    data: Measurements, signal: np.ndarray, known: np.ndarray, shared: np.ndarray, robust: bool
) -> list[Solution]:
    count = _SEARCHED_ROWS if data.equation.solved else _ROWS_PER_PARAMETER * len(known)
    starts, part = [np.tile(known, (len(data.sizes), 1))], _sample(data, _TRIAL_ROWS, signal * (not robust))
    if np.isnan(known).any():
        starts = _starts(_sample(data, count, signal), known, shared)
    if robust:
        starts = [_robust_start(_sample(data, _SEARCHED_ROWS // 2, 0 * signal), starts, known, shared)]
    fits = (
        solve_robustly(part, start, shared)[0] if robust else part.solve(start, shared) for start in starts
    )
    plain = partial(with_least_phases, data.equation.searched, part.rough_problem(), data.X[0])
    return best_first(
        part.problem(), [fit._replace(values=plain(fit.values)) for fit in fits if fit.loss < np.inf]
    )


def _starts(data: Measurements, known: np.ndarray, shared: np.ndarray) -> list[np.ndarray]:
    """A few tables of (groups, parameters) values near different optima.

    The shared values are taken from a fit to all rows together, and from the two largest groups.
    """
    search, free = _search(data, known), np.ones(len(known), dtype=bool)
    if not shared.any() or len(data.sizes) == 1:
        return distinct_tables(data.equation.searched, search.problem, search.optima(known, free), _FINALISTS)
    choices: list[np.ndarray] = []
    for rows in (slice(None), *(data.codes == group for group in np.argsort(-data.sizes, kind="stable")[:2])):
        pooled = replace(data.on_rows(rows), codes=0 * data.codes[rows])
        source = _search(_sample(pooled, _SEARCHED_ROWS, 0 * pooled.target), known)
        found = source.optima(known, free, effort=0.5)
        for choice in found.values[ties(source.problem, found.losses, found.losses[:, :1])]:
            if not any(np.allclose(choice[shared], other[shared], rtol=0.01, atol=0) for other in choices):
                choices.append(choice)
    tables = (
        search.optima(np.where(shared, each, known), ~shared, 0.5) for each in choices[: 2 * _FINALISTS]
    )
    fits = best_first(search.problem, [solve(search.problem, each.values[:, 0], shared) for each in tables])
    return [fit.values for fit in fits[:_FINALISTS] if ties(search.problem, fit.loss, NEAR * fits[0].loss)]


def _search(data: Measurements, known: np.ndarray) -> Multistart:
    form, sizes, rng = data.equation.searched, data.sizes, np.random.default_rng(0)

    def propose(groups: np.ndarray, gaps: np.ndarray, best: np.ndarray | None) -> np.ndarray:
        rows = rows_of(sizes, groups, min(sizes.max(), 2 * int(sizes.mean())))
        X, target = data.X[rows], data.target[rows]
        signal = target - np.median(target, axis=1, keepdims=True)
        if best is not None:  # what the best fit leaves over shows where a part is missing
            misses = target - form.in_parameters(X, best[:, None])[0]
            signal = np.where(np.isfinite(misses), misses, signal)
        guesses = draw_guesses(form, X, target, signal, gaps, rng)
        if not data.equation.solved and form.linear.any():  # half get those that make the form itself least
            algebraic = regression(form, data.X, data.target, data.weights, sizes, data.bounds)
            guesses[:, ::2] = descend_all(algebraic, guesses[:, ::2], 0, np.isnan(known)).values
        return guesses

    parts = [part for _, part in form.parts]
    return Multistart(data.rough_problem(), propose, parts, partial(arrange, form, known))


def _sample(data: Measurements, count: int, signal: np.ndarray) -> Measurements:
    """Seeded rows of each group. Those with a large signal are likelier, to keep narrow peaks."""
    quota, squares = max(count // len(data.sizes), min(count, _GROUP_ROWS)), signal**2
    if data.sizes.max() <= quota:
        return data
    keys = np.random.default_rng(0).exponential(size=len(squares)) / (1 + squares / (squares.mean() or 1))
    chosen = [rows[np.argpartition(keys[rows], min(quota, len(rows) - 1))[:quota]] for rows in data.members]
    return data.on_rows(np.sort(np.concatenate(chosen)))


def solve_robustly(data: Measurements, start: np.ndarray, shared: np.ndarray) -> tuple[Solution, np.ndarray]:
    """Alternate between setting the stray rows aside and fitting the others, which the mask shows."""
    solution = Solution(start, np.inf, False)
    kept = np.zeros(len(data.X), bool)
    count = count_values(start, shared)
    for _ in range(STEPS):
        distances = np.nan_to_num(np.abs(data.misses(solution.values)[0]), nan=np.inf)
        holds = near_rows(distances, count, data.problem().rounding)
        holds |= np.bincount(data.codes, holds)[data.codes] == 0  # no group may vanish
        if np.array_equal(holds, kept):
            break
        solution, kept = data.on_rows(holds).solve(solution.values, shared), holds
    return solution._replace(
        loss=float(np.sum(np.sort(distances)[: (len(kept) + count + 1) // 2] ** 2))
    ), kept


def _robust_start(
    data: Measurements, plain: list[np.ndarray], known: np.ndarray, shared: np.ndarray
) -> np.ndarray:
    """Fits to hardly more rows than there are parameters, so that some meet no stray row. The best of each
    group, among them the `plain` starts, are then refitted to the half of its rows that is nearest."""
    rng, count, table = np.random.default_rng(0), max(_SUBSETS // len(data.sizes), 2 * _SURVIVORS), []

    def on_subsets(subsets: np.ndarray) -> Multistart:
        codes = np.repeat(np.arange(len(subsets)), subsets.shape[1])
        return _search(replace(data.on_rows(subsets.ravel()), codes=codes), known)

    for group, rows in enumerate(data.members):
        search = on_subsets(rng.permuted(np.tile(rows, (count, 1)), axis=1)[:, : len(known) + 1])
        guesses = search.propose(np.arange(count), np.tile(known, (count, 2, 1)), None)
        values = descend_all(search.problem, guesses, STEPS).values.reshape(-1, len(known))
        values = np.vstack([values, *(start[group] for start in plain)])
        while len(values) > 1:
            squares = _first_order_distances(data.on_rows(rows), values) ** 2
            nearest = squares.argsort(axis=1)[:, : (len(rows) + len(known) + 1) // 2]
            best = np.take_along_axis(squares, nearest, axis=1).sum(axis=1).argsort(kind="stable")
            best = best[: min(len(values) // 2, _SURVIVORS)]
            search = on_subsets(rows[nearest[best]])
            values = (found := descend_all(search.problem, values[best, None], STEPS)).values[:, 0]
        table.append(search.arrange(search.problem, found, np.ones(len(known), dtype=bool)).values[0, 0])
    return np.where(shared, np.median(table, axis=0), table)


def _first_order_distances(data: Measurements, guesses: np.ndarray) -> np.ndarray:
    """The (guesses, rows) distances. A very steep form makes all of them small, so one counts only if the
    form really changes its sign about there."""
    form = data.equation.form
    values, slopes = form.in_columns(data.X, guesses[:, None])
    if data.equation.solved:
        return np.nan_to_num(values * data.weights, nan=np.inf, posinf=np.inf, neginf=np.inf)
    steepness = np.linalg.norm(slopes * data.deviations, axis=2)
    distances, widest = values / steepness, np.min(data.scale / data.deviations.mean(axis=0))
    moves = (2 * distances + 1e-6 * widest * np.sign(distances)) / steepness
    beyond = form.in_columns(data.X - moves[..., None] * slopes * data.deviations**2, guesses[:, None])[0]
    crosses = (np.sign(beyond) * np.sign(values) <= 0) & np.isfinite(steepness)
    return np.where(crosses, distances, np.fmax(np.abs(distances), widest))
