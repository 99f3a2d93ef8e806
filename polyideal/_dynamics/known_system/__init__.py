"""Fitting the parameters of a known system of differential equations."""

from polyideal._dynamics.known_system.fit import fit_dynamics

__all__ = ["fit_dynamics"]
