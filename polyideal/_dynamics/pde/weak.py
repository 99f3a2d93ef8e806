"""The weak form: each term's mean in each window, and how the noise of the fields enters those means."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, reduce
from itertools import product

import numpy as np
from scipy import ndimage

from polyideal._dynamics.pde.terms import Factor, Factors, Term
from polyideal._dynamics.pde.windows import Axis, Orders, contract

_QUIETING = 0.32  # without this share of its rough part, white noise has about half its variance
_ROUGH = 0.125  # of half a window; what varies over a shorter way is rough
_NOISE_REACH = 3  # deviations; a larger rough part is a shock

# For each real source of noise, which is a field and the unit 1 or i, and for each derivative of the windows:
# the weight with which a unit of that noise in each cell enters an equation's residuals.
Responses = dict[tuple[int, complex], dict[Orders, np.ndarray]]


@dataclass(frozen=True, eq=False)
class WeakForm:
    axes: list[Axis]
    fields: list[np.ndarray]  # on the cells in use, with 0 where a value is missing
    noise: list[np.ndarray]  # the deviation of each cell's real part, and of its imaginary part
    missing: np.ndarray
    bias_share: float = 1.0  # of the noise's variance that is still in the fields

    @cached_property
    def usable(self) -> np.ndarray:
        """For each window, whether it holds no missing cell."""
        return contract(self.missing * 1.0, [axis.inside * 1.0 for axis in self.axes]).ravel() == 0

    def columns(self, terms: Sequence[Term]) -> np.ndarray:
        """The (rows, terms) means in the usable windows, without the bias that noise gives products."""
        unbiased, places = self._unbiased(), defaultdict(list)
        for place, term in enumerate(terms):
            places[term.factors, term.outer[0]].append(place)
        columns = np.empty((self.usable.sum(), len(terms)), np.result_type(*self.fields))
        for (factors, order), own in places.items():
            in_time = contract(unbiased(factors), [self.axes[0].weights[order]])
            for place in own:
                others = terms[place].outer[1:]
                means = contract(in_time, [a.weights[k] for a, k in zip(self.axes[1:], others, strict=True)])
                columns[:, place] = terms[place].unit * means.ravel()[self.usable]
        return np.concatenate([part(columns) for part in self.parts])

    def _unbiased(self) -> Callable[[Factors], np.ndarray]:
        """Wick's product, whose mean is the product without noise. For a power it is Hermite's polynomial."""
        variances = [self.bias_share * deviation**2 for deviation in self.noise]

        @cache
        def single(factor: Factor) -> np.ndarray:
            field = self.fields[factor.field]
            return self._derivative(field.conj() if factor.conjugate else field, factor.orders)

        def unbiased(factors: Factors) -> np.ndarray:
            if not factors:
                return np.ones(self.missing.shape)
            rest, last = factors[:-1], factors[-1]
            values = (plain if not any(rest and rest[-1].orders) else unbiased)(rest) * single(last)
            for other in set(rest):
                if shared := rest.count(other) * self._shared_noise(other, last):
                    place = rest.index(other)
                    values -= shared * variances[last.field] * unbiased(rest[:place] + rest[place + 1 :])
            return values

        plain = cache(unbiased)
        return lambda factors: unbiased(factors).astype(np.result_type(*self.fields), copy=False)

    def _shared_noise(self, first: Factor, second: Factor) -> float:
        """The mean product of the two factors' errors, for a noise of 1."""
        is_complex = np.iscomplexobj(self.fields[first.field])
        if first.field != second.field or (is_complex and first.conjugate == second.conjugate):
            return 0.0
        shared = 1.0 + is_complex
        for axis, a, b in zip(self.axes, first.orders, second.orders, strict=True):
            shared *= axis.kernel(a) @ axis.kernel(b)
        return shared

    def _derivative(self, values: np.ndarray, orders: Orders) -> np.ndarray:
        # The windows all but vanish near the edges, where the kernel reaches past the grid.
        for place in np.flatnonzero(orders):
            kernel = self.axes[place].kernel(orders[place])
            values = ndimage.correlate1d(values, kernel, place, mode="nearest")
        return values

    def responses(self, equation: Mapping[Term, float]) -> Responses:
        """Linearize a sum of terms in the noise, and move every derivative of the noise onto the windows."""
        unbiased = self._unbiased()
        responses: Responses = defaultdict(lambda: defaultdict(lambda: np.zeros(())))
        for (outer, factors, phase), coefficient in equation.items():
            for place, (orders, field, conjugate) in enumerate(factors):
                others = unbiased(factors[:place] + factors[place + 1 :])
                for moved in product(*(range(order + 1) for order in orders)):
                    left = tuple(np.subtract(orders, moved).tolist())
                    multiple = coefficient * (-1) ** sum(left) * math.prod(map(math.comb, orders, moved))
                    weight = phase * multiple * self._derivative(others, left) * self.noise[field]
                    for unit in (1, 1j)[: 1 + np.iscomplexobj(self.fields[field])]:
                        key = tuple(np.add(outer, moved).tolist())
                        own = responses[field, unit]
                        own[key] = own[key] + weight * (unit.conjugate() if conjugate else unit)
        return responses

    @property
    def parts(self) -> tuple[Callable[[np.ndarray], np.ndarray], ...]:
        """The rows of a regression are the real parts of the means, and then any imaginary parts."""
        return (np.real, np.imag)[: 1 + any(map(np.iscomplexobj, self.fields))]

    @property
    def places(self) -> np.ndarray:
        """For each row of the regression, the number of its window along each axis."""
        return np.tile(np.argwhere(self.usable.reshape(self.shape)), (len(self.parts), 1))

    def covariance(self, responses: Responses) -> np.ndarray:
        """Of the rows of the regression. Only windows that overlap share noise."""
        orders = list(dict.fromkeys(key for own in responses.values() for key in own))
        numbers = [
            np.ravel_multi_index(np.ix_(*(axis.pairs[side] for axis in self.axes)), self.shape)
            for side in (0, 1)
        ]
        blocks = np.zeros((len(self.parts), len(self.usable)) * 2)
        for a, b in product(orders, repeat=2):
            both = [own for own in responses.values() if a in own and b in own]
            if not both or a > b:
                continue
            overlaps = [
                axis.weights[k][axis.pairs[0]] * axis.weights[m][axis.pairs[1]]
                for axis, k, m in zip(self.axes, a, b, strict=True)
            ]
            for (p, first), (q, second) in product(enumerate(self.parts), repeat=2):
                cells = reduce(np.add, (first(own[a]) * second(own[b]) for own in both))
                blocks[p, numbers[0], q, numbers[1]] += contract(cells, overlaps) * (1 if a < b else 0.5)
        rows = np.tile(self.usable, len(self.parts))
        half = blocks.reshape(len(rows), len(rows))[np.ix_(rows, rows)]
        return half + half.T

    @cached_property
    def quieter(self) -> "WeakForm":
        """The fields with about half the variance of their noise.

        A product that is linearized there has the right variance to second order. At the fields themselves it
        would count that order twice, and any noisy term would seem to lower the chi-square.
        """
        fields, widths = [], [max(axis.half * _ROUGH, 1) for axis in self.axes]
        for field, noise in zip(self.fields, self.noise, strict=True):
            rough = field - ndimage.gaussian_filter(field, widths, mode="nearest")
            fields.append(field - _QUIETING * rough / np.maximum(np.abs(rough) / (_NOISE_REACH * noise), 1))
        return replace(self, fields=fields, bias_share=0.5)

    def adjusted(self, responses: Responses, multipliers: np.ndarray) -> "WeakForm":
        """The fields less the noise that the residuals reveal. `multipliers` is covariance^-1 residuals."""
        fields, spread = list(self.fields), np.zeros(len(self.usable), np.result_type(*self.fields))
        spread[self.usable] = (1, 1j)[: len(self.parts)] @ multipliers.reshape(len(self.parts), -1)
        for (field, unit), own in responses.items():
            for orders, weight in own.items():
                back = [axis.weights[k].T for axis, k in zip(self.axes, orders, strict=True)]
                cells = np.real(np.conj(weight) * contract(spread.reshape(self.shape), back))
                fields[field] = fields[field] - unit * self.noise[field] * cells
        return replace(self, fields=fields)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis.centres) for axis in self.axes)
