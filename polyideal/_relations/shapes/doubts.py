"""Reasons to doubt relations that passed their tests, each with the answer that might be right instead."""

from collections.abc import Iterator

from polyideal._relations.shapes.candidates import Candidate
from polyideal._relations.shapes.findings import FEW, Doubt
from polyideal._relations.shapes.verdict import THICK, Verdict

WEAK_GAP = 1.5
_COMPUTED = 1e-5  # under this distance a pattern is the error of a computation, such as an integrator's drift


def doubts_about(
    new: list[Candidate],
    before: list[Candidate],
    verdicts: dict[Candidate, Verdict],
    missed: list[Candidate],
    below: float,
) -> Iterator[Doubt]:
    """`verdicts` covers the degree of `new`, and `missed` the closest of each degree since `before`.

    `below` is the least distance one degree lower, of a polynomial that is no relation.
    """
    distance, band = max(r.distance for r in new), max(r.band for r in new)
    noisy = [relation for relation in new if not relation.exact]
    patterns = [relation.pattern for relation in noisy if relation.pattern]
    weak = any(pattern.misfit > 1 and pattern.p_value < 0.02 for pattern in patterns) and distance > _COMPUTED
    if weak or new[0].freedom < 3 or any(r.freedom < (FEW if r.band < THICK / 2 else 5 * FEW) for r in noisy):
        yield Doubt("there are too few points to tell noise from misfit", before)
    if len(patterns) < len(noisy):
        yield Doubt("the next degree has too many terms to test the residuals against it")
    if any(verdicts[relation] < Verdict.TRUE and relation.distance > _COMPUTED for relation in new):
        yield Doubt("the residuals show a pattern, so there is a systematic error or the law is approximate")
    if band > THICK * (2 / 3 if new[0].degree == 1 else 1):
        yield Doubt("the scatter is so wide that it may be the cloud's own shape", before)
    if _is_approximation(distance, missed, below):
        reason = "a lower degree comes close too, so this may only approximate the law"
        yield Doubt(reason, before + missed[-1:])
    for rival in verdicts:
        if rival not in new and rival.distance < WEAK_GAP * distance and rival.band < WEAK_GAP * band:
            yield Doubt("one more relation comes almost as close", [*before, *new, rival])
            return


def _is_approximation(distance: float, missed: list[Candidate], below: float) -> bool:
    """Polynomials approach any smooth curve by a like factor each degree. A law arrives with a jump."""
    if below < min(THICK / 2, 10 * distance) or below < min(_COMPUTED**0.5, 1e6 * distance):
        return True
    if not missed:
        return False
    gap = missed[-1].distance / max(distance, 1e-16)
    earlier = (missed[-2].distance if len(missed) > 1 else 1) / missed[-1].distance
    return gap < WEAK_GAP or (missed[-1].band < THICK / 2 and gap < min(earlier**2, 1e5))
