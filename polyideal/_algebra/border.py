"""The border of a set of terms.

Its corners are the monomials outside the set whose proper divisors are all inside. They are the border terms
that a search tries. The full border holds every product of a term and a variable that lies outside.
"""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence

from polyideal._algebra.terms import Term, Word, from_word, parents, raised, to_word
from polyideal._checks import check_integer


def successors(layer: Collection[Word], variables: int) -> Iterator[Word]:
    """Yield the words of the next degree whose parents all lie in `layer`, a set of one degree.

    The words come one at a time, so that a caller can stop before a huge border is in memory.
    """
    if () in layer:
        yield from ((variable,) for variable in range(variables))
        return
    # Without either of its last two letters, a successor is in the layer. So it joins two words of the layer
    # that differ only in their last letter, and only such pairs are tried.
    members = set(layer)
    endings = defaultdict(list)
    for word in sorted(layer):
        endings[word[:-1]].append(word[-1])
    for stem, letters in endings.items():
        others = [stem[:i] + stem[i + 1 :] for i in range(len(stem))]
        for i, first in enumerate(letters):
            for second in letters[i:]:
                ending = (first, second)
                for other in others:
                    if other + ending not in members:
                        break
                else:
                    yield stem + ending


def corners_above(word: Word, inside: Container[Word], variables: int) -> Iterator[Word]:
    """Yield the products of `word` and a variable whose parents are all in `inside`.

    Called for each word as it joins `inside`, this yields every corner exactly once.

    >>> list(corners_above((1,), {(), (1,)}, 2))
    [(1, 1)]
    """
    for variable in range(variables):
        child = tuple(sorted((*word, variable)))
        if all(child[:i] + child[i + 1 :] in inside for i in map(child.index, set(child))):
            yield child


def corners(terms: Sequence[Term]) -> set[Term]:
    """The monomials outside `terms` whose proper divisors are all in `terms`."""
    variables, given = len(terms[0]), set(map(to_word, terms))
    layer: set[Word] = {()}
    found = set()
    while layer:
        found |= layer - given
        layer = set(successors(layer & given, variables))
    return {from_word(word, variables) for word in found}


def standard_terms(leading: Iterable[Term], variables: int, degree: int) -> list[Term]:
    """The terms up to `degree` that none of `leading` divides, ascending in grlex."""
    excluded = set(map(to_word, leading))
    layers: list[list[Word]] = [[] if () in excluded else [()]]
    for _ in range(degree):
        layers.append(sorted(set(successors(layers[-1], variables)) - excluded, reverse=True))
    return [from_word(word, variables) for layer in layers for word in layer]


def with_divisors(terms: Iterable[Term]) -> set[Term]:
    found, new = set(), set(terms)
    while new:
        found |= new
        new = {parent for term in new for parent in parents(term)} - found
    return found


def full_border(terms: Sequence[Term]) -> set[Term]:
    """The products of one of `terms` and a variable that are not in `terms`."""
    return {raised(term, variable) for term in terms for variable in range(len(term))} - set(terms)


def border(terms: Iterable[Sequence[int]], degree: int) -> tuple[Term, ...]:
    """The monomials of `degree` outside `terms` whose proper divisors are all in `terms`.

    Terms are exponent tuples, and the result ascends in grlex.

    >>> border([(0, 0), (1, 0), (0, 1), (0, 2)], 2)
    ((1, 1), (2, 0))
    """
    degree = check_integer("degree", degree, least=0)
    return tuple(sorted(term for term in corners(checked_terms(terms)) if sum(term) == degree))


def checked_terms(terms: Iterable[Sequence[int]]) -> list[Term]:
    """The user's exponent tuples, which must be at least one and all of one length."""
    checked = [tuple(check_integer("An exponent", power, least=0) for power in term) for term in terms]
    if len({len(term) for term in checked}) != 1:
        raise ValueError("terms must hold at least one exponent tuple, and all of the same length.")
    return checked
