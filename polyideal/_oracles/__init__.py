"""Oracles: solvers that find the polynomial of least rmse with a given leading term."""
