"""How often identify_dynamics recovers two chaotic maps, and how long it takes on forty coupled states."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from paper_experiments.report import argument_parser, markdown_table, publish
from paper_experiments.systems import System, recovered, terms_of, with_noise
from polyideal import identify_dynamics

PROTOCOL = (
    "Maps of 500 steps, and rings of 2,000 samples. Noise is a share of each state's deviation. The "
    "method was developed on these systems."
)
MAPS = {
    "Logistic": System(lambda x: (3.9 * x * (1 - x),), (0.3,), 0),
    "Hénon": System(lambda x, y: (1 - 1.4 * x**2 + y, 0.3 * x), (0.1, 0.1), 0),
}


def orbit(rule: Callable[..., Sequence[float]], start: Sequence[float], steps: int = 500) -> np.ndarray:
    points = [start]
    while len(points) < steps:
        points.append(rule(*points[-1]))
    return np.array(points, dtype=float)


def lorenz_96(*x: Any) -> list[Any]:
    return [(x[(i + 1) % len(x)] - x[i - 2]) * x[i - 1] - x[i] + 8 for i in range(len(x))]


def duffing_ring(*x: Any) -> list[Any]:
    """Positions and speeds by turns. Each oscillator is driven by the one before it."""
    return [rate for i in range(0, len(x), 2) for rate in (x[i + 1], 0.6 * x[i - 2] - x[i] - x[i] ** 3)]


def maps(levels: Sequence[float], seeds: int) -> str:
    def wins(system: System, level: float) -> int:
        clean = orbit(system.rates, system.start)
        models = (identify_dynamics(with_noise(clean, level, seed), discrete=True) for seed in range(seeds))
        return sum(recovered(list(map(terms_of, model.equations)), system.equations) for model in models)

    rows = [[name, *(wins(system, level) for level in levels)] for name, system in MAPS.items()]
    return markdown_table([f"Recovered of {seeds}", *(f"{level:.0%}" for level in levels)], rows)


def rings(states: int, samples: int) -> str:
    rows, t = [], np.linspace(0, 20, samples)
    for name, rates in {"Lorenz 96": lorenz_96, "Duffing oscillators": duffing_ring}.items():
        system = System(rates, tuple(np.random.default_rng(0).standard_normal(states)), 20)
        X, started = with_noise(system.solve(t), 0.01, 0), time.process_time()
        model = identify_dynamics(X, t)
        seconds = time.process_time() - started
        pairs = zip(model.equations, system.equations, strict=True)
        rows.append(
            [name, sum(recovered([terms_of(found)], [true]) for found, true in pairs), f"{seconds:.1f}"]
        )
    return markdown_table(["Ring, at 1% noise", f"Equations recovered, of {states}", "CPU seconds"], rows)


def main(argv: Sequence[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(argv).quick
    tables = [maps([0.02], 1), rings(4, 500)] if quick else [maps([0.02, 0.05, 0.1], 10), rings(40, 2000)]
    publish("maps_and_rings", "\n\n".join([PROTOCOL, *tables]), quick=quick)


if __name__ == "__main__":
    main()
