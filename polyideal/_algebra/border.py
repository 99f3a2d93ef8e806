"""The border of a set of terms: the monomials outside it whose proper divisors are all inside."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from polyideal._algebra.terms import Term, Word, from_word, to_word
from polyideal._checks import check_integer


def successors(layer: Collection[Word], variables: int) -> Iterator[Word]:
    """Yield the words of the next degree whose parents all lie in `layer`, a set of one degree.

    Lazy, so that a caller can stop counting before a huge border is in memory.
    """
    if () in layer:
        yield from ((variable,) for variable in range(variables))
        return
    # Dropping either of the last two letters must give a member, so only those endings are tried.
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


def border(terms: Iterable[Sequence[int]], degree: int) -> tuple[Term, ...]:
    """The monomials of `degree` outside `terms` whose proper divisors are all in `terms`.

    Terms are exponent tuples, and the result ascends in grlex.

    >>> border([(0, 0), (1, 0), (0, 1), (0, 2)], 2)
    ((1, 1), (2, 0))
    """
    degree = check_integer("degree", degree, least=0)
    checked = [tuple(check_integer("An exponent", power, least=0) for power in term) for term in terms]
    if len({len(term) for term in checked}) != 1:
        raise ValueError("terms must hold at least one exponent tuple, and all of the same length.")
    variables = len(checked[0])
    inside = {to_word(term) for term in checked if sum(term) <= degree}
    layer: set[Word] = {()}
    for _ in range(degree):
        layer = set(successors(layer & inside, variables))
        if not layer:
            break
    return tuple(sorted(from_word(word, variables) for word in layer - inside))
