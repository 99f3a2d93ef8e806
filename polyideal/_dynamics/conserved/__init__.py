"""Functions of the states that are constant along each trajectory, and differ between trajectories."""

from polyideal._dynamics.conserved.find import conserved_quantities

__all__ = ["conserved_quantities"]
