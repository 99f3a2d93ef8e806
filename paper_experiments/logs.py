"""How often `identify_dynamics` recovers a polynomial system from a log with faults.

    python -m paper_experiments.logs

Each run has 1,000 samples of one trajectory with 1% noise. It is right if it has exactly the true terms, each
with a coefficient within 10%.
"""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from paper_experiments.report import argument_parser, markdown_table, publish
from paper_experiments.systems import STANDARD, UNSEEN, System, recovered, terms_of
from polyideal import identify_dynamics

NOISE, SEEDS, STRIDE = 0.01, (101, 102), 5
# From the noisy states in units of their deviations, and a source of randomness, to the logged states.
Fault = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def spikes(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return X + (rng.random(X.shape) < 0.02) * rng.choice([-1, 1], X.shape) * rng.uniform(0.5, 5, X.shape)


def missing(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    lost, start = rng.random(X.shape) < 0.1, rng.integers(len(X) // 2)
    lost[start : start + len(X) // 20] = True
    return np.where(lost, np.nan, X)


def quantized(X: np.ndarray, _: np.random.Generator) -> np.ndarray:
    return np.round(X * 10) / 10


FAULTS: dict[str, Fault] = {
    "None": lambda X, _: X,
    "2% of cells are spikes of 0.5 to 5 deviations": spikes,
    "10% of cells are missing, and an outage takes 5% of the rows": missing,
    "Steps of a tenth of the deviation": quantized,
    "All three": lambda X, rng: missing(quantized(spikes(X, rng), rng), rng),
}


def measure(system: System, fault: Fault, seed: int) -> tuple[bool, bool]:
    """Whether the model is right, and whether it has a note."""
    t, X = (each[::STRIDE] for each in system.clean)
    rng, units = np.random.default_rng(seed), X.std(axis=0)
    model = identify_dynamics(fault(X / units + NOISE * rng.normal(size=X.shape), rng) * units, t)
    return recovered(list(map(terms_of, model.equations)), system.equations), bool(model.notes)


def main(argv: Sequence[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(argv).quick
    systems = [STANDARD["Duffing"]] if quick else [*STANDARD.values(), *UNSEEN.values()]
    cases = list(product(systems, SEEDS[:1] if quick else SEEDS))
    rows = []
    for name, fault in FAULTS.items():
        right, noted = np.transpose([measure(system, fault, seed) for system, seed in cases])
        rows.append([name, right.sum(), (~right & noted).sum(), (~right & ~noted).sum()])
    header = ["Fault", f"Right, of {len(cases)}", "Wrong, with a note", "Wrong, no note"]
    publish("logs", markdown_table(header, rows), quick=quick)


if __name__ == "__main__":
    main()
