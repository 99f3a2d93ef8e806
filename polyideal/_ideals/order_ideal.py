"""The order ideal O while the template grows it, and its border."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, filterfalse, islice

import numpy as np

from polyideal._algebra.border import successors
from polyideal._algebra.orders import TermOrder
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Word
from polyideal._checks import TooManyTerms
from polyideal._terms.term_table import TermTable

_HIGHEST_DEGREE = 200


class OrderIdeal:
    """A set of terms that starts as {1} and stays closed under division.

    Terms are words, such as (0, 2, 2) for x0 * x2^2, so that the work on a term does not grow with the number
    of variables.

    Args:
        weights: The degree of each variable, in the grading of the term order.
        max_degree: Border terms with more factors than this are left out.
        max_terms: The most terms that O and the border may hold together.
    """

    def __init__(self, weights: Sequence[int], max_degree: int | None, max_terms: int) -> None:
        self._weights, self._max_degree, self._max_terms = weights, max_degree, max_terms
        self.places: dict[Word, int] = {(): 0}  # the terms of O, numbered in ascending order
        self.degree = 0  # of the border terms that were handed out last
        self.is_cut = False  # whether `max_degree` has left out a border term
        self._layers: dict[int, list[Word]] = defaultdict(list, {0: [()]})  # O, by the number of factors
        self._grown = {0}  # the layers that gained a term since the border was last extended
        self._seen: set[Word] = {()}
        self._waiting: dict[int, list[Word]] = defaultdict(list)  # undecided border terms, by degree

    def __len__(self) -> int:
        return len(self.places)

    def add(self, term: Word) -> None:
        self.places[term] = len(self.places)
        self._layers[len(term)].append(term)
        self._grown.add(len(term))

    def next_border(self) -> list[Word]:
        """Hand out the undecided border terms of the lowest degree. The list is empty when none is left."""
        while self._grown:
            self._extend_border(self._grown.pop())
        if not self._waiting:
            return []
        self.degree = min(self._waiting)
        return self._waiting.pop(self.degree)

    def table(self, border: Sequence[Word], scaling: Scaling) -> TermTable:
        """The recipe that evaluates the terms of O and then those of `border`."""
        terms = [*self.places, *border][1:]
        parents, variables = [self.places[term[:-1]] for term in terms], [term[-1] for term in terms]
        return TermTable(np.array([0, *parents], np.int64), np.array([0, *variables], np.int64), scaling)

    def _extend_border(self, layer: int) -> None:
        """Find the new border terms that have one more factor than the terms of a layer."""
        candidates = successors(self._layers[layer], len(self._weights))
        if layer == self._max_degree:
            self.is_cut = self.is_cut or next(candidates, None) is not None
            return
        room = self._max_terms - len(self._seen)
        terms = list(islice(filterfalse(self._seen.__contains__, candidates), room + 1))
        if len(terms) > room:
            way_out = f"set max_degree={layer}" if layer else "use fewer columns"
            raise TooManyTerms(
                f"Degree {layer + 1} needs more than max_terms={self._max_terms} terms; raise psi or "
                f"max_terms, or {way_out}."
            )
        if terms and layer == _HIGHEST_DEGREE:
            raise ValueError(
                f"The search has not ended by degree {_HIGHEST_DEGREE}, the limit; raise psi or the oracle's "
                "radius, scale the points, or set max_degree."
            )
        self._seen.update(terms)
        if terms and len(set(self._weights)) == 1:  # the usual case, in which a layer has one degree
            self._waiting[(layer + 1) * self._weights[0]] += terms
            return
        for term in terms:
            self._waiting[sum(self._weights[variable] for variable in term)].append(term)


def exponents_of(terms: Sequence[Word], variables: int) -> np.ndarray:
    """The (terms, variables) array of exponents."""
    starts = np.arange(0, len(terms) * variables, variables).repeat(np.fromiter(map(len, terms), np.int64))
    places = starts + np.fromiter(chain.from_iterable(terms), np.int64, len(starts))
    return np.bincount(places, minlength=len(terms) * variables).reshape(len(terms), variables)


def ascending(terms: Sequence[Word], order: TermOrder, variables: int) -> list[Word]:
    """Sort terms by `order.key`, which is applied to all of them at once."""
    keys = order.key(exponents_of(terms, variables).T)
    return [terms[place] for place in np.lexsort(keys[::-1]).tolist()]
