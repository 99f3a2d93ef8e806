"""How often `identify_pde` recovers an equation from a noisy field, beside PySINDy's weak form.

    python -m paper_experiments.pdes

An equation is recovered if it has exactly the true terms, each within 10%. Noise is Gaussian, and a share of
the field's root mean square. It needs POLYIDEAL_DATA.
"""

import json
import os
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import sympy
from scipy import fft, signal

from paper_experiments.report import argument_parser, markdown_table, publish
from polyideal import identify_pde

NOISES = (0.01, 0.2)
LOUDEST = ("wsindy_inviscid_burgers", "wsindy_kdv", "wsindy_ks")
SEED, DRAWS = 100, 10


class Problem(NamedTuple):
    fields: dict[str, np.ndarray]
    t: np.ndarray
    x: Any
    truth: list[str]  # the right-hand sides of the first fields

    def noisy(self, share: float, seed: int) -> dict[str, np.ndarray]:
        rng = np.random.default_rng(seed)

        def noise(u: np.ndarray) -> np.ndarray:
            real = rng.normal(size=u.shape)
            return (real + 1j * rng.normal(size=u.shape)) / 2**0.5 if np.iscomplexobj(u) else real

        return {n: u + share * np.sqrt(np.mean(np.abs(u) ** 2)) * noise(u) for n, u in self.fields.items()}


def shared_problems(folder: Path) -> Iterator[tuple[str, Problem]]:
    for entry in map(json.loads, (folder / "fields" / "equations.jsonl").read_text("utf-8").splitlines()):
        arrays = np.load(folder / "fields" / entry["file"])
        yield Path(entry["file"]).stem, Problem({"u": arrays["u"]}, arrays["t"], arrays["x"], [entry["u_t"]])


def integrate(
    start: np.ndarray, linear: np.ndarray, rest: Callable[[np.ndarray], np.ndarray], t: np.ndarray, steps: int
) -> np.ndarray:
    """Solve s' = linear * s + rest(s) by Runge-Kutta steps with an integrating factor, `steps` to a frame."""
    h, states = (t[1] - t[0]) / steps, [start]
    half = np.exp(linear * h / 2)
    for _ in t[1:]:
        s = states[-1]
        for _ in range(steps):
            a = rest(s)
            b = rest(half * (s + h / 2 * a))
            c = rest(half * s + h / 2 * b)
            d = rest(half * (half * s + h * c))
            s = half * (half * (s + h / 6 * a) + h / 3 * (b + c)) + h / 6 * d
        states.append(s)
    return np.array(states)


def _square(points: int, side: float, scale: float) -> tuple[np.ndarray, ...]:
    """A periodic grid, its two wave numbers, and the spectrum of a complex random field of that scale."""
    k = 2 * np.pi * fft.fftfreq(points, side / points)
    kx, ky, rng = k[:, None], k[None, :], np.random.default_rng(0)
    spectrum = rng.normal(size=(points, points, 2)) @ [1, 1j] * np.exp(-(kx**2 + ky**2) * scale**2 / 2)
    return np.arange(points) * side / points, kx, ky, spectrum / np.abs(fft.ifft2(spectrum)).std()


def reaction_diffusion(points: int = 64, frames: int = 100) -> Problem:
    """The lambda-omega system, from a random start."""
    (x, kx, ky, start), t = _square(64, 20, 1.5), np.linspace(0, 10, frames)

    def reaction(spectrum: np.ndarray) -> np.ndarray:
        z = fft.ifft2(spectrum)
        return fft.fft2(-(1 + 1j) * np.abs(z) ** 2 * z)

    z = fft.ifft2(integrate(0.3 * start, 1 - 0.1 * (kx**2 + ky**2), reaction, t, 2))
    z, x = (
        signal.resample(signal.resample(z, points, axis=1), points, axis=2),
        np.arange(points) * 20 / points,
    )
    truth = [
        "0.1*u_xx + 0.1*u_yy + u - u**3 - u*v**2 + u**2*v + v**3",
        "0.1*v_xx + 0.1*v_yy + v - u**3 - u*v**2 - u**2*v - v**3",
    ]
    return Problem({"u": z.real, "v": z.imag}, t, (x, x), truth)


def vorticity() -> Problem:
    """Decaying turbulence in the plane. The velocities' equations hold the pressure, and are not scored."""
    (x, kx, ky, start), t = _square(64, 2 * np.pi, 0.35), np.linspace(0, 5, 100)
    squares = kx**2 + ky**2
    to_u, to_v = 1j * ky / np.maximum(squares, 1), -1j * kx / np.maximum(squares, 1)

    def advection(w: np.ndarray) -> np.ndarray:
        u, v, w_x, w_y = fft.ifft2([to_u * w, to_v * w, 1j * kx * w, 1j * ky * w]).real
        return -fft.fft2(u * w_x + v * w_y)

    w = integrate(fft.fft2(fft.ifft2(start * (squares > 0)).real), -0.02 * squares, advection, t, 2)
    fields = dict(zip("wuv", fft.ifft2([w, to_u * w, to_v * w]).real, strict=True))
    return Problem(fields, t, (x, x), ["0.02*w_xx + 0.02*w_yy - u*w_x - v*w_y"])


def coefficients(expression: sympy.Expr) -> dict[sympy.Expr, float]:
    return {term: float(value) for term, value in sympy.expand(expression).as_coefficients_dict().items()}


def largest_error(found: Sequence[sympy.Expr], truth: Sequence[str]) -> float:
    """Of a coefficient, as a share of it. It is infinite unless the terms are the true ones."""
    errors = []
    for ours, true in zip(
        map(coefficients, found), map(coefficients, map(sympy.sympify, truth)), strict=False
    ):
        errors += (
            [abs(ours[term] / true[term] - 1) for term in true] if ours.keys() == true.keys() else [np.inf]
        )
    return max(errors)


class Run(NamedTuple):
    error: float
    doubted: bool
    seconds: float

    def __str__(self) -> str:
        outcome = f"{self.error:.1%}" if self.error < np.inf else "other terms"
        return outcome + ", doubted" * self.doubted


def measure(problem: Problem, fields: dict[str, np.ndarray]) -> Run:
    start = time.process_time()
    model = identify_pde(fields, problem.t, problem.x)
    seconds, scored = time.process_time() - start, [f"{name}_t" for name in fields][: len(problem.truth)]
    doubted = any(name in doubt.partition(":")[0] for doubt in model.doubts for name in scored)
    return Run(largest_error(model.expressions, problem.truth), doubted, seconds)


def pysindy_error(problem: Problem, u: np.ndarray) -> float:
    """The least error over several windows, optimizers and settings, chosen with the truth in hand."""
    import pysindy as ps

    grid, errors = np.stack(np.meshgrid(problem.x, problem.t, indexing="ij"), axis=-1), []
    for parts in (5, 10, 20):
        np.random.seed(0)  # noqa: NPY002 (PySINDy draws its windows from the global state)
        library = ps.WeakPDELibrary(
            function_library=ps.PolynomialLibrary(3, include_bias=False),
            derivative_order=4,
            spatiotemporal_grid=grid,
            K=200,
            p=8,
            H_xt=[np.ptp(problem.x) / parts, np.ptp(problem.t) / parts],
        )
        cells = ps.AxesArray(u.T[..., None], {"ax_spatial": 0, "ax_time": 1, "ax_coord": 2})
        A, y = (
            np.asarray(library.fit_transform([cells])[0]),
            np.asarray(library.convert_u_dot_integral(cells)),
        )
        names = [n.replace("1", "x").replace("^", "**") for n in library.get_feature_names(["u"])]
        terms = [sympy.sympify(name[0] + name[1:].replace("u", "*u")) for name in names]
        norms = np.linalg.norm(A, axis=0) / np.linalg.norm(y)
        optimizers = [
            ps.STLSQ(threshold=size, alpha=alpha)
            for size in np.geomspace(1e-3, 1, 10)
            for alpha in (1e-12, 1e-3)
        ]
        for optimizer in [*optimizers, *(ps.FROLS(max_iter=count, alpha=0) for count in (1, 2, 3))]:
            with warnings.catch_warnings(action="ignore"):
                found = optimizer.fit(A / norms / np.linalg.norm(y), y / np.linalg.norm(y)).coef_[0] / norms
            errors.append(
                largest_error(
                    [sum(float(c) * term for c, term in zip(found, terms, strict=True) if c)], problem.truth
                )
            )
    return min(errors)


def shared_table(problems: dict[str, Problem]) -> str:
    rows = []
    for (name, problem), noise in product(problems.items(), NOISES):
        fields = problem.noisy(noise, SEED)
        run, peer = measure(problem, fields), "takes no complex field"
        if np.isrealobj(fields["u"]):
            peer = str(Run(pysindy_error(problem, fields["u"]), False, 0))
        rows.append([name, f"{noise:.0%}", run, f"{run.seconds:.1f}", peer])
    return markdown_table(["Field", "Noise", "Largest error", "CPU seconds", "PySINDy's least error"], rows)


def loud_table(problems: dict[str, Problem]) -> str:
    rows = []
    for name in LOUDEST:
        runs = [measure(problems[name], problems[name].noisy(1, SEED + draw)) for draw in range(DRAWS)]
        errors, doubted, seconds = np.array(runs).T
        counts = errors <= 0.1, errors < np.inf, (errors == np.inf) & (doubted == 0)
        rows.append([name, *map(np.sum, counts), f"{seconds.max():.1f}"])
    return markdown_table(
        ["Field", "Recovered", "True terms", "Other terms, no doubt", "Most CPU seconds"], rows
    )


def simulated_table() -> str:
    rows = []
    for name, problem in (
        ("Reaction-diffusion pair", reaction_diffusion()),
        ("Vorticity, with its velocities", vorticity()),
        ("Reaction-diffusion pair", reaction_diffusion(256, 200)),
    ):
        fields = problem.noisy(0.1, SEED)
        tracemalloc.start()
        run, peak = measure(problem, fields), tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        grid = " x ".join(str(len(axis)) for axis in (*problem.x, problem.t))
        rows.append([name, grid, run, f"{run.seconds:.0f}", f"{peak / 1e9:.2f}"])
    return markdown_table(["System", "Grid", "Largest error", "CPU seconds", "GB beyond the input"], rows)


def main(argv: Sequence[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(argv).quick
    problems = dict(shared_problems(Path(os.environ["POLYIDEAL_DATA"])))
    if quick:
        text = shared_table({"pdefind_burgers": problems["pdefind_burgers"]})
    else:
        text = "\n\n".join(
            [
                "The method was developed on these fields, with other draws of the noise. The errors are "
                "those of the coefficients. An equation is recovered with the true terms, each within 10%.",
                "One draw each. PySINDy's `WeakPDELibrary` has cubic terms and 200 windows. Its figure is "
                "the best of three sizes of window and 23 settings of STLSQ and FROLS, chosen with the "
                "truth in hand.",
                shared_table(problems),
                f"At 100% noise, of {DRAWS} draws:",
                loud_table(problems),
                "At 10% noise:",
                simulated_table(),
            ]
        )
    publish("pdes", text, quick=quick)


if __name__ == "__main__":
    main()
