"""Make one answer of the short laws and the ideals that the exact search and the search by degree find."""

from dataclasses import dataclass, replace

from polyideal._evidence.selection import Selection
from polyideal._relations.measure import price_of, statement_of
from polyideal._relations.short.limits import TESTED_ROWS
from polyideal._results.law import Law


@dataclass(frozen=True)
class Answer:
    """Laws that have been judged, but not yet measured on the whole table."""

    laws: list[Law]
    pinned: int  # how many dimensions they take from the table
    is_final: bool = False  # whether no further search could add to it
    degree: int = 0  # the search for exact laws was complete up to this degree, if its answer is final

    @property
    def columns(self) -> set[int]:
        return {position for law in self.laws for position in law._positions}


def merged(known: Answer, ideal: Answer, searched: int, selection: Selection) -> Answer:
    """The known laws, with what the generators of an ideal add. The table has so many `searched` columns.

    Where the ideal describes its columns better, it takes the place of the laws among them. Otherwise the
    judge chooses the fewest laws of both.
    """
    if not known.laws or not ideal.laws:
        return known if known.laws else ideal
    inside = [law for law in known.laws if set(law._positions) <= ideal.columns]
    statements = {
        law: statement_of(law, price_of(law, TESTED_ROWS, searched)) for law in [*known.laws, *ideal.laws]
    }
    generators, short = ([statements[law] for law in each] for each in (ideal.laws, inside))
    if selection.prefers_ideal(generators, ideal.pinned, short, len(ideal.columns) >= searched):
        outside = [law for law in known.laws if law not in inside]
        laws = [_in_best_form(law, inside, is_alone=len(ideal.laws) == 1) for law in ideal.laws]
        return Answer(outside + laws, min(len(outside), known.pinned) + ideal.pinned)
    # A further equation for a derived column restates its law, case by case or with a spare factor.
    derived = {law._solved_for for law in known.laws if not law.doubts}
    new = [law for law in ideal.laws if derived.isdisjoint(law._positions)]
    kept = [statements[law] for law in known.laws if len(known.laws) > known.pinned]
    chosen = selection.fewest([statements[law] for law in [*known.laws, *new]], kept=kept)
    laws = [law for law, statement in statements.items() if statement in chosen]
    return Answer(laws, known.pinned + len(laws) - len(known.laws))


def _in_best_form(law: Law, short: list[Law], *, is_alone: bool) -> Law:
    """A short law with the same terms knows which column it gives, and errors other than a shape's noise."""
    twin = next((each for each in short if each._fitted.terms == law._fitted.terms), None)
    if twin is None:
        return law
    is_as_good = len(twin.doubts) >= len(law.doubts) and twin._error.kind == "additive"
    if is_as_good and (law._degree > 1 or not is_alone):
        # A quotient would hide the part of a surface on which its divisor is zero.
        is_graph = all(sum(term) == 1 for term in twin._fitted.terms if term[twin._solved_for or 0])
        return replace(law, _solved_for=twin._solved_for) if is_alone and is_graph else law
    return twin
