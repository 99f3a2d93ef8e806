import numpy as np
import pandas as pd
import sympy
from sklearn.utils.estimator_checks import parametrize_with_checks

from polyideal import FormulaRegressor


@parametrize_with_checks([FormulaRegressor(functions=[], max_steps=1)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_formula_is_in_the_names_of_the_frame():
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 5, (50, 2)), columns=["u", "v"])
    model = FormulaRegressor().fit(X, 3 * X.u / X.v)
    assert model.formula_.rationalize().expression == 3 * sympy.Symbol("u") / sympy.Symbol("v")
    np.testing.assert_allclose(model.predict(X * [10, 1]), 30 * X.u / X.v)
