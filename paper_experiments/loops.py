"""Classic integer loops with their known polynomial invariants.

Each function yields the loop's variables, inputs included, at the head of every pass. Most are the usual
test programs of the literature on invariant generation, under their usual names.
"""

import math
import random
from collections.abc import Callable, Iterator
from typing import NamedTuple

import sympy

State = tuple[int, ...]


class Loop(NamedTuple):
    name: str
    variables: tuple[sympy.Symbol, ...]
    invariants: list[sympy.Expr]  # these generate all the others
    run: Callable[..., Iterator[State]]
    inputs: tuple[range, ...]  # from which each argument is drawn

    def trace(self, seed: int = 0, runs: int = 60) -> list[State]:
        draw = random.Random(seed)
        arguments = (
            [draw.choice(values) for values in self.inputs] for _ in range(runs if self.inputs else 1)
        )
        return [state for each in arguments for state in self.run(*each)]


LOOPS: list[Loop] = []


def loop(names: str, invariants: Callable[..., list], *inputs: range) -> Callable:
    def register(run: Callable[..., Iterator[State]]) -> Callable[..., Iterator[State]]:
        variables = sympy.symbols(names)
        LOOPS.append(
            Loop(run.__name__, variables, list(map(sympy.expand, invariants(*variables))), run, inputs)
        )
        return run

    return register


@loop("x y q r", lambda x, y, q, r: [q * y + r - x], range(20, 400), range(3, 40))
def division(x, y):
    q, r = 0, x
    while r >= y:
        yield x, y, q, r
        q, r = q + 1, r - y
    yield x, y, q, r


@loop("x y q r a b", lambda x, y, q, r, a, b: [a * y - b, q * y + r - x], range(50, 5000), range(1, 40))
def cohen_division(x, y):
    q, r = 0, x
    while r >= y:
        a, b = 1, y
        yield x, y, q, r, a, b
        while r >= 2 * b:
            a, b = 2 * a, 2 * b
            yield x, y, q, r, a, b
        q, r = q + a, r - b


@loop("x y q a b", lambda x, y, q, a, b: [q * y + a + b - x], range(10, 90), range(2, 20))
def manna_division(x, y):
    q, a, b = 0, 0, x
    while b:
        yield x, y, q, a, b
        q, a, b = (q + 1, 0, b - 1) if a + 1 == y else (q, a + 1, b - 1)


@loop("A B r d p q", lambda A, B, r, d, p, q: [q * B + r - A, B * p - d], range(100, 10**6), range(1, 99))
def hardware_division(A, B):
    r, d, p, q = A, B, 1, 0
    while r >= d:
        d, p = 2 * d, 2 * p
    while p != 1:
        yield A, B, r, d, p, q
        d, p = d // 2, p // 2
        if r >= d:
            r, q = r - d, q + p


@loop("A B q r b", lambda A, B, q, r, b: [q * b + r - A], range(100, 10**6), range(1, 99))
def binary_division(A, B):
    q, r, b = 0, A, B
    while r >= b:
        b *= 2
    while b != B:
        yield A, B, q, r, b
        q, b = 2 * q, b // 2
        if r >= b:
            q, r = q + 1, r - b


@loop("n a s t", lambda n, a, s, t: [2 * a + 1 - t, (a + 1) ** 2 - s], range(10, 2000))
def square_root(n):
    a, s, t = 0, 1, 1
    while s <= n:
        yield n, a, s, t
        a, t = a + 1, t + 2
        s += t


@loop("n p q r", lambda n, p, q, r: [p**2 + r * q - n * q], range(10, 10**6))
def dijkstra_square_root(n):
    p, q, r = 0, 1, n
    while q <= n:
        q *= 4
    while q != 1:
        yield n, p, q, r
        q //= 4
        h, p = p + q, p // 2
        if r >= h:
            p, r = p + q, r - h


@loop("a x r", lambda a, x, r: [r**2 - r + 2 * x - 2 * a], range(10, 1000))
def freire_square_root(a):
    x, r = a, 0
    while x > r:
        yield a, x, r
        x, r = x - r, r + 1


@loop(
    "a x r s",
    lambda a, x, r, s: [12 * r**2 + 1 - s, 4 * r**3 - 6 * r**2 + 3 * r + x - 4 * a - 1],
    range(100, 30000),
)
def freire_cube_root(a):
    """With x and s multiplied by 4, so that they are whole."""
    x, r, s = 4 * a, 1, 13
    while x > s:
        yield a, x, r, s
        x, s, r = x - s, s + 24 * r + 12, r + 1


@loop("n x y z", lambda n, x, y, z: [6 * n + 6 - z, 3 * n**2 + 3 * n + 1 - y, n**3 - x])
def cohen_cube():
    x, y, z = 0, 1, 6
    for n in range(60):
        yield n, x, y, z
        x, y, z = x + y, y + z, z + 6


@loop(
    "x y a b p q r s",
    lambda x, y, a, b, p, q, r, s: [p * s - q * r - 1, x * p + y * r - a, x * q + y * s - b],
    range(1, 300),
    range(1, 300),
)
def extended_euclid(x, y):
    a, b, p, q, r, s = x, y, 1, 0, 0, 1
    while a != b:
        yield x, y, a, b, p, q, r, s
        if a > b:
            a, p, r = a - b, p - q, r - s
        else:
            b, q, s = b - a, q - p, s - r


@loop(
    "x y a b p q r s",
    lambda x, y, a, b, p, q, r, s: [(p * s - q * r) ** 2 - 1, x * p + y * r - a, x * q + y * s - b],
    range(1, 10**9),
    range(1, 10**9),
)
def extended_euclid_by_quotients(x, y):
    a, b, p, q, r, s = x, y, 1, 0, 0, 1
    while b:
        yield x, y, a, b, p, q, r, s
        k = a // b
        a, b, p, q, r, s = b, a - k * b, q, p - k * q, s, r - k * s


@loop("a b x y u v", lambda a, b, x, y, u, v: [x * u + y * v - 2 * a * b], range(1, 300), range(1, 300))
def lcm(a, b):
    x, y, u, v = a, b, b, a
    while x != y:
        yield a, b, x, y, u, v
        if x > y:
            x, v = x - y, u + v
        else:
            y, u = y - x, u + v


@loop("a b x y z", lambda a, b, x, y, z: [z + x * y - a * b], range(1, 500), range(1, 5000))
def binary_product(a, b):
    x, y, z = a, b, 0
    while y:
        yield a, b, x, y, z
        x, y, z = 2 * x, y // 2, z + x * (y % 2)


@loop("x y a b p q", lambda x, y, a, b, p, q: [q + a * b * p - x * y], range(1, 2000), range(1, 2000))
def four_branch_product(x, y):
    a, b, p, q = x, y, 1, 0
    while a and b:
        yield x, y, a, b, p, q
        if a % 2 == 0 and b % 2 == 0:
            a, b, p = a // 2, b // 2, 4 * p
        elif b % 2 == 0:
            a, q = a - 1, q + b * p
        elif a % 2 == 0:
            b, q = b - 1, q + a * p
        else:
            a, b, q = a - 1, b - 1, q + (a + b - 1) * p


@loop("z x y", lambda z, x, y: [x * z - x - y * z + 1], range(2, 60))
def geometric_series(z):
    x, y = 1, 1
    for _ in range(14):
        yield z, x, y
        x, y = x * z + 1, y * z


@loop("z a x y", lambda z, a, x, y: [x * z - x + a - a * y * z], range(2, 60), range(1, 99))
def scaled_geometric_series(z, a):
    x, y = a, 1
    for _ in range(14):
        yield z, a, x, y
        x, y = x * z + a, y * z


@loop("A R u v r", lambda A, R, u, v, r: [u**2 - 2 * u - v**2 + 2 * v - 4 * (A + r)], range(101, 9001, 2))
def fermat_factoring(A):
    R = math.isqrt(A - 1) + 1
    u, v, r = 2 * R + 1, 1, R * R - A
    for _ in range(60):
        yield A, R, u, v, r
        if r > 0:
            r, v = r - v, v + 2
        elif r < 0:
            r, u = r + u, u + 2


@loop(
    "n d r k q",
    lambda n, d, r, k, q: [d**2 * q - 4 * r * d + 4 * k * d - 2 * q * d + 8 * r - 8 * n],
    range(10**5 + 1, 10**6, 2),
    range(201, 261, 2),
)
def knuth_factoring(n, d):
    r, k, q = n % d, n % (d - 2), 4 * (n // (d - 2) - n // d)
    while r and d <= math.isqrt(n) and d < 300:
        yield n, d, r, k, q
        r, k, d = 2 * r - k + q, r, d + 2
        while r < 0:
            r, q = r + d, q + 4
        while r >= d:
            r, q = r - d, q - 4


@loop("a b", lambda a, b: [(a**2 + a * b - b**2) ** 2 - 1])
def fibonacci():
    a, b = 0, 1
    for _ in range(100):
        yield a, b
        a, b = b, a + b


def _add_power_sum(power: int) -> None:
    def run() -> Iterator[State]:
        return ((n, sum(i**power for i in range(n + 1))) for n in range(60))

    run.__name__, i = f"power_sum_{power}", sympy.Symbol("i")
    loop("n s", lambda n, s: [sympy.summation(i**power, (i, 0, n)) - s])(run)


for _power in range(1, 7):
    _add_power_sum(_power)
