"""CGL and CGIED with no arguments against a tuned SVR, on ten 80/20 splits of three tables.

A cell is the mean test rmse, its standard deviation, and the CPU time of a fit with its tuning. The SVR is
tuned on at most 1,500 training rows, and then fitted on all of them.
"""

import numpy as np
from sklearn.model_selection import KFold

from paper_experiments.baselines import rbf_svr
from paper_experiments.report import argument_parser, markdown_table, publish
from paper_experiments.scoring import Task, measure
from polyideal import CGIEDRegressor, CGLRegressor

TUNING_ROWS = 1500


def scores(task: Task) -> list[object]:
    train = task.splits[0][0]
    folds = KFold(5, shuffle=True, random_state=0).split(np.arange(min(len(train), TUNING_ROWS)))
    svr = rbf_svr().set_params(regressor__gridsearchcv__cv=list(folds))
    first = CGIEDRegressor().fit(task.X[train], task.y[train])
    cells = [measure(model, task) for model in (CGLRegressor(), CGIEDRegressor(), svr)]
    return [task.name, *cells, f"degree {first.degree_}, {len(first.polynomial_.terms())} terms"]


def main(argv: list[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(argv).quick
    if quick:
        tasks = [Task.split("mpg", 0.8).shrunk(60)]
    else:
        tasks = [Task.split(name, 0.8) for name in ("mpg", "concrete", "power_plant")]
    header = ["Data", "CGL", "CGIED", "Tuned SVR", "CGIED on the first split"]
    publish("regression", markdown_table(header, map(scores, tasks)), quick=quick)


if __name__ == "__main__":
    main()
