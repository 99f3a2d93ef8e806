"""The statistics that all searches share: noise, distances, term selection, covariance and fractions.

Words that recur here:

- A column in *standard units* has been shifted by its mean and divided by its standard deviation.
- A *support* is the set of terms that a fit uses, as their places in a library.
- The *deviance* of a fit is -2 times its log likelihood, so a difference of two is a chi-square.
- The *cost* of a term is the chi-square by which it must lower the deviance to be kept.
- An *error factor* F stands for the covariance `F @ F.T` of some coefficients.
- An error is *random* if it is independent from row to row, and otherwise *systematic*, as a solver's is.

Terms are selected in four ways. `selection` searches a given library for an explicit target, `pruning`
shortens a dense implicit equation, `stepwise` screens the columns of a table with missing cells and stray
rows, and `generation` makes terms as its search reaches them.
"""
