"""A doubt: its kind, and a sentence with the reason and what to do. Remarks on the data are no doubts.

Throughout the core, a function named `unless_x` returns a list with one doubt, or an empty list if x is true.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from polyideal._evidence.conventions import RIVAL_MARGIN

_SENTENCES = {
    "pattern": "Its residuals show a pattern, so it may only approximate the true law; see them with plot().",
    "influence": "Its residuals go with {name}, so a term in that column may be missing.",
    "groups": "Its residuals differ by {name}, so its constants may differ between those groups.",
    "levels": "Its misses keep to a few values or bands, so a term or case may be missing; see plot().",
    "skew": "Its larger misses lie on one side, so a term may be missing; see them with plot().",
    "drift": "Its errors drift from row to row, so they are not independent; check it on a later period.",
    "strays": "It fails on many rows, which may follow another law; see them with plot().",
    "exceptions": "It fails on some rows in a way that slips would not; a term or a case may be missing.",
    "excess": "The rows miss it by {factor:.2g} times the given noise, so the form or the noise is wrong.",
    "scatter": "Its scatter is so wide that it may be only a strong correlation; check it on new rows.",
    "weak": "The noise is nearly as large as the target's spread, so the form is a guess.",
    "few rows": "With {settings} for {constants}, other forms would fit as well; measure at more settings.",
    "few values": "A column has only {count} values, which other forms in it fit as well; measure at more.",
    "no rows": "{rows} too few to tell.",
    "vague": "The data hardly fix the constant {value:.3g}, whose standard error is {error:.2g}.",
    "flexible": "A form this flexible can imitate many others within the noise; check it beyond this range.",
    "series": "A plain sum or power series fits as well, so it may only approximate; measure a wider range.",
    "arc": "Other polynomials come close too, so it may only approximate the shape; measure more of that.",
    "missing": "The rows have about {own}, and the laws leave {left}, so laws are missing; raise max_degree.",
    "rival": "The data hardly tell it from {rival}; rows from a wider range would.",
    "undetermined": "The data cannot determine {names}, as other values fit equally well; "
    "replace a parameter by a number, or measure over a wider range.",
    "loose": "The data hardly determine {names}, whose standard errors are only rough; "
    "measure over a wider range.",
    "overflow": "A constant is near the limit of floats, so the fit may have stopped short; measure a column "
    "from a nearer origin, as in year - 2000, or in other units.",
    "bound": "The fit puts {names} at a bound, where standard errors are only rough; check the bounds.",
    "mirror": "Two solutions fit about equally well{where}: {first}; and {second}. Choose one with bounds=.",
    "better": "The start leads to {first}{where}, but {second} fits far better; leave out start=.",
    "outliers": "It misses {rows} by far more than the others; try robust=True, or give noise=.",
    "leverage": "One row lies far from the others, disagrees with them, and decides the fit; check that row.",
    "assumed": "The values of {names} depend on which columns have the errors; "
    "give noise=, or write the equation as sympy.Eq(column, ...).",
    "uneven": "The noise grows with the value, so standard errors are up to {factor:.2g} times too small; "
    "give noise= for each row, or as a share, which is about {share:.2%}.",
    "flat": "It explains the target hardly better than a constant does; check the form and the columns.",
    "no freedom": "The rows leave nothing over to estimate errors from; give more rows, or noise=.",
    "wide": "The rows scatter about it almost as widely as they spread; check the form.",
    "unrelated": "The target seems unrelated to the columns: no formula does better than a constant.",
    "no formula": "No formula clearly beats a constant, though the target varies with the columns.",
    "truncated": "Its terms may be only the start of a series; measure a wider range.",
    "walk": "A random walk along the rows can look the same; check it on a longer record.",
    "pole": "It has a pole within the range of the data, where {zero} is 0.",
    "alternative": "It is an alternative, and the data favour another formula.",
    "misfit": "It leaves {share:.0%} unexplained beyond the noise, so a state or an input may be hidden; "
    "try a higher ode_order, or give the hidden state an equation in fit_dynamics.",
    "inexact": "It leaves {share:.1%} unexplained beyond the noise, so it may only approximate the true "
    "law. A loose solver leaves such errors too.",
    "one series": "With one trajectory, it cannot be told from the shape of this one orbit; add starts.",
    "nearly constant": "It is only nearly conserved: beyond the noise, the states stray from its level sets "
    "by {share:.1%} of their spread, as under weak damping, drifting errors or a loose solver.",
    "arcs": "The trajectories never turn back, and any flow has sums that are nearly constant along such "
    "arcs; follow them for longer.",
    "field misfit": "The best equation leaves {share:.0%} unexplained beyond the noise, so a field, a force "
    "or a kind of term may be missing, or the grid too coarse; see the residuals with plot().",
    "travelling wave": "The field is one travelling wave, on which many equations reduce to this one; add "
    "a second wave, or a start that changes its shape.",
    "uncoupled": "No term has a derivative in space, so a coupling such as weak diffusion may lie below the "
    "noise; measure the sharpest fronts more closely.",
    "stretch": "Fitted without a stretch of the data, it mispredicts that stretch, so it may only "
    "approximate the true law.",
    "coarse": "The samples are too far apart to follow it to within {share:.0%}; sample more often.",
    "limit": "The search ended at {limit}, and a better form may lie beyond.",
    "excluded": "{rival} explains the data about as well, or better; try {remedy}.",
    "unconverged": "The solver did not converge, so the constants may be off; give start=, or subtract the "
    "origin from a column that is far from zero, such as a time stamp.",
}


class Doubt(str):
    """A sentence that gives a reason to doubt a result. `kind` names the reason in a word or two."""

    kind: str

    def __new__(cls, sentence: str, kind: str = "") -> Self:
        doubt = super().__new__(cls, sentence)
        doubt.kind = kind
        return doubt


def doubt(kind: str, **details: object) -> Doubt:
    return Doubt(_SENTENCES[kind].format(**details), kind)


def misses_may_be_right(doubts: Iterable[Doubt]) -> bool:
    """Whether they say that the rows which miss a law may be right, and follow another."""
    return any(each.kind in ("strays", "exceptions", "groups") for each in doubts)


def unless_enough_rows(count: int, laws: int) -> list[Doubt]:
    """Under ten rows only a very close law can beat the baseline, so finding none says little."""
    return [doubt("no rows", rows="1 row is" if count == 1 else f"{count} rows are")] * (
        count < 10 and not laws
    )


def unless_converged(converged: bool) -> list[Doubt]:
    return [] if converged else [doubt("unconverged")]


def unless_within(limit: str, is_reached: bool) -> list[Doubt]:
    """`limit` names what ended a search, such as "40 terms"."""
    return [doubt("limit", limit=limit)] if is_reached else []


def unless_best(rival: str, lag: float, remedy: str) -> list[Doubt]:
    """For a rival that the arguments rule out and `remedy` allows. If it is better, `lag` is negative."""
    return [doubt("excluded", rival=rival, remedy=remedy)] if lag < RIVAL_MARGIN else []


def concerning(subjects: Mapping[str, Iterable[Doubt]]) -> tuple[Doubt, ...]:
    """The doubts of several equations, each said once, after the names of those that it concerns."""
    names: dict[Doubt, list[str]] = {}
    for name, doubts in subjects.items():
        for each in doubts:
            names.setdefault(each, []).append(name)
    return tuple(Doubt(f"{', '.join(own)}: {each}", each.kind) for each, own in names.items())


def dump_doubts(doubts: Iterable[Doubt]) -> list[dict[str, str]]:
    return [{"kind": each.kind, "sentence": str(each)} for each in doubts]


def read_doubts(entries: Iterable[Any]) -> tuple[Doubt, ...]:
    """The inverse of `dump_doubts`. Files before version 3 hold sentences alone, whose kind is unknown."""
    return tuple(
        Doubt(entry) if isinstance(entry, str) else Doubt(str(entry["sentence"]), str(entry["kind"]))
        for entry in entries
    )
