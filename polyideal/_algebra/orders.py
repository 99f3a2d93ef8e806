"""Term orders, as SymPy defines them, over any ranking of the variables."""

from collections.abc import Iterable
from dataclasses import dataclass

from polyideal._algebra.terms import Term, Word

GRADED_ORDERS = ("grlex", "grevlex")
ORDERS = (*GRADED_ORDERS, "lex")


@dataclass(frozen=True)
class TermOrder:
    name: str
    ranking: tuple[int, ...]  # column numbers, the largest variable first

    def key(self, term: Term) -> tuple[int, ...]:
        """A sort key.

        >>> sorted([(0, 2, 0), (1, 0, 1)], key=TermOrder("grevlex", (0, 1, 2)).key)
        [(1, 0, 1), (0, 2, 0)]
        """
        powers = [term[column] for column in self.ranking]
        if self.name == "grevlex":
            return (sum(powers), *(-power for power in reversed(powers)))
        return (sum(powers), *powers) if self.name == "grlex" else tuple(powers)

    def ascending(self, words: Iterable[Word]) -> list[Word]:
        """Sort words of one degree whose letters are places in `ranking`."""
        return sorted(words, key=(lambda word: word[::-1]) if self.name == "grevlex" else None, reverse=True)
