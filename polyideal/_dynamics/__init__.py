"""Differential equations from data."""

from polyideal._dynamics.identify import identify_dynamics

__all__ = ["identify_dynamics"]
