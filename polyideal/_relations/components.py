"""Split the rows of a union of varieties among its components.

Neighbours with the same tangent space form smooth patches, and each patch lies on one component. A polynomial
that vanishes on some patches and not on the others parts the rows. Each part then gets a search of its own.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from polyideal._algebra.exact.groebner import irreducible_factors
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import term_count
from polyideal._evidence.conventions import CLOSE_SHARE, FIT_ERROR, NOISE_EXCESS
from polyideal._evidence.ideal_membership import normal_spaces
from polyideal._fitting.distance import signed_distances
from polyideal._results.law import Law
from polyideal._results.relations import Relations
from polyideal._search.spectrum import spectrum
from polyideal._terms.design import Design

_ROWS, _NEIGHBOURS = 2000, 10
_MOST_TURN = 0.15  # the squared distance between the normal projections of neighbours: an angle of 16 degrees
_LEAST_SHARE = 0.03  # of the rows, in a patch or a component
_MOST_COLUMNS = 16  # in more, searching each part again takes many seconds
_NEAR = 5.0  # deviations of the noise, within which a row lies on a zero set
_DRAWN = 100  # points of a part, which show whether it stays on the whole
_UNSPLIT = "Some rows seem to obey further laws, so it may be a union that components() could not split."


def with_components(whole: Relations, X: np.ndarray, search: Callable[[np.ndarray], Relations]) -> Relations:
    """The result with its components, if the rows `X` show several. `search` finds the laws of some rows."""
    if all(law._degree == 1 or law._solved_for is not None for law in whole._generators):
        return whole  # a graph over a flat set is in one piece
    if any(doubt.kind == "flexible" for doubt in whole.doubts):
        return whole
    X = X[~np.isnan(X).any(axis=1)]
    X = X[whole._holds(X)]
    rows = next(_splits(whole, X), None) if len(X) * _LEAST_SHARE > 1 else None
    unsplit = replace(whole, _notes=(*whole._notes, _UNSPLIT))
    if rows is not None and X.shape[1] > _MOST_COLUMNS:
        return unsplit
    if rows is None or not _is_component(first := search(X[rows]), whole, X):
        return unsplit if any(map(_is_product, whole._generators)) else whole
    if not _is_component(rest := search(X[~(rows | first._holds(X))]), whole, X):
        return unsplit
    found = [*first.components(), *rest.components()]
    return replace(whole, _components=tuple(sorted(found, key=lambda each: (-each.dimension, -each._rows))))


def _is_product(law: Law) -> bool:
    return None not in law._rounded.rationals and len(irreducible_factors(law._rounded.coefficients)) > 1


def _is_component(part: Relations, whole: Relations, X: np.ndarray) -> bool:
    """An arc of an irreducible curve has either all of its laws and no more, or laws that lead off it."""
    is_rough = any(doubt.kind in ("pattern", "excess") for doubt in part.doubts)
    if is_rough or not part._generators or part._holds(X).mean() > 1 - _LEAST_SHARE:
        return False
    points = replace(part, _box=whole._box)._drawn(_DRAWN, np.random.default_rng(0))
    return len(points) > 0 and whole._holds(points).mean() > CLOSE_SHARE


def _splits(whole: Relations, X: np.ndarray) -> Iterator[np.ndarray]:
    """Masks of the rows on which polynomials vanish that are no laws of the whole, lowest degree first."""
    columns = sorted(
        {p for law in whole._generators if law._degree > 1 or len(law.columns) > 1 for p in law._positions}
    )
    some = X[:: len(X) // _ROWS + 1]
    scaling = Scaling.standard(some[:, columns])
    points, distance = scaling.apply(some[:, columns]), whole.distance.max() / scaling.scale.max()
    noise = max(np.nanmax(whole.noise[columns] / scaling.scale), distance) + FIT_ERROR

    def equations(moved: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = some.copy()
        rows[:, columns] = scaling.shift + moved * scaling.scale
        values, gradients = whole._at(rows)
        return values, gradients[..., columns] * scaling.scale

    patches = _patches(points, normal_spaces(equations, points, noise))
    # Of two polynomials whose product is a law, one has at most half its degree.
    highest = (max(law._degree for law in whole._generators) + 1) // 2
    for degree in range(1, highest + 1 if len(patches) > 1 else 0):
        if term_count(len(columns), degree) > len(points) / 2:
            return
        design = Design.up_to(degree, points)
        distances, polynomials = spectrum(design)
        basis = polynomials[:, distances > 2 * NOISE_EXCESS * noise]
        for patch in (each for each in patches if each.sum() > 2 * basis.shape[1]):
            if (found := _vanishing_on(patch, patches, design, basis, noise)) is not None:
                rows = _near(design.at(found, scaling.apply(X[:, columns])), noise)
                if _LEAST_SHARE < rows.mean() < 1 - _LEAST_SHARE:
                    yield rows


def _patches(points: np.ndarray, normals: np.ndarray) -> list[np.ndarray]:
    """Masks of the large smooth patches, the largest first. `normals` projects across the set."""
    count = len(points)
    first = np.repeat(np.arange(count), _NEIGHBOURS)
    second = KDTree(points).query(points, _NEIGHBOURS + 1)[1][:, 1:].ravel()
    turns = np.sum((normals[first] - normals[second]) ** 2, axis=(1, 2))
    linked = normals[first].any(axis=(1, 2)) & (turns < max(_MOST_TURN, np.median(turns)))
    graph = sparse.coo_array((np.ones(linked.sum()), (first[linked], second[linked])), (count, count))
    labels = sparse.csgraph.connected_components(graph, directed=False)[1]
    sizes = np.bincount(labels)
    return [labels == label for label in np.argsort(-sizes) if sizes[label] > _LEAST_SHARE * count]


def _vanishing_on(
    patch: np.ndarray, patches: list[np.ndarray], design: Design, basis: np.ndarray, noise: float
) -> np.ndarray | None:
    """The polynomials in the span of `basis` that vanish on a patch, and on the patches that agree."""
    while True:
        distances, polynomials = spectrum(Design(design.library, design.points[patch]), basis)
        found = polynomials[:, distances <= NOISE_EXCESS * noise]
        if not found.size:
            return None
        near = _near(design.at(found), noise)
        grown = np.any([near, *(other for other in patches if near[other].mean() > CLOSE_SHARE)], axis=0)
        if grown.sum() <= patch.sum():
            break
        patch = grown
    # Approximations of an arc come in a run, each a little further off than the last.
    return found if distances[found.shape[1] :].min(initial=np.inf) > 2 * _NEAR * noise else None


def _near(at_points: tuple[np.ndarray, np.ndarray], noise: float) -> np.ndarray:
    return np.asarray(np.abs(signed_distances(*at_points)).max(axis=1) < _NEAR * noise)
