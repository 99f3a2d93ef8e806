"""The optima of a known form, from starts that are found on a sample of its rows."""

from dataclasses import replace

import numpy as np

from polyideal._fitting.form_search import best_starts, form_search, regression
from polyideal._fitting.mirrors import with_least_phases
from polyideal._fitting.multistart import Multistart, best_first, descend_all
from polyideal._fitting.nonlinear import Solution, count_values
from polyideal._fitting.robust import near_rows
from polyideal._relations.known_form.problem import Measurements

_SEARCHED_ROWS = 600  # of all groups together, unless that leaves a group too few
_ROWS_PER_PARAMETER = 10
_TRIAL_ROWS = 3000  # on which the finalists are compared
_SUBSETS = 400  # of a robust search, over all groups
_MISSED_PEAK = 6.0  # deviations; a row so far off may show a peak that the sample did not hold
_MAX_TRIMMINGS = 20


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
    # A curve may have narrow peaks, which take many rows to see. A shape is told by few.
    count = _SEARCHED_ROWS if data.equation.solved else _ROWS_PER_PARAMETER * len(known)
    sample, part = _sample(data, count, signal), _sample(data, _TRIAL_ROWS, signal * (not robust))
    starts = [np.tile(known, (len(data.sizes), 1))]
    if np.isnan(known).any():
        starts = best_starts(data.equation.searched, _search(sample, known), known, shared)
    if robust:
        starts = _robust_starts(_sample(data, _SEARCHED_ROWS // 2, 0 * signal), starts, known, shared)
    solutions = []
    for start in starts:
        found = solve_robustly(part, start, shared)[0] if robust else part.solve(start, shared)
        if np.isfinite(found.loss):
            values = with_least_phases(data.equation.searched, part.rough_problem(), found.values, data.X[0])
            solutions.append(found._replace(values=values))
    return best_first(part.problem(), solutions)


def solve_robustly(data: Measurements, start: np.ndarray, shared: np.ndarray) -> tuple[Solution, np.ndarray]:
    """Alternate between setting the stray rows aside and fitting the others, which the mask shows."""
    solution, kept = Solution(start, np.inf, False), np.zeros(len(data.X), dtype=bool)
    for _ in range(_MAX_TRIMMINGS):
        distances = np.nan_to_num(np.abs(data.misses(solution.values)[0]), nan=np.inf)
        holds = near_rows(distances, count_values(start, shared), data.problem().rounding)
        holds |= np.bincount(data.codes, holds)[data.codes] == 0  # no group may vanish
        if np.array_equal(holds, kept):
            break
        solution, kept = data.on_rows(holds).solve(solution.values, shared), holds
    squares = np.sort(np.nan_to_num(data.misses(solution.values)[0], nan=np.inf) ** 2)
    return solution._replace(
        loss=float(squares[: (len(squares) + count_values(start, shared) + 1) // 2].sum())
    ), kept


def _search(data: Measurements, known: np.ndarray) -> Multistart:
    form = data.equation.searched
    search = form_search(form, data.rough_problem(), data.X, data.target, known)
    if data.equation.solved or not form.linear.any():
        return search
    algebraic = regression(form, data.X, data.target, data.weights, data.sizes, data.bounds)

    def propose(groups: np.ndarray, gaps: np.ndarray, best: np.ndarray | None) -> np.ndarray:
        """Half of the guesses get the linear parameters that make the form itself least."""
        guesses = search.propose(groups, gaps, best)
        guesses[:, ::2] = descend_all(algebraic.on_groups(groups), guesses[:, ::2], 0, np.isnan(known)).values
        return guesses

    return replace(search, propose=propose)


def _sample(data: Measurements, count: int, signal: np.ndarray) -> Measurements:
    """Seeded rows of each group. Those with a large signal are likelier, to keep narrow peaks."""
    sizes = data.sizes
    quota = max(count // len(sizes), min(count, _SEARCHED_ROWS // 4))
    if sizes.max() <= quota:
        return data
    squares = signal**2
    keys = np.random.default_rng(0).exponential(size=len(squares)) / (1 + squares / (squares.mean() or 1))
    groups = np.split(np.arange(len(keys)), sizes.cumsum()[:-1])
    chosen = [
        rows[np.argpartition(keys[rows], quota)[:quota]] if len(rows) > quota else rows for rows in groups
    ]
    return data.on_rows(np.sort(np.concatenate(chosen)))


@np.errstate(all="ignore")
def _robust_starts(
    data: Measurements, plain: list[np.ndarray], known: np.ndarray, shared: np.ndarray
) -> list[np.ndarray]:
    """Fits to hardly more rows than there are parameters, so that some meet no stray row. The best of each
    group, among them the `plain` starts, are then refitted to the half of its rows that is nearest."""
    rng, sizes, free = np.random.default_rng(0), data.sizes, np.ones(len(known), dtype=bool)
    tables = []
    for group, rows in enumerate(np.split(np.arange(len(data.X)), sizes.cumsum()[:-1])):

        def on_subsets(subsets: np.ndarray, rows: np.ndarray = rows) -> Measurements:
            codes = np.repeat(np.arange(len(subsets)), subsets.shape[1])
            return replace(data.on_rows(rows[subsets.ravel()]), codes=codes)

        count, half = max(_SUBSETS // len(sizes), _SUBSETS // 10), (len(rows) + len(known) + 1) // 2
        search = _search(
            on_subsets(rng.random((count, len(rows))).argsort(axis=1)[:, : len(known) + 1]), known
        )
        guesses = search.propose(np.arange(count), np.tile(known, (count, 2, 1)), None)
        values = descend_all(search.problem, guesses, 30, free).values.reshape(-1, len(known))
        values = np.vstack([values, *(start[group] for start in plain)])
        for survivors in (24, 12, 8, 4, 1):
            squares = _first_order_distances(data.on_rows(rows), values) ** 2
            nearest = squares.argsort(axis=1)[:, :half]
            best = np.take_along_axis(squares, nearest, axis=1).sum(axis=1).argsort(kind="stable")[:survivors]
            search = _search(on_subsets(nearest[best]), known)
            found = descend_all(search.problem, values[best, None], 15)
            values = found.values[:, 0]
        tables.append(search.arrange(search.problem, found, free).values[:, 0])
    starts = np.stack(tables, axis=1)
    return list(np.where(shared, np.median(starts, axis=1, keepdims=True), starts))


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
