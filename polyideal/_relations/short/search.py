"""The search for short laws: screen each column, test what is proposed, and keep the fewest laws."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from polyideal._evidence.conventions import MIN_SHARE
from polyideal._evidence.selection import Selection
from polyideal._progress import Progress
from polyideal._relations.rows import Rows
from polyideal._relations.short.acceptance import ShortLaw, accepted_law, simplest_fit, with_all_rows
from polyideal._relations.short.fit import TermValues
from polyideal._relations.short.limits import HIGHEST_DEGREE, HOPEFUL_SCALE, SAMPLED_ROWS
from polyideal._relations.short.longer import longer_terms
from polyideal._relations.short.mixtures import ratios_of_sums, sums_of_two_products
from polyideal._relations.short.monomials import Monomial, columns_of
from polyideal._relations.short.pairs import PairScreen
from polyideal._relations.short.proposals import Allowed, Proposal, Screen
from polyideal._relations.short.sample import Sample
from polyideal._search.stepwise import MIN_ROWS

_NEW_STRAYS = 0.05  # the further share of stray rows at which the screen starts again
_ROUNDS = 3  # a chain of derived columns is seldom longer


def find_short_laws(
    rows: Rows, logarithms: Sequence[tuple[int, int]], max_degree: int, progress: Progress
) -> list[ShortLaw]:
    """The short laws among the rows, and the partial ones.

    `logarithms` holds pairs of a logarithm and its argument.
    """
    if len(rows.X) < MIN_ROWS or len(rows.names) < 2:
        return []
    some = np.sort(np.random.default_rng(0).permutation(len(rows.X))[:SAMPLED_ROWS])
    search = _Search(Sample(rows.take(some)), logarithms, max_degree)
    search.each_column(search.plain_laws, "Sums and products", progress)
    search.set_strays_aside()
    search.each_column(search.mixed_laws, "Products in sums", progress)
    while search.set_strays_aside():
        search.each_column(search.mixed_laws, "Again, without the stray rows", progress)
    return [with_all_rows(law, rows.X) for law in search.chosen] + search.partial


def laws_of_column(sample: Sample, target: int, all_forms: bool) -> list[ShortLaw]:
    """The short laws that the screens of one column give: sums and products, or those of all forms."""
    search = _Search(sample, (), HIGHEST_DEGREE)
    if not search.plain_laws(target, search.others(target)) and all_forms:
        search.mixed_laws(target, search.others(target))
    return search.chosen


class _Search:
    """The laws found so far, and what was already tried."""

    def __init__(self, sample: Sample, logarithms: Sequence[tuple[int, int]], max_degree: int) -> None:
        self._logarithms, self._selection = logarithms, Selection(sample.X)
        self._sample, self._screen, self._max_degree = sample, Screen(sample), max_degree
        self.chosen: list[ShortLaw] = []
        self.partial: list[ShortLaw] = []
        self._found: list[ShortLaw] = []
        self._tested: dict[frozenset[Monomial], ShortLaw | None] = {}
        self._strays = np.zeros(sample.count, dtype=bool)  # the rows that the screen does not see
        self._paired: set[tuple[int, Allowed]] = set()
        self._relied_on: dict[int, set[int]] = {}  # for each target, the columns of its latest close fits

    def each_column(self, step: Callable[[int, Allowed], object], label: str, progress: Progress) -> None:
        """Take each column in turn as the target of `step`."""
        targets = range(self._sample.width)
        progress.stage(label, len(targets))
        for target in targets:
            step(target, self.others(target) - self.derived(among_laws_of=target))
            progress.advance()
        # A derived column can stand in for its inputs, and so hide another law or make it longer.
        for _ in range(_ROUNDS):
            before = self.chosen
            for target in targets:
                for derived in self.misleading(target):
                    step(target, self.others(target) - derived)
            self.shorten()
            if self.chosen == before:
                break

    def set_strays_aside(self) -> bool:
        """Start a new screen without the rows that break a law, if there are many more of those by now.

        A row that is wrong in one place is often wrong in others. Proposals are still tested on all rows.
        """
        strays = self._strays.copy()
        for fit in (law.fit for law in self.chosen if not law.doubts):
            design = TermValues(self._sample, fit.terms, self._sample.complete_rows(fit.columns))
            strays[design.rows] |= ~replace(fit, design=design).holds
        if not self._strays.mean() + _NEW_STRAYS < strays.mean() < 1 - MIN_SHARE:
            return False
        self._strays, self._screen, self._paired = strays, Screen(self._sample.without(strays)), set()
        self._tested = {terms: law for terms, law in self._tested.items() if law}
        return True

    def others(self, target: int) -> Allowed:
        """All the columns but the target, and but its logarithm or the column that it is the logarithm of."""
        own = (pair for pair in self._logarithms if target in pair)
        return frozenset(range(self._sample.width)).difference({target}, *own)

    def derived(self, among_laws_of: int | None = None) -> set[int]:
        """The columns that the final laws are solved for, or only those laws that use one column."""
        laws = (law for law in self.chosen if law.is_final and among_laws_of in (None, *law.fit.columns))
        return {law.solved_for for law in laws if law.solved_for is not None}

    def misleading(self, target: int) -> Iterator[set[int]]:
        """Sets of derived columns to leave out, if the target is in no law and its close fits used some.

        A law such as a*b = c + d does not show which column is derived. So the second set has, of each
        law, the likeliest column that those fits used.
        """
        used, derived = self._relied_on.get(target, set()), self.derived()
        if target not in derived and derived & used:
            yield derived
        laws = [law for law in self.chosen if not law.doubts and law.solved_for is not None]
        if used and all(target not in law.fit.columns for law in laws):
            likeliest = {max(law.derived or law.fit.columns, key=used.__contains__) for law in laws}
            if likeliest != derived:
                yield likeliest

    def plain_laws(self, target: int, allowed: Allowed) -> bool:
        """Try the target as a sum and as a product. True if that gives a law without doubt."""
        fits = self._screen.fits(target, allowed)
        close = (fit for fit in fits if fit.scale < HOPEFUL_SCALE)
        self._relied_on[target] = {column for fit in close for column in fit.support}
        return self._test([*self._screen.sums(target, allowed), *self._screen.products(target, allowed)])

    def mixed_laws(self, target: int, allowed: Allowed) -> None:
        """Try all the forms. The column that a sum is solved for may also have a formula of its own."""
        own = [law for law in self.chosen if law.solved_for == target and law.is_final]
        logarithms = {position for position, _ in self._logarithms}  # which longer forms would only imitate
        if target not in logarithms and all(law.fit.degree == 1 and len(law.fit.columns) > 2 for law in own):
            self._all_forms(target, allowed.difference(logarithms, *(law.fit.columns for law in own)))

    def shorten(self) -> None:
        """Look for simpler laws in the columns of one law, and in those that two laws do not share."""
        for law in self.chosen:
            # Close columns can stand in for each other, as their geometric mean does for their mean.
            if law.fit.degree > 1 and len(law.fit.columns) > 2 and law.fit.errors.kind != "exact":
                for target in law.fit.columns:
                    self.plain_laws(target, frozenset(law.fit.columns) - {target})
            # Over a narrow range, a sum with fitted numbers can stand in for one with a product in it.
            if law.fit.degree == 1 and len(law.fit.free) > 2 and law.solved_for is not None:
                for target in law.fit.columns:
                    self._all_forms(target, frozenset(law.fit.columns) - {target})
        for law, other in permutations(self.chosen, 2):
            own, others = frozenset(law.fit.columns), frozenset(other.fit.columns)
            shared, targets = own & others, sorted(own - others, key=lambda column: column != law.solved_for)
            can_stand_in = other.solved_for in shared or len(shared) > 1 or (shared and len(others) == 2)
            if targets and not other.doubts and can_stand_in:
                for removed in filter(None, (shared & {other.solved_for}, shared)):
                    allowed = (own | others) - removed - {targets[0]}
                    if (
                        not self.plain_laws(targets[0], allowed)
                        and law.fit.degree > 1
                        and len(law.fit.terms) > 2
                    ):
                        self._all_forms(targets[0], allowed)

    def _all_forms(self, target: int, allowed: Allowed) -> None:
        if not allowed or (target, allowed) in self._paired:
            return
        self._paired.add((target, allowed))
        self.plain_laws(target, allowed)
        for mixtures in (ratios_of_sums, sums_of_two_products):
            if self._test(mixtures(self._screen, target, allowed)):
                return
        for proposal in PairScreen(self._screen, target, allowed).proposals():
            self._relied_on[target].update(columns_of(proposal.terms))
            if self._test([proposal]):
                return
        any(self._test([proposal]) for proposal in longer_terms(self._screen, target, allowed))

    def _test(self, proposals: Iterable[Proposal]) -> bool:
        """Record the laws among the proposals. True if one of them leaves nothing better to seek."""
        laws = [self._law_of(proposal) for proposal in proposals]
        return any(law and law.is_final for law in laws)

    def _law_of(self, proposal: Proposal) -> ShortLaw | None:
        proposed = frozenset(proposal.terms)
        if proposed not in self._tested:
            fit = simplest_fit(self._sample, proposal)
            simplest = frozenset(fit.terms if fit else proposed)
            if fit and simplest not in self._tested and fit.degree <= self._max_degree:
                self._tested[simplest] = self._recorded(accepted_law(fit))
            self._tested[proposed] = self._tested.get(simplest)
        return self._tested[proposed]

    def _recorded(self, law: ShortLaw | None) -> ShortLaw | None:
        """Keep a law that is new, and return it unless it is partial."""
        if law and law.fit.degree > self._max_degree:
            return None
        if law is None or law.is_partial:
            self.partial += [law] if law and _is_new(law, self.partial) else []
            return None
        if _is_new(law, self._found):
            self._found.append(law)
            laws = {each.statement: each for each in self._found}
            self.chosen = [laws[each] for each in self._selection.fewest(list(laws))]
        return law


def _is_new(law: ShortLaw, known: Iterable[ShortLaw]) -> bool:
    return all(set(law.fit.terms) != set(other.fit.terms) for other in known)
