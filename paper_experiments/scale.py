"""How time and memory grow with the number of points, in memory and on a local Dask cluster."""

import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from paper_experiments.report import argument_parser, markdown_table, publish
from paper_experiments.speed import best_times, fit, traced


def in_memory(rows: int, seconds: float) -> list[list[object]]:
    X, table = np.random.default_rng(0).random((rows, 3)), []
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder) / "points.npy", X)
        forms = {
            "float64": lambda: X,
            "float32": lambda: X.astype(np.float32),
            "Fortran order": lambda: np.asfortranarray(X),
            "memory-mapped": lambda: np.load(Path(folder) / "points.npy", mmap_mode="r"),
        }
        for name, make in forms.items():
            points = make()
            fit(points[:1000])
            times = best_times(
                {"all": partial(fit, points), "tenth": partial(fit, points[: rows // 10])}, seconds
            )
            memory = traced(partial(fit, points))[1]
            table.append(
                [name, f"{rows:,}", f"{times['all']:.2f}", f"{times['all'] / times['tenth']:.1f}", memory]
            )
    return table


def peak_megabytes(dask_worker: Any) -> float:
    """The largest resident memory among the samples that a Dask worker has taken of itself."""
    return max(dask_worker.monitor.quantities["memory"]) / 1e6


def on_a_cluster(rows: int) -> list[object]:
    import dask.array
    from distributed import LocalCluster

    workers = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1GB", "host": "127.0.0.1"}
    local = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(**workers, **local) as cluster, cluster.get_client() as client:
        X = dask.array.random.default_rng(0).random((rows, 3), chunks=(min(rows // 4, 10**6), 3))

        def clock() -> float:
            return time.process_time() + sum(client.run(time.process_time).values())

        start = clock()
        ideal = fit(X)
        fitted = clock()
        verified = "yes" if ideal.verify(X) else "NO"
        done = clock()
        peak = max(client.run(peak_megabytes).values())
    same = (
        "yes"
        if ideal.order_ideal == fit(np.random.default_rng(1).random((min(rows, 10**6), 3))).order_ideal
        else "NO"
    )
    return [f"{rows:,}", f"{fitted - start:.1f}", f"{done - fitted:.1f}", verified, same, f"{peak:.0f}"]


def main(argv: list[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(argv).quick
    with threadpool_limits(1):
        local = in_memory(10**4, 0.0) if quick else in_memory(10**7, 2.0)
    header = ["Points", "Fit, s", "verify, s", "Verified", "O as for a sample in memory", "Worker's peak MB"]
    tables = [
        markdown_table(
            ["Input", "Points", "Fit, s", "Over a tenth of the points", "MB beyond the input"], local
        ),
        markdown_table(header, [on_a_cluster(10**5 if quick else 10**8)]),
    ]
    publish("scale", "\n\n".join(tables), quick=quick)


if __name__ == "__main__":
    main()
