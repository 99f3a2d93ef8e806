"""CPU time over that of the second release, in one run with one BLAS thread. It needs Linux or macOS.

Both packages are copied and byte-compiled, as an installation would leave them, and take turns in new
processes. The real tables are those in $POLYIDEAL_DATA/tables; without that folder their rows are left out.
"""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

import polyideal
from paper_experiments import report

HEADER = ["Work", "Second release, s", "Now, s", "Ratio", "Target", "Second release", "Now"]
# A script prints its own CPU time, and then anything that belongs beside it.
TABLES = """
import pathlib, sys, time, warnings, pandas, polyideal
warnings.simplefilter("ignore")
paths = sorted(pathlib.Path(sys.argv[1]).glob("*.csv"))
tables = [pandas.read_csv(path) for path in paths if path.name != "laws.csv"]
polyideal.find_relations(tables[0])
start = time.process_time()
found = [polyideal.find_relations(table) for table in tables]
print(time.process_time() - start, len(found), "tables")
"""
CIRCLE = """
import sys, time, numpy, sympy, polyideal
rng = numpy.random.default_rng(0)
angle = rng.uniform(0, 7, int(sys.argv[1]))
X = [2, -1] + 3 * numpy.c_[numpy.cos(angle), numpy.sin(angle)] + rng.normal(0, 0.01, (len(angle), 2))
x, y, a, b, r = sympy.symbols("x y a b r")
for rows in (X[:500], X):
    start = time.process_time()
    polyideal.fit_relation(rows, (x - a) ** 2 + (y - b) ** 2 - r**2, names=["x", "y"])
print(time.process_time() - start)
"""
IDEAL = """
import sys, time, polyideal, workloads
X, times = workloads.workload(sys.argv[1]), []
polyideal.vanishing_ideal(X[:500, :5], workloads.PSI)
while sum(times) < 1:
    start = time.process_time()
    ideal = polyideal.vanishing_ideal(X, workloads.PSI, scale=None)
    times.append(time.process_time() - start)
print(min(times), f"{ideal._polynomials.coefficients.nnz - len(ideal.leading_terms):,} coefficients")
"""
FIRST_FIT = """
import time, numpy, polyideal
polyideal.vanishing_ideal(numpy.random.default_rng(0).random((1000, 3)), 0.02)
print(time.process_time())
"""


class Work(NamedTuple):
    label: str
    target: str
    arguments: list[object]  # of Python
    repeats: int = 3  # the least time counts
    is_first: bool = False  # whether no compiled loop is cached yet


def works(folder: Path, rows: int) -> dict[str, Work]:
    """The rows of the table, by the names that `--only` takes."""
    relations, check = ["-m", "polyideal", "relations"], ["-m", "polyideal", "check", "laws.json"]
    found = {
        "relations": Work(f"`relations`, {rows:,} x 8", "0.25, 500 MB", [*relations, folder / "long.csv"], 1),
        "check": Work(f"`check`, {rows:,} x 8", "0.25", [*check, folder / "long.csv"], 2),
        "check-short": Work(f"`check`, {rows // 4:,} x 8", "same memory", [*check, folder / "part.csv"], 1),
        "circle": Work(f"`fit_relation`, {rows * 3 // 10:,} rows", "0.5", ["-c", CIRCLE, rows * 3 // 10], 1),
        **{
            name: Work(f"`vanishing_ideal`, {name}", target, ["-c", IDEAL, name])
            for name, target in (("small", "0.8"), ("deep", "1.25"), ("wide", "1.25"))
        },
        "first-fit": Work("The first `vanishing_ideal`", "1", ["-c", FIRST_FIT], 2, True),
    }
    if data := os.environ.get("POLYIDEAL_DATA"):
        tables = Path(data).resolve() / "tables"
        found["tables"] = Work("`find_relations`, real tables", "0.6", ["-c", TABLES, tables], 1)
        found["first"] = Work(
            "The first `relations`", "0.5", [*relations, tables / "mlb_players_18.csv"], 2, True
        )
    return found


def write_table(path: Path, rows: int) -> None:
    """Eight columns with two decimals, of which one is a sum and one a rounded product."""
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        print("a,b,c,d,e,f,total,product", file=file)
        for _ in range(rows // 500):  # in pieces, since a child's peak memory starts from this process's
            X = rng.uniform(1, 1000, (500, 6)).round(2)
            np.savetxt(file, np.c_[X, X[:, 0] + X[:, 1], X[:, 2] * X[:, 3]], "%.2f", ",")


def install(package: Path, site: Path, table: Path) -> Path:
    """Copy the package into `site`, and save there the laws that it finds in the table."""
    shutil.copytree(package, site / "polyideal", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(Path(__file__).with_name("workloads.py"), site)
    compileall.compile_dir(site, quiet=1)
    run(site, Work("", "", ["-m", "polyideal", "relations", table, "--save", "laws.json"]))
    return site


def run(site: Path, work: Work) -> tuple[float, str]:
    """The CPU time of one process, and its peak memory or else what its script printed."""
    cache = tempfile.mkdtemp(dir=site) if work.is_first else str(site / "cache")
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    environment = {**os.environ, **threads, "PYTHONPATH": str(site), "NUMBA_CACHE_DIR": cache}
    command = [sys.executable, *map(str, work.arguments)]
    with subprocess.Popen(command, cwd=site, env=environment, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{work.label} failed in {site}.")
    if work.arguments[0] == "-c":
        seconds, _, remark = output.strip().partition(" ")
        return float(seconds), remark
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return usage.ru_utime + usage.ru_stime, f"{peak / 1e6:,.0f} MB"


def compare(sites: list[Path], work: Work) -> list[str]:
    turns = [[run(site, work) for site in sites] for _ in range(work.repeats)]
    (before, then), (after, now) = map(min, zip(*turns, strict=True))
    return [work.label, f"{before:.3g}", f"{after:.3g}", f"{after / before:.2f}", work.target, then, now]


def stored_rows() -> dict[str, list[str]]:
    path = report.RESULTS / "release_speed.md"
    lines = path.read_text("utf-8").splitlines()[2:] if path.exists() else []
    rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return {row[0]: row for row in rows}


def main(argv: list[str] | None = None) -> None:
    parser = report.argument_parser(__doc__)
    parser.add_argument("checkout", type=Path, help="of the second release, commit 1251a2b")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="measure these, and keep the other rows")
    arguments = parser.parse_args(argv)
    rows = 10_000 if arguments.quick else 1_000_000
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        known = works(folder, rows)
        chosen = arguments.only or (["check"] if arguments.quick else list(known))
        if unknown := set(chosen) - set(known):
            parser.error(f"there is no row {', '.join(unknown)}; choose from {', '.join(known)}")
        for file, count in (("long.csv", rows), ("part.csv", rows // 4), ("head.csv", 2000)):
            write_table(folder / file, count)
        packages = {"second": arguments.checkout / "polyideal", "now": Path(polyideal.__file__).parent}
        sites = [install(path, folder / site, folder / "head.csv") for site, path in packages.items()]
        table = stored_rows() if arguments.only and not arguments.quick else {}
        table |= {known[key].label: compare(sites, known[key]) for key in chosen}
    ordered = [table[work.label] for work in known.values() if work.label in table]
    report.publish("release_speed", report.markdown_table(HEADER, ordered), quick=arguments.quick)


if __name__ == "__main__":
    main()
