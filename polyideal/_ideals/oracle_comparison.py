"""One step of the cross-check: every oracle solves the same problem, and the solutions are compared."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from polyideal._algebra.terms import Term
from polyideal._oracles.convex import AGREEMENT, Cvxpy
from polyideal._oracles.frank_wolfe import FrankWolfe
from polyideal._oracles.problem import ReducedProblem
from polyideal._oracles.protocol import Oracle, Solution
from polyideal._oracles.validation import Rules, call_solve, resolve
from polyideal._results.comparison import AGREES, FAULT, GENERATOR, ORDER_IDEAL, UNDECIDED, Decision

REFERENCE = "frank-wolfe"
_WITHOUT_BALL = ("lstsq", "svd", "gradient")


class _Measured(NamedTuple):
    """A solution, with what was computed again from its coefficients."""

    solution: Solution
    loss: float
    error: float  # how far rounding and the tolerance let the loss be off
    decision: str
    admissible: bool


class OracleComparison:
    """An oracle that returns Frank-Wolfe's solutions, and records how those of all the others compare."""

    def __init__(self, radius: float, own: Oracle | str | None) -> None:
        self.radius = radius
        entries = [resolve(FrankWolfe(radius)), resolve(Cvxpy(radius)), *map(resolve, _WITHOUT_BALL)]
        self.oracles = {rules.name: (oracle, rules) for oracle, rules in entries}
        if own is not None:
            oracle, rules = resolve(own)
            self.oracles[f"your {rules.name}" if rules.name in self.oracles else rules.name] = oracle, rules
        self.steps: dict[Term, dict[str, Decision]] = {}  # for each border term, each oracle's decision

    def solve(self, A: np.ndarray, y: np.ndarray, psi: float, terms: Sequence[Term] = ()) -> Solution:
        problem = ReducedProblem.of(A, y, terms)
        answers = {name: _measured(*entry, problem, psi) for name, entry in self.oracles.items()}
        # The true optimum is found once for each pair of a normalization and a radius, which is `rules[1:]`.
        admitted = {rules[1:]: rules for _, rules in self.oracles.values()}
        optima = {key: _measured(each.exact_solver(), each, problem, None) for key, each in admitted.items()}
        # These are the least-squares optima with the L1 ball and without it.
        in_ball, free = optima["monic", self.radius], optima["monic", math.inf]
        chain = dict(_inequality_faults(problem, answers, free, in_ball, self.radius))

        step = {}
        for name, (_, rules) in self.oracles.items():
            answer, optimum = answers[name], optima[rules[1:]]
            tie = any(_is_tie(best, psi) for best in (optimum, in_ball))
            note = _fault(answer, optimum, tie) or chain.get(name, "")
            if not note and answer.decision == answers[REFERENCE].decision:
                verdict = AGREES
            elif not note and rules.normalization != "monic":
                verdict = "normalization"
            elif not note and tie:
                verdict = "tie"
            elif not note and np.abs(free.solution.coefficients).sum() > min(rules.radius, self.radius):
                verdict = "ball"
            else:
                verdict, note = FAULT, note or "its decision differs, and nothing in the theory explains it"
            bound = float(answer.solution.lower_bound)
            norm = float(np.abs(answer.solution.coefficients).sum())
            step[name] = Decision(terms[-1], name, answer.decision, answer.loss, bound, norm, verdict, note)
        self.steps[terms[-1]] = step
        return answers[REFERENCE].solution


def _measured(oracle: Oracle, rules: Rules, problem: ReducedProblem, psi: float | None) -> _Measured:
    solution = call_solve(oracle, problem, psi)
    x, leading = solution.coefficients, solution.leading_coefficient
    loss, level = problem.loss(x, leading), psi or 0.0
    vanishes = loss <= problem.threshold(level, x, leading, rules.radius)
    decision = GENERATOR if vanishes else ORDER_IDEAL if solution.lower_bound > level else UNDECIDED
    error = AGREEMENT * loss + problem.threshold(0.0, x, leading, rules.radius)
    return _Measured(solution, loss, error, decision, rules.admit(solution, problem))


def _is_tie(optimum: _Measured, psi: float) -> bool:
    """Whether rounding could decide. At psi = 0, a loss well under the allowance is plainly zero."""
    return abs(optimum.loss - psi) <= 4 * optimum.error and optimum.loss > optimum.error / 8


def _fault(answer: _Measured, optimum: _Measured, tie: bool) -> str:
    """Describe what is wrong with a solution, or return an empty string."""
    solution = answer.solution
    if not abs(solution.loss - answer.loss) <= answer.error:
        return f"it reports a loss of {solution.loss:.6g}, but its coefficients give {answer.loss:.6g}"
    if not answer.admissible:
        return "its polynomial breaks its own normalization or ball"
    if solution.lower_bound > optimum.loss + optimum.error:
        return f"its lower bound {solution.lower_bound:.6g} is false: a polynomial has {optimum.loss:.6g}"
    if answer.loss < optimum.solution.lower_bound - optimum.error - answer.error:
        return f"its loss {answer.loss:.6g} contradicts the lower bound {optimum.solution.lower_bound:.6g}"
    if answer.decision == UNDECIDED and not tie:
        return f"it gave up between a bound of {solution.lower_bound:.4g} and a loss of {answer.loss:.4g}"
    return ""


def _inequality_faults(
    problem: ReducedProblem, answers: dict[str, _Measured], free: _Measured, in_ball: _Measured, radius: float
) -> Iterator[tuple[str, str]]:
    """Yield each oracle that breaks `svd <= lstsq / sqrt(1 + |x|^2) <= lstsq <= cvxpy = frank-wolfe`."""
    x, cvxpy = free.solution.coefficients, answers["cvxpy"]
    for name, normalization in (("svd", "unit"), ("gradient", "gradient")):
        answer, norm = answers[name], math.hypot(*problem.weights(normalization) * np.append(x, 1))
        if answer.loss > (free.loss + free.error) / norm + answer.error:
            yield name, f"its loss {answer.loss:.6g} is above that of the normalized least-squares polynomial"
    for name, answer, rival in (("cvxpy", cvxpy, in_ball), (REFERENCE, in_ball, cvxpy)):
        best = min(rival, free, key=lambda other: other.loss) if np.abs(x).sum() <= radius else rival
        if free.loss > answer.loss + answer.error + free.error:
            yield "lstsq", f"its loss {free.loss:.6g} is above the {answer.loss:.6g} of {name} in the ball"
        # A solver that does not claim the optimum is checked only for its bound and its decision.
        if answer.solution.stop_reason == "optimal" and answer.loss > best.loss + best.error + answer.error:
            yield name, f"its optimum {answer.loss:.6g} is above {best.loss:.6g}, which the ball allows"
