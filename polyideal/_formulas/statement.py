"""The chosen formula and its alternatives in the user's terms, with the errors of their constants."""

from dataclasses import replace

import numpy as np

from polyideal._algebra.expression_printing import format_expression
from polyideal._algebra.expressions import Sum, constants, renumbered
from polyideal._algebra.printing import count_of, format_number
from polyideal._evidence.constants import error_level
from polyideal._evidence.formulas import NOT_CHOSEN, poles
from polyideal._evidence.usual_forms import usual_form
from polyideal._fitting.constants import GroupConstants
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.nonlinear import spread_of
from polyideal._formulas.breaks import in_pieces
from polyideal._formulas.candidates import Candidate
from polyideal._formulas.choice import Choice
from polyideal._formulas.inputs import Inputs
from polyideal._results.formula import Formula, constant_names, constants_of
from polyideal._results.ranking import Standing
from polyideal._search.generation import Problem


def statement(inputs: Inputs, searched: list[int], choice: Choice) -> Formula:
    best, rows = choice.best, inputs.complete(searched)
    formula, *others = (_formula(rows, searched, each, best) for each in (best, *choice.alternatives))
    if formula is None:
        raise ValueError(
            "The formula's constants are beyond the range of floats; give the columns other units."
        )

    def text(tree: Sum) -> str:
        return format_expression(tree, [inputs.columns.names[column] for column in searched])

    rivals = [text(each.written) for each in choice.rivals]
    doubts = list(
        best.judgement.doubts_of_formula(_typical(formula._constants), rivals, choice.constant.judgement)
    )
    notes: list[str] = []
    # An exact formula is right in spite of a pole.
    (notes if best.judgement.is_exact else doubts).extend(poles(best.written, rows.X[:, searched], text))
    if formula.chi_square is not None:
        freedom = len(rows.y) - best.errors.residuals.constants
        notes.append(f"Chi-square: {format_number(formula.chi_square, 3)} on {freedom:,} degrees of freedom.")
    if best.data.groups.any() and len(formula._constants.labels) == 1:
        notes.append("All groups share all the constants.")
    if strays := int(best.errors.strays.sum()):
        notes.append(f"Left out of the fit, as far beyond the noise: {count_of(strays, 'stray row')}.")
    if missing := len(inputs.y) - len(rows.y):
        notes.append(f"Left out for missing cells: {count_of(missing, 'row')}.")
    if inputs.left_out:
        notes.append(f"Left out: {', '.join(f'{name} ({why})' for name, why in inputs.left_out.items())}.")
    alternatives = tuple(other for other in others if other)
    return replace(formula, doubts=tuple(doubts), _notes=(*notes, *inputs.notes), _alternatives=alternatives)


def _formula(rows: Inputs, searched: list[int], found: Candidate, best: Candidate) -> Formula | None:
    """As an alternative to `best`, on whose rows its rmse is taken. None if its constants overflow."""
    errors, unit = found.errors, found.data.units[-1]
    tree, fitted = _with_errors(found, rows, searched)
    misses = (found.data.y - found.fitted)[~best.errors.strays]
    rmse = float(np.hypot.reduce(misses) / np.sqrt(len(misses)) * unit)
    if not np.isfinite([rmse, *fitted.values.ravel(), *fitted.factors.ravel()]).all():
        return None
    noise = errors.model.scaled(1, unit).levels
    shares = (rows.given[:, -1] / np.abs(rows.y))[rows.y != 0]
    if len(shares) and np.allclose(shares, shares[0], atol=0):
        noise = 0.0, float(shares[0] * errors.excess), 0.0
    named, count = usual_form(found.expression), errors.residuals.constants
    return Formula(
        rmse=rmse,
        doubts=(NOT_CHOSEN,),
        chi_square=errors.chi_square,
        usual_form=named and named.name,
        _columns=rows.columns,
        _target=rows.target,
        _target_place=rows.target_place,
        _tree=renumbered(tree, searched),
        _constants=fitted,
        _by=rows.groups.column,
        _error_column=rows.error_column,
        _ranges=np.nan_to_num([np.fmin.reduce(rows.X), np.fmax.reduce(rows.X)]),
        _standing=Standing(errors.length, count, rmse, len(rows.y), Standing.fingerprint(rows.y[:, None])),
        _points=len(rows.y),
        _noise=noise,
        _explains=found.explains,
    )


def _with_errors(found: Candidate, rows: Inputs, searched: list[int]) -> tuple[Sum, GroupConstants]:
    tree, errors = found.written, found.errors
    values = np.array([constants(tree)]) if found.values is None else found.values
    shared = np.ones(values.shape[1], dtype=bool) if found.values is None else found.shared
    freedom = int(np.sum(~errors.strays)) - errors.residuals.constants
    loss = max(np.sum((errors.residuals.values * errors.weights) ** 2), found.problem(errors.weights).floor)
    level, degrees = error_level(loss, freedom, errors.residuals.is_noise_given)
    if not values.size:
        return tree, constants_of(tree, np.empty((0, 0)), rows.columns, degrees)
    spread = spread_of(found.data.regression(tree, errors.weights), values, shared)
    factors = spread.factors * level * found.judgement.inflation
    if shared.all():
        tree, factor = in_pieces(tree, factors[0], Problem(rows.X[:, searched], rows.y))
        return tree, constants_of(tree, factor, rows.columns, degrees)
    labels = tuple(rows.groups.labels[code] for code in np.unique(rows.groups.codes))
    names = constant_names(len(shared), rows.columns)
    return tree, GroupConstants(names, labels, shared, values, factors, spread.undetermined, degrees)


def _typical(constants: GroupConstants) -> Estimate:
    """Each constant in the group that fixes it middling well. One poor group casts no doubt on the form."""
    errors, places = constants.standard_errors, np.arange(len(constants.names))
    groups = np.argsort(errors / np.abs(constants.values), axis=0)[len(errors) // 2]
    return Estimate(constants.names, constants.values[groups, places], errors[groups, places, None])
