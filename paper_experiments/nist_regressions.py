"""NIST's 27 nonlinear regressions: `fit_relation` with no start, beside SciPy's `curve_fit` and lmfit.

A fit counts if its residual sum of squares is within 1e-6 of the certified one. The peers get exact
derivatives, tight tolerances and 10,000 evaluations, and each counts if either of two methods does.
Without a start, they begin with every parameter at 1, which is the default of `curve_fit`.
"""

import json
import os
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import sympy
from scipy.optimize import curve_fit

from paper_experiments.report import argument_parser, markdown_table, publish
from polyideal import fit_relation

TOLERANCES = {"ftol": 1e-14, "xtol": 1e-14, "gtol": 1e-14}
EVALUATIONS = 10_000


class Regression(NamedTuple):
    name: str
    table: pd.DataFrame
    equation: sympy.Eq
    certified: dict

    def reaches(self, parameters: dict[str, float]) -> bool:
        """Lanczos1 has no noise, so its certified sum is a matter of rounding; a floor allows for that."""
        left, right = (_function(side, self.table)(parameters) for side in self.equation.args)
        return bool(np.sum((left - right) ** 2) <= self.certified["rss"] * (1 + 1e-6) + 1e-24)

    def deviation_miss(self, errors: dict[str, float]) -> float:
        """The largest relative miss of a certified deviation. They are sorted, since like parts may swap."""
        found, certified = sorted(errors.values()), sorted(self.certified["certified_sd"].values())
        return float(np.abs(np.divide(found, certified) - 1).max())


def regressions(folder: Path) -> Iterator[Regression]:
    for line in (folder / "nist/nonlinear/certified.jsonl").read_text("utf-8").splitlines():
        entry = json.loads(line)
        equation = sympy.Eq(sympy.parse_expr(entry["lhs"]), sympy.parse_expr(entry["model"]))
        yield Regression(
            entry["name"], pd.read_csv(folder / f"nist/nonlinear/{entry['name']}.csv"), equation, entry
        )


def _function(expression: sympy.Expr, table: pd.DataFrame) -> Callable[[dict[str, float]], np.ndarray]:
    symbols = sorted(expression.free_symbols, key=str)
    compiled, columns = sympy.lambdify(symbols, expression), {name: table[name].to_numpy() for name in table}
    return lambda values: compiled(*({**columns, **values}[s.name] for s in symbols)) + np.zeros(len(table))


def peer_reaches(case: Regression, peer: str, start: Sequence[float]) -> bool:
    names, y = list(case.certified["certified"]), _function(case.equation.lhs, case.table)({})
    model = _function(case.equation.rhs, case.table)
    slopes = [_function(case.equation.rhs.diff(sympy.Symbol(name)), case.table) for name in names]

    def jacobian(values: dict[str, float]) -> np.ndarray:
        return np.column_stack([slope(values) for slope in slopes])

    def with_scipy(method: str, **options: object) -> dict[str, float]:
        named = partial(zip, names, strict=True)
        fit = partial(curve_fit, lambda _, *p: model(dict(named(p))), None, y, start, method=method)
        return dict(named(fit(jac=lambda _, *p: jacobian(dict(named(p))), **options, **TOLERANCES)[0]))

    def with_lmfit(method: str, derivatives: str) -> dict[str, float]:
        import lmfit

        parameters = lmfit.create_params(**dict(zip(names, start, strict=True)))
        options = {
            derivatives: lambda p, **_: jacobian(p.valuesdict()),
            "max_nfev": EVALUATIONS,
            **TOLERANCES,
        }
        return lmfit.minimize(
            lambda p: model(p.valuesdict()) - y, parameters, method, **options
        ).params.valuesdict()

    attempts = {
        "curve_fit": [
            partial(with_scipy, "lm", maxfev=EVALUATIONS),
            partial(with_scipy, "trf", max_nfev=EVALUATIONS),
        ],
        "lmfit": [partial(with_lmfit, "leastsq", "Dfun"), partial(with_lmfit, "least_squares", "jac")],
    }
    for attempt in attempts[peer]:
        # The peers raise these when they run out of evaluations or meet a value that is not finite.
        with suppress(RuntimeError, ValueError), warnings.catch_warnings(action="ignore"):
            if case.reaches(attempt()):
                return True
    return False


def main(argv: Sequence[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(argv).quick
    cases, rows = list(regressions(Path(os.environ["POLYIDEAL_DATA"])))[: 2 if quick else None], []
    for case in cases:
        began = time.process_time()
        fit = fit_relation(case.table, case.equation)
        seconds, ones = time.process_time() - began, [1.0] * len(fit.parameters)
        starts = case.certified["start1"], case.certified["start2"], ones
        peers = [peer_reaches(case, peer, start) for peer in ("curve_fit", "lmfit") for start in starts]
        doubts = ", ".join(doubt.kind for doubt in fit.doubts)
        rows.append(
            [
                case.name,
                case.reaches(fit.parameters),
                case.deviation_miss(fit.standard_errors),
                seconds,
                doubts,
                *peers,
            ]
        )
    _, reached, misses, seconds, doubts, *peers = zip(*rows, strict=True)
    rows.append(
        ["All", sum(reached), max(misses), np.median(seconds), sum(map(bool, doubts)), *map(sum, peers)]
    )
    cells = [
        [name, _mark(ours), f"{miss:.1%}", f"{cpu:.2f}", doubt, *map(_mark, others)]
        for name, ours, miss, cpu, doubt, *others in rows
    ]
    header = [
        "Set",
        "`fit_relation`, no start",
        "Largest miss of a deviation",
        "CPU seconds (last row: median)",
        "Doubts",
    ]
    header += [
        f"{peer}, {start}"
        for peer in ("`curve_fit`", "lmfit")
        for start in ("start 1", "start 2", "no start")
    ]
    publish("nist_regressions", f"{__doc__}\n{markdown_table(header, cells)}", quick=quick)


def _mark(outcome: bool | int) -> str:
    return ("yes" if outcome else "no") if isinstance(outcome, bool) else str(outcome)


if __name__ == "__main__":
    main()
