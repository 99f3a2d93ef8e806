"""What `make demo` shows: a law in real measurements, a curve with its picture, and a verified ideal."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.datasets import load_diabetes, load_iris

from polyideal import find_relations, vanishing_ideal


def main(picture: Path = Path("build/demo.png")) -> None:
    print("The first run compiles the inner loops, which takes some seconds.\n")

    print("1. Blood lipids of 442 patients (Efron and others, 2004). Was LDL measured, or computed?\n")
    patients = load_diabetes(as_frame=True, scaled=False).data
    lipids = {"total": patients.s1, "LDL": patients.s2, "HDL": patients.s3, "TG": np.exp(patients.s5)}
    print(find_relations(pd.DataFrame(lipids)))
    print("That is Friedewald's formula, by which laboratories compute LDL from the triglycerides (TG).\n")

    print("2. Noisy points on a figure of eight.\n")
    rng = np.random.default_rng(0)
    u = rng.uniform(0, 2 * np.pi, 2000)
    X = np.column_stack([np.cos(u), np.sin(2 * u) / 2]) + rng.normal(0, 0.015, (2000, 2))
    relations = find_relations(X, names=["x", "y"]).rationalize()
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
