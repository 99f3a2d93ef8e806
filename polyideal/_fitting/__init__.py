"""The constants of a given form: their fit, their covariance, projection, and rounding to fractions.

A column in *standard units* has been shifted by its mean and divided by its standard deviation.
An *error factor* F stands for the covariance `F @ F.T` of some coefficients.
"""
