"""The price of a sum of separate effects, in a system of such sums."""

import math
from collections.abc import Iterable, Iterator

from polyideal._algebra.expressions import Call, Product, Sum, constants, form, renumbered, sum_of, variables
from polyideal._evidence.prior import Prior

_REPEATS = 0.1  # the mean number of factors in a term that repeat an earlier function or bracket


def price_of_effects(expression: Sum, others: Iterable[Sum], prior: Prior) -> float:
    """A usual form counts only as a factor of a term, and the terms may stand in any order.

    One process often shows in several terms. So a factor may be named by pointing to an earlier one, here or
    in the `others`, and then pays only for its constants, and for its columns if those are different.
    """
    earlier = {form(factor) for other in others for term in other.terms for factor in _calls(term)}
    total = -math.lgamma(len(expression.terms) + 1)
    for term in expression.terms:
        prices, factors = [prior.of_term(term)], list(_calls(term))
        for factor in factors:
            if _shape(factor) in map(_shape, earlier):
                rest = term._replace(
                    powers=tuple(each for each in term.powers if each not in factor.terms[0].powers)
                )
                own = prior.constant * len(constants(factor)) + math.log(len(earlier) / _REPEATS)
                own += prior.column * len(variables(factor)) * (form(factor) not in earlier)
                prices.append(prior.of_term(rest) + own)
        total += min(prices)
        earlier.update(map(form, factors))
    return total


def _calls(term: Product) -> Iterator[Sum]:
    return (sum_of(Product(1, (power,))) for power in term.powers if isinstance(power[0], Call))


def _shape(factor: Sum) -> Sum:
    return renumbered(form(factor), dict.fromkeys(variables(factor), 0))
