"""The first table of E. Wirth's talk "Learning Relations From Data With Conditional Gradients" (2020).

The talk gives no protocol, so these figures are not like for like. Ours:

cancer    ten 60/40 splits of scikit-learn's breast cancer set
fashion   Fashion-MNIST's own split; the networks see the pixels, the others 50 principal components
footwear  the same on sandals, sneakers and ankle boots alone, an easier task
mpg       ten 80/20 splits of the 392 complete rows

A cell is the test error in % (for mpg the rmse), its spread, and the CPU time of one fit with its tuning.
"""

from importlib.util import find_spec

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from paper_experiments import baselines, datasets, report
from paper_experiments.scoring import Scoreboard, Task, parse_arguments
from polyideal import CGIEDRegressor, VanishingClassifier

METHODS = ("CGAVI+SVM", "AVI+SVM", "CGIED", "Linear SVM", "RBF SVM / SVR", "DNN", "CNN")
# The talk does not name its SVM's kernel.
PUBLISHED = {
    "cancer": {"CGAVI+SVM": 1.678, "AVI+SVM": 2.168, "RBF SVM / SVR": 4.649},
    "fashion": {"CGAVI+SVM": 2.160, "AVI+SVM": 2.258, "RBF SVM / SVR": 2.260, "CNN": 1.735},
    "mpg": {"CGIED": 2.772, "RBF SVM / SVR": 2.577, "DNN": 3.048},
}
FOOTWEAR = (5, 7, 9)
TRAINING_IMAGES = 60_000

Models = dict[str, BaseEstimator]


def image_tasks() -> list[Task]:
    pixels, labels = datasets.load("fashion")
    X, y = pixels.to_numpy(np.float32) / 255, labels.to_numpy()
    chosen = {"fashion": np.arange(len(y)), "footwear": np.flatnonzero(np.isin(y, FOOTWEAR))}
    return [
        Task(name, X, y, [(rows[rows < TRAINING_IMAGES], rows[rows >= TRAINING_IMAGES])])
        for name, rows in chosen.items()
    ]


def polynomial_classifiers() -> Models:
    return {"CGAVI+SVM": VanishingClassifier(), "AVI+SVM": VanishingClassifier(oracle="svd")}


def models_for(task: str, quick: bool) -> Models:
    """Every method but the networks."""
    if task == "mpg":
        return {"CGIED": CGIEDRegressor(), "RBF SVM / SVR": baselines.rbf_svr()}
    if task == "cancer":
        svms = {"Linear SVM": baselines.linear_svm(), "RBF SVM / SVR": baselines.rbf_svm()}
        return polynomial_classifiers() | svms
    folds = baselines.SubsampledFolds(6000)
    svms = {"Linear SVM": baselines.linear_svm(folds), "RBF SVM / SVR": baselines.image_rbf_svm(folds)}
    return {
        method: make_pipeline(PCA(3 if quick else 50, random_state=0), model)
        for method, model in (polynomial_classifiers() | svms).items()
    }


def networks_for(task: str, quick: bool) -> Models:
    if not find_spec("torch"):
        return {}
    from paper_experiments.networks import NetworkClassifier, NetworkRegressor

    epochs = 3 if quick else 50 if task in ("cancer", "mpg") else 10
    if task == "mpg":
        return {"DNN": baselines.standardized(NetworkRegressor(epochs))}
    if task == "cancer":
        return {"DNN": make_pipeline(StandardScaler(), NetworkClassifier(epochs))}
    return {"DNN": NetworkClassifier(epochs), "CNN": NetworkClassifier(epochs, convolutional=True)}


def main(argv: list[str] | None = None) -> None:
    arguments = parse_arguments(__doc__, argv)
    quick = arguments.quick
    tasks = [Task.split("cancer", 0.6), *image_tasks(), Task.split("mpg", 0.8)]
    board = Scoreboard("talk", quick=quick, resume=arguments.resume)
    header, columns = ["Method"], [list(METHODS)]
    for task in tasks:
        task = task.shrunk(100) if quick else task
        models = models_for(task.name, quick) | networks_for(task.name, quick)
        header.append(task.name)
        columns.append(
            [
                board.score(task, name, models[name]) if name in models else board.kept(task, name)
                for name in METHODS
            ]
        )
    ours = report.markdown_table(header, zip(*columns, strict=True))
    published = report.markdown_table(
        ["Published", *PUBLISHED],
        [
            [
                method,
                *(f"{figures[method]:.3f}" if method in figures else "" for figures in PUBLISHED.values()),
            ]
            for method in METHODS
            if any(method in figures for figures in PUBLISHED.values())
        ],
    )
    has_networks = find_spec("torch") or board.kept(tasks[0], "DNN")
    remark = "" if has_networks else "\n\nThe networks were left out, since PyTorch is not installed."
    report.publish("talk", f"{ours}{board.footnote()}{remark}\n\n{published}", quick=quick)


if __name__ == "__main__":
    main()
