"""Partial differential equations of fields on an even grid, by the weak form."""

from polyideal._dynamics.pde.identify import identify_pde

__all__ = ["identify_pde"]
