"""Column generation: the new terms and factors that best match an expression's residual."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from polyideal._algebra.expressions import Call, Number, Product, Sum, evaluate, sum_of
from polyideal._search.generation.editing import replaced
from polyideal._search.generation.lattice import Lattice
from polyideal._search.generation.least_squares import ConstantsFit
from polyideal._search.generation.linearization import Linearization
from polyideal._search.generation.problem import Forms, Problem
from polyideal._search.generation.program import SumNode, TermNode
from polyideal._search.generation.rounding import relaxed
from polyideal._terms.families import Argument, Powers, raised

PROPOSAL_COUNT = 40  # the rows as which moves are ranked, and exponents are rounded by force
_MAX_DEPTH = 2  # sums inside this many functions and brackets get no further ones
_BINS = 14  # of an argument's range, when arguments are screened
_SCREENED = 3  # arguments that each screen passes on
_CACHED_VALUES = 40_000  # rows times arguments whose grids are kept, at some kilobytes each
_NESTED_SHARE = 0.5  # of its linear estimate, with which a new coefficient inside a function starts


class Move(NamedTuple):
    kind: str
    squares: float  # that the linear model predicts
    cost: float  # that the move adds
    build: Callable[[], Sum]
    variety: Any = None  # of proposals that share this, only the best few are tried


class Site(NamedTuple):
    """A term, or a whole sum, that may be multiplied by a new factor."""

    response: np.ndarray  # the derivative of the expression with respect to the logarithm of that factor
    term: Product
    put: Callable[..., Sum]  # the expression with other terms in its place


class Candidates:
    """What all expressions of one search draw their new parts from."""

    def __init__(self, problem: Problem, forms: Forms) -> None:
        self.problem, self.forms = problem, forms
        self.argument = lru_cache(max(_CACHED_VALUES // len(problem.X), 8))(
            lambda powers: Argument(powers, problem.X, forms.functions)
        )

    @cached_property
    def lattice(self) -> Lattice:
        return Lattice(self.problem, self.forms)


class Neighbourhood:
    """The moves that lengthen one expression, each with the gain that the linear model predicts."""

    def __init__(self, candidates: Candidates, expression: Sum, columns: Sequence[int]) -> None:
        self.candidates, self.columns = candidates, columns
        self.problem, self.forms, self.prior = candidates.problem, candidates.forms, candidates.problem.prior
        self.solution = ConstantsFit(self.problem, expression, 0)
        self.expression = self.solution.expression
        self.fixed = Linearization(self.solution)
        self.free = Linearization(
            ConstantsFit(self.problem, relaxed(self.expression, self.problem, columns), 0)
        )
        self._ones = np.ones(len(self.problem.X))
        self.sums = list(dict.fromkeys([self.solution.program.root, *(t.parent for t in self._terms)]))

    @property
    def _terms(self) -> list[TermNode]:
        return self.solution.program.terms

    def _product(self, term: TermNode) -> Product:
        return term.expression(self.solution.constants.tolist())

    def values(self, powers: Powers) -> np.ndarray:
        return evaluate(sum_of(Product(1, powers)), self.problem.X)

    def all_moves(self) -> Iterator[Move]:
        for node in self.sums:
            if len(node.terms) < self.forms.max_terms:
                yield from self._lattice_terms(node)
        if not self.forms.families:
            return
        for node in self.sums:
            if len(node.path) < _MAX_DEPTH and len(node.terms) < self.forms.max_terms:
                yield from self.new_terms(node, few=bool(node.path))
        for site, depth in self.sites():
            for argument in self._arguments(site.response, few=depth > 0):
                yield from self._factors(site, argument)
                yield from self._waves(site, argument, new=False)

    def new_terms(self, node: SumNode, few: bool) -> Iterator[Move]:
        """Members of families, and waves, as further terms of a sum."""
        response = self._ones * node.outer
        for argument in self._arguments(response, few):
            yield from self._function_terms(node, argument)
            yield from self._waves(Site(response, Product(1.0), self._adding(node)), argument, new=True)

    def _adding(self, node: SumNode) -> Callable[..., Sum]:
        share = _NESTED_SHARE if node.path else 1.0
        return lambda term: replaced(
            self.expression, node.path, len(node.terms), Product(term[0] * share, term[1])
        )

    def site_of(self, term: TermNode) -> Site:
        response = self._ones * term.parent.outer * term.coefficient(self.solution.constants) * term.value
        return Site(
            response,
            self._product(term),
            lambda *new: replaced(self.expression, term.parent.path, term.place, *new),
        )

    def sites(self) -> Iterator[tuple[Site, int]]:
        for term in self._terms:
            depth = len(term.parent.path)
            if depth < _MAX_DEPTH and (term.source.powers or not depth):
                yield self.site_of(term), depth + (len(term.parent.terms) > 3)
        root = self.solution.program.root
        if len(root.terms) > 1:
            whole = Product(1.0, ((Call("", self.expression), 1),))
            yield Site(self._ones * root.value, whole, sum_of), 0

    def _lattice_terms(self, node: SumNode) -> Iterator[Move]:
        """New terms that are a step away from 1, or from a term of the same sum."""
        lattice, add = self.candidates.lattice, self._adding(node)
        origins: dict[Powers, Any] = {(): 1.0}
        for term in node.terms:
            monomial = tuple(power for power in self._product(term).powers if not isinstance(power[0], Call))
            origins[monomial] = self.values(monomial)
        for origin, values in origins.items():
            for kind, model in (("term", self.fixed), ("relaxed term", self.free)):
                gains, sizes = model.gains(lattice.values, lattice.squares, self._ones * node.outer * values)
                left = model.left(gains)
                for step in np.argsort(self.problem.score(left, lattice.costs, PROPOSAL_COUNT))[:3].tolist():
                    if gains[step] > 0:
                        new = Product(float(sizes[step]), origin + lattice.steps[step])
                        yield Move(
                            kind, left[step], lattice.costs[step], partial(add, new), (node.path, origin)
                        )

    def _arguments(self, response: np.ndarray, few: bool) -> list[Argument]:
        """The arguments u for which some function of u, times `response`, best matches the residual."""
        count = 1 if few else _SCREENED
        chosen = [*self._by_bins(response)[:count], *self._in_use]
        if len(self.columns) <= 2:
            chosen += [((column, 1),) for column in self.columns]
        if len(self.columns) == 1 and "log" in self.forms.functions and not few:
            chosen.append(((Call("log", sum_of(Product(1, chosen[-1]))), 1),))
        arguments = map(self.candidates.argument, dict.fromkeys(chosen))
        return [argument for argument in arguments if argument.usable]

    def _by_bins(self, response: np.ndarray) -> list[Powers]:
        """Ranked by the gain of a step function of the argument."""
        products, order = self.candidates.lattice.arguments
        weights = self.problem.weights if self.problem.transform is None else 1.0
        bins = max(min(_BINS, order.shape[1] // 4), 1)
        edges = np.arange(bins) * order.shape[1] // bins
        packed = response * self.free.row_residual + 1j * (response * weights) ** 2
        totals = np.add.reduceat(packed[order], edges, axis=1)
        gains = (totals.real**2 / (totals.imag + 1e-300)).sum(axis=1)
        lengths = np.array([len(powers) for powers in products])
        return [products[place] for place in np.argsort(-gains * 0.93**lengths)[:_SCREENED]]

    @cached_property
    def _in_use(self) -> list[Powers]:
        inner = (self._product(term) for term in self._terms if term.parent.path)
        return [powers for powers in map(simple_argument, inner) if powers][:3]

    def both_ways(self, argument: Argument) -> Iterator[Argument]:
        """The argument, and its reciprocal if that is finite."""
        yield argument
        if argument.values.min() > 0:
            yield self.candidates.argument(raised(argument.powers, -1))

    def _factors(self, site: Site, given: Argument) -> Iterator[Move]:
        """Multiply by a member of a family: its logarithm is the column, its exponent the coefficient."""
        model = self.free
        for argument in self.both_ways(given):
            grid = argument.grids[0]
            gains, exponents = model.gains(grid.values, grid.squares, site.response)
            seen = set()
            for row in np.argsort(-gains)[: np.count_nonzero(gains > 0.5 * gains.max(initial=0))].tolist():
                place, constants = grid.members[row]
                family = argument.families[place]
                exponent = nearest_exponent(exponents[row], family.exponents)
                if exponent is None or (place, exponent) in seen:
                    continue
                seen.add((place, exponent))
                call = argument.member(place, constants)
                cost, build = (
                    self._price_of_factor(call, exponent),
                    partial(self._multiplied, site, call, exponent),
                )
                yield Move("factor", model.left(gains[row]), cost, build, (place, exponent))

    def _price_of_factor(self, call: Call, exponent: Number) -> float:
        return self.prior.of_term(Product(1, ((call, exponent),))) - self.prior.of_term(Product(1))

    def _multiplied(self, site: Site, call: Call, exponent: Number) -> Sum:
        size, powers = self.nearest_monomial(self.values(((call, exponent),)), site.response)
        powers = site.term.powers + raised(powers, -1) + ((call, exponent),)
        return site.put(Product(float(np.divide(float(site.term.coefficient), float(size))), powers))

    def nearest_monomial(self, values: np.ndarray, response: np.ndarray) -> Product:
        """The product of real powers that is closest to `values` on the rows that `response` stresses."""
        columns = [column for column in self.columns if self.problem.positive[column]]
        weights = np.abs(response * (self.problem.weights if self.problem.transform is None else 1.0))
        return self.problem.power_law(values, weights, columns)

    def _function_terms(self, node: SumNode, given: Argument) -> Iterator[Move]:
        """Add a member of a family as a term of its own."""
        for argument in self.both_ways(given):
            grid = argument.grids[1]
            gains, sizes = self.fixed.gains(grid.values, grid.squares, self._ones * node.outer)
            for row in best_of_each(grid.families, gains):
                if gains[row] > 0.8 * gains.max():
                    term = Product(float(sizes[row]), (argument.term(*grid.members[row]),))
                    cost, build = self.prior.of_term(term), partial(self._adding(node), term)
                    yield Move(
                        "function term", self.fixed.left(gains[row]), cost, build, grid.members[row][0]
                    )

    def _waves(self, site: Site, argument: Argument, new: bool) -> Iterator[Move]:
        """The best cosine, sine and shifted wave: as a term of its own if `new`, or else as a factor."""
        names = [name for name in ("cos", "sin") if name in self.forms.functions]
        if not names:
            return
        frequencies, values, squares = argument.waves
        gains, sizes = self.fixed.pair_gains(values, squares, site.response)
        for choice, name in enumerate(("cos", "sin", names[0])):
            best = int(np.argmax(gains[choice]))
            if name not in names or not gains[choice, best] > 0:
                continue
            cosine, sine = sizes[choice, :, best].tolist()
            angle, size = [Product(float(frequencies[best]), argument.powers)], cosine + sine
            if choice == 2:
                phase = -np.arctan2(sine, cosine) + (name == "sin") * np.pi / 2
                angle, size = [*angle, Product(float(phase))], float(np.hypot(cosine, sine))
            wave = Call(name, Sum(tuple(angle)))
            left, cost = self.fixed.left(gains[choice, best]), self._price_of_factor(wave, 1)
            for way, term, extra in self._uses_of_wave(site.term, wave, size, new):
                yield Move("wave", left, cost + extra, partial(site.put, term), (choice, way))

    def _uses_of_wave(
        self, term: Product, wave: Call, size: float, new: bool
    ) -> Iterator[tuple[str, Product, float]]:
        """The ways in which `term * (1 + size * wave)` may really be written, with their further costs."""
        coefficient, powers = float(term.coefficient), term.powers
        if new:
            yield "term", Product(size, ((wave, 1),)), self.prior.of_term(Product(size))
            return
        bracket = Call("", sum_of(Product(1), Product(size, ((wave, 1),))))
        yield "bracket", Product(coefficient, (*powers, (bracket, 1))), self.prior.constant
        if 0.15 < abs(size) < 0.95:
            divisor = Call("", sum_of(Product(1), Product(-size, ((wave, 1),))))
            yield "divisor", Product(coefficient, (*powers, (divisor, -1))), self.prior.constant
        if abs(size) > 0.7:
            yield "alone", Product(coefficient * size, (*powers, (wave, 1))), 0.0
        name = "cos" if size > 0 else "sin"
        if wave.function == "cos" and 0.2 < abs(size) < 3 and name in self.forms.functions:
            half = Call(name, Sum(tuple(Product(c / 2, u) for c, u in wave.argument.terms)))
            yield "square", Product(2 * coefficient, (*powers, (half, 2))), 0.0


def simple_argument(term: Product) -> Powers:
    """The term's monomial with whole exponents, turned and reduced as the lattice writes its arguments."""
    exponents = np.array([float(exponent) for _, exponent in term.powers])
    if any(isinstance(base, Call) for base, _ in term.powers) or not 0 < np.abs(exponents).sum() < np.inf:
        return ()
    whole = np.round(2 * exponents / np.abs(exponents).max()).astype(int)
    whole //= np.gcd.reduce(whole) * np.sign(whole[whole != 0][0])
    return tuple((base, power) for (base, _), power in zip(term.powers, whole.tolist(), strict=True) if power)


def nearest_exponent(estimate: float, exponents: Sequence[Number]) -> Number | None:
    """The first exponent that is within a factor 1.6 of the estimate, if there is one."""
    return next((each for each in exponents if 1 / 1.6 < estimate / float(each) < 1.6), None)


def best_of_each(families: Sequence[Any], gains: np.ndarray) -> list[int]:
    """The row with the largest gain in each family."""
    return list({families[row]: row for row in np.argsort(gains).tolist()}.values())
