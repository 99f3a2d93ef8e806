"""What `make demo` shows: a law in a real table, a curve with its picture, and a verified ideal."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.datasets import load_diabetes, load_iris

from polyideal import find_relations, vanishing_ideal


def diabetes_table() -> pd.DataFrame:
    """The table that scikit-learn ships, with plain names, and the triglycerides for their logarithm."""
    names = {"s1": "total", "s2": "LDL", "s3": "HDL", "s4": "ratio", "s5": "TG", "s6": "glucose"}
    table = load_diabetes(as_frame=True, scaled=False).data.rename(columns=names)
    return table.assign(TG=np.exp(table.TG).round())


def main(picture: Path = Path("build/demo.png")) -> None:
    print("The first run compiles the inner loops, which takes some seconds.\n")

    print("1. Ten measurements on each of 442 patients (Efron and others, 2004). Is any of them computed?\n")
    patients = diabetes_table()
    laws = find_relations(patients)
    print(f"{patients.head(3)}\n\n{laws}\n")
    print("That is Friedewald's formula, by which laboratories compute LDL from the triglycerides (TG).")
    print(f"\n{laws.check(patients)}\n")

    print("2. Noisy points on a figure of eight.\n")
    rng = np.random.default_rng(0)
    u = rng.uniform(0, 2 * np.pi, 2000)
    X = np.column_stack([np.cos(u), np.sin(2 * u) / 2]) + rng.normal(0, 0.015, (2000, 2))
    relations = find_relations(X, names=["x", "y"])
    figure = Figure(figsize=(8, 3), layout="constrained")
    left, right = figure.subplots(1, 2)
    relations.plot(X, ax=left)
    relations.plot_distances(ax=right)
    picture.parent.mkdir(exist_ok=True)
    figure.savefig(picture, dpi=120)
    print(f"{relations}\nThe picture is in {picture}.\n")

    print("3. The approximate vanishing ideal of the petals of Fisher's irises, and its guarantees.\n")
    petals = load_iris().data[:, 2:]
    ideal = vanishing_ideal(petals, psi=0.03, names=["length", "width"])
    print(ideal, ideal.verify(petals, exact=True), sep="\n")


if __name__ == "__main__":
    main()
