"""The one judge. Searches propose; this package decides what is stated, what wins, and what is doubted.

A search may screen its candidates first, which can lose a law but cannot state one. Then each call asks:

    find_relations         `Judgement.is_law` and `doubts_of_law`; for shapes, those of `ShapeJudgement`;
                           for rules, `Support.is_rule`; and then `Selection`
    find_formula           `standings`, and `FormulaJudgement.is_supported` and `doubts_of_formula`
    fit_relation           the functions of `constants`, which only doubt; so does fit_dynamics
    identify_dynamics      `Contest`, `beat_the_baseline` and `doubts_of_whitened_fit`
    identify_pde           `fields`
    conserved_quantities   `LevelSets.holds`, `stands_out` and `doubts`

Read the package in this order. All lengths are in nats, and docs/evidence.md gives the mathematics.

- `residuals`: what a search hands over, which is how each row misses an equation.
- `errors` and `likelihood`: the errors that explain those misses, and how well they do.
- `prior`: the price of writing the equation down. With the likelihood, it makes the score.
- `usual_forms`: the curves and factors that scientists expect, which share a part of that prior.
- `baseline`: each column described alone, which is what a law must beat. For a formula, see `drift` too.
- `patterns`: whether the residuals are noise, in every column and group.
- `strays`: whether the rows that break an equation are slips.
- `forms`, `flexibility`, `series` and `factors`: whether the rows could have refuted the form at all.
- `judge`: the verdict on one candidate, with its `doubts`.
- `rules`: whether a column gets its polynomial law, a rule with computed columns, or several cases.
- `settings` and `discrete`: which rows and columns were set by design, and which were rounded or cut.
- `contest`, `level_sets` and `fields`: the verdicts on a rate, a conserved quantity, and a field's equation.
- `selection` and `ideal_membership`: the fewest and shortest laws from which the others follow.

The judge is extended for `formulas`, for the `zero_sets` of shapes, for the `constants` of a given form, for
the `whitened` residuals of a weak form, and for `new_rows` that are checked against a law.

The thresholds of the verdicts stand in `conventions`, each with its reason.
"""
