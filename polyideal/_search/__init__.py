"""The searches that several calls share. They only propose; `_evidence` judges what they find.

`selection` searches a given library for an explicit target, `pruning` shortens a dense implicit equation,
`stepwise` screens the columns of a table with missing cells and stray rows, `spectrum` sorts the polynomials
of one degree by their distance, and `generation` makes terms as its search reaches them.

A *support* is the set of terms that a fit uses, as their places in a library. The *deviance* of a fit is
-2 times its log likelihood, so a difference of two is a chi-square, and twice a difference in nats.
"""
