"""Time `vanishing_ideal` against NumPy that is told the answer, with every oracle, in one process."""

import time
import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits

from paper_experiments.report import argument_parser, markdown_table, publish
from paper_experiments.workloads import NAMES, PSI, KnownAnswer, workload
from polyideal import ConvergenceWarning, FrankWolfe, Ideal, vanishing_ideal

VARIANTS = ("fully-corrective", "blended-pairwise", "pairwise", "away-step", "vanilla")
fit = partial(vanishing_ideal, psi=PSI, scale=None, progress=False)


def best_times(
    calls: dict[str, Callable[[], object]], seconds: float, clock: Callable[[], float] = time.process_time
) -> dict[str, float]:
    """The least CPU time of each call. They take turns, so a slow spell of the machine hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    while due := [name for name in calls if not times[name] or sum(times[name]) < seconds]:
        for name in due:
            start = clock()
            calls[name]()
            times[name].append(clock() - start)
    return {name: min(values) for name, values in times.items()}


def traced(call: Callable[[], object]) -> tuple[object, str]:
    """The call's result, and its peak memory in MB."""
    tracemalloc.start()
    result = call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, f"{peak / 1e6:.1f}"


def nonzeros(ideal: Ideal) -> str:
    return f"{ideal._polynomials.coefficients.nnz - len(ideal.leading_terms):,}"


def fit_by_qr(X: np.ndarray, oracle: str) -> Ideal:
    with mock.patch("polyideal._oracles.panel.GRAM_RESOLUTION", np.inf):
        return fit(X, oracle=oracle)


def oracle_rows(name: str, X: np.ndarray, seconds: float, with_cvxpy: bool) -> list[list[object]]:
    answer = fit(X, oracle="lstsq")
    calls = {"baseline": partial(KnownAnswer(answer.order_ideal, answer.leading_terms), X)}
    calls |= {
        oracle: partial(fit, X, oracle=oracle) for oracle in ("lstsq", "frank-wolfe", "svd", "gradient")
    }
    calls["lstsq, by QR"] = partial(fit_by_qr, X, "lstsq")
    if with_cvxpy:
        calls["cvxpy"] = partial(fit, X, oracle="cvxpy")
    for call in calls.values():
        call()  # loads the compiled code
    results = {label: traced(call) for label, call in calls.items()}
    times, rows = best_times(calls, seconds), []
    for label, (ideal, memory) in results.items():
        row = [name, label, f"{1000 * times[label]:,.1f}", f"{times[label] / times['baseline']:.2f}", memory]
        if isinstance(ideal, Ideal):
            verified = "yes" if ideal.verify(X) else "NO"
            row += [len(ideal.order_ideal), len(ideal.leading_terms), nonzeros(ideal), verified]
        rows.append(row + [""] * (9 - len(row)))
    return rows


def variant_rows(X: np.ndarray, seconds: float) -> list[list[object]]:
    rows = []
    for variant in VARIANTS:
        call = partial(fit, X, oracle=FrankWolfe(variant=variant))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            ideal = call()
            times = best_times({"default": partial(fit, X), "variant": call}, seconds)
        converged = "no" if caught else "yes"
        rows.append([variant, f"{times['variant'] / times['default']:.1f}", nonzeros(ideal), converged])
    return rows


def use_row(name: str, X: np.ndarray, seconds: float) -> list[object]:
    sparse, dense = fit(X), fit(X, oracle="lstsq")
    calls = {
        "fit": partial(fit, X),
        "verify": partial(sparse.verify, X),
        "sparse": partial(sparse.evaluate, X),
        "dense": partial(dense.evaluate, X),
    }
    times = best_times(calls, seconds)
    times |= best_times({"symbolic": lambda: replace(sparse).generators}, seconds)  # a copy has no cache
    pairs = (("verify", "fit"), ("dense", "sparse"), ("symbolic", "fit"))
    return [name, *(f"{times[a] / times[b]:.2f}" for a, b in pairs)]


def second_core_row(name: str, X: np.ndarray, seconds: float) -> list[object]:
    """Unlike the other figures this one is wall time, so it needs a machine that does nothing else."""
    times = {}
    for cores in (1, 2):
        with threadpool_limits(cores):
            times |= best_times({str(cores): partial(fit, X, oracle="lstsq")}, seconds, time.perf_counter)
    return [name, f"{times['1'] / times['2']:.2f}"]


def tiny_psi_row(psi: float, seconds: float) -> list[object]:
    X = np.random.default_rng(0).random((1000, 2))
    calls = {oracle: partial(fit, X, psi=psi, oracle=oracle) for oracle in ("lstsq", "frank-wolfe")}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # at psi = 0, rounding decides the last degree
        dense, sparse = (call() for call in calls.values())
        times = best_times(calls, seconds)
    ratio = f"{times['frank-wolfe'] / times['lstsq']:.1f}"
    return [
        f"{psi:g}",
        f"{1000 * times['lstsq']:.0f}",
        ratio,
        len(sparse.order_ideal),
        nonzeros(dense),
        nonzeros(sparse),
    ]


def printing_ratio(columns: int, seconds: float) -> str:
    """The time of `to_text()` for 50 points and degree 1, over that for a tenth of the columns."""
    X = np.random.default_rng(0).random((50, columns))
    ideals = {"all": fit(X, max_degree=1), "tenth": fit(X[:, : columns // 10], max_degree=1)}
    calls = {name: lambda ideal=ideal: replace(ideal).to_text() for name, ideal in ideals.items()}
    times = best_times(calls, seconds)
    ratio = times["all"] / times["tenth"]
    return f"to_text() at {columns:,} columns takes {ratio:.0f} times as long as at a tenth of them."


def main(argv: list[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--cores", action="store_true", help="measure only the gain of a second core")
    arguments = parser.parse_args(argv)
    quick = arguments.quick
    seconds, names = (0.0, ("deep",)) if quick else (1.0, NAMES)
    points = {name: workload(name, quick=quick) for name in names}
    if arguments.cores:
        rows = [second_core_row(name, X, seconds) for name, X in points.items()]
        publish("second_core", markdown_table(["Workload", "Gain of a second core"], rows), quick=quick)
        return
    assert fit([[0.0]]).generators  # SymPy's import is not part of any figure
    with threadpool_limits(1):
        # On `wide`, cvxpy would solve 2,400 dense programs of up to 660 variables.
        oracles = [row for name, X in points.items() for row in oracle_rows(name, X, seconds, name != "wide")]
        uses = [use_row(name, X, seconds) for name, X in points.items()]
        variants = variant_rows(points[names[0]], seconds / 3)
        tiny = [tiny_psi_row(psi, seconds / 2) for psi in ([1e-7] if quick else [1e-7, 1e-9, 1e-11, 0])]
        printing = printing_ratio(600 if quick else 1200, seconds)
    header = ["Workload", "Oracle", "ms", "Over baseline", "Peak MB", "O", "G", "Non-leading", "Verified"]
    use_header = ["Workload", "verify over fit", "evaluate, dense over sparse"]
    tables = [
        markdown_table(header, oracles),
        markdown_table(["Variant", "Time over the default's", "Non-leading", "Always converged"], variants),
        markdown_table([*use_header, "SymPy generators over fit"], uses),
        markdown_table(
            [
                "psi",
                "lstsq, ms",
                "Frank-Wolfe over lstsq",
                "O",
                "Non-leading, lstsq",
                "Non-leading, Frank-Wolfe",
            ],
            tiny,
        ),
        printing,
    ]
    publish("speed", "\n\n".join(tables), quick=quick)


if __name__ == "__main__":
    main()
