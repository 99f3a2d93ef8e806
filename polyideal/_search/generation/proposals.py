"""The changes to one expression: new terms and factors by column generation, and exchanges of its parts."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from polyideal._algebra.expressions import Call, Number, Power, Product, Sum, alone, magnitude, sum_of
from polyideal._evidence.elimination import weak_terms
from polyideal._search.generation.lattice import Lattice
from polyideal._search.generation.least_squares import ConstantsFit, Linearization
from polyideal._search.generation.problem import PROPOSAL_ROWS, SMALLEST, Forms
from polyideal._search.generation.program import SumNode, TermNode, replaced
from polyideal._search.generation.rounding import HALVES, relaxed
from polyideal._terms.families import Argument, FamilyGrid, Powers, raised

LEAST_GAIN = 12.0  # in chi-square; the best of thousands of columns gains as much from noise
FEW = 3  # of the best steps, arguments or moves of one kind, so many are tried
_BINS = 14  # of an argument's range, when arguments are screened
_PER_COLUMN = 0.93  # the share of its gain that an argument keeps for each column, since long ones are many
_SMALL_EXPONENT = 0.1
_SLACK = 1e-6  # keeps the sizes of a cosine and a sine finite where the two are nearly dependent
_NEAR = 1.6  # the factor within which an estimate suggests an exponent
# The bounds on the size of a wave beside 1, with which it may be a divisor, a factor, and a square.
_AS_DIVISOR, _AS_FACTOR, _AS_SQUARE = (0.15, 1), 0.7, (0.2, 3)


class Move(NamedTuple):
    kind: str
    variety: Any  # of the moves that share this, only the best two are tried
    squares: float  # that the linear model predicts
    cost: float  # that the move adds
    build: Callable[[], Sum]


class Site(NamedTuple):
    """A term that may be multiplied by a new factor. It may stand for a whole sum, or be new itself."""

    response: np.ndarray  # the derivative of the expression in the logarithm of that factor
    term: Product
    put: Callable[..., Sum]  # the expression with other terms in its place
    is_shallow: bool = True  # whether it is worth more than the best argument


class Neighbourhood:
    """The expressions near a fitted one. `columns` are those whose exponents may change."""

    def __init__(self, solution: ConstantsFit, lattice: Lattice, forms: Forms, columns: Sequence[int]):
        self.problem, self.lattice, self.forms, self.columns = solution.problem, lattice, forms, columns
        self.solution, self.expression, self.prior = solution, solution.expression, self.problem.prior
        self.fixed, self.values = solution.linearization, lattice.values_of

    def changes(self) -> Iterator[Sum]:
        """The shorter expressions, and the longer ones that the linear model favours."""
        yield from self._shortened()
        if self.solution.squares <= self.problem.floor:
            return
        # A move whose gain is that of noise leads nowhere, unless there are too few rows to tell.
        rows, tried = self.problem.count, Counter[object]()
        least = self.solution.squares * np.exp(-LEAST_GAIN / rows) if rows > PROPOSAL_ROWS else np.inf
        moves = (move for move in self._lengthened() if move.squares < least)
        ranked = sorted(moves, key=lambda move: self.problem.score(move.squares, move.cost, PROPOSAL_ROWS))
        for kind, variety, _, _, build in ranked:
            if tried[kind] < FEW * (1 + (kind == "factor")) and tried[kind, variety] < 2:
                tried.update([kind, (kind, variety)])
                yield build()

    def _grids(self, argument: Argument) -> tuple[FamilyGrid, FamilyGrid]:
        return argument.grids

    # --- Where a change is made ---

    def _site_of(self, term: TermNode) -> Site:
        response = self.values(()) * term.parent.outer * term.size * term.value
        put = partial(replaced, self.expression, term.parent.path, term.place)
        is_shallow = not term.parent.path and len(term.parent.terms) <= FEW
        return Site(response, term.source._replace(coefficient=float(term.size)), put, is_shallow)

    def _end_of(self, node: SumNode) -> Site:
        """Inside a function, a new term starts at half of its linear estimate."""
        put = partial(replaced, self.expression, node.path, slice(len(node.terms), None))
        return Site(self.values(()) * node.outer, Product(0.5 if node.path else 1.0), put, not node.path)

    def _sites(self) -> Iterator[Site]:
        """The terms of the outer sum and of those directly in it, and the whole."""
        program = self.solution.program
        yield from (self._site_of(t) for t in program.terms if len(t.parent.path) < 1 + bool(t.source.powers))
        if len(program.root.terms) > 1:
            yield Site(
                self.values(()) * program.root.value, Product(1.0, ((Call("", self.expression), 1),)), sum_of
            )

    def _exchanged(self, site: Site, old: Powers, new: Powers) -> Sum:
        """With `new` factors in place of the `old` ones, and the monomial that best makes up for that."""
        columns = [column for column in self.columns if self.problem.positive[column]]
        ratios = self.values(old) / self.values(new)
        weights = np.abs(site.response * self.problem.row_weights)
        scale, monomial = self.problem.power_law(ratios, weights, columns)
        kept = (power for power in site.term.powers if power not in old)
        return site.put(Product(site.term.coefficient * scale, (*kept, *monomial, *new)))

    # --- Shorter expressions ---

    def _shortened(self) -> Iterator[Sum]:
        """Without a weak term, or the first of a bracket; and with each function or bracket changed."""
        terms = self.solution.program.terms
        firsts = [term for term in terms if term.slot is None and len(term.parent.terms) > 1]
        for term in weakest_terms(self.solution)[:FEW] + firsts:
            yield replaced(self.expression, term.parent.path, term.place)
        yield from _with_one_logarithm(self.expression)
        for site in map(self._site_of, terms):
            for old in (power for power in site.term.powers if isinstance(power[0], Call)):
                others = (new for new in _variants(*old) if np.isfinite(self.values(new)).all())
                yield from (self._exchanged(site, (old,), new) for new in others)
            size, powers = site.term
            small = [(base, e) for base, e in powers if isinstance(e, float) and abs(e) < _SMALL_EXPONENT]
            if small and "log" in self.forms.functions:  # then x^e is nearly 1 + e*log(x)
                rest = tuple(power for power in powers if power not in small)
                logarithms = (Product(size * e, (*rest, (Call("log", alone(base)), 1))) for base, e in small)
                yield site.put(Product(size, rest), *logarithms)

    # --- Longer expressions ---

    @cached_property
    def free(self) -> Linearization:
        """The linear model in which the exponents may change too."""
        return ConstantsFit(
            self.problem, relaxed(self.expression, self.problem, self.columns), 0
        ).linearization

    def _lengthened(self) -> Iterator[Move]:
        for node in (node for node in self.solution.program.sums if len(node.terms) < self.forms.max_terms):
            end = self._end_of(node)
            for origin in dict.fromkeys([(), *(monomial_of(term.source) for term in node.terms)]):
                yield from self._lattice_terms(end, origin, self.fixed)
                yield from self._lattice_terms(end, origin, self.free)
            if self.forms.families and len(node.path) < 2:
                for argument in self._arguments(end):
                    yield from self._function_terms(end, argument, self.fixed)
        for site in self._sites() if self.forms.families else ():
            for argument in self._arguments(site):
                yield from self._factors(site, argument, self.free)
                yield from self._wave_factors(site, argument)

    def _lattice_terms(self, end: Site, origin: Powers, model: Linearization) -> Iterator[Move]:
        """New terms that are a step away from `origin`."""
        steps, kind = self.lattice.steps, "term" if model is self.fixed else "relaxed term"
        gains, sizes = model.gains(steps.values, steps.squares, end.response * self.values(origin))
        left = model.left(gains)
        for step in np.argsort(self.problem.score(left, steps.costs, PROPOSAL_ROWS))[:FEW].tolist():
            if gains[step] > 0:
                build = partial(_added, end, sizes[step], origin + steps.powers[step])
                yield Move(kind, (id(end), origin), left[step], steps.costs[step], build)

    def _function_terms(self, end: Site, given: Argument, model: Linearization) -> Iterator[Move]:
        """The best member of each family as a new term, or its logarithm, or a wave."""
        yield from (move for move, _, _ in self._waves(end, given, model))
        for argument in self._both_ways(given):
            logarithms, members = self._grids(argument)
            for grid in (members, logarithms) if "log" in self.forms.functions else (members,):
                gains, sizes = model.gains(grid.values, grid.squares, end.response)
                for row in _best_of_each(grid.families, gains):
                    power = argument.term(*grid.members[row])
                    if grid is logarithms:
                        if (call := argument.member(*grid.members[row])).function:
                            continue  # the logarithm of a function is seldom a term
                        power = Call("log", call.argument), 1
                    variety, left = (grid is members, grid.members[row][0]), model.left(gains[row])
                    cost = self.prior.of_term(Product(1.0, (power,)))
                    yield Move(
                        "function term", variety, left, cost, partial(_added, end, sizes[row], (power,))
                    )

    def _factors(self, site: Site, given: Argument, model: Linearization, old: Powers = ()) -> Iterator[Move]:
        """A member of a family as a factor: its logarithm is the column, and its exponent the coefficient."""
        for argument in self._both_ways(given):
            grid = self._grids(argument)[0]
            gains, estimates = model.gains(grid.values, grid.squares, site.response)
            best: dict[tuple[int, Number], int] = {}
            for row in np.argsort(-gains)[: np.count_nonzero(gains > gains.max(initial=0) / 2)].tolist():
                family, estimate = grid.members[row][0], float(estimates[row])
                near = [e for e in argument.families[family].exponents if 1 / _NEAR < estimate / e < _NEAR]
                if near:
                    best.setdefault((family, near[0]), row)
            for variety, row in best.items():
                new = ((argument.member(*grid.members[row]), variety[1]),)
                build = partial(self._exchanged, site, old, new)
                yield Move("factor", variety, model.left(gains[row]), self._price_of_factor(new), build)

    def _price_of_factor(self, powers: Powers) -> float:
        return self.prior.of_term(Product(1, powers)) - self.prior.of_term(Product(1))

    def _waves(
        self, site: Site, argument: Argument, model: Linearization
    ) -> Iterator[tuple[Move, Call, float]]:
        """The best cosine, sine and shifted wave, each as a new term, and with its size."""
        names = [name for name in ("cos", "sin") if name in self.forms.functions]
        if not names:
            return
        frequencies, values, squares = argument.waves
        (p, q), (a, b) = (each.reshape(2, -1) for each in model.project(values, squares, site.response))
        both = values[: len(a)] + values[len(a) :]
        shared = (model.project(both, both**2, site.response)[1] - a - b) / 2
        pair = np.array([b * p - shared * q, a * q - shared * p]) / (a * b * (1 + _SLACK) - shared**2)
        sizes = np.nan_to_num([[p / a, 0 * q], [0 * p, q / b], pair], posinf=0, neginf=0)
        for choice, name in enumerate(("cos", "sin", names[0])):
            gains = sizes[choice, 0] * p + sizes[choice, 1] * q
            if name in names and gains[best := int(np.argmax(gains))] > 0:
                cosine, sine = sizes[choice, :, best].tolist()
                phase = [Product(float((name == "sin") * np.pi / 2 - np.arctan2(sine, cosine)))] * (
                    choice == 2
                )
                wave = Call(name, sum_of(Product(float(frequencies[best]), argument.powers), *phase))
                size, new = (cosine, sine, float(np.hypot(cosine, sine)))[choice], ((wave, 1),)
                cost, build = self.prior.of_term(Product(size, new)), partial(_added, site, size, new)
                yield Move("wave", choice, model.left(gains[best]), cost, build), wave, size

    def _wave_factors(self, site: Site, argument: Argument) -> Iterator[Move]:
        """The ways in which `term * (1 + size * wave)` may really be written."""
        coefficient, powers = site.term
        for move, wave, size in self._waves(site, argument, self.fixed):
            uses: dict[str, tuple[float, Power]] = {"bracket": (1, (_beside_one(size, wave), 1))}
            if _AS_DIVISOR[0] < abs(size) < _AS_DIVISOR[1]:
                uses["divisor"] = 1, (_beside_one(-size, wave), -1)
            if abs(size) > _AS_FACTOR:
                uses["factor"] = size, (wave, 1)
            name, fits_square = "cos" if size > 0 else "sin", _AS_SQUARE[0] < abs(size) < _AS_SQUARE[1]
            if wave.function == "cos" and fits_square and name in self.forms.functions:
                uses["square"] = (
                    2,
                    (Call(name, sum_of(*(Product(c / 2, u) for c, u in wave.argument.terms))), 2),
                )
            for way, (factor, new) in uses.items():
                cost = move.cost - self.prior.of_term(Product(size)) + self.prior.constant * (factor == 1)
                build = partial(site.put, Product(coefficient * factor, (*powers, new)))
                yield Move("wave", (move.variety, way), move.squares, cost, build)

    # --- Arguments of functions ---

    def _arguments(self, site: Site) -> list[Argument]:
        """Those in use, and the u of which a step function, times the response, best fits the residual."""
        (products, order), transform = self.lattice.arguments, self.problem.transform
        weighted = self.free.residual * self.problem.weights
        slopes = site.response * (weighted if transform is None else transform.T @ weighted)
        bins = min(_BINS, len(slopes) // (FEW + 1)) or 1
        packed = slopes + 1j * (site.response * self.problem.row_weights) ** 2  # so that one pass sums both
        totals = np.add.reduceat(packed[order], np.arange(bins) * len(slopes) // bins, axis=1)
        gains = (totals.real**2 / (totals.imag + SMALLEST)).sum(axis=1)
        best = np.argsort(-gains * _PER_COLUMN ** np.array([len(powers) for powers in products]))
        chosen = [products[place] for place in best[: FEW if site.is_shallow else 1]]
        inner = (as_argument(term.source) for term in self.solution.program.terms if term.parent.path)
        chosen += [*filter(None, inner)][:FEW]
        return self._usable(chosen, self.columns if len(self.columns) <= 2 else (), site.is_shallow)

    def _usable(self, chosen: list[Powers], columns: Sequence[int], with_logarithm: bool) -> list[Argument]:
        chosen = chosen + [((column, 1),) for column in columns]
        if with_logarithm and len(columns) == 1 and "log" in self.forms.functions:
            chosen.append(((Call("log", alone(columns[0])), 1),))
        return [each for each in map(self.lattice.argument, dict.fromkeys(chosen)) if each.usable]

    def _both_ways(self, argument: Argument) -> list[Argument]:
        """The argument, and its reciprocal if that is finite."""
        turns = (1, -1) if argument.values.min() > 0 else (1,)
        return [self.lattice.argument(raised(argument.powers, turn)) for turn in turns]


def weakest_terms(solution: ConstantsFit, unpaid: bool = False) -> list[TermNode]:
    """The terms that could be dropped, the least sure first; or the first that does not pay its price."""
    terms = [term for term in solution.program.terms if term.slot is not None and len(term.parent.terms) > 1]
    slots = np.array([term.slot for term in terms], dtype=int)
    sizes, errors = solution.constants[slots], solution.errors[slots]
    if unpaid:
        prices = np.array([solution.problem.prior.of_term(term.source) for term in terms])
        return [terms[place] for place in weak_terms(sizes, errors, prices, most=1)[0]]
    return [terms[place] for place in np.argsort(np.abs(sizes) / np.linalg.norm(errors, axis=1))]


def _added(end: Site, size: float, powers: Powers) -> Sum:
    return end.put(Product(float(size * end.term.coefficient), end.term.powers + powers))


def _with_one_logarithm(expression: Sum) -> Iterator[Sum]:
    """The logarithms in a sum as that of one product, if their coefficients have whole ratios."""
    inside: dict[Product, Sum] = {}
    for term in expression.terms:
        match term:
            case Product(size, ((Call("log", argument), 1),)) if size:
                inside[term] = argument
    if len(inside) > 1:
        least = min((term.coefficient for term in inside), key=magnitude)
        ratios = np.array([term.coefficient / least for term in inside], dtype=float)
        if np.abs(ratios).max() < HALVES[-1] and np.allclose(ratios, ratios.round(), atol=_SMALL_EXPONENT):
            powers = tuple(
                (Call("", each), round(r)) for each, r in zip(inside.values(), ratios, strict=True)
            )
            merged = Product(float(least), ((Call("log", sum_of(Product(1, powers))), 1),))
            yield sum_of(*(term for term in expression.terms if term not in inside), merged)


def _beside_one(size: float, wave: Call) -> Call:
    return Call("", sum_of(Product(1), Product(size, ((wave, 1),))))


def _variants(call: Any, exponent: Number) -> Iterator[tuple[Power, ...]]:
    """In place of a function or bracket: nothing, the start of its series, or another exponent."""
    yield ()
    if call.function in ("sin", "tanh", "asin", "atanh"):
        yield ((Call("", call.argument), exponent),)
    smaller, larger = ([e for e in HALVES if e and sign * e > sign * exponent] for sign in (-1, 1))
    for other in smaller[-1:] + larger[:1] + [float(exponent)] * (not isinstance(exponent, float)):
        if not call.function or call.function != "exp" and isinstance(other, int):
            yield ((call, other),)


def monomial_of(term: Product) -> Powers:
    return tuple(power for power in term.powers if not isinstance(power[0], Call))


def as_argument(term: Product) -> Powers:
    """A monomial with whole exponents, turned and reduced as the lattice writes its arguments."""
    exponents = np.array([float(exponent) for _, exponent in term.powers])
    if monomial_of(term) != term.powers or not 0 < np.abs(exponents).sum() < np.inf:
        return ()
    whole = np.round(2 * exponents / np.abs(exponents).max()).astype(int)
    whole //= np.gcd.reduce(whole) * np.sign(whole[whole != 0][0])
    return tuple((base, power) for (base, _), power in zip(term.powers, whole.tolist(), strict=True) if power)


def _best_of_each(families: Sequence[int], gains: np.ndarray) -> list[int]:
    """The row with the largest gain in each family, if that is at least half of the largest of all."""
    rows = np.argsort(gains)[np.count_nonzero(gains <= gains.max(initial=0) / 2) :]
    return list({families[row]: row for row in rows.tolist()}.values())
