"""The search for short laws: screen each column, judge what is proposed, and keep the fewest laws."""

from collections.abc import Callable, Iterable, Sequence
from itertools import permutations

import numpy as np

from polyideal._fitting.thresholds import thresholds
from polyideal._progress import Progress
from polyideal._relations.short.judge import ShortLaw, judged, simplest_fit, with_all_rows
from polyideal._relations.short.monomials import Monomial
from polyideal._relations.short.proposals import Proposal, Screen
from polyideal._relations.short.sample import Sample
from polyideal._relations.short.selection import fewest_laws

_View = Callable[[int, np.ndarray], Iterable[Proposal]]


def find_short_laws(
    rows: np.ndarray, names: Sequence[str], noise: np.ndarray | None, max_degree: int, progress: Progress
) -> list[ShortLaw]:
    """The short laws among rows in which NaN is a missing cell. `noise` is each column's, if it is known."""
    if len(rows) < thresholds.laws.min_rows or len(names) < 2:
        return []
    some = np.sort(np.random.default_rng(0).permutation(len(rows))[: thresholds.laws.sampled_rows])
    laws = _search(Sample(rows[some], names, noise), max_degree, progress)
    return [with_all_rows(law, rows) for law in laws]


def _search(sample: Sample, max_degree: int, progress: Progress) -> list[ShortLaw]:
    search, screen = _Search(sample, max_degree), Screen(sample)
    views = {"Sums": screen.sums, "Products": screen.products, "Products in sums": screen.products_in_sums}
    everything = set(range(sample.width))
    for label, view in views.items():
        progress.stage(label, sample.width)
        for target in range(sample.width):
            if view != screen.products_in_sums or target not in search.derived():
                search.try_view(view, target, everything - search.derived(among_laws_of=target))
            progress.advance()

    # A derived column can stand in for its inputs, and so hide a law or lengthen it. Look again without it.
    for _ in range(3):
        derived, before = search.derived(), list(search.chosen)
        for view, target in list(search.fruitful):
            if target not in derived:
                search.try_view(view, target, everything - derived)
        for law, other in permutations(before, 2):
            own, others = set(law.fit.columns), set(other.fit.columns)
            shared, targets = own & others, sorted(own - others, key=lambda column: column != law.subject)
            if targets and other.computed and (other.subject in shared or len(shared) > 1):
                for removed in ({other.subject} & shared, shared):
                    any(
                        search.try_view(view, targets[0], (own | others) - removed)
                        for view in views.values()
                        if removed
                    )
        if search.chosen == before:
            break
    return search.chosen


class _Search:
    """The laws found so far, and what was already tried."""

    def __init__(self, sample: Sample, max_degree: int) -> None:
        self._sample, self._max_degree = sample, max_degree
        self.found: list[ShortLaw] = []
        self.chosen: list[ShortLaw] = []
        self.fruitful: dict[tuple[_View, int], None] = {}  # the screens that led to a law, in order
        self._screened: dict[tuple[_View, int, frozenset[int]], bool] = {}
        self._laws: dict[frozenset[Monomial], ShortLaw | None] = {}

    def derived(self, among_laws_of: int | None = None) -> set[int]:
        """The columns that were computed from others, or only those whose laws use one column."""
        return {
            law.subject
            for law in self.chosen
            if law.subject is not None
            and law.computed
            and not law.doubts
            and among_laws_of in (None, *law.fit.columns)
        }

    def try_view(self, view: _View, target: int, columns: set[int]) -> bool:
        """Judge what a screen proposes for the target. True if it was computed from these columns."""
        key = (view, target, frozenset(columns - {target}))
        if key not in self._screened:
            allowed = np.isin(np.arange(self._sample.width), list(key[2]))
            self._screened[key] = False
            for proposal in view(target, allowed) if allowed.any() else ():
                if (law := self._law_of(proposal)) is not None:
                    self.fruitful[view, target] = None
                    self._screened[key] |= law.computed and not law.doubts
        return self._screened[key]

    def _law_of(self, proposal: Proposal) -> ShortLaw | None:
        proposed = frozenset(proposal.terms)
        if proposed not in self._laws:
            fit = simplest_fit(self._sample, proposal)
            simplest = frozenset(fit.terms if fit else proposed)
            if fit and simplest not in self._laws and fit.degree <= self._max_degree:
                self._laws[simplest] = self._recorded(judged(fit))
            self._laws[proposed] = self._laws.get(simplest)
        return self._laws[proposed]

    def _recorded(self, law: ShortLaw | None) -> ShortLaw | None:
        if law and all(set(law.fit.terms) != set(other.fit.terms) for other in self.found):
            self.found.append(law)
            self.chosen = fewest_laws(self.found)
        return law
