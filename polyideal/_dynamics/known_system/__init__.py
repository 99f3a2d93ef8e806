"""Fitting the parameters of a known system of differential equations."""
